package nodetest

import (
	"sync/atomic"
	"time"
)

// Epoch is the time at which every Clock starts.
var Epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// Clock stands still until a test moves it.
type Clock struct{ wall, elapsed atomic.Int64 }

// Now implements node.Clock.
func (c *Clock) Now() time.Time { return Epoch.Add(time.Duration(c.wall.Load() + c.elapsed.Load())) }

// Elapsed implements node.Clock.
func (c *Clock) Elapsed() time.Duration { return time.Duration(c.elapsed.Load()) }

// Advance lets time pass.
func (c *Clock) Advance(d time.Duration) { c.elapsed.Add(int64(d)) }

// Jump moves the wall clock alone, either way.
func (c *Clock) Jump(d time.Duration) { c.wall.Add(int64(d)) }
