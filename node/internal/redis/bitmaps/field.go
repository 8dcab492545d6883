package bitmaps

import (
	"bytes"
	"math"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
)

// field is an integer within a string. An unsigned one has at most 63 bits, so each fits an int64.
type field struct {
	offset, width int64
	signed        bool
}

func parseField(kind, offset []byte) (f field, err error) {
	var sign string
	if len(kind) > 0 {
		sign = string(kind[:1])
		f.width, _ = command.Int(kind[1:]) // zero, and so refused, if it is no number
	}
	f.signed = sign == "i"
	if !f.signed && (sign != "u" || f.width == 64) || f.width < 1 || f.width > 64 {
		return f, op.Invalid("Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is.")
	}
	if index, inFields := bytes.CutPrefix(offset, []byte("#")); inFields {
		f.offset, err = parseOffset(index, f.width)
	} else {
		f.offset, err = parseOffset(offset, 1)
	}
	return f, err
}

func (f field) get(b *bitmap) (n int64) {
	for i := range f.width {
		n = n<<1 | int64(b.bit(f.offset+i))
	}
	return f.wrap(n)
}

func (f field) set(b *bitmap, n int64) {
	for i := range f.width {
		b.setBit(f.offset+i, byte(n>>(f.width-1-i))&1)
	}
}

// wrap keeps as many of n's low bits as the field has.
func (f field) wrap(n int64) int64 {
	spare := 64 - f.width
	if f.signed {
		return n << spare >> spare
	}
	return int64(uint64(n) << spare >> spare)
}

func (f field) bounds() (least, most int64) {
	if f.signed {
		return math.MinInt64 >> (64 - f.width), math.MaxInt64 >> (64 - f.width)
	}
	return 0, math.MaxInt64 >> (63 - f.width)
}

// step is one GET, SET or INCRBY.
type step struct {
	field
	verb     string
	operand  int64
	overflow string // "wrap", "sat" or "fail"
}

func (s step) run(b *bitmap) reply.Reply {
	old := s.get(b)
	if s.verb == "get" {
		return reply.Int(old)
	}
	base := old
	if s.verb == "set" {
		base = 0
	}
	n := base + s.operand
	if _, err := command.Add(base, s.operand); err != nil || s.wrap(n) != n {
		switch least, most := s.bounds(); {
		case s.overflow == "fail":
			return reply.Null{}
		case s.overflow == "wrap":
			n = s.wrap(n)
		case s.operand > 0 || s.verb == "set" && !s.signed: // Redis reads that operand as unsigned
			n = most
		default:
			n = least
		}
	}
	if s.set(b, n); s.verb == "set" {
		return reply.Int(old)
	}
	return reply.Int(n)
}

var stepWords = map[string]int{"get": 3, "set": 4, "incrby": 4, "overflow": 2}

// parseSteps also returns the last bit that a step may write, or -1.
func parseSteps(rest [][]byte) (steps []step, lastWritten int64, err error) {
	overflow, lastWritten := "wrap", int64(-1)
	for len(rest) > 0 {
		verb := command.Option(rest[0])
		size := stepWords[verb]
		if size == 0 || len(rest) < size {
			return nil, 0, command.ErrSyntax
		}
		words := rest[1:size]
		if rest = rest[size:]; verb == "overflow" {
			if overflow = command.Option(words[0]); overflow != "wrap" && overflow != "sat" && overflow != "fail" {
				return nil, 0, op.Invalid("Invalid OVERFLOW type specified")
			}
			continue
		}
		s := step{verb: verb, overflow: overflow}
		if s.field, err = parseField(words[0], words[1]); err == nil && verb != "get" {
			s.operand, err = command.Int(words[2])
			lastWritten = max(lastWritten, s.offset+s.width-1)
		}
		if err != nil {
			return nil, 0, err
		}
		steps = append(steps, s)
	}
	return steps, lastWritten, nil
}

func runSteps(steps []step, b *bitmap) reply.Array {
	results := make(reply.Array, len(steps))
	for i, s := range steps {
		results[i] = s.run(b)
	}
	return results
}

// bitField is both BITFIELD and BITFIELD_RO.
func bitField(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	db := keyspace.Selected(tx)
	steps, lastWritten, err := parseSteps(args[1:])
	switch {
	case err != nil:
		return nil, err
	case lastWritten < 0:
		key := db.Read(args[0], keyspace.String)
		return runSteps(steps, open(&key)), nil
	case !tx.Call.Row.Writes:
		return nil, op.Invalid("BITFIELD_RO only supports the GET subcommand")
	}

	key := db.Write(args[0], keyspace.String)
	b := open(&key)
	results := runSteps(steps, b)
	return results, b.save(lastWritten)
}
