package lock

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// Release ends a lock that LeasedTo has yielded.
func Release(tx *op.Tx, id string) { locks.Delete(tx, id) }

// SetLease replaces the lease of a lock that LeasedTo has yielded.
func SetLease(tx *op.Tx, id string, lease table.Lease) {
	r, _ := locks.Get(tx, id)
	r.saveUnder(tx, lease)
}
