package bitmaps

import (
	"encoding/binary"
	"iter"
	"math/bits"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
)

// extent is part of a string. Both ends are included, and negative ones count from its end.
type extent struct {
	start, end int64
	unitBits   int64
}

var whole = extent{start: 0, end: -1, unitBits: 8}

func parseUnit(word []byte) (unitBits int64, err error) {
	switch command.Option(word) {
	case "byte":
		return 8, nil
	case "bit":
		return 1, nil
	}
	return 0, command.ErrSyntax
}

// within returns the offsets from <= offset < to that the extent covers in the key's string.
func (e extent) within(key *keyspace.Key) (from, to int64) {
	units := int64(key.Size()) * 8 / e.unitBits
	from, to = command.Between(e.start, max(e.end, -units), units) // an end before the string still takes its first unit
	return from * e.unitBits, to * e.unitBits
}

// words yields the bits with from <= offset < to, and how many each word has: 64 where it can, or else one.
func words(key *keyspace.Key, from, to int64) iter.Seq2[uint64, int64] {
	return func(yield func(uint64, int64) bool) {
		offset, start := from, from/8*8 // of the next bit, and of its piece
		for piece := range key.Pieces(int(from/8), int((to+7)/8)) {
			end := min(start+int64(len(piece))*8, to)
			for offset < end {
				rest := piece[(offset-start)/8:]
				word, size := uint64(rest[0]>>(7-offset%8)&1), int64(1)
				if offset%8 == 0 && end-offset >= 64 {
					word, size = binary.BigEndian.Uint64(rest), 64
				}
				if offset += size; !yield(word, size) {
					return
				}
			}
			start = end
		}
	}
}

func bitCount(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	e, err := parseCounted(args[1:])
	if err != nil {
		return nil, err
	}
	key := keyspace.Selected(tx).Read(args[0], keyspace.String)
	if e.start < 0 && e.start > e.end {
		return reply.Int(0), nil
	}
	from, to := e.within(&key)
	count := 0
	for word := range words(&key, from, to) {
		count += bits.OnesCount64(word)
	}
	return reply.Int(count), nil
}

func parseCounted(words [][]byte) (e extent, err error) {
	switch e = whole; {
	case len(words) == 0:
		return e, nil
	case len(words) == 1 || len(words) > 3:
		return e, command.ErrSyntax
	}
	e.start, e.end, err = command.Ints(words[0], words[1])
	if err == nil && len(words) == 3 {
		e.unitBits, err = parseUnit(words[2])
	}
	return e, err
}

func bitPos(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	bit, err := command.Int(args[1])
	if err != nil {
		return nil, err
	}
	if bit&^1 != 0 {
		return nil, op.Invalid("The bit argument must be 1 or 0.")
	}
	e, err := parseSearched(args[2:])
	if err != nil {
		return nil, err
	}
	key := keyspace.Selected(tx).Read(args[0], keyspace.String)
	if !key.Exists() {
		return reply.Int(-bit), nil // all zeros: the first is at 0, and there is no one
	}

	from, to := e.within(&key)
	offset := from
	for word, size := range words(&key, from, to) {
		if bit == 0 {
			word ^= 1<<size - 1
		}
		if offset += size; word != 0 {
			return reply.Int(offset - int64(bits.Len64(word))), nil
		}
	}
	if hasEnd := len(args) > 3; bit == 0 && !hasEnd && from < to {
		return reply.Int(to), nil // the first of the zeros that follow the string
	}
	return reply.Int(-1), nil
}

// parseSearched differs from parseCounted as Redis does: the end is optional, and read after the unit.
func parseSearched(words [][]byte) (e extent, err error) {
	if e = whole; len(words) > 3 {
		return e, command.ErrSyntax
	}
	if len(words) > 0 {
		e.start, err = command.Int(words[0])
	}
	if err == nil && len(words) > 2 {
		e.unitBits, err = parseUnit(words[2])
	}
	if err == nil && len(words) > 1 {
		e.end, err = command.Int(words[1])
	}
	return e, err
}
