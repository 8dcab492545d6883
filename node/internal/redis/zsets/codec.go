package zsets

import (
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
	Sound: func(all keyspace.Contents) bool {
		members := 0
		for _, e := range all.Elements {
			if member, ok := strings.CutPrefix(e.Name, byMember); ok {
				score := math.Float64frombits(e.Tag)
				if placed, ok := all.Find(Entry{member, score}.name()); !ok || placed.Tag != e.Tag || math.IsNaN(score) || scoreBits(score) != e.Tag {
					return false
				}
				members++
			}
		}
		return len(all.Elements) == 2*members
	},
}
