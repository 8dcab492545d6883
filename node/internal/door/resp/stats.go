package resp

import (
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
)

// clock reads the monotonic clock alone, which costs half of what time.Now does.
func (c *conn) clock() time.Duration { return time.Since(c.opened) }

// countCalls counts the calls that have results, for INFO. They travelled together since started, and share that time equally.
// Neighbours of one command are counted at once, since all connections share the counters.
func (c *conn) countCalls(calls []op.Call, results []op.Result, started time.Duration) {
	c.server.counts.Commands.Add(int64(len(results)))
	stats, each, alike := c.server.stats, (c.clock()-started)/time.Duration(len(results)), 0
	for i := range results {
		row, result := calls[i].Row, &results[i]
		if result.Err != nil {
			stats.CountFailure(row, result.Err, each)
		} else if alike++; len(result.Body) > 0 && result.Body[0] == '-' { // as a script may answer
			stats.Command(row).Failed.Add(1)
			stats.CountError(string(result.Body[1:min(len(result.Body), 32)]))
		}
		if alike > 0 && (i+1 == len(results) || calls[i+1].Row != row) {
			stats.CountCalls(row, alike, time.Duration(alike)*each)
			alike = 0
		}
	}
}

// countOwn counts a command that the door has answered itself.
func (c *conn) countOwn(row *op.Row, err error, started time.Duration) {
	if err != nil {
		c.server.stats.CountFailure(row, op.AsError(err), c.clock()-started)
	} else {
		c.server.stats.CountCalls(row, 1, c.clock()-started)
	}
}

// reject refuses a command that never reaches the path. Its row is nil if there is no such command.
func (c *conn) reject(row *op.Row, err *op.Error) {
	if row != nil {
		c.server.stats.Command(row).Rejected.Add(1)
	}
	c.refuse(err)
}

func (c *conn) countIfError(r reply.Reply) {
	if text, failed := r.(reply.Error); failed {
		c.server.stats.CountError(string(text))
	}
}
