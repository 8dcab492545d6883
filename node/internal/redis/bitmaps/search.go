package bitmaps

import (
	"encoding/binary"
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

// within returns the offsets from <= offset < to that the extent covers in b.
func (e extent) within(b bitmap) (from, to int64) {
	units := int64(len(b)) * 8 / e.unitBits
	from, to = command.Between(e.start, max(e.end, -units), units) // an end before the string still takes its first unit
	return from * e.unitBits, to * e.unitBits
}

// chunk returns the next bits from an offset, and how many they are: 64 where it can, or else one.
func (b bitmap) chunk(from, to int64) (chunk uint64, size int64) {
	if from%8 == 0 && to-from >= 64 {
		return binary.BigEndian.Uint64(b[from/8:]), 64
	}
	return uint64(b.bit(from)), 1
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
	b, count := bitmap(key.Value()), 0
	for from, to := e.within(b); from < to; {
		chunk, size := b.chunk(from, to)
		count, from = count+bits.OnesCount64(chunk), from+size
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

	b := bitmap(key.Value())
	from, to := e.within(b)
	for offset := from; offset < to; {
		chunk, size := b.chunk(offset, to)
		if bit == 0 {
			chunk ^= 1<<size - 1
		}
		if offset += size; chunk != 0 {
			return reply.Int(offset - int64(bits.Len64(chunk))), nil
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
