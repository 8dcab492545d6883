package bridge

import (
	"context"
	"encoding/json"
	"time"

	"folkmoot/node/internal/op"
)

// sessionless is the version of the protocol in which the bridge makes its own calls.
const sessionless = "2026-07-28"

type systemClock struct{ started time.Time }

func (c systemClock) Elapsed() time.Duration { return time.Since(c.started) }

// deliver relays an answer to the host, and has the keeper renew any lease that it brings.
func (b *Bridge) deliver(request, answer message) {
	if request.Method == "tools/call" && answer.Result != nil && !answer.Result.IsError {
		b.keeper.Note(b.serving, request.operation(), answer.Result.StructuredContent)
	}
	b.relay(answer)
}

// call runs an operation for the keeper.
func (b *Bridge) call(ctx context.Context, operation string, in, out any) error {
	request := compose(map[string]any{"id": 1, "method": "tools/call", "params": map[string]any{
		"name": operation, "arguments": in,
		"_meta": map[string]any{
			"io.modelcontextprotocol/protocolVersion": sessionless, "io.modelcontextprotocol/clientCapabilities": op.None{},
		},
	}})
	var answer message
	switch err := b.post(ctx, link{version: sessionless}, request, func(got message) { answer = got }); {
	case err != nil:
		return err
	case answer.Result == nil:
		return op.Invalid("the node cannot run %s, so tasks and locks are not kept for this agent; upgrade it", operation)
	case answer.Result.IsError:
		refusal := struct{ Error *op.Error }{&op.Error{}}
		_ = json.Unmarshal(answer.Result.StructuredContent, &refusal) // the node wrote it
		return refusal.Error
	case out == nil:
		return nil
	}
	return json.Unmarshal(answer.Result.StructuredContent, out)
}
