// Package bridge carries MCP between a host's standard streams and a node's /mcp. It answers
// nothing itself, except to say why the node could not. While it runs, it renews the agent's tasks and locks.
//
// It does not use the SDK's client transport, which drops the text of a refusal, ends for good
// at the first one, and opens a session's stream only for the SDK's own client.
package bridge

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/keeper"
	"folkmoot/node/internal/retry"
)

const (
	maxMessageBytes = 1 << 30
	retryEvery      = 500 * time.Millisecond
	// farewell is how long calls that do not wait get to answer, once the host has closed its side.
	farewell = 5 * time.Second
)

// Bridge joins one host to a node, or to whichever member of a cluster answers.
type Bridge struct {
	Endpoints []string       // the URL of /mcp at each member
	Token     string         // empty for none
	RootCAs   *x509.CertPool // nil for the system's
	Out       io.Writer      // for the protocol alone
	Warn      func(error)    // for a person
	Clock     keeper.Clock   // nil for the system's
	Dir       string         // where relative paths start; empty for the working directory

	id      string
	serving context.Context // ends when the host has gone
	keeper  keeper.Keeper
	stay    atomic.Pointer[stay]
	writing sync.Mutex
	calls   sync.Map // of context.CancelFunc, by request id
	session session
}

// Run serves the host until it closes in, and then gives back what the agent holds. If ctx ends first, the leases run out.
func (b *Bridge) Run(ctx context.Context, in io.Reader) error {
	parting := ctx
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	waits, endWaits := context.WithCancel(ctx)
	defer endWaits()
	var running sync.WaitGroup
	b.id, b.serving = rand.Text(), waits
	b.keeper.Call, b.keeper.Alive = b.call, func() bool { return true }
	b.keeper.Clock = cmp.Or[keeper.Clock](b.Clock, systemClock{time.Now()})

	if err := b.Reach(ctx); err != nil { // it may yet be started, so the host is served all the same
		b.Warn(err)
	}
	running.Go(func() { b.watchMember(waits) })
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxMessageBytes)
	for lines.Scan() {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(line) == 0 {
			continue
		}
		switch m, ok := parse(bytes.Clone(line)); {
		case !ok:
			b.fail(json.RawMessage("null"), codeParse, op.Invalid("send one JSON-RPC object on each line"))
		case m.Method == "initialize":
			b.inTurn(ctx, m, b.initialize)
		case m.Method == "notifications/cancelled":
			if end, found := b.calls.Load(string(m.Params.RequestID)); found {
				end.(context.CancelFunc)() // the node cancels a call whose connection closes
			}
		case m.ID == nil || m.Method == "":
			b.inTurn(ctx, m, b.forward)
			if m.Method == "notifications/initialized" {
				running.Go(func() { b.listen(waits) })
			}
		default:
			within := ctx
			if m.waits() {
				within = waits
			}
			call, end := context.WithCancel(within)
			b.calls.Store(string(m.ID), end)
			running.Go(func() {
				defer end()
				defer b.calls.Delete(string(m.ID))
				if err := b.forward(call, b.withRelativePaths(m)); call.Err() == nil {
					b.report(m, err)
				}
			})
		}
	}
	endWaits()
	defer time.AfterFunc(farewell, cancel).Stop()
	running.Wait()
	parting, stop := context.WithTimeout(parting, farewell)
	defer stop()
	b.report(message{}, b.keeper.Release(parting))
	b.endSession(parting)
	return lines.Err()
}

// inTurn sends a message that the next must not overtake. The host is not heard meanwhile, so it has a limit.
func (b *Bridge) inTurn(ctx context.Context, m message, send func(context.Context, message) error) {
	ctx, cancel := context.WithTimeout(ctx, reachWithin)
	defer cancel()
	b.report(m, send(ctx, m))
}

func (b *Bridge) forward(ctx context.Context, m message) error {
	switch {
	case m.Method == "subscriptions/listen":
		return b.keepListening(ctx, m)
	case m.Params.Meta.Version != "": // a version with no sessions
		return b.post(ctx, link{version: m.Params.Meta.Version}, m, func(answer message) { b.deliver(m, answer) })
	}
	return b.inSession(ctx, func(l link) error {
		return b.post(ctx, l, m, func(answer message) {
			if answer.Result != nil {
				b.session.note(m)
			}
			b.deliver(m, answer)
		})
	})
}

// keepListening renews a subscription whenever the node drops it, and tells the host that it may have missed changes.
func (b *Bridge) keepListening(ctx context.Context, m message) error {
	var following *interests // once the node has agreed to them
	for {
		closed := false
		err := b.post(ctx, link{version: m.Params.Meta.Version}, m, func(got message) {
			switch acknowledges := got.Method == "notifications/subscriptions/acknowledged"; {
			case acknowledges && following != nil:
				b.missed(*following, map[string]any{"io.modelcontextprotocol/subscriptionId": m.ID})
			case acknowledges:
				following = &got.Params.Notifications
				b.relay(got)
			case got.Result != nil && following.any(): // a node that stops takes its leave
				closed = true
			default:
				b.relay(got)
			}
		})
		if following == nil || !closed && !op.KindOf(err).Undecided() || !retry.Sleep(ctx, retryEvery) {
			return err
		}
	}
}

// missed tells the host to look again at all that it follows.
func (b *Bridge) missed(following interests, meta map[string]any) {
	notify := func(method string, params map[string]any) {
		if meta != nil {
			params["_meta"] = meta
		}
		b.send(map[string]any{"method": "notifications/" + method, "params": params})
	}
	if following.ToolsListChanged {
		notify("tools/list_changed", map[string]any{})
	}
	if following.ResourcesListChanged {
		notify("resources/list_changed", map[string]any{})
	}
	for _, uri := range following.ResourceSubscriptions {
		notify("resources/updated", map[string]any{"uri": uri})
	}
}

// report tells the person, and the host if it awaits an answer, that a message failed.
func (b *Bridge) report(m message, err error) {
	if err == nil {
		return
	}
	b.Warn(err)
	switch refusal := op.AsError(err); {
	case m.ID == nil || m.Method == "":
	case errors.Is(err, errNoMethod):
		b.fail(m.ID, codeNoMethod, refusal)
	case m.Method == "tools/call": // so that the model reads it
		b.send(map[string]any{"id": m.ID, "result": map[string]any{
			"resultType": "complete", "isError": true, "structuredContent": map[string]any{"error": refusal},
			"content": []any{map[string]string{"type": "text", "text": explain(refusal)}},
		}})
	default:
		b.fail(m.ID, codeInternal, refusal)
	}
}

func explain(e *op.Error) string { return fmt.Sprintf("%s: %s", e.Kind, e.Message) }

func (b *Bridge) fail(id json.RawMessage, code int, e *op.Error) {
	b.send(map[string]any{"id": id, "error": map[string]any{"code": code, "message": explain(e), "data": e}})
}

func (b *Bridge) send(value map[string]any) { b.relay(compose(value)) }

func (b *Bridge) relay(m message) {
	b.writing.Lock()
	defer b.writing.Unlock()
	_, _ = fmt.Fprintf(b.Out, "%s\n", m.raw) // a host that has gone closes our input too
}
