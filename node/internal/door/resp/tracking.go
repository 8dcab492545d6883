package resp

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redisproto"
)

// tracking is the state of CLIENT TRACKING, apart from what is in the profile.
type tracking struct {
	optIn, optOut bool
	prefixes      []string
	signature     uint64 // set for NOLOOP
	// caching says that CLIENT CACHING has made an exception of the next command or transaction.
	caching bool
	reads   [][]byte // the keys that the queue reads, and that are to be tracked
	scripts bool     // the queue has a script whose result may be cached
}

func (c *conn) tracker() redisproto.Tracker { return *redisproto.Trackers.Of(c.server.member) }

// caller is who, with the signature by which NOLOOP knows the connection's own writes.
func (c *conn) caller() op.Principal {
	who := c.who
	who.Signature = c.tracking.signature
	return who
}

func (c *conn) stopTracking() {
	if c.cache != nil {
		c.tracker().Forget(c.cache)
		c.server.counts.Tracking.Add(-1)
		c.cache, c.redirect, c.tracking = nil, 0, tracking{}
	}
}

// trackAsNewCaller follows a sign-in, after which the cache may hold what the caller has no right to.
func (c *conn) trackAsNewCaller() {
	_ = c.tracker().Track(c.cache, redisproto.TrackingOptions{Who: c.caller(), Prefixes: c.tracking.prefixes}) // it adds no prefix
	c.show()
	c.cache.InvalidateAll()
}

// enqueueTracked is enqueue for a connection that tracks. A call that may wait runs alone, so that no invalidation waits with it.
func (c *conn) enqueueTracked(call op.Call) {
	if call.MayWait() {
		c.runQueue()
		defer c.runQueue()
	}
	c.noteReads(call)
	c.enqueue(call)
}

// noteReads notes the keys to be tracked for a command, or for those of a transaction.
// Call it just before they join the queue.
func (c *conn) noteReads(calls ...op.Call) {
	if c.cache == nil || c.cache.broadcast {
		return
	}
	t := &c.tracking
	for _, call := range calls {
		if call.Row == cachingRow && t.checkCaching(call.Args[0]) == nil {
			t.caching = true
		}
		if t.optIn && !t.caching || t.optOut && t.caching {
			continue
		}
		// Which of its keys a script reads is known only when it is too late, so all are tracked.
		if syntax := redisproto.SyntaxOf(call.Row); syntax != nil && (syntax.HasFlag("readonly") || syntax.Group == "scripting") {
			t.reads = syntax.AppendKeys(t.reads, call.Row.Name, call.Args)
			t.scripts = t.scripts || syntax.Group == "scripting"
		}
	}
}

// endCachingAfter ends the exception that CLIENT CACHING made, unless the command leaves it for the next.
func (c *conn) endCachingAfter(words [][]byte) {
	if c.transaction == nil && !is(words[0], "client") {
		c.tracking.caching = false
	}
}

// holdInvalidations remembers the keys that some calls read, before they run.
// Call release once their replies have been written.
func (c *conn) holdInvalidations(calls []op.Call) (release func()) {
	h, reads := c.cache, c.tracking.reads
	if h == nil {
		return func() {}
	}
	c.tracking.reads = nil
	h.hold()
	var known []string
	if len(reads) > 0 {
		known = c.tracker().Remember(h, reads)
	}
	if calls[0].MayWait() {
		h.holdOnly(reads, known)
	}
	writes := slices.ContainsFunc(calls, func(call op.Call) bool { return call.Row.Writes && !call.Row.Relayed })
	return func() {
		// The leader answers a write before this member has applied it. The client must not find its old value in the cache then.
		if writes && !c.ending {
			c.do(c.ctx, []op.Call{{Row: caughtUpRow}}) // if it fails for long, the tracker closes the connection
		}
		c.tracking.scripts = false
		c.throttle(h.release())
	}
}
