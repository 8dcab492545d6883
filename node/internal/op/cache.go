package op

import (
	"sync"
	"sync/atomic"
)

// maxCached is how many values a Cache keeps.
const maxCached = 10_000

// Cache keeps values that can be worked out again. When it is full it starts afresh, so that a lookup keeps no account of use.
type Cache struct {
	values sync.Map
	added  atomic.Int64 // since it was last emptied
}

// Load returns the value under key, if it is still there.
func (c *Cache) Load(key any) (any, bool) { return c.values.Load(key) }

// Store keeps a value under key, in the place of any other.
func (c *Cache) Store(key, value any) {
	if _, replaced := c.values.Swap(key, value); !replaced && c.added.Add(1) > maxCached {
		c.added.Store(0)
		c.values.Clear()
	}
}
