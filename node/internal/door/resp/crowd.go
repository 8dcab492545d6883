package resp

import (
	"context"
	"errors"
	"time"

	"folkmoot/node/internal/door/share"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
)

const (
	// signInWithin is how long a connection past the limit has to sign in.
	signInWithin = 500 * time.Millisecond
	// weighEvery is how long a subscriber's messages, which others share, wait before they count as its own.
	weighEvery = 500 * time.Millisecond

	callOverheadBytes  = 128
	watchOverheadBytes = 128
)

var errMaxClients = op.Invalid("max number of clients reached")

// dismiss ends the connection from any goroutine. A call that is running still answers, and the
// next is told why. A client that is behind with its replies would not hear, and is cut off.
func (c *conn) dismiss(why *op.Error) {
	if c.unwelcome(why); c.out.waiting() > 0 {
		c.kill()
	}
}

// dismissal returns why the connection was dismissed, or nil.
func (c *conn) dismissal() *op.Error {
	if c.account.Evicted() {
		return share.ErrMemory
	}
	why, _ := errors.AsType[*op.Error](context.Cause(c.welcome))
	return why
}

// sit counts a connection that is within the limit.
func (c *conn) sit() {
	c.seated = true
	c.server.counts.Connected.Add(1)
	c.server.counts.Accepted.Add(1)
}

// claimSeat reads the first command of a connection past the limit, which gets
// a seat if that signs in as an identity with less than its share.
func (c *conn) claimSeat(next func() ([][]byte, error)) (words [][]byte, seated bool) {
	late := time.AfterFunc(signInWithin, func() { c.dismiss(errMaxClients) })
	words, err := next()
	if !late.Stop() || err != nil {
		return nil, false
	}
	var token []byte
	switch {
	case is(words[0], "auth") && len(words) > 1:
		token = words[len(words)-1]
	case is(words[0], "hello") && len(words) > 4 && is(words[2], "auth"):
		token = words[4]
	default:
		return nil, false
	}
	who, err := c.server.path.Identify(c.welcome, string(token), c.origin)
	return words, err == nil && c.seat.Claim(who.Name)
}

// weigh counts what the connection holds of its client's commands.
func (c *conn) weigh() {
	bytes := c.commands.Held() + c.queueBytes + len(c.queue)*callOverheadBytes + cap(c.replies)
	bytes += c.watching.bytes + len(c.watching.marks)*watchOverheadBytes
	if t := c.transaction; t != nil && !t.spoiled {
		bytes += t.bytes + len(t.calls)*callOverheadBytes
	}
	c.pending.Set(bytes)
}

func (s *Server) weighSubscribers() {
	for retry.Tick(s.accepting, weighEvery) {
		if s.counts.Subscribed.Load()+s.counts.Tracking.Load() > 0 {
			for _, c := range s.clients.matching() {
				c.out.weighOverdue()
			}
		}
	}
}
