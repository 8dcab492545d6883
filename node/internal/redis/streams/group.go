package streams

import (
	"encoding/binary"
	"fmt"
	"iter"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/table"
)

// group is an open consumer group.
type group struct {
	stream *stream
	name   string
	number uint64

	delivered id    // the last
	read      int64 // how many entries were ever added up to that one, or unknown
}

func (s *stream) group(name []byte) *group {
	if e, ok := s.Get(groupPrefix + string(name)); ok {
		return s.groupIn(e)
	}
	return nil
}

func (s *stream) groupIn(e keyspace.Element) *group {
	value := unpacker(s.Value(e))
	return &group{stream: s, name: e.Name[len(groupPrefix):], number: e.Tag, delivered: value.id(), read: int64(value.number())}
}

func (s *stream) groups() iter.Seq[*group] {
	return loaded(s.Ascend(table.Prefix(groupPrefix)), s.groupIn)
}

func loaded[T any](elements iter.Seq[keyspace.Element], load func(keyspace.Element) T) iter.Seq[T] {
	return func(yield func(T) bool) {
		for e := range elements {
			if !yield(load(e)) {
				return
			}
		}
	}
}

// requireGroup returns the group that the second argument names, in the stream that the first does.
func (s *stream) requireGroup(args [][]byte) (*group, error) {
	if g := s.group(args[1]); g != nil {
		return g, nil
	}
	return nil, noGroup("No such key '%.1024s' or consumer group '%.1024s'", args[0], args[1])
}

func noGroup(format string, args ...any) error {
	return &op.Error{Kind: op.KindNotFound, Code: "NOGROUP", Message: fmt.Sprintf(format, args...)}
}

func (g *group) put() {
	g.stream.Put(groupPrefix+g.name, pack(g.delivered.ms, g.delivered.seq, uint64(g.read)), g.number)
	g.stream.unsaved = true
}

// prefix starts the name of all that belongs to the group, or with a kind of one part of that.
func (g *group) prefix(kind string, numbers ...uint64) string {
	var buffer [2 + 2*binary.MaxVarintLen64]byte
	name := append(appendNumbers(append(buffer[:0], memberPrefix...), g.number), kind...)
	return string(appendNumbers(name, numbers...))
}

func (g *group) consumerPrefix() string { return g.prefix("c") }

func (g *group) pendingIndex() idIndex { return idIndex(g.prefix("p")) }

// ownedIndex lists the pending entries of one consumer.
func (g *group) ownedIndex(consumer uint64) idIndex { return idIndex(g.prefix("o", consumer)) }

// consumer is an open member of a group.
type consumer struct {
	group  *group
	name   string
	number uint64

	seen   op.Instant // when it last asked
	active op.Instant // when it last got something, or op.Never
}

func (g *group) consumer(name []byte) *consumer {
	if e, ok := g.stream.Get(g.consumerPrefix() + string(name)); ok {
		return g.consumerIn(e)
	}
	return nil
}

func (g *group) consumerIn(e keyspace.Element) *consumer {
	value := unpacker(g.stream.Value(e))
	return &consumer{group: g, name: e.Name[len(g.consumerPrefix()):], number: e.Tag, seen: op.Instant(value.number()), active: op.Instant(value.number())}
}

func (g *group) consumers() iter.Seq[*consumer] {
	return loaded(g.stream.Ascend(table.Prefix(g.consumerPrefix())), g.consumerIn)
}

// join returns the consumer of that name, which it creates if there is none.
func (g *group) join(name []byte) (*consumer, error) {
	if c := g.consumer(name); c != nil {
		return c, nil
	}
	if err := checkName("consumer", name); err != nil {
		return nil, err
	}
	c := &consumer{group: g, name: string(name), number: g.stream.nextNumber()}
	c.touch(false)
	return c, g.stream.save("xgroup-createconsumer")
}

// touch records that the consumer has asked for entries, and whether it got any.
func (c *consumer) touch(active bool) {
	s := c.group.stream
	now := s.tx.Now()
	if c.seen == now && (!active || c.active == now) {
		return
	}
	if c.seen = now; active {
		c.active = now
	}
	c.put()
}

func (c *consumer) put() {
	s := c.group.stream
	s.Put(c.group.consumerPrefix()+c.name, pack(uint64(c.seen), uint64(c.active)), c.number)
	s.unsaved = true
}

func (c *consumer) owned() idIndex { return c.group.ownedIndex(c.number) }

func (c *consumer) pendingCount() int { return c.group.stream.Count(c.owned().all()) }

// unknown is a count that deletions, or an arbitrary id, have made it impossible to tell.
const unknown = -1

// census is what a group's progress is reckoned from, without visiting entries.
type census struct {
	first, last, maxDeleted id
	length, added           int64
}

func (s *stream) census() census { return s.censusFrom(s.first(entries)) }

func (s *stream) censusFrom(first id) census {
	return census{first: first, last: s.last, maxDeleted: s.maxDeleted, length: s.length(), added: s.added}
}

func (c census) hasGapsFrom(i id) bool {
	return c.length > 0 && c.maxDeleted != minID && !c.maxDeleted.before(i)
}

// addedUpTo returns how many entries were ever added up to and including i, or unknown.
func (c census) addedUpTo(i id) int64 {
	switch {
	case c.added == 0 || c.length == 0 && !c.last.before(i):
		return c.added
	case i != minID && i.before(c.maxDeleted):
		return unknown
	case i == c.last:
		return c.added
	case c.last.before(i) || c.hasGapsFrom(c.first):
		return unknown
	case i.before(c.first):
		return c.added - c.length
	case i == c.first:
		return c.added - c.length + 1
	}
	return unknown
}

// countsOn reports whether the next entry was added right after the last that the group has read.
func (g *group) countsOn(c census) bool {
	return g.read != unknown && !g.delivered.before(c.first) && !c.hasGapsFrom(g.delivered)
}

// advance moves the group past the next entry, which is i.
func (g *group) advance(i id, c census) {
	if g.countsOn(c) {
		g.read++
	} else {
		g.read = c.addedUpTo(i)
	}
	g.delivered = i
}

// lag returns how many entries the group has yet to deliver, if that can be told.
func (g *group) lag(c census) (lag int64, known bool) {
	switch {
	case c.length == 0:
		return 0, true
	case g.delivered.before(c.first) && c.maxDeleted.before(c.first):
		return c.length, true
	case g.read != unknown && !c.hasGapsFrom(g.delivered):
		return c.added - g.read, true
	}
	read := c.addedUpTo(g.delivered)
	return c.added - read, read != unknown
}
