package zsets

import (
	"math/rand/v2"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/unordered"
)

// maxRepeats bounds the work that a command can ask for beyond the size of its sets.
const maxRepeats = 1 << 20

func randomMembers(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	if len(args) == 1 {
		if s := Read(tx, args[0]); s.size() > 0 {
			return reply.Text(s.at(rand.IntN(s.size())).Member), nil
		}
		return reply.Null{}, nil
	}
	count, withScores, err := command.RandomCount(args[1:], "withscores")
	if err != nil {
		return nil, err
	}
	var entries []Entry
	switch s := Read(tx, args[0]); {
	case s.size() == 0 || count >= int64(s.size()):
		entries = s.slice(ranks{0, s.size()}, highest)
	case count >= 0:
		for _, e := range unordered.PickDistinct(s.elements, int(count)) {
			entries = append(entries, entryOf(e))
		}
	default:
		entries, err = s.sampleWithRepeats(-count, tx.Member().Limits.ReplyBytes())
	}
	return listing(entries, withScores), err
}

func (s Set) sampleWithRepeats(count int64, maxBytes int) ([]Entry, error) {
	if count > maxRepeats {
		return nil, op.TooLarge("the count asks for %d members, and the limit is %d; ask for fewer at a time", count, maxRepeats)
	}
	size, ranks, entries, bytes := s.size(), s.elements.ItemRanks(), make([]Entry, count), 0
	for i := range entries {
		entries[i] = entryOf(ranks.At(rand.IntN(size)))
		if bytes += len(entries[i].Member); bytes > maxBytes {
			return nil, op.TooLarge("the reply would have more than %d MiB; ask for fewer members at a time", maxBytes>>20)
		}
	}
	return entries, nil
}
