package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/replicate"
)

const (
	// relayWithin is how long a round waits for the disk or for a member. After that its calls go through the log.
	relayWithin = 250 * time.Millisecond
	// maxRoundTime lets other callers in between the calls of a slow pipeline.
	maxRoundTime = 10 * time.Millisecond
)

// relay is how a leader runs the calls that only emit events, such as PUBLISH, without the log and so without a sync.
//
// It runs them in rounds, as confirmed reads, and broadcasts each round's events: see broadcast. An entry that has
// events for subscribers is an anchor, and rounds and anchors take turns, which gives all those events one order.
// Other entries neither wait for a round nor delay one. Whatever a round cannot do goes through the log like any
// write: a call that must be audited, or one whose events are for a member that does not answer.
type relay struct {
	mu        sync.Mutex
	queue     []*relayJob
	withdrawn withdrawn

	// turn is held to run a round or to make an anchor, and guards the fields below it.
	turn     chan struct{}
	latest   position                 // of the last broadcast that was released, or else of the last anchor
	avoiding map[string]time.Duration // members that have failed a round, and until when, by the stopwatch
	// open is unset until the term's first entry, and after a broadcast that failed. Rounds then
	// use the log, and the next entry is an anchor, so that members learn what became of what they hold.
	open atomic.Bool
	// closed keeps open unset for the rest of the term. See close.
	closed bool
}

func newRelay() *relay {
	return &relay{turn: make(chan struct{}, 1), avoiding: map[string]time.Duration{}}
}

// relayJob is a request that waits for a round. If it is done and has no results, it must go through the log.
type relayJob struct {
	request
	results []op.Result
	done    chan struct{}
}

// onlyRelayed reports whether there are writes among the calls, and none of them needs the log.
func onlyRelayed(calls []op.Call) (only bool) {
	for i := range calls {
		row := calls[i].Row
		if row.Writes && !row.Relayed {
			return false
		}
		only = only || row.Relayed
	}
	return only
}

// tryRelay sees every request before the leader's loop does. If it returns neither results nor an error, the loop must run it.
func (l *leader) tryRelay(ctx context.Context, q *request) ([]op.Result, error) {
	e, r := l.engine, l.relay
	if q.Withdraw != 0 {
		r.mu.Lock()
		r.withdrawn.add(q.Withdraw)
		r.mu.Unlock()
	}
	if !onlyRelayed(q.calls) || e.member.Hipaa.Load() {
		return nil, nil
	}
	if e.confirm(ctx, patience) != nil {
		return nil, replicate.ErrNotApplied
	}
	// A leader that was deposed meanwhile may have confirmed through its successor.
	if now, _ := e.raft.Leader(); !now.Local || now.Term != l.term {
		return nil, replicate.ErrNotApplied
	}

	j := &relayJob{request: *q, done: make(chan struct{})}
	r.mu.Lock()
	r.queue = append(r.queue, j)
	r.mu.Unlock()
	// Whoever has the turn runs the round for all who wait.
	for {
		select {
		case <-j.done:
		case r.turn <- struct{}{}:
			r.runRound(e)
			<-r.turn
		}
		select {
		case <-j.done:
			return j.results, nil
		default:
		}
	}
}

// runRound answers at least one of the jobs that wait, if any do.
func (r *relay) runRound(e *Engine) {
	// The jobs are taken before the view, so that it has all that they have confirmed.
	r.mu.Lock()
	jobs := r.queue
	r.queue = nil
	r.mu.Unlock()
	if len(jobs) == 0 {
		return
	}
	if r.open.Load() && e.receiver.await(r.latest.After) {
		b, addressees, served := r.serve(e, jobs)
		r.mu.Lock()
		jobs, r.queue = jobs[:served], slices.Concat(jobs[served:], r.queue)
		r.mu.Unlock()
		if len(b.Events) > 0 && !r.send(e, b, addressees) {
			dropResults(jobs)
		}
	}
	for _, j := range jobs {
		close(j.done)
	}
}

func dropResults(jobs []*relayJob) {
	for _, j := range jobs {
		j.results = nil
	}
}

// serve runs as many jobs as fit in a round. It returns their events, and the members that those are for.
func (r *relay) serve(e *Engine, jobs []*relayJob) (b broadcast, addressees []string, served int) {
	now := e.clock.now()
	view, err := e.store.View(now)
	if err != nil {
		return b, nil, len(jobs)
	}
	defer view.Close()
	round := relayRound{run: e.newRun(view, nil, stampAt(view, now)), opened: stopwatch()}
	defer round.recycle()
	for ; served < len(jobs) && (served == 0 || !round.full()); served++ {
		if j := jobs[served]; !r.isWithdrawn(j.Ticket) {
			round.serve(j)
		}
	}
	// Only an entry can make an expiry final.
	if e.halt(round.Damage); round.Damage != nil || view.Overdue() {
		dropResults(jobs[:served])
		return b, nil, served
	}
	next := position{After: r.latest.After, Number: r.latest.Number + 1}
	return broadcast{position: next, Events: round.Events, index: view.Stamp().Index}, round.Addressees, served
}

func (r *relay) isWithdrawn(ticket uint64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.withdrawn.has(ticket)
}

// relayRound runs the calls that will share one broadcast.
type relayRound struct {
	*run
	opened     time.Duration
	replyBytes int
}

func (r *relayRound) full() bool {
	return r.EventBytes >= maxBatchBytes || r.replyBytes >= maxResultBytes || stopwatch()-r.opened > maxRoundTime
}

// serve runs as much of a job as fits, up to the first call that has something to store, or must wait.
func (r *relayRound) serve(j *relayJob) {
	for i := 0; i < len(j.calls) && (i == 0 || !r.full()); i++ {
		events := len(r.Events)
		result, wait := r.call(j.Who, &j.calls[i], true)
		stops := len(r.records) > 0 || len(r.notes) > 0 || wait != nil
		if stops || result.Err != nil {
			r.Events, r.records, r.notes = r.Events[:events], nil, nil
		}
		if stops {
			return
		}
		j.results, r.replyBytes = append(j.results, result), r.replyBytes+len(result.Body)
	}
}

// anchor must see each entry before it is proposed. If that needs a place among the broadcasts, it waits for the turn and gives it one.
func (r *relay) anchor(e *Engine, en *entry) {
	if r.open.Load() && !e.receiver.carriesAny(en.Events) {
		return
	}
	r.turn <- struct{}{}
	en.Relayed, r.latest = new(r.latest), position{After: en.ID}
	r.open.Store(!r.closed)
	<-r.turn
}

// close sends all later calls through the log, for a leader that is about to hand over. It reports whether a member may still
// hold a broadcast. The next entry settles that, where a successor's would make the member close its subscribers.
func (r *relay) close() (unsettled bool) {
	r.turn <- struct{}{}
	defer func() { <-r.turn }()
	r.closed = true
	return !r.open.Swap(false) || r.latest.Number > 0
}
