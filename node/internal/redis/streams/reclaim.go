package streams

import (
	"cmp"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
)

// The CLAIM option of XREADGROUP hands over pending entries that have been idle for long enough, before any new one.

// noClaim is the least idle time of a reading without that option.
const noClaim = -1

func parseClaim(word []byte) (minIdle int64, err error) {
	if minIdle, err = command.Int(word); err != nil {
		return 0, op.Invalid("min-idle-time is not an integer or out of range")
	}
	if minIdle < 0 {
		return 0, op.Invalid("min-idle-time must be a positive integer")
	}
	return minIdle, nil
}

// timedEntry is an entry in a reply under CLAIM, with how it stood before.
type timedEntry struct {
	entry
	idle, deliveries int64
}

// AppendTo implements reply.Reply.
func (e timedEntry) AppendTo(dst []byte, f reply.Format) []byte {
	return reply.Array{e.id, e.words(), reply.Int(e.idle), reply.Int(e.deliveries)}.AppendTo(dst, f)
}

// reclaim takes up to count entries for the consumer, the longest idle first. It notes in r when the next will be ready.
func (c *consumer) reclaim(r *reading, count int64) (batch reply.Array) {
	g, s := c.group, c.group.stream
	var idle []keyspace.Element
	for e := range limited(s.Ascend(g.pendingIndex().all()), maxDelivered) {
		if left := r.minIdle - s.since(op.Instant(e.Tag)); left <= 0 {
			idle = append(idle, e)
		} else {
			r.untilIdle = min(r.untilIdle, left)
		}
	}
	slices.SortStableFunc(idle, func(a, b keyspace.Element) int { return cmp.Compare(a.Tag, b.Tag) })
	for _, listed := range idle {
		if int64(len(batch)) == count {
			break
		}
		if e, exists := s.Get(entries.name(idOf(listed.Name))); exists {
			p, _ := g.pending(idOf(listed.Name))
			batch = append(batch, timedEntry{entry{p.id, s.Value(e)}, s.since(p.delivered), p.deliveries})
			p.delivered, p.deliveries = s.tx.Now(), p.deliveries+1
			c.take(p)
		}
	}
	return batch
}
