package streams

import (
	"iter"
	"strconv"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/table"
)

// pending is an entry that a group has delivered, and nobody has acknowledged.
type pending struct {
	id         id
	delivered  op.Instant
	deliveries int64
	owner      uint64 // a consumer's number, or zero for what is not pending yet
	ownerName  []byte
}

func (g *group) pending(i id) (pending, bool) {
	if e, ok := g.stream.Get(g.pendingIndex().name(i)); ok {
		return g.pendingIn(e), true
	}
	return pending{id: i}, false
}

func (g *group) pendingIn(e keyspace.Element) pending {
	value := unpacker(g.stream.Value(e))
	p := pending{id: idOf(e.Name), delivered: op.Instant(e.Tag), deliveries: int64(value.number()), owner: value.number()}
	p.ownerName = value
	return p
}

// pendingOn yields the pending entries in a span of the group's idIndex, or of a consumer's.
// It reads no value of one that has been idle for less than minIdle.
func (g *group) pendingOn(span table.Span, minIdle int64) iter.Seq[pending] {
	s, all := g.stream, g.pendingIndex()
	return func(yield func(pending) bool) {
		for listed := range s.Ascend(span) {
			e, _ := s.Get(all.name(idOf(listed.Name)))
			if s.since(op.Instant(e.Tag)) >= minIdle && !yield(g.pendingIn(e)) {
				return
			}
		}
	}
}

// since returns how many milliseconds have passed.
func (s *stream) since(t op.Instant) int64 { return max(int64(s.tx.Now()-t), 0) }

// take stores p as the consumer's, whoever had it.
func (c *consumer) take(p pending) {
	g, s := c.group, c.group.stream
	if p.owner != c.number {
		if p.owner != 0 {
			s.Delete(g.ownedIndex(p.owner).name(p.id))
		}
		s.Put(c.owned().name(p.id), nil, 0)
	}
	value := append(appendNumbers(make([]byte, 0, 8+len(c.name)), uint64(p.deliveries), c.number), c.name...)
	s.Put(g.pendingIndex().name(p.id), value, uint64(p.delivered))
	s.unsaved = true
}

func (g *group) forget(p pending) {
	g.stream.Delete(g.pendingIndex().name(p.id))
	g.stream.Delete(g.ownedIndex(p.owner).name(p.id))
	g.stream.unsaved = true
}

func (g *group) pendingCount() int { return g.stream.Count(g.pendingIndex().all()) }

func xpending(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	if len(args) > 2 {
		return listPending(tx, args)
	}
	g, err := readStream(tx, args[0]).requireGroup(args)
	if err != nil {
		return nil, err
	}
	total := g.pendingCount()
	if total == 0 {
		return reply.Array{reply.Int(0), reply.Null{}, reply.Null{}, reply.NullArray{}}, nil
	}
	var owners reply.Array
	for c := range g.consumers() {
		if count := c.pendingCount(); count > 0 {
			owners = append(owners, reply.Texts(c.name, strconv.Itoa(count)))
		}
	}
	first, last := g.stream.first(g.pendingIndex()), g.stream.top(g.pendingIndex())
	return reply.Array{reply.Int(total), first, last, owners}, nil
}

func listPending(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	rest, minIdle := args[2:], int64(0)
	if len(rest) < 3 || len(rest) > 6 {
		return nil, command.ErrSyntax
	}
	if command.Option(rest[0]) == "idle" {
		var err error
		if minIdle, err = command.Int(rest[1]); err != nil {
			return nil, err
		}
		if rest = rest[2:]; len(rest) < 3 {
			return nil, command.ErrSyntax
		}
	}
	count, err := command.Int(rest[2])
	if err != nil {
		return nil, err
	}
	first, last, err := parseInterval(rest[0], rest[1])
	if err != nil {
		return nil, err
	}
	g, err := readStream(tx, args[0]).requireGroup(args)
	if err != nil {
		return nil, err
	}

	listed, items := g.pendingIndex(), reply.Array{}
	if len(rest) > 3 {
		c := g.consumer(rest[3])
		if c == nil {
			return items, nil
		}
		listed = c.owned()
	}
	for p := range limited(g.pendingOn(listed.between(first, last), minIdle), max(count, 0)) {
		items = append(items, reply.Array{p.id, reply.Bulk(p.ownerName), reply.Int(g.stream.since(p.delivered)), reply.Int(p.deliveries)})
	}
	return items, nil
}
