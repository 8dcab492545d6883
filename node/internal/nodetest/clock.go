package nodetest

import (
	"sync/atomic"
	"time"
)

// Epoch is the time at which every Clock starts.
var Epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// Clock stands still until a test moves it.
type Clock struct {
	wall, elapsed atomic.Int64
	stepped       atomic.Pointer[chan struct{}]
}

// Now implements node.Clock.
func (c *Clock) Now() time.Time { return Epoch.Add(time.Duration(c.wall.Load() + c.elapsed.Load())) }

// Elapsed implements node.Clock.
func (c *Clock) Elapsed() time.Duration { return time.Duration(c.elapsed.Load()) }

// Advance lets time pass.
func (c *Clock) Advance(d time.Duration) {
	c.elapsed.Add(int64(d))
	if stepped := c.stepped.Swap(nil); stepped != nil {
		close(*stepped)
	}
}

// Stepped returns a channel that the next Advance closes.
func (c *Clock) Stepped() <-chan struct{} {
	for {
		c.stepped.CompareAndSwap(nil, new(make(chan struct{})))
		if stepped := c.stepped.Load(); stepped != nil {
			return *stepped
		}
	}
}

// Jump moves the wall clock alone, either way.
func (c *Clock) Jump(d time.Duration) { c.wall.Add(int64(d)) }
