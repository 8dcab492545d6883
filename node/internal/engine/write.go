package engine

import (
	"context"
	"errors"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
	"folkmoot/replicate"
)

// retryEvery paces attempts while a leader is known but not yet serving, or is gone.
const retryEvery = 5 * time.Millisecond

var errUnknown = op.Unknown("the leader was lost before it answered, so this may have been applied; check, or retry with the same request_id")

// request is what a member asks of the leader.
type request struct {
	// Term pins the request to one leadership, so that no later one can run a stray copy.
	Term   uint64
	Ticket uint64
	Who    op.Principal
	// Waited is how long a call that waits has done so under earlier leaders.
	Waited time.Duration
	// A request with no calls is a barrier: it commits an empty entry, which carries the
	// current time. After that, the request whose ticket is Withdraw can never be applied.
	Withdraw uint64

	calls []op.Call
}

func (q *request) waits() bool { return len(q.calls) > 0 && q.calls[0].MayWait() }

// write gets calls run by the leader, wherever that is, through any failover.
func (e *Engine) write(ctx context.Context, who op.Principal, calls []op.Call) []op.Result {
	caller := ctx
	if calls[0].MayWait() {
		var release func()
		ctx, release = e.whileInTouch(ctx)
		defer release()
	}
	for started := time.Now(); ; {
		q := request{Ticket: e.tickets.open(), Who: who, calls: calls}
		results, err := e.toLeader(ctx, q, started)
		if !errors.Is(err, replicate.ErrUnknown) {
			e.tickets.close(q.Ticket)
			if err != nil {
				return failAll(calls, e.unavailable())
			}
			return results
		}

		// The reply was lost. Withdraw the request, and learn from the log whether it was applied.
		// Do so even if the client has gone, or its waiting call could still take something.
		err = e.barrier(context.WithoutCancel(ctx), q.Ticket)
		switch applied := e.tickets.close(q.Ticket); {
		case applied || err != nil || onlyRelayed(calls): // a relayed call leaves no ticket in the log
			return failAll(calls, errUnknown)
		case caller.Err() != nil:
			return failAll(calls, errGaveUp)
		case ctx.Err() != nil || !q.waits() && time.Since(started) > patience:
			return failAll(calls, e.unavailable())
		}
	}
}

// barrier commits an empty entry, and returns once this member has applied it.
func (e *Engine) barrier(ctx context.Context, withdraw uint64) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		_, err := e.toLeader(ctx, request{Withdraw: withdraw}, time.Now())
		if err == nil {
			return e.confirm(ctx, patience)
		}
		if !retry.Sleep(ctx, retryEvery) {
			return err
		}
	}
}

// toLeader repeats the request for as long as it is certain that it was not applied.
func (e *Engine) toLeader(ctx context.Context, q request, started time.Time) (results []op.Result, err error) {
	for giveUp := time.Now().Add(patience); ; {
		leader, changed := e.raft.Leader()
		sent := time.Now()
		q.Term, q.Waited = leader.Term, sent.Sub(started)
		switch {
		case leader.ID == "":
			err = replicate.ErrNotApplied
		case leader.Local:
			results, err = e.submit(ctx, q)
		default:
			results, err = e.forward(ctx, q, leader.ID, changed)
		}
		if !errors.Is(err, replicate.ErrNotApplied) {
			return results, err
		}
		if q.waits() { // time spent in the queue is not time without a leader
			giveUp = giveUp.Add(time.Since(sent))
		}
		pause := retryEvery
		if leader.ID == "" {
			pause = time.Until(giveUp)
		}
		select {
		case <-changed:
		case <-time.After(pause):
		case <-ctx.Done():
		}
		if ctx.Err() != nil || time.Now().After(giveUp) {
			return nil, err
		}
	}
}
