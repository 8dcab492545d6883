package engine

import (
	"context"

	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
)

// finish runs the part of a call that lies outside the transaction. The call is
// already in the audit trail, so a failure here adds a second record.
func (e *Engine) finish(ctx context.Context, who op.Principal, call *op.Call, output []byte) op.Result {
	ctx, cancel := context.WithTimeout(ctx, 3*patience)
	defer cancel()
	output, err := call.Row.Finish(ctx, e.member, output)
	if err == nil {
		return op.Result{Body: reply.JSON(output).AppendTo(nil, call.Format)}
	}
	failure := op.AsError(err)
	for _, resource := range call.Resources() {
		e.recorder.Add(audit.Record{
			AtMillis: e.wall().UnixMilli(), Actor: who.Name, Op: call.Row.Name,
			Resource: printable(resource, maxResourceBytes), Outcome: string(failure.Kind), Door: who.Door,
		})
	}
	return op.Result{Err: failure}
}
