package engine

import (
	"context"
	"runtime"
	"time"

	"folkmoot/node/internal/core/quota"
	"folkmoot/node/internal/op"
)

const (
	// maxBatchReplyBytes bounds what a batch keeps until its commit, before any door can count it.
	maxBatchReplyBytes = 16 << 20
	// A read with largeReadBytes of results keeps its turn until it returns them to the door.
	largeReadBytes = 64 << 10
)

// prepare parses the calls' input on the caller's goroutine, so that it takes none of the leader's time.
func (e *Engine) prepare(calls []op.Call) {
	defer func() { _ = recover() }() // the call's run panics again, and that is reported
	for i := range calls {
		calls[i].Prepare(e.member.Limits)
	}
}

// take returns the job whose turn it is, or nil.
func (b *batch) take() (j *job) {
	l := b.leader
	if j, l.carried = l.carried, nil; j != nil {
		return j
	}
	b.prefetchLone(l.sort())
	return l.scheduler.next(stopwatch)
}

// sort moves the jobs that have arrived into the scheduler, and returns them. The slice is valid until the next call.
func (l *leader) sort() []*job {
	arrived := l.inbox.take()
	for _, j := range arrived {
		l.scheduler.add(j)
	}
	return arrived
}

// prefetchLone treats the first jobs of one call each as a pipeline, since they too will run one after another.
func (b *batch) prefetchLone(jobs []*job) {
	calls := b.leader.lone[:0]
	for _, j := range jobs {
		if len(j.calls) == 1 && len(calls) < cap(calls) {
			calls = append(calls, j.calls[0])
		}
	}
	if len(calls) > 1 {
		b.prefetch(calls)
	}
	clear(calls)
}

// untilTurn shortens a pause to when a queued job may run.
func (l *leader) untilTurn(pause time.Duration) time.Duration {
	switch {
	case len(l.scheduler.quick) > 0:
		return 0
	case len(l.scheduler.slow) > 0:
		return min(pause, l.scheduler.rest(stopwatch()))
	}
	return pause
}

// fits reports whether a job may join this batch. A slow or large job would keep the batch's
// callers waiting, and one that arrived well after the batch began needs a later time.
func (b *batch) fits(j *job) bool {
	heavy := j.queue != nil && j.queue.slow || argBytes(j.calls) > maxBatchBytes
	late := j.arrived-int64(b.Now) > staleAfter.Milliseconds()
	return !late && (!heavy || len(b.answered) == 0)
}

// serveTurn serves a job, and charges its identity for it and for the waiters that it wakes.
func (b *batch) serveTurn(j *job) {
	started, written := stopwatch(), b.effectBytes()
	answered := len(b.answered)
	b.lap = started
	b.serve(j)
	now := stopwatch()
	b.leader.scheduler.charge(j, now, now-started, b.effectBytes()-written)
	for _, j := range b.answered[answered:] {
		b.replyBytes += resultBytes(j.results)
	}
}

func resultBytes(results []op.Result) (bytes int) {
	for i := range results {
		bytes += len(results[i].Body)
	}
	return bytes
}

// readTurns bound the reads that one identity runs at once. So it cannot crowd others off
// the processors, nor build replies without end before a door has counted them.
type readTurns struct {
	slots quota.Slots
	each  int
}

func newReadTurns() *readTurns { return &readTurns{each: max(8, 2*runtime.GOMAXPROCS(0))} }

// readTurn is held while a read runs. Its zero value holds nothing.
type readTurn struct{ slot chan struct{} }

func (t *readTurn) end() {
	if t.slot != nil {
		<-t.slot
		t.slot = nil
	}
}

// take waits for a turn. A lone call that concerns only this member needs none,
// so that a busy identity can still ping, and kill its scripts.
func (t *readTurns) take(ctx context.Context, who op.Principal, calls []op.Call) (readTurn, error) {
	if len(calls) == 1 && calls[0].Row.Unconfirmed || who == op.Server {
		return readTurn{}, nil
	}
	slot := t.slots.Of(who.Name, t.each)
	select {
	case slot <- struct{}{}:
		return readTurn{slot}, nil
	default:
	}
	select {
	case slot <- struct{}{}:
		return readTurn{slot}, nil
	case <-ctx.Done():
		return readTurn{}, errGaveUp
	case <-time.After(maxQueued):
		return readTurn{}, errBehindOwn
	}
}

// readInTurn is readAt once it is the caller's turn. End the turn when the results are handed on.
func (e *Engine) readInTurn(ctx context.Context, now func() int64, who op.Principal, calls []op.Call, mayWait bool) (seen reading, overdue bool, turn readTurn) {
	turn, err := e.readTurns.take(ctx, who, calls)
	if err != nil {
		return reading{results: failAll(calls, err)}, false, turn
	}
	if seen, overdue = e.readAt(now(), who, calls, mayWait); resultBytes(seen.results) < largeReadBytes {
		turn.end()
	}
	return seen, overdue, turn
}
