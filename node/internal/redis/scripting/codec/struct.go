package codec

import (
	"iter"
	"math"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"folkmoot/node/internal/redis/scripting/sandbox"
)

// Struct packs values as C lays them out on a 64-bit, little-endian machine.
var Struct = sandbox.Library{"pack": packStruct, "unpack": unpackStruct, "size": structSize}

const (
	maxIntegerBytes = 32
	maxAlignment    = 8
)

var fieldSizes = map[byte]int{'b': 1, 'B': 1, 'h': 2, 'H': 2, 'i': 4, 'I': 4, 'l': 8, 'L': 8, 'T': 8, 'f': 4, 'd': 8, 'x': 1, 'c': 1, 's': 0}

// field is one option of a format.
type field struct {
	kind            byte
	size, alignment int
	bigEndian       bool
}

// padding returns how many bytes come before the field, at that offset.
func (f field) padding(offset int) int {
	if f.size == 0 || f.kind == 'c' {
		return 0
	}
	unit := min(f.size, f.alignment)
	return (unit - offset&(unit-1)) & (unit - 1)
}

// fields reads the format, which is the first argument.
func fields(m *machine) iter.Seq[field] {
	format := m.Text(1)
	number := func(fallback int) (n int) {
		digits := len(format) - len(strings.TrimLeft(format, "0123456789"))
		if digits == 0 {
			return fallback
		}
		for _, digit := range format[:digits] {
			if n = n*10 + int(digit-'0'); n > math.MaxInt32 {
				m.Fail("integral size overflow")
			}
		}
		format = format[digits:]
		return n
	}
	return func(yield func(field) bool) {
		for f := (field{alignment: 1}); format != ""; m.Tick() {
			f.kind, format = format[0], format[1:]
			size, isField := fieldSizes[f.kind]
			switch f.size = size; f.kind {
			case '<', '>':
				f.bigEndian = f.kind == '>'
			case '!':
				if f.alignment = number(maxAlignment); f.alignment == 0 || f.alignment&(f.alignment-1) != 0 {
					m.Fail("alignment %d is not a power of 2", f.alignment)
				}
			case 'c':
				f.size = number(size)
			case 'i', 'I':
				if f.size = number(size); f.size > maxIntegerBytes {
					m.Fail("integral size %d is larger than limit of %d", f.size, maxIntegerBytes)
				}
			default:
				if !isField && f.kind != ' ' {
					m.BadArg(1, "invalid format option '"+string(rune(f.kind))+"'")
				}
			}
			if isField && !yield(f) {
				return
			}
		}
	}
}

func packStruct(m *machine) int {
	out, n := m.NewBuffer(), 2
	for f := range fields(m) {
		out.Add(strings.Repeat("\x00", f.padding(out.Len())))
		switch f.kind {
		case 'x':
			out.Add("\x00")
			continue
		case 's':
			out.Add(m.Text(n))
			out.Add("\x00")
		case 'c':
			text := m.Text(n)
			if len(text) < f.size {
				m.BadArg(n, "string too short")
			}
			if f.size > 0 {
				text = text[:f.size]
			}
			out.Add(text)
		default:
			out.Add(f.encode(m.Number(n)))
		}
		n++
	}
	return m.Return(out.Value())
}

func (f field) encode(number float64) string {
	value := sandbox.Unsigned(number)
	switch f.kind {
	case 'f':
		value = uint64(math.Float32bits(float32(number)))
	case 'd':
		value = math.Float64bits(number)
	}
	data := make([]byte, f.size)
	for i := range data {
		data[i] = byte(value >> (8 * i))
	}
	if f.bigEndian {
		slices.Reverse(data)
	}
	return string(data)
}

func (f field) decode(text string) lua.LNumber {
	data, value := []byte(text), uint64(0)
	if !f.bigEndian {
		slices.Reverse(data)
	}
	for _, c := range data {
		value = value<<8 | uint64(c)
	}
	switch f.kind {
	case 'f':
		return lua.LNumber(math.Float32frombits(uint32(value)))
	case 'd':
		return lua.LNumber(math.Float64frombits(value))
	case 'b', 'h', 'i', 'l':
		return lua.LNumber(signExtend(value, f.size))
	}
	return lua.LNumber(value)
}

func unpackStruct(m *machine) int {
	data, at, args := m.Text(2), m.IntOr(3, 1)-1, m.GetTop()
	if at < 0 {
		m.BadArg(3, "offset must be 1 or greater")
	}
	for f := range fields(m) {
		at += f.padding(at)
		if f.kind == 'c' && f.size == 0 { // the value before it is its length
			if m.GetTop() == args || m.Get(-1).Type() != lua.LTNumber {
				m.Fail("format 'c0' needs a previous size")
			}
			f.size = m.Int(m.GetTop())
			m.Pop(1)
		}
		if f.size < 0 || at+f.size > len(data) {
			m.BadArg(2, "data string too short")
		}
		if m.GetTop() > maxMessages {
			m.Fail("stack overflow (too many results)")
		}
		switch f.kind {
		case 'x':
		case 'c':
			m.Push(m.Copy(data[at : at+f.size]))
		case 's':
			text, _, ended := strings.Cut(data[at:], "\x00")
			if !ended {
				m.Fail("unfinished string in data")
			}
			m.Push(m.Copy(text))
			f.size = len(text) + 1
		default:
			m.Push(f.decode(data[at : at+f.size]))
		}
		at += f.size
	}
	m.Push(lua.LNumber(at + 1))
	return m.GetTop() - args
}

func structSize(m *machine) int {
	size := 0
	for f := range fields(m) {
		if f.kind == 's' || f.kind == 'c' && f.size == 0 {
			m.BadArg(1, "options 'c0' - 's' have undefined sizes")
		}
		size += f.padding(size) + f.size
	}
	return m.Return(lua.LNumber(size))
}
