package resp

import (
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/retry"
)

const idleCheckEvery = 500 * time.Millisecond

var readOnlyRow = declare("connection", "readonly", 1, "loading stale fast", "Let this member answer reads alone, perhaps with stale data.",
	func(tx *op.Tx, _ [][]byte) (reply.Reply, error) {
		if tx.Member().Hipaa.Load() {
			return nil, op.Denied("the hipaa profile refuses READONLY, since a majority must record each read; read without it")
		}
		return reply.OK, nil
	})

// quiet says that a connection has sent nothing, after what was last heard, since a time.
type quiet struct {
	lastHeard int64
	since     time.Duration
}

// CloseIdle has the server close idle connections whenever the profile is hipaa. One
// that waits or is subscribed is not idle. elapsed is a monotonic clock.
func (s *Server) CloseIdle(elapsed func() time.Duration) *Server {
	s.goroutines.Go(func() {
		var known map[int64]quiet
		for retry.Tick(s.accepting, idleCheckEvery) {
			known = s.closeIdle(known, elapsed())
		}
	})
	return s
}

func (s *Server) closeIdle(known map[int64]quiet, now time.Duration) map[int64]quiet {
	if !s.member.Hipaa.Load() {
		return nil
	}
	still := make(map[int64]quiet, len(known))
	for _, c := range s.clients.matching(func(c *conn) bool { return c.blocked.Load() == nil && !c.shown.Load().isSubscribed() }) {
		q, ok := known[c.id]
		if heard := c.lastHeard.Load(); !ok || heard != q.lastHeard {
			q = quiet{heard, now}
		}
		if still[c.id] = q; now-q.since >= op.HipaaIdle {
			c.kill()
		}
	}
	return still
}
