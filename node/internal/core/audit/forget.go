package audit

import "folkmoot/node/internal/op"

// ForgetMembers removes the receipts of deliveries, as a cluster starts again from one member.
func ForgetMembers(tx *op.Tx) {
	for id := range receipts.Keys(tx, op.Span{}) {
		receipts.Delete(tx, id)
	}
}
