package engine

import (
	"time"

	"folkmoot/node/internal/op"
)

// Meter is told of the calls that this member's doors have made together, once they are answered.
type Meter func(door string, calls []op.Call, results []op.Result, wrote bool, took time.Duration)

// Look runs the server's own code, which only reads, on this member's state. That may be stale.
func (e *Engine) Look(look func(*op.Tx)) error { return e.inspectAt(e.clock.now(), look) }

// Waiting counts the reads that wait on this member and, if it leads, the writes that do.
func (e *Engine) Waiting() int {
	writes := make(chan int, 1)
	if l := e.leader.Load(); l != nil && l.inbox.add(&job{task: func(*batch) { writes <- len(l.waiters.byTicket) }}) {
		select {
		case n := <-writes:
			return n + e.readers.count()
		case <-time.After(patience): // it has lost the lead, and its waiters with it
		}
	}
	return e.readers.count()
}

// AuditBacklog returns the size of the records that wait to be committed, and how many have been dropped.
func (e *Engine) AuditBacklog() (bytes int, dropped uint64) { return e.recorder.Backlog() }

// AuditDelivered reports whether all of this member's records have been committed.
func (e *Engine) AuditDelivered() bool { return e.recorder.Delivered() }
