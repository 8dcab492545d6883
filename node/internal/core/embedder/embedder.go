// Package embedder has an OpenAI-compatible server embed the records that recall offers, and callers' queries.
//
// Package table queues each record that is written. One member, the worker, takes batches from that
// queue, and stores their vectors by an ordinary write. Every member embeds the queries that it receives.
package embedder

import (
	"context"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search/vector"
	"folkmoot/node/internal/table"
)

// Feature is the server's own writes for the embedder, and the observer that wakes the worker.
var Feature = op.Feature{
	Rows:      []*op.Row{offerOp, sendOp, resignOp, retryOp, storeOp},
	Observers: []func(*op.Member) op.Observer{locals.Observer},
}

// local is what a member knows of its own embedder.
type local struct {
	client *Client               // nil if it has none
	model  atomic.Pointer[model] // as last identified; nil until then
	// trouble is why the worker cannot go on, if it cannot.
	trouble atomic.Pointer[string]
	// slow is set from when a query times out until the embedder answers in time again.
	slow atomic.Bool

	applied, doubted, slowed signal
}

var locals = op.PerMember[local]{New: func() *local {
	return &local{applied: make(signal, 1), doubted: make(signal, 1), slowed: make(signal, 1)}
}}

// signal wakes one goroutine, now or when it next waits.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Rebuild implements op.Observer.
func (l *local) Rebuild(*op.Tx) { l.applied.raise() }

// Applied implements op.Observer.
func (l *local) Applied(*op.Tx, op.Effects) { l.applied.raise() }

// Engine is the path, and a way to read as the server.
type Engine interface {
	op.Path
	Pinned(ctx context.Context, look func(*op.Tx)) error
}

// Attach gives a member its embedder, which may be nil, and returns the work to run until the member stops. Call it
// before a door opens. A member that is unguarded lacks a safeguard of the hipaa profile, and under that sends no record.
func Attach(e Engine, c *Client, unguarded bool, log *slog.Logger) (run func(context.Context)) {
	l := locals.Of(e.Member())
	l.client = c
	w := &worker{local: l, engine: e, name: e.Member().Name, unguarded: unguarded, log: log}
	return func(ctx context.Context) {
		var running sync.WaitGroup
		running.Go(func() { l.watchWhileSlow(ctx) })
		w.run(ctx)
		running.Wait()
	}
}

// VectorOf returns the vector of one of a record's passages by the cluster's model, or nil if it has none yet.
func VectorOf(tx *op.Tx, ref table.Ref, p table.Passage) *vector.Vector {
	if stored := ref.VectorUnchecked(tx, p); stored != nil {
		return vector.New(modelOfVectors(tx), vector.Decode(stored))
	}
	return nil
}

// modelOfVectors names the cluster's model to an index. Each change gives a new name, so two models are never compared.
func modelOfVectors(tx *op.Tx) string { return strconv.FormatUint(table.VectorModel(tx), 10) }
