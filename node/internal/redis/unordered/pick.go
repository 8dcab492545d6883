// Package unordered is what hashes and sets share: elements that clients know by
// name, and remove, scan or choose among at random.
package unordered

import (
	"math/rand/v2"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/table"
)

// maxRepeated bounds a negative count, which the collection's size does not.
const maxRepeated = 1 << 20

// PickOne returns an element chosen at random, if there is any.
func PickOne(c *keyspace.Collection) (keyspace.Element, bool) {
	return c.At(table.All, rand.IntN(max(c.Count(table.All), 1)))
}

// Pick returns up to count different elements, or for a negative count exactly that many, which may repeat.
func Pick(tx *op.Tx, c *keyspace.Collection, count int64) ([]keyspace.Element, error) {
	switch size := c.Count(table.All); {
	case count >= int64(size) || size == 0:
		return slices.Collect(c.Ascend(table.All)), nil
	case count >= 0:
		return pickDistinct(c, size, int(count)), nil
	case count < -maxRepeated:
		return nil, op.TooLarge("value is out of range: a negative count may ask for at most %d elements; ask for fewer at a time", maxRepeated)
	default:
		return pickRepeated(c, size, int(-count), tx.Member().Limits.ReplyBytes())
	}
}

// pickDistinct begins a shuffle of the ranks, and remembers only those that it has moved.
func pickDistinct(c *keyspace.Collection, size, count int) []keyspace.Element {
	moved := make(map[int]int, count)
	rankAt := func(i int) int {
		if rank, ok := moved[i]; ok {
			return rank
		}
		return i
	}
	picked := make([]keyspace.Element, count)
	for i := range picked {
		chosen := i + rand.IntN(size-i)
		picked[i], _ = c.At(table.All, rankAt(chosen))
		moved[chosen] = rankAt(i)
	}
	return picked
}

func pickRepeated(c *keyspace.Collection, size, count, mostBytes int) ([]keyspace.Element, error) {
	picked, bytes := make([]keyspace.Element, count), 0
	for i := range picked {
		picked[i], _ = c.At(table.All, rand.IntN(size))
		if bytes += len(picked[i].Name); bytes > mostBytes {
			return nil, op.TooLarge("the reply would have more than %d MiB; ask for fewer at a time", mostBytes>>20)
		}
	}
	return picked, nil
}
