package engine

import (
	"folkmoot/node/internal/core/quota"
	"folkmoot/node/internal/op"
)

// quotaCheck refuses a call that would grow a store that was already full when the call began.
// It judges the nested calls together, so that a transaction or a script is applied whole or not at all.
type quotaCheck struct {
	refusal error // nil unless the store is full
	added   bool  // the call, or one nested in it, has stored more than a full store allows
}

// check runs after each handler that succeeds. before is the store's size when that handler began.
func (q *quotaCheck) check(tx *op.Tx, before int64) error {
	grown := tx.StoredBytes() - before
	q.added = q.added || grown > 0 && !quota.Spares(tx.Call.Row, grown)
	if !tx.Nested && q.added && grown > 0 {
		return q.refusal
	}
	return nil
}
