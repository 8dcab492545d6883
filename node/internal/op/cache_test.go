package op

import "testing"

func TestACacheKeepsABoundedNumberOfValues(t *testing.T) {
	var c Cache
	const stored = 3*maxCached + 100
	for key := range stored {
		c.Store(key, key)
	}
	for range 2 * maxCached { // replacing a value takes no room
		c.Store(stored-1, 0)
	}
	kept := 0
	for key := range stored {
		if _, found := c.Load(key); found {
			kept++
		}
	}
	if _, found := c.Load(stored - 2); !found || kept > maxCached {
		t.Errorf("it keeps %d values, and a recent one: %v", kept, found)
	}
}
