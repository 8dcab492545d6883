package engine

import (
	"sync/atomic"
	"time"

	"folkmoot/replicate"
)

// offsetSlack keeps the offset still under jitter, so that an absolute time reads back as it was set.
const offsetSlack = time.Second

// clusterClock estimates cluster time, in milliseconds. It never goes back,
// advances at least as the monotonic clock does, and jumps forward only to a
// time that was committed, or that the wall clocks of a majority have reached.
type clusterClock struct {
	source     replicate.Clock
	agreedWall func() (time.Time, bool)
	startMicro atomic.Int64 // cluster time when the monotonic clock read zero
	pausedAt   atomic.Int64 // if not zero, cluster time stands still there
}

func (c *clusterClock) now() int64 {
	if at := c.pausedAt.Load(); at != 0 {
		return at
	}
	var wallMicro int64
	if wall, ok := c.agreedWall(); ok {
		wallMicro = wall.UnixMicro()
	}
	return c.reachMicro(wallMicro) / 1000
}

func (c *clusterClock) reach(millis int64) { c.reachMicro(millis * 1000) }

func (c *clusterClock) reachMicro(least int64) (now int64) {
	elapsed := c.source.Elapsed().Microseconds()
	for {
		start := c.startMicro.Load()
		if start+elapsed >= least || c.startMicro.CompareAndSwap(start, least-elapsed) {
			return max(start+elapsed, least)
		}
	}
}

// offset returns how far now is ahead of the agreed wall clock: zero, unless that was set back.
// During a pause it is behind, so that the times which are shown and recorded stay right.
func (c *clusterClock) offset(now, committed int64) int64 {
	wall, ok := c.agreedWall()
	if !ok {
		return committed
	}
	switch offset, slack := now-wall.UnixMilli(), offsetSlack.Milliseconds(); {
	case now == c.pausedAt.Load():
		return offset
	case offset < slack/2:
		return 0
	case offset > committed+slack || offset < committed-slack || committed < 0:
		return offset
	}
	return committed
}
