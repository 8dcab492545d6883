package streams

import (
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/keyspace"
)

// seenEvery is how often a consumer that gets nothing is recorded as seen. Without
// it each poll would be a write, and each new entry a write for every waiting consumer.
const seenEvery = time.Second

// undelivered is the position ">".
var undelivered = maxID

func xreadgroup(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	r, err := parseReading(tx, args, true)
	if err != nil {
		return nil, err
	}
	var found batches
	for i, key := range r.keys {
		s := writeStream(tx, key)
		g := s.group(r.group)
		if g == nil {
			return nil, noGroup("No such key '%.1024s' or consumer group '%.1024s' in XREADGROUP with GROUP option", key, r.group)
		}
		position, err := groupPosition(r.ids[i])
		if err != nil {
			return nil, err
		}
		batch, err := g.serve(&r, position)
		if err != nil {
			return nil, err
		}
		if len(batch) > 0 || position != undelivered {
			found.add(key, batch)
		}
	}
	if len(found) == 0 {
		db := keyspace.Selected(tx)
		if db.Wait(keyspace.Stream, r.keys, r.block, nil); r.minIdle != noClaim {
			db.AlsoWakeIn(time.Duration(min(r.untilIdle, time.Hour.Milliseconds())) * time.Millisecond)
		}
	}
	return found.reply(tx), nil
}

func groupPosition(word []byte) (id, error) {
	switch string(word) {
	case ">":
		return undelivered, nil
	case "$", "+":
		return id{}, op.Invalid("The %[1]s ID is meaningless in the context of XREADGROUP: you want to read the history of this consumer by specifying a proper ID, or use the > ID to get new messages. The %[1]s ID would just return an empty result set.", word)
	}
	return parseID(word, 0)
}

func (g *group) serve(r *reading, position id) (batch reply.Array, err error) {
	c, err := g.join(r.consumer)
	if err != nil {
		return nil, err
	}
	active := position == undelivered && !r.noAck
	switch count := min(r.count, maxDelivered); {
	case position != undelivered:
		batch = c.redeliver(position, count)
	case r.minIdle == noClaim:
		batch = c.deliver(count, r.noAck)
	default:
		batch = c.reclaim(r, count)
		if active = active || len(batch) > 0; int64(len(batch)) < count {
			for _, fresh := range c.deliver(count-int64(len(batch)), r.noAck) {
				batch = append(batch, timedEntry{entry: fresh.(entry)})
			}
		}
	}
	if len(batch) > 0 || c.seen.Add(seenEvery) <= g.stream.tx.Now() {
		c.touch(len(batch) > 0 && active)
	}
	return batch, g.stream.saveGroups()
}

// deliver hands over entries that the group has not delivered yet.
func (c *consumer) deliver(count int64, noAck bool) (batch reply.Array) {
	g, s := c.group, c.group.stream
	// The scan starts at the last entry delivered. If that is still there, the stream's first is no later.
	reached := false
	s.Ascend(entries.from(g.delivered))(func(e keyspace.Element) bool {
		if i := idOf(e.Name); i == g.delivered {
			reached = true
		} else {
			batch = append(batch, entry{i, s.ValueOnce(e)})
		}
		return int64(len(batch)) < count
	})
	if len(batch) == 0 {
		return nil
	}
	counts := s.censusFrom(g.delivered)
	if !reached || !g.countsOn(counts) {
		counts = s.census()
	}
	for _, given := range batch { // apart from the scan, during which a change would copy the index's path again
		if g.advance(given.(entry).id, counts); !noAck {
			p, _ := g.pending(g.delivered) // there is one if XGROUP SETID has gone back
			p.delivered, p.deliveries = s.tx.Now(), 1
			c.take(p)
		}
	}
	g.put()
	return batch
}

// redeliver hands over the consumer's own pending entries again.
func (c *consumer) redeliver(after id, count int64) (batch reply.Array) {
	s := c.group.stream
	for owned := range limited(s.Ascend(c.owned().after(after)), count) {
		i := idOf(owned.Name)
		e, ok := s.Get(entries.name(i))
		if !ok {
			batch = append(batch, reply.Array{i, reply.NullArray{}})
			continue
		}
		p, _ := c.group.pending(i)
		p.delivered, p.deliveries = s.tx.Now(), p.deliveries+1
		c.take(p)
		batch = append(batch, s.entryReply(e))
	}
	return batch
}

func xack(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	s := writeStream(tx, args[0])
	g := s.group(args[1])
	if g == nil {
		return reply.Int(0), nil
	}
	ids, err := parseIDs(args[2:])
	if err != nil {
		return nil, err
	}
	var acknowledged reply.Int
	for _, i := range ids {
		if p, ok := g.pending(i); ok {
			g.forget(p)
			acknowledged++
		}
	}
	return acknowledged, s.saveGroups()
}
