// Package lock gives agents leases on names and path globs, and refuses those who would overlap them.
package lock

import (
	"cmp"
	"iter"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// Feature is the lock operations.
var Feature = op.Feature{
	Rows:      []*op.Row{acquireOp, renewOp, releaseOp, listOp, checkOp},
	Dismissed: []func(*op.Tx){awaitReturns},
}

const (
	defaultTTL    = 5 * time.Minute
	maxLocksOfOne = 10_000
)

// Lock is a lease on paths, as callers see it.
type Lock struct {
	ID         string    `json:"id"`
	Fence      uint64    `json:"fence" help:"higher than that of every lock granted before"`
	Holder     string    `json:"holder"`
	Paths      []string  `json:"paths"`
	Shared     bool      `json:"shared"`
	Reason     string    `json:"reason"`
	Task       string    `json:"task,omitempty" help:"the task with which it ends"`
	AcquiredAt time.Time `json:"acquired_at"`
	ExpiresAt  time.Time `json:"expires_at"`
	op.About
	Seen string `json:"seen,omitempty" cbor:"-" help:"in a steward's lock.list: its version, for if_seen"`
}

// matter is the lock as a steward judges whether to break it. A renewal is no change.
func (l Lock) matter() op.Matter {
	return op.Matter{ID: l.ID, Seen: op.Seen{"paths": l.Paths, "reason": l.Reason}}
}

func find(tx *op.Tx, id string) (record, error) {
	r, ok := locks.Get(tx, id)
	if !ok {
		const causes = "it was released, lapsed over an hour ago, or never was"
		return r, op.NotFound("there is no lock %.80q: %s; lock.list shows those that are held", id, causes)
	}
	return r, nil
}

// saveUnder stores the lock under a new or renewed lease, and returns it.
func (r record) saveUnder(tx *op.Tx, lease table.Lease) Lock {
	r.Holder, r.Fence, r.ExpiresAt, r.Lease = lease.Holder, lease.Fence, tx.Wall(lease.Until), lease
	r.save(tx)
	return r.Lock
}

func compareIDs(a, b string) int {
	first, _ := ids.Parse(a)
	second, _ := ids.Parse(b)
	return cmp.Compare(first, second)
}

// Claim is a lock that is held.
type Claim struct {
	ID    string
	Paths []string
	table.Lease
	op.About
}

// Holders yields those who hold any lock, whether or not the caller may read it.
func Holders(tx *op.Tx) iter.Seq[string] { return locks.Holders(tx) }

// LeasedTo yields the locks that an agent holds, oldest first, after the one given.
func LeasedTo(tx *op.Tx, agent, after string) iter.Seq[Claim] {
	return func(yield func(Claim) bool) {
		for _, r := range table.LeasedTo(tx, locks, agent, after) {
			if !r.Lost && !yield(Claim{r.ID, r.Paths, r.Lease, r.About}) {
				return
			}
		}
	}
}
