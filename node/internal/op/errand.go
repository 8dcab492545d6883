package op

import "context"

// Errand is slow work that a read needs and that no transaction should wait for, such as asking a model. It must not return nil.
type Errand func(ctx context.Context) any

var errOnErrand = Unavailable("the call has yet to fetch what it needs")

// Fetch returns the result of a read's one errand. The first time, it ends the handler, which is not audited. The
// engine then runs the errand on the caller's goroutine, and the handler again. So only an authorized call has one run.
//
// It returns nil inside a transaction, a script or a batch of writes. Spec.Here keeps a read out of a pipeline's batch.
func (tx *Tx) Fetch(errand Errand) any {
	if tx.Call.fetched != nil || tx.Nested || tx.InBatch() {
		return tx.Call.fetched
	}
	tx.Trace.Wait = &Wait{Errand: errand}
	panic(Abort{errOnErrand})
}

// RunErrand does the errand that the call's handler has asked for, and keeps the result for its next run.
func (c *Call) RunErrand(ctx context.Context, errand Errand) { c.fetched = errand(ctx) }
