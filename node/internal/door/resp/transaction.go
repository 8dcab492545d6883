package resp

import (
	"bytes"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redisproto"
	"folkmoot/tiers"
)

// Besides these counts, a transaction and its watched keys are each bounded by Limits.EffectBytes.
const (
	maxTransactionCalls = 250_000
	maxWatchedKeys      = 100_000
)

const transactionFlags = "noscript loading stale fast allow_busy"

var (
	multiRow   = declare("transactions", "multi", 1, transactionFlags, "Queue the commands that follow, until EXEC.", allow)
	discardRow = declare("transactions", "discard", 1, transactionFlags, "Drop the commands queued since MULTI.", allow)
	unwatchRow = declare("transactions", "unwatch", 1, transactionFlags, "Forget the watched keys.", allow)
)

// transaction is what has been queued since MULTI.
type transaction struct {
	calls   []op.Call
	bytes   int
	db      int // for the next call, since a SELECT may be among them
	allowed []tiers.Need
	spoiled bool // a command was refused, so none will run
}

// watching is the keys that a connection watches.
type watching struct {
	marks map[watchedKey][]byte
	bytes int
}

type watchedKey struct {
	db   int
	name string
}

// multi does not wait for the calls before it, so that a pipeline of transactions travels as one.
func (c *conn) multi(row *op.Row, _ [][]byte) {
	started := c.clock()
	err := c.authorize(row)
	switch c.countOwn(row, err, started); {
	case err != nil:
		c.refuse(op.AsError(err))
	case c.transaction != nil:
		c.answer(redisproto.ErrorReply(op.Invalid("MULTI calls can not be nested")))
	default:
		c.transaction = &transaction{db: c.db}
		c.queued.Store(0)
		c.answer(reply.OK)
	}
}

func (c *conn) discard([][]byte) (reply.Reply, error) {
	if c.transaction == nil {
		return nil, op.Invalid("DISCARD without MULTI")
	}
	c.endTransaction()
	return reply.OK, nil
}

func (c *conn) endTransaction() {
	c.transaction, c.watching = nil, watching{}
	c.queued.Store(-1)
	c.watched.Store(0)
}

func (c *conn) unwatchKeys([][]byte) (reply.Reply, error) {
	c.watching = watching{}
	c.watched.Store(0)
	return reply.OK, nil
}

func (c *conn) watch(row *op.Row, names [][]byte) {
	if c.transaction != nil {
		c.answer(redisproto.ErrorReply(op.Invalid("WATCH inside MULTI is not allowed")))
		return
	}
	w, limit := &c.watching, c.server.member.Limits.EffectBytes()
	if len(w.marks)+len(names) > maxWatchedKeys || w.bytes+size(names) > limit {
		c.refuse(op.TooLarge("a connection may watch %d keys, of %d bytes in all; UNWATCH first", maxWatchedKeys, limit))
		return
	}
	result := c.doAlone(c.call(row, names))
	if result.Err != nil {
		c.writeResult(result)
		return
	}
	if w.marks == nil {
		w.marks = map[watchedKey][]byte{}
	}
	for i, mark := range slices.Collect(slices.Chunk(result.Body, len(result.Body)/len(names))) {
		if key := (watchedKey{c.db, string(names[i])}); w.marks[key] == nil {
			w.marks[key], w.bytes = bytes.Clone(mark), w.bytes+len(key.name)
		}
	}
	c.watched.Store(int64(len(w.marks)))
	c.write(reply.OK)
}

// queueForExec adds a command to the open transaction.
func (c *conn) queueForExec(row *op.Row, args [][]byte) {
	t, limit := c.transaction, c.server.member.Limits.EffectBytes()
	call := op.Call{Row: row, Args: args, DB: t.db}
	if err := c.mayQueue(&call); err != nil {
		c.reject(row, err)
		return
	}
	if !t.spoiled {
		if t.bytes += size(args); t.bytes > limit || len(t.calls) == maxTransactionCalls {
			c.refuse(op.TooLarge("a transaction may have %d commands, of %d bytes in all; split it", maxTransactionCalls, limit))
			return
		}
		t.calls = append(t.calls, call)
		c.queued.Add(1)
	}
	if row == selectRow {
		if db, err := parseDB(args[0]); err == nil {
			t.db = db
		}
	}
	c.server.stats.CountCalls(row, 1, 0) // its time is part of that of EXEC
	c.answer(reply.Status("QUEUED"))
}

// mayQueue asks the path once for each kind of need. EXEC asks again, so a stale yes does no harm.
func (c *conn) mayQueue(call *op.Call) *op.Error {
	t, row := c.transaction, call.Row
	switch {
	case outsideTransactions[row.Name] || subscribing[row.Name]:
		return op.Invalid("Command not allowed inside a transaction")
	case slices.Contains(t.allowed, row.Need()):
		return nil
	}
	ask := op.Call{Row: c.server.member.Catalog.Row(redisproto.RowQueue), Args: [][]byte{[]byte(row.Name)}, Stale: true}
	err := c.do(c.ctx, []op.Call{ask})[0].Err
	if err != nil && err.Kind == op.KindDenied {
		for _, resource := range call.Resources() {
			ask.Args = append(ask.Args, []byte(resource))
		}
		ask.Stale = false
		err = c.do(c.ctx, []op.Call{ask})[0].Err
	}
	if err == nil {
		t.allowed = append(t.allowed, row.Need())
	}
	return err
}

func (c *conn) exec(row *op.Row, _ [][]byte) {
	queued, marks := c.transaction, c.watching.marks
	if queued == nil {
		err := c.admit()
		if err == nil {
			err = op.Invalid("EXEC without MULTI")
		}
		c.refuse(op.AsError(err))
		return
	}
	if c.endTransaction(); queued.spoiled {
		c.answer(reply.Error("EXECABORT Transaction discarded because of previous errors."))
		return
	}

	t := redisproto.Transaction{Calls: queued.calls}
	for key, mark := range marks {
		t.Watches = append(t.Watches, redisproto.Watch{DB: key.db, Key: []byte(key.name), Mark: mark})
	}
	if !slices.ContainsFunc(t.Calls, func(call op.Call) bool { return call.Row.Writes }) {
		row = c.server.member.Catalog.Row(redisproto.RowExecReads)
	}
	if !slices.ContainsFunc(t.Calls, func(call op.Call) bool { return actions[call.Row] != nil }) {
		c.noteReads(t.Calls...)
		c.enqueue(c.call(row, t.Args()))
		return
	}
	call := c.call(row, t.Args())
	c.runQueue()
	c.noteReads(t.Calls...)
	defer c.holdInvalidations([]op.Call{call})()
	if result := c.doAlone(call); result.Err != nil {
		c.writeResult(result)
	} else {
		c.write(c.completeActions(t.Calls, result.Body))
	}
}

// completeActions does the connection's part of the commands that have one, once
// their transaction has run, and puts each one's reply in its place.
func (c *conn) completeActions(calls []op.Call, body []byte) reply.Reply {
	replies := reply.Encoded(body).Items()
	if replies == nil { // a watched key had changed
		return reply.Encoded(body)
	}
	for i, call := range calls {
		if act := actions[call.Row]; act != nil {
			replies[i] = orError(act(c, call.Args))
		}
	}
	c.show()
	return replies
}
