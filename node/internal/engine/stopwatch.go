package engine

import (
	"time"

	"folkmoot/node/internal/op"
)

var stopwatchZero = time.Now()

// stopwatch reads the monotonic clock alone, which costs half of what time.Now does.
func stopwatch() time.Duration { return time.Since(stopwatchZero) }

// reportTime reports one run of a handler, so waiting for a turn, a key or the log does not count.
func (e *Engine) reportTime(tx *op.Tx, started time.Duration) {
	if e.timed != nil {
		e.timed(tx, stopwatch()-started)
	}
}
