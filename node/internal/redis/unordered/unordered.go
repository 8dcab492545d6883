// Package unordered is what hashes, sets and sorted sets share: elements that clients know by
// name, and remove, scan, combine or choose among at random.
package unordered

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/cursor"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redisproto"
	"folkmoot/node/internal/table"
)

// Named is a *keyspace.Collection, or the keyspace.Fields of a hash.
type Named interface {
	Exists() bool
	Len() int
	Ascend(names table.Span) iter.Seq[keyspace.Element]
	ItemRanks() keyspace.Ranks
	Value(e keyspace.Element) []byte
	Delete(name string)
	Save(event keyspace.Event) error
}

// maxRepeated bounds a negative count, which the collection's size does not.
const maxRepeated = 1 << 20

// Pick returns up to count different elements, or for a negative count exactly that many, which may repeat.
func Pick(tx *op.Tx, c Named, count int64) ([]keyspace.Element, error) {
	switch size := c.Len(); {
	case count >= int64(size) || size == 0:
		return slices.Collect(c.Ascend(table.All)), nil
	case count >= 0:
		return PickDistinct(c, int(count)), nil
	case count < -maxRepeated:
		return nil, op.TooLarge("value is out of range: a negative count may ask for at most %d elements; ask for fewer at a time", maxRepeated)
	default:
		return pickRepeated(c, size, int(-count), tx.Member().Limits.ReplyBytes())
	}
}

// PickDistinct returns count different items of a collection that has as many.
// It begins a shuffle of the ranks, and remembers only those that it has moved.
func PickDistinct(c Named, count int) []keyspace.Element {
	size, ranks, moved := c.Len(), c.ItemRanks(), make(map[int]int, count)
	rankAt := func(i int) int {
		if rank, ok := moved[i]; ok {
			return rank
		}
		return i
	}
	picked := make([]keyspace.Element, count)
	for i := range picked {
		chosen := i + rand.IntN(size-i)
		picked[i] = ranks.At(rankAt(chosen))
		moved[chosen] = rankAt(i)
	}
	return picked
}

func pickRepeated(c Named, size, count, mostBytes int) ([]keyspace.Element, error) {
	picked, ranks, bytes := make([]keyspace.Element, count), c.ItemRanks(), 0
	for i := range picked {
		picked[i] = ranks.At(rand.IntN(size))
		if bytes += len(picked[i].Name); bytes > mostBytes {
			return nil, op.TooLarge("the reply would have more than %d MiB; ask for fewer at a time", mostBytes>>20)
		}
	}
	return picked, nil
}

// FirstName is the answer of a command that picks one element, which is null if there was none.
func FirstName(picked []keyspace.Element) reply.Reply {
	if len(picked) == 0 {
		return reply.Null{}
	}
	return reply.Text(picked[0].Name)
}

// Remove deletes the elements of those names, and counts the ones that were there.
func Remove(c Named, names [][]byte, event keyspace.Event) (reply.Int, error) {
	before := c.Len()
	for _, name := range names {
		c.Delete(string(name))
	}
	removed := reply.Int(before - c.Len())
	if removed == 0 {
		return 0, nil
	}
	return removed, c.Save(event)
}

// onePage is the size up to which clients expect a whole collection at once, whatever COUNT says.
const onePage = 128

// Scan returns the handler of HSCAN or SSCAN. Its command must be declared Here.
func Scan[C Named](holds keyspace.Type, read func(tx *op.Tx, name []byte) C) redisproto.Handler {
	return func(tx *op.Tx, args [][]byte) (reply.Reply, error) {
		// Redis reads the cursor before it opens the key, and the options only if the key exists.
		if _, err := cursor.ParseRequest(args[1:2], holds); err != nil {
			return nil, err
		}
		c := read(tx, args[0])
		if !c.Exists() {
			return cursor.Cursor(0).Reply(nil), nil
		}
		request, err := cursor.ParseRequest(args[1:], holds)
		if err != nil {
			return nil, err
		}
		if c.Len() <= onePage {
			request.Count = onePage
		}

		var items reply.Array
		scope := fmt.Sprintf("%d %s %s", tx.Call.DB, holds, args[0])
		next := cursor.Page(tx, request, scope, c.Ascend, func(e keyspace.Element) string {
			if request.Match(e.Name) {
				if items = append(items, reply.Text(e.Name)); holds == keyspace.Hash && !request.NoValues {
					items = append(items, reply.Bulk(c.Value(e)))
				}
			}
			return e.Name
		})
		return next.Reply(items), nil
	}
}
