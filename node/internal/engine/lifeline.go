package engine

import (
	"context"
	"time"

	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
)

// touchEvery is how often a member makes sure that it is current, whether or not a client asks.
const touchEvery = time.Second

// lifeline is a context that ends when the member has gone without a majority for as long as a call would wait.
type lifeline struct {
	context.Context
	cut context.CancelFunc
}

func newLifeline() *lifeline {
	ctx, cut := context.WithCancel(context.Background())
	return &lifeline{ctx, cut}
}

// keepInTouch ends every wait on a member that cannot confirm a read. That covers what no election
// shows: a member that hears its leader and cannot answer, and one whose disk hangs.
func (e *Engine) keepInTouch(ctx context.Context) {
	alarms := cluster.Alarms.Of(e.member)
	for retry.Tick(ctx, touchEvery) {
		cutOff := e.confirm(ctx, patience) != nil
		switch {
		case ctx.Err() != nil:
			return
		case alarms.CutOff.Swap(cutOff) == cutOff:
		case cutOff:
			e.log.Warn("this member cannot reach a majority, or cannot keep up with it; it refuses what must be current, and ends waits and subscriptions")
		default:
			e.log.Info("this member is in touch with a majority again")
		}
		if !cutOff {
			continue
		}
		e.lifeline.Swap(newLifeline()).cut()
		e.receiver.cutOff()
		for _, o := range e.observers {
			if informant, ok := o.(op.Informant); ok {
				informant.LostTouch()
			}
		}
	}
}

// whileInTouch returns a context that the lifeline ends too.
func (e *Engine) whileInTouch(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(e.lifeline.Load().Context, cancel)
	return ctx, func() { stop(); cancel() }
}
