package resp

import (
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

// yieldWithin bounds how long a command waits for its client's subscriptions.
const yieldWithin = 2 * time.Second

// precedence makes a client's commands follow the subscriptions that it has sent on its other connections.
//
// Redis subscribes at once, so clients do not wait for the confirmation. Celery subscribes to a task's result, reads
// the result on another connection, and if there is none, waits for the message. Here a subscription takes
// a commit. If the read overtook it, the result could be published between the two, and Celery would wait for ever.
type precedence struct {
	count atomic.Int64 // of backlogs, so that a command usually takes no lock

	mu       sync.Mutex
	backlogs map[clientKey]map[*backlog]bool
}

// clientKey is as near as a member can come to telling which connections are one program's.
type clientKey struct {
	identity string
	host     netip.Addr
}

// backlog is the input of a connection, from when it changes a subscription until it has none left to run.
// Any of it may subscribe. So that a busy connection keeps nobody waiting for ever, it is marked off in parts.
type backlog struct {
	key clientKey
	// Each channel is closed once its part has run. latest takes in what is still arriving, and changes under precedence.mu.
	marked, latest chan struct{}
	unread         int // bytes of the marked part
}

func (c *conn) clientKey() clientKey { return clientKey{c.who.Name, c.origin.Addr} }

func (c *conn) beginBacklog() {
	if c.backlog != nil {
		return
	}
	p, b := &c.server.precedence, &backlog{key: c.clientKey(), marked: make(chan struct{}), latest: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.backlogs[b.key] == nil {
		p.backlogs[b.key] = map[*backlog]bool{}
	}
	p.backlogs[b.key][b], c.backlog = true, b
	p.count.Add(1)
}

// advanceBacklog runs all that the reader has been given, before it takes up to that many bytes more from the inbox.
func (c *conn) advanceBacklog(taking int) {
	c.runQueue()
	p, b := &c.server.precedence, c.backlog
	if b == nil || c.in.buffered() == 0 {
		c.endBacklog()
		return
	}
	if b.unread <= 0 {
		close(b.marked)
		p.mu.Lock()
		b.marked, b.latest, b.unread = b.latest, make(chan struct{}), c.in.buffered()
		p.mu.Unlock()
	}
	b.unread -= taking
}

func (c *conn) endBacklog() {
	p, b := &c.server.precedence, c.backlog
	if b == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if delete(p.backlogs[b.key], b); len(p.backlogs[b.key]) == 0 {
		delete(p.backlogs, b.key)
	}
	p.count.Add(-1)
	close(b.marked)
	close(b.latest)
	c.backlog = nil
}

// yieldToSubscriptions waits until the client's backlogs have run as far as they reach now.
// A connection with a backlog of its own does not wait, or two could wait for each other.
func (c *conn) yieldToSubscriptions() {
	p := &c.server.precedence
	if p.count.Load() == 0 || c.backlog != nil || c.stale {
		return
	}
	var parts []chan struct{}
	p.mu.Lock()
	for b := range p.backlogs[c.clientKey()] {
		parts = append(parts, b.latest)
	}
	p.mu.Unlock()
	if len(parts) == 0 {
		return
	}
	late := time.After(yieldWithin)
	for _, done := range parts {
		select {
		case <-done:
		case <-late:
			return
		}
	}
}
