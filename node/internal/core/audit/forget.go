package audit

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// ForgetMembers removes the receipts of deliveries, as a cluster starts again from one member.
func ForgetMembers(tx *op.Tx) {
	for id := range receipts.Keys(tx, table.All) {
		receipts.Delete(tx, id)
	}
}
