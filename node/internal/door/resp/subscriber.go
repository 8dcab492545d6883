package resp

import (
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

// subscribe runs SUBSCRIBE or one of its kin. The broker pushes the confirmations.
func (c *conn) subscribe(row *op.Row, names [][]byte) {
	if err := c.admit(); err != nil {
		c.refuse(op.AsError(err))
		return
	}
	c.runQueue()
	c.flush()
	if c.subscriberID == nil {
		c.subscriberID = c.broker().Join(c)
	}
	if !c.isSubscribed() { // Whoever reads the confirmation must find the connection counted as a subscriber.
		c.out.postponeFlush()
		defer c.out.resumeFlush()
	}
	result := c.doAlone(c.call(row, append([][]byte{c.subscriberID}, names...)))
	if result.Err != nil && result.Err.Kind != op.KindUnknown {
		c.writeResult(result)
		return
	}
	if result.Err == nil {
		result = c.do(c.ctx, []op.Call{{Row: caughtUpRow}})[0]
	}
	if result.Err != nil { // the client cannot be told what it listens to, so it must start again
		c.writeResult(result)
		c.ending = true
		return
	}
	c.setSubscriptions(c.broker().Subscriptions(c.subscriberID))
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
