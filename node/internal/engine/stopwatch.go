package engine

import (
	"time"

	"folkmoot/node/internal/op"
)

var stopwatchZero = time.Now()

// stopwatch reads the monotonic clock alone, which costs half of what time.Now does.
func stopwatch() time.Duration { return time.Since(stopwatchZero) }

// reportTime reports one run of a handler, so waiting for a turn, a key or the log does not count.
func (r *run) reportTime(tx *op.Tx) {
	if r.lap = stopwatch(); r.engine.timed != nil {
		r.engine.timed(tx, r.lap-r.callStart.at)
	}
}
