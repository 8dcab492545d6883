package ttlstore

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// readers counts the open views of a file, so that one can wait for those of earlier transactions, however many follow.
// New views are counted on one side while the other drains.
type readers struct {
	side  atomic.Uint32
	views [2]atomic.Int64

	mu    sync.Mutex
	since [2]int // no view on that side is of an earlier transaction
}

// enter must come before the view's bbolt transaction begins. Subtract one from the count when that has ended.
func (r *readers) enter() *atomic.Int64 {
	count := &r.views[r.side.Load()]
	count.Add(1)
	return count
}

// reached reports whether every open view is of transaction tx, which must be committed, or of a later one.
func (r *readers) reached(tx int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for min(r.since[0], r.since[1]) < tx {
		draining := 1 - r.side.Load()
		if r.since[draining] < tx && r.views[draining].Load() > 0 {
			return false
		}
		r.since[draining] = max(r.since[draining], tx)
		r.side.Store(draining)
	}
	return true
}

// await returns once the views have reached tx.
func (r *readers) await(ctx context.Context, tx int) error {
	for pause := 100 * time.Microsecond; !r.reached(tx); pause = min(2*pause, 50*time.Millisecond) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return ctx.Err()
}

// viewPatience bounds how long a wait for views holds up a checkpoint.
const viewPatience = 250 * time.Millisecond

// reachSoon is await for a caller that has Store.checkpointing.
func (r *readers) reachSoon(tx int) bool {
	briefly, cancel := context.WithTimeout(context.Background(), viewPatience)
	defer cancel()
	return r.await(briefly, tx) == nil
}
