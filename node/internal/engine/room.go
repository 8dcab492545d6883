package engine

import (
	"folkmoot/node/internal/core/quota"
	"folkmoot/node/internal/op"
)

// room judges one caller's call, with all that it nests, in a cluster that was full when it began.
// So a transaction or a script is applied whole or not at all.
type room struct {
	refusal error // nil if there is room
	added   bool  // some part stored more than it may
}

// check follows a handler that succeeded. before is what was stored when it began.
func (r *room) check(tx *op.Tx, before int64) error {
	grown := tx.StoredBytes() - before
	r.added = r.added || grown > 0 && !quota.Spares(tx.Call.Row, grown)
	if !tx.Nested && r.added && grown > 0 {
		return r.refusal
	}
	return nil
}
