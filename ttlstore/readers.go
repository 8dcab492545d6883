package ttlstore

import (
	"context"
	"sync/atomic"
	"time"
)

// readers counts the open views of a file, so that one can wait for those that are open now, however many follow.
// New views are counted on one side while the other drains.
type readers struct {
	side  atomic.Uint32
	views [2]atomic.Int64
}

// enter must come before the view's bbolt transaction begins. Subtract one from the count when that has ended.
func (r *readers) enter() *atomic.Int64 {
	count := &r.views[r.side.Load()%2]
	count.Add(1)
	return count
}

// await returns once every view that was open at the call is closed. Calls must not overlap.
func (r *readers) await(ctx context.Context) error {
	for range r.views {
		draining := &r.views[(r.side.Add(1)-1)%2]
		for pause := 100 * time.Microsecond; draining.Load() > 0; pause = min(2*pause, 50*time.Millisecond) {
			select {
			case <-time.After(pause):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return ctx.Err()
}
