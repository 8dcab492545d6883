package unordered

import (
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/keyspace"
)

// Remove deletes the elements of those names, and counts the ones that were there.
func Remove(c *keyspace.Collection, names [][]byte, event keyspace.Event) (reply.Int, error) {
	var removed reply.Int
	for _, name := range names {
		if e, ok := c.Get(string(name)); ok {
			c.Delete(e.Name)
			removed++
		}
	}
	if removed == 0 {
		return 0, nil
	}
	return removed, c.Save(event)
}
