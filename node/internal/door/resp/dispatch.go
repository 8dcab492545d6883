package resp

import (
	"context"
	"sync"

	"folkmoot/node/internal/door/resp/request"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redisproto"
	"folkmoot/tiers"
)

const (
	// A queue runs when it has this many calls, bytes of arguments, or answers of the door's own.
	maxQueueCalls     = 4096
	maxQueueBytes     = 512 << 10
	maxQueueAnswers   = 4 * maxQueueCalls
	wordOverheadBytes = 24
	// flushBytes of replies leave without waiting for the rest.
	flushBytes = 64 << 10
	// maxUnsentBytes of replies may wait for a client before its commands stop running.
	maxUnsentBytes = 256 << 10
)

// workspace is lent to a connection from when it queues a command until it has the replies. So a short
// pipeline allocates neither its queue nor the results of its reads, and an idle connection holds neither.
type workspace struct {
	calls [64]op.Call
	room  [roomBytes]byte
}

const roomBytes = 8 << 10

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (w *workspace) giveBack(usedCalls int) {
	clear(w.calls[:min(usedCalls, len(w.calls))])
	workspaces.Put(w)
}

// dispatch queues one command, or runs it after those queued if it cannot travel with them.
func (c *conn) dispatch(words [][]byte) {
	row, args, err := redisproto.Resolve(c.server.member.Catalog, words)
	c.lastRow.Store(row)
	if c.changes != nil && c.changes.row != row {
		c.runSubscriptionChanges()
	}
	switch {
	case err != nil && is(words[0], redisproto.RowExec):
		c.endTransaction()
		c.answer(reply.Error("EXECABORT Transaction discarded because of: " + err.Error()))
	case err != nil:
		c.reject(row, op.AsError(err))
	case c.format == reply.RESP2 && c.isSubscribed() && !subscribing[row.Name] && row.Name != "quit" && row.Name != "reset":
		c.whileListening(row, args)
	case c.transaction != nil && !neverQueued[row.Name]:
		c.queueForExec(row, args)
	case steps[row.Name] != nil:
		steps[row.Name](c, row, args)
	case subscribing[row.Name]:
		c.subscribe(row, args)
	case actions[row] != nil:
		if c.runQueue(); !c.ending {
			c.act(row, actions[row], args)
		}
	case c.cache != nil:
		c.enqueueTracked(c.call(row, args))
	default:
		c.enqueue(c.call(row, args))
	}
	if c.tracking.caching {
		c.endCachingAfter(words)
	}
}

func (c *conn) call(row *op.Row, args [][]byte) op.Call {
	return op.Call{Row: row, Args: args, Format: c.format, DB: c.db, Stale: c.stale}
}

func size(args [][]byte) (bytes int) {
	for _, arg := range args {
		bytes += len(arg) + wordOverheadBytes
	}
	return bytes
}

func (c *conn) enqueue(call op.Call) {
	if c.queue == nil && !call.MayWait() { // which could keep the workspace for long
		c.workspace = workspaces.Get().(*workspace)
		c.queue = c.workspace.calls[:0]
	}
	c.queue, c.queueBytes = append(c.queue, call), c.queueBytes+size(call.Args)
	if len(c.queue) >= maxQueueCalls || c.queueBytes >= maxQueueBytes {
		c.runQueue()
	}
}

// answer is a reply of the door's own, which waits its turn.
type answer struct {
	after int // calls of the queue
	reply reply.Reply
}

// answer replies in its turn, without making the queue run.
func (c *conn) answer(r reply.Reply) {
	if c.answers = append(c.answers, answer{len(c.queue), r}); len(c.queue) == 0 || len(c.answers) >= maxQueueAnswers {
		c.runQueue()
	}
}

func (c *conn) runQueue() {
	if c.changes != nil {
		c.runSubscriptionChanges()
	} else if len(c.queue) > 0 {
		c.yieldToSubscriptions()
	}
	calls, answers, work := c.queue, c.answers, c.workspace
	c.queue, c.queueBytes, c.answers, c.workspace = nil, 0, answers[:0], nil
	if work != nil {
		defer work.giveBack(len(calls))
	}
	if c.cache != nil && len(calls) > 0 {
		defer c.holdInvalidations(calls)()
	}
	var large *largeRoom
	if len(calls) > 0 && !calls[0].Row.Writes && !calls[0].MayWait() {
		if large = borrowLargeRoom(c.lastResultBytes); large != nil {
			defer large.giveBack()
		}
	}
	var results []op.Result
	for done := 0; !c.ending || len(results) > 0; done++ {
		for ; len(answers) > 0 && answers[0].after == done; answers = answers[1:] {
			c.server.counts.Commands.Add(1)
			c.write(answers[0].reply)
		}
		if done == len(calls) {
			return
		}
		if len(results) == 0 {
			if large != nil {
				calls[done].Room = large[:]
			} else if work != nil {
				calls[done].Room = work.room[:]
			}
			started := c.clock()
			if !calls[done].MayWait() {
				results = c.do(c.ctx, calls[done:])
			} else if results = c.wait(calls[done:]); len(results) == 0 {
				return
			}
			c.countCalls(calls[done:], results, started)
			c.lastResultBytes = bodyBytes(results)
			c.results.Set(c.lastResultBytes)
		}
		// Writing may wait for the client, so first let go of what the outbox will count or copy.
		result := results[0]
		results[0], results = op.Result{}, results[1:]
		c.results.Set(c.results.Bytes() - len(result.Body))
		if large != nil && needsLargeRoom(len(result.Body)) && !c.muted {
			c.sendBuffered()
			c.throttle(c.out.send(result.Body)) // writeResult would copy it, or keep it
		} else {
			c.writeResult(result)
		}
	}
}

func bodyBytes(results []op.Result) (bytes int) {
	for i := range results {
		bytes += len(results[i].Body)
	}
	return bytes
}

// doAlone runs a call after those queued, for a command that needs its result.
func (c *conn) doAlone(call op.Call) op.Result {
	if c.runQueue(); c.ending {
		return op.Result{Err: op.AsError(errEnded)}
	}
	calls, started := []op.Call{call}, c.clock()
	results := c.do(c.ctx, calls)
	c.countCalls(calls, results, started)
	return results[0]
}

// do is the door's only way to the path.
func (c *conn) do(ctx context.Context, calls []op.Call) []op.Result {
	results := c.server.path.Do(ctx, c.caller(), calls)
	for i, result := range results {
		if result.Undeclared && c.tracking.scripts {
			c.cache.InvalidateAll() // It is too late to track those keys. This is held, and follows the reply.
		}
		switch {
		case result.Err == nil && calls[i].Row.Tier != tiers.None:
			c.admitted = true
		case result.Err != nil && result.Err.Kind == op.KindUnauthenticated:
			c.admitted = false
		}
	}
	return results
}

// authorize sends a row whose handler does nothing down the path, which decides and records.
// The arguments stay here, since they may hold a token.
func (c *conn) authorize(row *op.Row) error {
	if err := c.do(c.ctx, []op.Call{c.call(row, nil)})[0].Err; err != nil {
		return err
	}
	return nil
}

// admit returns nil if the caller may run anything, asking the path if that is not yet known.
func (c *conn) admit() error {
	if !c.admitted {
		c.runQueue()
	}
	if c.admitted {
		return nil
	}
	return c.authorize(pingRow)
}

func (c *conn) act(row *op.Row, act action, args [][]byte) {
	c.server.counts.Commands.Add(1)
	r := c.decide(row, act, args)
	c.show()
	c.write(r)
}

// decide runs an action if the path allows its row, and returns the reply.
func (c *conn) decide(row *op.Row, act action, args [][]byte) (r reply.Reply) {
	started := c.clock()
	err := c.authorize(row)
	if err == nil {
		r, err = act(c, args)
	}
	c.countOwn(row, err, started)
	return orError(r, err)
}

func orError(r reply.Reply, err error) reply.Reply {
	if err != nil {
		return redisproto.ErrorReply(op.AsError(err))
	}
	return r
}

func (c *conn) readAheadBytes() int {
	if !c.admitted {
		return request.MaxInlineBytes
	}
	return c.server.member.Limits.ReplyBytes()
}

// refuse answers, in its turn, a command that never reaches the path. It spoils a transaction.
func (c *conn) refuse(err *op.Error) {
	if t := c.transaction; t != nil {
		t.spoiled, t.calls = true, nil
	}
	if c.runQueue(); !c.ending {
		c.write(redisproto.ErrorReply(err))
	}
}

func (c *conn) write(r reply.Reply) {
	if c.countIfError(r); !c.muted {
		c.buffer(r.AppendTo(c.replies, c.format))
	}
}

func (c *conn) writeResult(result op.Result) {
	switch {
	case result.Err != nil:
		c.write(redisproto.ErrorReply(result.Err))
	case c.muted:
	case len(result.Body) > roomBytes && len(c.replies)+len(result.Body) >= flushBytes:
		c.sendBuffered() // without waiting, so that the outbox counts the body before the connection pauses
		c.throttle(c.out.give(result.Body))
	default:
		c.buffer(append(c.replies, result.Body...))
	}
}

// buffer takes c.replies with a reply appended, and sends them once they are many.
func (c *conn) buffer(replies []byte) {
	if c.replies = replies; len(replies) >= flushBytes {
		c.flush()
	}
}

func (c *conn) flush() {
	if len(c.replies) > 0 {
		c.throttle(c.sendBuffered())
	}
}

func (c *conn) sendBuffered() (unsent int) {
	unsent, c.replies = c.out.send(c.replies), c.replies[:0]
	return unsent
}

// throttle pauses the connection while too much is unsent. It goes on reading
// meanwhile, for a client that reads nothing until its whole pipeline is written.
// So such a client costs the memory of what it sent, not of what it asked for.
func (c *conn) throttle(unsent int) {
	if unsent > 0 && c.dismissal() != nil {
		c.kill()
	} else if unsent > maxUnsentBytes {
		c.endBacklog() // or the client's other connections would wait for this one to read
		stop := c.in.readAhead(c.readAheadBytes(), func() {})
		c.out.await(maxUnsentBytes / 2)
		stop()
	}
	c.ending = c.ending || c.ctx.Err() != nil
}
