package zsets

import (
	"hash/maphash"
	"math"
	"strings"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
)

type item struct {
	Member codec.Text `json:"member"`
	Score  string     `json:"score"` // JSON has no number for infinity
}

// Codec exports a sorted set's members from the lowest score to the highest.
var Codec = keyspace.Codec{
	Sections: func(*op.Tx, *keyspace.Collection) []keyspace.Section {
		return []keyspace.Section{{Names: inOrder, Item: func(e keyspace.Element) any {
			entry := entryOf(e)
			return item{codec.Text(entry.Member), reply.Double(entry.Score).String()}
		}}}
	},
	Parse: keyspace.ParseEach(func(_ *op.Tx, c *keyspace.Collection, i item) error {
		score, err := command.Float([]byte(i.Score))
		if err != nil {
			return err
		}
		if _, repeated := (Set{c}).Score(string(i.Member)); repeated {
			return op.Invalid("a member appears twice")
		}
		Set{c}.putAll([]Entry{{string(i.Member), score}})
		return nil
	}),
	Sound: sound,
}

// sound reports whether each member has its two elements, and there is no other. Searching for each would take most of
// a RESTORE's time, so it compares the sums of a hash over each kind. The seed is random, so no payload can aim at it.
func sound(all keyspace.Contents) bool {
	type scored struct {
		member string
		tag    uint64
	}
	seed, balance := maphash.MakeSeed(), uint64(0)
	for _, e := range all.Elements {
		score := math.Float64frombits(e.Tag)
		if math.IsNaN(score) || scoreBits(score) != e.Tag {
			return false
		}
		if member, ok := strings.CutPrefix(e.Name, byMember); ok {
			balance += maphash.Comparable(seed, scored{member, e.Tag})
		} else if member, ok := strings.CutPrefix(e.Name, scorePrefix(score)); ok {
			balance -= maphash.Comparable(seed, scored{member, e.Tag})
		} else {
			return false
		}
	}
	return balance == 0
}
