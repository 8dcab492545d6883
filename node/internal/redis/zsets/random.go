package zsets

import (
	"math"
	"math/rand/v2"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
)

// maxRepeats bounds the work that a command can ask for beyond the size of its sets.
const maxRepeats = 1 << 20

func randomMembers(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	count, withScores, err := parseRandom(args[1:])
	if err != nil {
		return nil, err
	}
	s := Read(tx, args[0])
	switch size := s.size(); {
	case len(args) == 1 && size == 0:
		return reply.Null{}, nil
	case len(args) == 1:
		return reply.Text(s.at(rand.IntN(size)).Member), nil
	case size == 0 || count >= int64(size):
		return listing(s.slice(ranks{0, size}, highest), withScores), nil
	case count >= 0:
		return listing(s.sample(int(count)), withScores), nil
	default:
		entries, err := s.sampleWithRepeats(-count, tx.Member().Limits.ReplyBytes())
		return listing(entries, withScores), err
	}
}

func parseRandom(args [][]byte) (count int64, withScores bool, err error) {
	if len(args) == 0 {
		return 1, false, nil
	}
	count, err = command.Int(args[0])
	switch withScores = len(args) > 1; {
	case err != nil:
	case count == math.MinInt64:
		err = op.Invalid("value is out of range, value must between %d and %d", int64(-math.MaxInt64), int64(math.MaxInt64))
	case len(args) > 2 || withScores && command.Option(args[1]) != "withscores":
		err = command.ErrSyntax
	case withScores && max(count, -count) > math.MaxInt64/2:
		err = op.Invalid("value is out of range")
	}
	return count, withScores, err
}

// sample shuffles the first count ranks, remembering only those that it moved.
func (s Set) sample(count int) []Entry {
	size, entries, shifted := s.size(), make([]Entry, count), map[int]int{}
	for i := range entries {
		j := i + rand.IntN(size-i)
		entries[i] = s.at(j + shifted[j])
		shifted[j] = i + shifted[i] - j
	}
	return entries
}

func (s Set) sampleWithRepeats(count int64, maxBytes int) ([]Entry, error) {
	if count > maxRepeats {
		return nil, op.TooLarge("the count asks for %d members, and the limit is %d; ask for fewer at a time", count, maxRepeats)
	}
	size, entries, bytes := s.size(), make([]Entry, count), 0
	for i := range entries {
		entries[i] = s.at(rand.IntN(size))
		if bytes += len(entries[i].Member); bytes > maxBytes {
			return nil, op.TooLarge("the reply would have more than %d MiB; ask for fewer members at a time", maxBytes>>20)
		}
	}
	return entries, nil
}
