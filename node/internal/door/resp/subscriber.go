package resp

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redisproto"
)

// maxUnreadBytes may wait for a subscriber. At the next message it is cut off.
const maxUnreadBytes = 32 << 20

var (
	subscribing = setOf("subscribe", "psubscribe", "ssubscribe", "unsubscribe", "punsubscribe", "sunsubscribe")

	// caughtUpRow is a confirmed read of nothing: it returns once this member has applied every acknowledged write.
	caughtUpRow = &op.Row{Spec: op.Spec{Name: "subscribe.confirm", Unlisted: true}, Run: func(*op.Tx) (reply.Reply, error) { return reply.OK, nil }}
)

func (c *conn) broker() redisproto.Broker { return *redisproto.Brokers.Of(c.server.member) }

// subscriptionChanges are neighbouring commands of one kind, such as UNSUBSCRIBE, that have yet to run.
// Each name is confirmed by itself, so they can run as one command, with one commit.
type subscriptionChanges struct {
	row      *op.Row
	commands [][][]byte // the names of each
	bytes    int
}

// subscribe queues SUBSCRIBE or one of its kin. It runs before any command of another kind.
func (c *conn) subscribe(row *op.Row, names [][]byte) {
	if err := c.admit(); err != nil {
		c.refuse(op.AsError(err))
		return
	}
	all := len(names) == 0
	if c.changes == nil || all {
		c.runQueue()
		c.changes = &subscriptionChanges{row: row}
	}
	c.beginBacklog()
	q := c.changes
	if q.commands, q.bytes = append(q.commands, names), q.bytes+size(names); all || q.bytes >= maxQueueBytes {
		c.runSubscriptionChanges()
	}
}

func (c *conn) runSubscriptionChanges() {
	q := c.changes
	if c.changes = nil; q == nil || c.ending {
		return
	}
	c.flush()
	if c.subscriberID == nil {
		c.subscriberID = c.broker().Join(c)
	}
	if !c.isSubscribed() { // Whoever reads the confirmation must find the connection counted as a subscriber.
		c.out.postponeFlush()
		defer c.out.resumeFlush()
	}
	c.changeSubscriptions(q.row, q.commands)
}

// changeSubscriptions runs some commands as one. The broker pushes the confirmations.
func (c *conn) changeSubscriptions(row *op.Row, commands [][][]byte) {
	stop, started := c.in.readAhead(maxQueueBytes, func() {}), c.clock() // so that the backlog has what arrives meanwhile
	result := c.do(c.ctx, []op.Call{c.call(row, append([][]byte{c.subscriberID}, slices.Concat(commands...)...))})[0]
	refusal := result.Err != nil && result.Err.Kind != op.KindUnknown
	if result.Err == nil {
		result = c.do(c.ctx, []op.Call{{Row: caughtUpRow}})[0]
	}
	stop()
	if refusal && result.Err.Kind != op.KindUnavailable && len(commands) > 1 { // some of them may pass alone
		for i := 0; i < len(commands) && !c.ending; i++ {
			c.changeSubscriptions(row, commands[i:i+1])
			c.flush()
		}
		return
	}
	c.countCalls(slices.Repeat([]op.Call{{Row: row}}, len(commands)), slices.Repeat([]op.Result{result}, len(commands)), started)
	if result.Err == nil {
		c.setSubscriptions(c.broker().Subscriptions(c.subscriberID))
		return
	}
	for range commands {
		c.writeResult(result)
	}
	c.ending = c.ending || !refusal // the client cannot be told what it listens to, so it must start again
}

func (c *conn) unsubscribeAll() {
	if c.subscriberID != nil {
		c.broker().Leave(c.subscriberID)
		c.subscriberID = nil
		c.setSubscriptions(redisproto.Subscriptions{})
	}
}

func (c *conn) setSubscriptions(now redisproto.Subscriptions) {
	was := c.isSubscribed()
	c.subscriptions = now
	c.server.counts.Subscribed.Add(int64(reply.Flag(c.isSubscribed()) - reply.Flag(was)))
	c.show()
}

func (p *profile) isSubscribed() bool { return p.subscriptions != redisproto.Subscriptions{} }

// whileListening answers a subscriber in RESP2, where an ordinary reply could be taken for a message.
func (c *conn) whileListening(row *op.Row, args [][]byte) {
	switch {
	case row != pingRow:
		c.refuse(op.Invalid("Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context", row.Name))
	case len(args) > 1:
		c.refuse(redisproto.WrongArity(row.Name))
	default:
		c.act(row, func(*conn, [][]byte) (reply.Reply, error) {
			return reply.Array{reply.Text("pong"), reply.Bulk(append(args, nil)[0])}, nil
		}, nil)
	}
}

// Reader implements redisproto.Subscriber.
func (c *conn) Reader() (op.Principal, reply.Format) {
	shown := c.shown.Load()
	return shown.who, shown.format
}

// Push implements redisproto.Subscriber.
func (c *conn) Push(head, body []byte) {
	if c.ctx.Err() == nil && !c.out.share(maxUnreadBytes, head, body) {
		c.kill()
		c.server.slowWarning.Do(func() {
			go c.server.log.Warn("closed a subscriber that was not reading its messages", "from", c.origin.Addr) // the log must not wait
		})
	}
}

// Flush implements redisproto.Subscriber.
func (c *conn) Flush(direct bool) { c.out.flush(direct) }

// Drop implements redisproto.Subscriber.
func (c *conn) Drop() { c.kill() }
