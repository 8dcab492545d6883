package engine

import (
	"context"
	"slices"
	"time"

	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/op"
)

var (
	errNoMajority = op.Unavailable("this member cannot reach a majority of its cluster; try again, or use another member")
	errStalled    = op.Unavailable("this member's disk has stalled; try again, or use another member")
	errCatchingUp = op.Unavailable("this member is still catching up with its cluster; try again shortly")
)

// unavailable returns the error for a call that this member cannot confirm or commit.
func (e *Engine) unavailable() error {
	if e.raft.Stalled() {
		return errStalled
	}
	return errNoMajority
}

// confirm returns once this member has applied every write that was acknowledged before the call.
func (e *Engine) confirm(ctx context.Context, within time.Duration) error {
	if e.raft.Confirmed() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	if e.raft.Confirm(ctx) != nil {
		return e.unavailable()
	}
	return nil
}

func needsConfirming(call op.Call) bool { return !call.Stale && !call.Row.Unconfirmed }

func (e *Engine) read(ctx context.Context, who op.Principal, calls []op.Call) []op.Result {
	if i := slices.IndexFunc(calls, needsConfirming); i >= 0 {
		if err := e.confirm(ctx, patience); err != nil {
			if i == 0 {
				return failAll(calls[:leading(calls, needsConfirming)], err)
			}
			calls = calls[:i]
		}
	}
	results, wait := e.readWithErrand(ctx, who, calls, true)
	if wait != nil {
		return e.await(ctx, who, calls[0], wait)
	}
	return results
}

// leading counts the calls at the start that pass.
func leading(calls []op.Call, pass func(op.Call) bool) (n int) {
	for n < len(calls) && pass(calls[n]) {
		n++
	}
	return n
}

// readWithErrand is readCurrent, but runs the first call's errand, if it has one, while no view is open.
func (e *Engine) readWithErrand(ctx context.Context, who op.Principal, calls []op.Call, mayWait bool) ([]op.Result, *op.Wait) {
	results, wait := e.readCurrent(ctx, who, calls, mayWait)
	if wait == nil || wait.Errand == nil {
		return results, wait
	}
	calls[0].RunErrand(ctx, wait.Errand)
	return e.readCurrent(ctx, who, calls[:1], mayWait)
}

// readCurrent judges expiry by committed time alone, so that what one reader saw
// expired no later reader sees alive. If the calls meet a record that is due, it
// has the leader commit the time, and runs them again.
func (e *Engine) readCurrent(ctx context.Context, who op.Principal, calls []op.Call, mayWait bool) ([]op.Result, *op.Wait) {
	seen, overdue, turn := e.readInTurn(ctx, e.clock.now, who, calls, mayWait)
	defer turn.end()
	if !overdue {
		return e.record(ctx, calls, seen)
	}
	if slices.ContainsFunc(calls, needsConfirming) {
		if err := e.barrier(ctx, 0); err != nil {
			return failAll(calls, e.unavailable()), nil
		}
	}
	seen, _, turn = e.readInTurn(ctx, func() int64 { return 0 }, who, calls, mayWait)
	return e.record(ctx, calls, seen)
}

// reading is what some reads found, before it is recorded.
type reading struct {
	results []op.Result
	wait    *op.Wait
	records []audit.Record
	notes   []op.Call
	hipaa   bool
}

func (e *Engine) readAt(now int64, who op.Principal, calls []op.Call, mayWait bool) (seen reading, overdue bool) {
	view, err := e.store.View(now)
	if err != nil {
		return reading{results: failAll(calls, err)}, false
	}
	defer view.Close()
	r := e.newRun(view, nil, stampAt(view, now))
	defer r.recycle()
	r.spare = calls[0].Room[:0]
	seen.results = make([]op.Result, 0, len(calls))
	for i, bytes, prefetched := 0, 0, 0; i < len(calls) && bytes < maxResultBytes && seen.wait == nil; i++ {
		if i == prefetched {
			prefetched += r.prefetch(calls[i:])
		}
		result, wait := r.call(who, &calls[i], mayWait)
		if wait != nil && i > 0 {
			break
		}
		seen.results, seen.wait, bytes = append(seen.results, result), wait, bytes+len(result.Body)
	}
	if view.Overdue() {
		return reading{}, true
	}
	e.halt(r.Damage)
	records, polled := r.admitted()
	e.recorder.count(r.Wall(r.Now), polled)
	seen.records, seen.notes, seen.hipaa = records, r.notes, r.policy.Hipaa()
	e.noteSeen(seen.records)
	return seen, false
}

var errGaveUp = op.Unavailable("the wait ended because the client went away or the member is stopping; call again")

// await runs a read again each time that one of its topics has an event.
func (e *Engine) await(ctx context.Context, who op.Principal, call op.Call, wait *op.Wait) []op.Result {
	timeout := time.NewTimer(wait.For)
	defer timeout.Stop()
	call.Resumed = true
	calls := []op.Call{call}
	w := &wakeup{woken: make(chan struct{}, 1)}
	defer e.readers.listen(w, nil)
	again := time.Tick(wait.Every) // nil for zero

	var cutOff <-chan struct{}
	if needsConfirming(call) {
		cutOff = e.lifeline.Load().Done()
	}
	_, newLeader := e.raft.Leader()
	for mayWait := true; ; {
		doubt := false // whether this member may have been cut off since the read was confirmed
		if wait.Args != nil {
			calls[0].Args = wait.Args
		}
		// After a change of topics it looks again at once, for what came before it listened.
		if !e.readers.listen(w, wait.Topics) {
			select {
			case <-w.woken:
			case <-again:
			case <-timeout.C:
				mayWait, doubt = false, true
			case <-newLeader:
				_, newLeader = e.raft.Leader()
				doubt = true
			case <-cutOff:
				return failAll(calls, e.unavailable())
			case <-ctx.Done():
				return failAll(calls, errGaveUp)
			case <-e.closing:
				return failAll(calls, errGaveUp)
			}
		}
		if doubt && needsConfirming(call) {
			if err := e.confirm(ctx, patience); err != nil {
				return failAll(calls, err)
			}
		}
		if calls[0].Place = w.place(wait.Place); !mayWait {
			calls[0].Place = 0
		}
		var results []op.Result
		if results, wait = e.readWithErrand(ctx, who, calls, mayWait); wait == nil {
			return results
		}
	}
}
