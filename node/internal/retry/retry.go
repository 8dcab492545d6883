// Package retry paces work that is repeated.
package retry

import (
	"context"
	"math/rand/v2"
	"time"

	"folkmoot/replicate/pulse"
)

// Sleep waits for d, or until ctx ends. It reports whether ctx is still live.
func Sleep(ctx context.Context, d time.Duration) (live bool) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// Tick is Sleep for a loop that runs all the time, idle or not. It wakes together with all other such loops.
func Tick(ctx context.Context, period time.Duration) (live bool) {
	return Sleep(ctx, pulse.Next(period))
}

// Backoff returns the pause after a number of failures in a row, counted from one. It doubles from
// first up to longest. Up to half is taken off at random, so that callers who fail together drift apart.
func Backoff(failures int, first, longest time.Duration) time.Duration {
	pause := first
	for ; failures > 1 && pause < longest; failures-- {
		pause *= 2
	}
	half := min(pause, longest) / 2
	return half + rand.N(half+1)
}
