package engine

import (
	"cmp"
	"time"

	"folkmoot/node/internal/op"
)

var stopwatchZero = time.Now()

// stopwatch reads the monotonic clock alone, which costs half of what time.Now does.
func stopwatch() time.Duration { return time.Since(stopwatchZero) }

// noteIfSlow times one run of a handler, so waiting for a turn, a key or the log does not count.
func noteIfSlow(tx *op.Tx, started time.Duration) {
	if took := stopwatch() - started; took >= op.SlowCall && !tx.Call.Row.Internal {
		op.SlowLogs.Of(tx.Member()).Add(op.Slow{
			At: tx.Time(), Took: took, Op: cmp.Or(tx.Trace.Op, tx.Call.Row.Name), Caller: tx.Caller.Name,
		})
	}
}
