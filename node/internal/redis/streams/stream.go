package streams

import (
	"encoding/binary"
	"iter"
	"math"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/keyspace"
)

// A stream is one collection, so that commands on keys need know nothing of it. Its elements are:
//
//	name                      tag            value
//	e id                                     the entry's fields and values
//	g name                    group number   last id delivered, entries read
//	m group c name            consumer no.   when last seen, when last active
//	m group p id              when delivered deliveries, consumer number and name
//	m group o consumer id                    none: it lists what the consumer has pending
//
// A stream never gives out a number twice, so what a destroyed group leaves is out of reach at once.
const entries idIndex = keyspace.StreamItems

const groupPrefix, memberPrefix = "g", "m"

// stream is an open key, which may be absent.
type stream struct {
	*keyspace.Collection
	tx *op.Tx

	last       id // the greatest ever added, unless XSETID has said otherwise
	maxDeleted id // by XDEL
	added      int64
	numbered   uint64 // groups and consumers so far

	unsaved bool // a group has changed
}

func readStream(tx *op.Tx, name []byte) *stream {
	return streamIn(tx, keyspace.Selected(tx).ReadCollection(name, keyspace.Stream))
}

func writeStream(tx *op.Tx, name []byte) *stream {
	return streamIn(tx, keyspace.Selected(tx).WriteCollection(name, keyspace.Stream))
}

func streamIn(tx *op.Tx, c *keyspace.Collection) *stream {
	header := unpacker(c.Header)
	return &stream{Collection: c, tx: tx, last: header.id(), maxDeleted: header.id(), added: int64(header.number()), numbered: header.number()}
}

func (s *stream) packHeader() {
	s.Header = pack(s.last.ms, s.last.seq, s.maxDeleted.ms, s.maxDeleted.seq, uint64(s.added), s.numbered)
}

func (s *stream) save(event keyspace.Event) error {
	s.packHeader()
	s.unsaved = false
	return s.Save(event)
}

// saveGroups ends a command whose changes, if it made any, have no notification.
func (s *stream) saveGroups() error {
	if !s.unsaved {
		return nil
	}
	return s.save("")
}

func (s *stream) nextNumber() uint64 {
	s.numbered++
	return s.numbered
}

func (s *stream) length() int64 { return int64(s.Len()) }

// first returns the first id in an idIndex, or minID if it is empty.
func (s *stream) first(of idIndex) id { return firstID(s.Ascend(of.all())) }

// top returns the last id in an idIndex, or minID if it is empty.
func (s *stream) top(of idIndex) id { return firstID(s.Descend(of.all())) }

func firstID(elements iter.Seq[keyspace.Element]) id {
	for e := range elements {
		return idOf(e.Name)
	}
	return minID
}

func packFields(words [][]byte) []byte {
	size := 0
	for _, word := range words {
		size += 2 + len(word)
	}
	value := make([]byte, 0, size)
	for _, word := range words {
		value = append(binary.AppendUvarint(value, uint64(len(word))), word...)
	}
	return value
}

// entry is an entry as a reply: its id, and its packed fields and values.
type entry struct {
	id     id
	fields unpacker
}

// AppendTo implements reply.Reply.
func (e entry) AppendTo(dst []byte, f reply.Format) []byte {
	return e.words().AppendTo(e.id.AppendTo(reply.AppendArrayStart(dst, 2), f), f)
}

func (e entry) words() reply.Bulks {
	words := make(reply.Bulks, 0, 16)
	for len(e.fields) > 0 {
		words = append(words, e.fields.bytes())
	}
	return words
}

func (s *stream) entryReply(e keyspace.Element) reply.Reply { return entry{idOf(e.Name), s.Value(e)} }

func (s *stream) entryReplies(found iter.Seq[keyspace.Element], most int64) (replies reply.Array) {
	for e := range limited(found, most) {
		replies = append(replies, s.entryReply(e))
	}
	return replies
}

const unlimited = math.MaxInt64

func limited[T any](all iter.Seq[T], most int64) iter.Seq[T] {
	return func(yield func(T) bool) {
		if left := most; left > 0 {
			all(func(item T) bool {
				left--
				return yield(item) && left > 0
			})
		}
	}
}

func pack(numbers ...uint64) []byte {
	return appendNumbers(make([]byte, 0, 6*len(numbers)), numbers...)
}

func appendNumbers(packed []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		packed = binary.AppendUvarint(packed, n)
	}
	return packed
}

// unpacker reads what pack and packFields wrote. Past the end it gives zeros.
type unpacker []byte

func (u *unpacker) number() uint64 {
	n, size := binary.Uvarint(*u)
	if size <= 0 {
		size = len(*u)
	}
	*u = (*u)[size:]
	return n
}

func (u *unpacker) id() id { return id{u.number(), u.number()} }

func (u *unpacker) bytes() []byte {
	size := u.number()
	word := (*u)[:min(size, uint64(len(*u)))]
	*u = (*u)[len(word):]
	return word
}
