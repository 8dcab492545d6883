package live

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
)

const (
	// gatherFor is how long the worker lets changes gather.
	gatherFor = 100 * time.Millisecond
	// readyTopic wakes the calls that wait for an index.
	readyTopic = "search:ready"
)

// follower has a member's replicas, in the order of the sources.
type follower struct {
	replicas atomic.Pointer[[]*replica]
	work     chan struct{}           // holds a signal while there may be something to read
	defined  atomic.Pointer[defined] // the family's replicas
	noted    atomic.Uint64           // the last entry that they have been told of

	audiences *audienceLog // of the current replicas; only the log's goroutine uses this field
}

var followers = op.PerMember[follower]{New: func() *follower {
	return &follower{work: make(chan struct{}, 1)}
}}

// Rebuild implements op.Observer.
func (f *follower) Rebuild(tx *op.Tx) {
	f.audiences = &audienceLog{from: tx.Seq(), to: tx.Seq()}
	replicas := make([]*replica, len(sources))
	for i, s := range sources {
		replicas[i] = newReplica(tx, s, f.audiences)
	}
	f.replicas.Store(&replicas)
	f.redefine(tx, nil)
	f.noted.Store(tx.Seq())
}

// Applied implements op.Observer.
func (f *follower) Applied(tx *op.Tx, effects op.Effects) {
	f.audiences.note(tx, effects)
	for _, r := range *f.replicas.Load() {
		if r.Language() != languageOf(tx) {
			f.Rebuild(tx)
			return
		}
		if r.note(tx, effects) {
			f.nudge()
		}
	}
	f.noteDefined(tx, effects)
}

func (f *follower) nudge() {
	select {
	case f.work <- struct{}{}:
	default:
	}
}

// Work implements op.Worker.
func (f *follower) Work(ctx context.Context, host op.Host) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-f.work:
		}
		for more := true; more && ctx.Err() == nil; {
			more = false
			// The replicas are loaded before the view is opened, so the view is never older than they are.
			for _, r := range slices.AppendSeq(slices.Clone(*f.replicas.Load()), maps.Values(f.defined.Load().byID)) {
				if r.rests() && !r.awaited.Load() {
					f.nudge()
					continue
				}
				done, began := false, time.Now()
				if err := host.Inspect(func(tx *op.Tx) { done = r.step(tx) }); err != nil {
					f.nudge() // the member may be migrating its records, or installing a snapshot
					continue
				}
				r.restAfter(began)
				if more = more || !done; done && r.awaited.Swap(false) {
					host.Wake(readyTopic)
				}
			}
		}
		retry.Sleep(ctx, gatherFor)
	}
}

// step does a bounded part of the worker's work, and reports whether that was all.
// Changes are read during a build too, so that what is erased does not stay until its end.
func (r *replica) step(tx *op.Tx) (done bool) {
	due := r.due(tx, stepRecords, "")
	r.refresh(tx, due)
	if !r.built.Load() {
		if r.unread == nil {
			r.unread = slices.Collect(r.source.All(tx))
		}
		n := min(len(r.unread), stepRecords)
		r.read(tx, r.unread[:n])
		clear(r.unread[:n])
		if r.unread = r.unread[n:]; len(r.unread) == 0 {
			r.unread = nil
			r.finishBuild(tx)
		}
	}
	return r.built.Load() && len(due) < stepRecords
}
