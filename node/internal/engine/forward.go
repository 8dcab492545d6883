package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/retry"
	"folkmoot/replicate"
)

// replacedLeaderGrace is how long a leader that has been replaced may still answer.
// One that handed over will; one that hangs must not hang its callers.
const replacedLeaderGrace = 500 * time.Millisecond

// errOtherFormat is for a request whose calls may have other arguments and results in the version that sent it.
var errOtherFormat = errors.New("the request is from a version with another format")

type forwarded struct {
	Format  int // the sender's entryFormat; format 1 sent none
	Request request
	Calls   []forwardedCall
	// Here asks for the server's read of the receiver's own memory, whether or not it leads.
	Here bool `cbor:",omitempty"`
}

type forwardedCall struct {
	_      struct{} `cbor:",toarray"`
	Row    string
	Args   [][]byte
	Format reply.Format
	DB     int
}

func forwardedOf(call op.Call) forwardedCall {
	return forwardedCall{Row: call.Row.Name, Args: call.Args, Format: call.Format, DB: call.DB}
}

type response struct {
	Results    []op.Result
	NotApplied bool
	Unknown    bool
}

func (e *Engine) forward(ctx context.Context, q request, leaderID string, replaced <-chan struct{}) ([]op.Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if !q.waits() {
		defer time.AfterFunc(commitWithin+patience, cancel).Stop()
	}
	go func() {
		select {
		case <-replaced:
			retry.Sleep(ctx, replacedLeaderGrace)
			cancel()
		case <-ctx.Done():
		}
	}()

	f := forwarded{Format: entryFormat, Request: q, Calls: make([]forwardedCall, len(q.calls))}
	for i, call := range q.calls {
		f.Calls[i] = forwardedOf(call)
	}
	data, err := e.raft.Ask(ctx, leaderID, codec.Encode(f))
	if err != nil {
		return nil, err
	}
	var answer response
	switch err := codec.Decode(data, &answer); {
	case err != nil || answer.Unknown:
		return nil, errors.Join(replicate.ErrUnknown, err)
	case answer.NotApplied:
		return nil, replicate.ErrNotApplied
	}
	return answer.Results, nil
}

// serve answers a request that another member has forwarded.
func (e *Engine) serve(ctx context.Context, data []byte) []byte {
	e.answering.Add(1)
	defer e.answering.Add(-1)
	q, here, err := e.receive(data)
	if errors.Is(err, errOtherFormat) { // its member tries again, until one of its own version leads or the log stops it
		return codec.Encode(response{NotApplied: true})
	} else if err != nil {
		return codec.Encode(response{Results: []op.Result{{Err: op.AsError(err)}}})
	}
	if here {
		return codec.Encode(response{Results: e.Do(ctx, op.Server, q.calls)})
	}
	results, err := e.submit(ctx, q)
	return codec.Encode(response{results, errors.Is(err, replicate.ErrNotApplied), errors.Is(err, replicate.ErrUnknown)})
}

// receive keeps the calls up to the first that this version does not know.
func (e *Engine) receive(data []byte) (_ request, here bool, _ error) {
	var f forwarded
	if err := codec.Decode(data, &f); err != nil {
		return request{}, false, fmt.Errorf("the leader cannot read the request; run one version on every member: %w", err)
	}
	if f.Format != entryFormat {
		return request{}, false, errOtherFormat
	}
	for i, call := range f.Calls {
		row := e.member.Catalog.Row(call.Row)
		if row == nil && i == 0 {
			return request{}, false, op.Invalid("the leader runs a version without %s; upgrade it first", call.Row)
		} else if row == nil {
			break
		}
		f.Request.calls = append(f.Request.calls, op.Call{Row: row, Args: call.Args, Format: call.Format, DB: call.DB})
	}
	return f.Request, f.Here && len(f.Request.calls) == 1 && f.Request.calls[0].Row.Unconfirmed, nil
}
