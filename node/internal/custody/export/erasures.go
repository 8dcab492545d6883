package export

import (
	"io"
	"sync/atomic"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

var erasureCounts op.PerMember[erasures]

// erasures follows the log, so that an export stops sending what an erasure has made unreadable since it began.
type erasures struct{ steps atomic.Uint64 }

// Rebuild implements op.Observer. A snapshot may hide an erasure.
func (e *erasures) Rebuild(*op.Tx) { e.steps.Add(1) }

// Applied implements op.Observer.
func (e *erasures) Applied(_ *op.Tx, effects op.Effects) {
	for _, event := range effects.Events {
		if event.Topic == op.ErasedTopic {
			e.steps.Add(1)
		}
	}
}

// guard returns a writer that fails from the next erasure on.
func (e *erasures) guard(w io.Writer) io.Writer { return guarded{w, e, e.steps.Load()} }

type guarded struct {
	w        io.Writer
	erasures *erasures
	steps    uint64
}

func (g guarded) Write(p []byte) (int, error) {
	if g.erasures.steps.Load() != g.steps {
		return 0, table.ErrErasing
	}
	return g.w.Write(p)
}
