package zsets

import "folkmoot/node/internal/op/reply"

// pairs is entries with their scores: an array for each in RESP3, and one flat array in RESP2.
type pairs []Entry

// AppendTo implements reply.Reply.
func (p pairs) AppendTo(dst []byte, f reply.Format) []byte {
	if f == reply.RESP3 {
		return nested(p).AppendTo(dst, f)
	}
	return flat(p).AppendTo(dst, f)
}

func nested(entries []Entry) reply.Array {
	items := make(reply.Array, len(entries))
	for i := range entries {
		items[i] = flat(entries[i : i+1])
	}
	return items
}

func flat(entries []Entry) reply.Array {
	items := make(reply.Array, 0, 2*len(entries))
	for _, e := range entries {
		items = append(items, reply.Text(e.Member), reply.Double(e.Score))
	}
	return items
}

func listing(entries []Entry, withScores bool) reply.Reply {
	if withScores {
		return pairs(entries)
	}
	items := make(reply.Array, len(entries))
	for i, e := range entries {
		items[i] = reply.Text(e.Member)
	}
	return items
}

func scoreOrNull(score float64, found bool) reply.Reply {
	if !found {
		return reply.Null{}
	}
	return reply.Double(score)
}
