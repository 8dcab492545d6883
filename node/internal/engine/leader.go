package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/replicate"
	"folkmoot/ttlstore"
)

const (
	// tickAtLeastEvery lets an idle leader notice a wall clock that has jumped.
	tickAtLeastEvery = 500 * time.Millisecond
	// tickAtMostEvery lets close deadlines share an entry. A read that cannot wait asks for its own.
	tickAtMostEvery = 10 * time.Millisecond
	// staleAfter is how long a batch takes new jobs. They run at the batch's time, so later ones could see expired records.
	staleAfter = 10 * time.Millisecond
)

// job is a request that the leader has accepted.
type job struct {
	request
	ctx     context.Context
	arrived int64 // in cluster time
	// task, if set, is the leader's own work, and the request is empty.
	task func(*batch)

	results []op.Result
	err     error
	done    sync.WaitGroup

	place *place // while it waits

	queued time.Duration // by the stopwatch
	queue  *queue
	behind *job // the next in its queue
}

func (j *job) answer(err error) {
	if j.err = err; err != nil {
		j.results = nil
	}
	j.done.Done()
}

// leader is one term of this member's leadership. Only its loop touches the fields after relay.
type leader struct {
	engine *Engine
	term   uint64
	inbox  inbox
	relay  *relay

	scheduler scheduler
	waiters   waiters
	withdrawn withdrawn
	carried   *job                            // taken from the scheduler, and left for the next batch
	lone      [ttlstore.PrefetchNames]op.Call // room for prefetchLone

	// The clients of one batch tend to write again at once, and one sync can serve them
	// all. So a batch waits for as many as there were, while they keep coming.
	expected   int
	lastCommit time.Duration
}

// submit hands a request to this member's leadership, and waits for the outcome.
func (e *Engine) submit(ctx context.Context, q request) ([]op.Result, error) {
	q.calls = op.WithPlans(q.calls, func(reads []op.Call) int { return len(e.read(ctx, q.Who, reads)) })
	e.prepare(q.calls)
	l := e.leader.Load()
	if l == nil || l.term != q.Term {
		return nil, replicate.ErrNotApplied
	}
	if results, err := l.tryRelay(ctx, &q); results != nil || err != nil {
		return results, err
	}
	j := &job{request: q, ctx: ctx, arrived: e.clock.now(), queued: stopwatch()}
	if j.done.Add(1); !l.inbox.add(j) {
		return nil, replicate.ErrNotApplied
	}
	if q.waits() {
		gone := &job{task: func(b *batch) {
			b.abandon(j)
			b.wake()
		}}
		defer context.AfterFunc(ctx, func() { l.inbox.add(gone) })()
	}
	j.done.Wait()
	return j.results, j.err
}

// lead runs batches, one after another, until the term ends.
func (e *Engine) lead(ctx context.Context, term uint64) {
	l := &leader{engine: e, term: term, relay: newRelay(), inbox: inbox{filled: make(chan struct{}, 1)}}
	// Commit an entry at once, as a migration does too. After it, nothing that an earlier leader proposed can still be applied.
	if e.migrated.Load() {
		l.carried = &job{task: func(b *batch) { b.forced = true }}
	} else if err := l.migrate(ctx); err != nil {
		e.fatal(err)
		return
	}
	e.leader.Store(l)
	defer l.release()
	defer l.inbox.close()

	tick := time.NewTimer(0)
	defer tick.Stop()
	for ctx.Err() == nil {
		if l.carried == nil {
			select {
			case <-l.inbox.holding(1):
			case <-tick.C:
			case <-ctx.Done():
				return
			}
		}
		next, err := l.runBatch(ctx)
		if err != nil {
			l.release()
		}
		tick.Reset(l.untilTurn(next))
	}
}

// release sends back all that was not run, to be tried again. Waiters go too,
// since they may have been parked by a batch that was not applied.
func (l *leader) release() {
	l.waiters.dismissAll()
	if l.carried != nil {
		l.scheduler.add(l.carried)
		l.carried = nil
	}
	l.sort()
	l.scheduler.drain(func(j *job) {
		if j.task == nil {
			j.answer(replicate.ErrNotApplied)
		}
	})
}

// runBatch runs what is due and what is queued, commits it, and returns when to run again if no job arrives.
func (l *leader) runBatch(ctx context.Context) (next time.Duration, err error) {
	b, err := l.begin()
	if err != nil {
		return tickAtLeastEvery, err
	}
	b.settleWaiters()
	b.expire()
	b.wake()
	var gathering gathering
	for !b.full() {
		j := b.nextJob(&gathering)
		if j == nil {
			break
		}
		if !b.fits(j) {
			l.carried = j
			break
		}
		b.serveTurn(j)
	}
	next, closed := b.untilDue(), time.Now()
	err = b.commit(ctx)
	l.expected, l.lastCommit = len(b.answered)+l.inbox.len()+l.scheduler.jobs, time.Since(closed)
	if err != nil && !errors.Is(err, replicate.ErrUnknown) {
		err = replicate.ErrNotApplied
		next = max(next, tickAtMostEvery)
	}
	for _, j := range b.answered {
		j.answer(err)
	}
	return next, err
}
