package engine

import (
	"context"
	"time"

	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
)

const (
	// gatherFor lets the records of many reads share one entry.
	gatherFor = 100 * time.Millisecond
	foldEvery = time.Minute
	// lastDeliveryFor is how long a stopping member tries to commit what it has.
	lastDeliveryFor = 2 * time.Second
)

// recorder commits this member's audit records of what did not go through a batch.
type recorder struct {
	*audit.Buffer
	engine    *Engine
	allowance *audit.Allowance
	polls     audit.Polls

	stopping context.Context
	stop     context.CancelFunc
	unsent   *op.Call
	drained  bool // set when run ends
}

func newRecorder(e *Engine, crashed bool) *recorder {
	r := &recorder{Buffer: audit.NewBuffer(e.raft.ID(), e.member.Name), engine: e, allowance: audit.NewAllowance()}
	r.stopping, r.stop = context.WithCancel(context.Background())
	if crashed {
		r.Add(r.Note(e.clock.source.Now(), audit.OpGap, 0))
	}
	return r
}

func (r *recorder) run() {
	fold := time.NewTicker(foldEvery)
	defer fold.Stop()
	for r.stopping.Err() == nil {
		select {
		case <-r.Filled:
			select {
			case <-time.After(gatherFor):
			case <-r.Awaited:
			case <-r.stopping.Done():
			}
			r.deliver(r.stopping)
		case <-r.Awaited: // the reads that come during this commit share the next
			r.deliver(r.stopping)
		case <-fold.C:
			r.fold()
			r.takeCounts(r.engine.wall())
		case <-r.stopping.Done():
		}
	}
	r.fold()
	r.engine.EndCounts()
	ctx, cancel := context.WithTimeout(context.Background(), lastDeliveryFor)
	defer cancel()
	r.drained = r.deliver(ctx)
}

func (r *recorder) fold() {
	if count := r.allowance.TakeFolded(); count > 0 {
		r.Add(r.Note(r.engine.wall(), audit.OpFolded, count))
	}
}

// deliver commits until the buffer is empty, which it reports, or ctx ends.
func (r *recorder) deliver(ctx context.Context) (empty bool) {
	for ctx.Err() == nil {
		if r.unsent == nil {
			call, ok := r.Take(r.engine.wall())
			if !ok {
				return true
			}
			r.unsent = &call
		}
		if _, err := op.DoOne(ctx, r.engine, op.Server, *r.unsent); err != nil {
			retry.Sleep(ctx, gatherFor)
		} else {
			r.unsent = nil
			r.Committed()
		}
	}
	return false
}

// wall returns cluster time as a wall time.
func (e *Engine) wall() time.Time { return time.UnixMilli(e.clock.now() - e.store.Stamp().Offset) }
