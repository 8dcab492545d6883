// Package expr is the expression language of FT.AGGREGATE's APPLY and FILTER, and its values.
package expr

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
)

type kind uint8

// The kinds are in the order in which they sort.
const (
	missing kind = iota
	null
	number
	text
	list
)

// Value is a number, a text, a list of those, or NULL. The zero Value is a property that a
// row lacks: it counts as NULL, but is left out of a reply.
type Value struct {
	kind   kind
	number float64
	text   string // of a number too, if it was stored as text
	items  []Value
}

// Null is the result of what cannot be computed.
var Null = Value{kind: null}

// Number makes a number.
func Number(f float64) Value { return Value{kind: number, number: f} }

// Text makes a text.
func Text(s string) Value { return Value{kind: text, text: s} }

// List makes a list, of items that are not lists.
func List(items []Value) Value { return Value{kind: list, items: items} }

func flag(set bool) Value {
	if set {
		return Number(1)
	}
	return Number(0)
}

// Missing reports whether the row lacks the property.
func (v Value) Missing() bool { return v.kind == missing }

// IsNull reports whether the value is NULL or missing.
func (v Value) IsNull() bool { return v.kind <= null }

// Numeric turns a text that spells a number into that number, which keeps its spelling and so
// all its digits. It leaves any other value as it is.
func (v Value) Numeric() Value {
	if v.kind == text {
		if f, err := command.Float([]byte(v.text)); err == nil {
			v.kind, v.number = number, f
		}
	}
	return v
}

// Float returns a number, or the number that a text spells.
func (v Value) Float() (f float64, ok bool) {
	v = v.Numeric()
	return v.number, v.kind == number
}

// Items returns the items of a list, and any other value by itself.
func (v Value) Items() []Value {
	if v.kind == list {
		return v.items
	}
	return []Value{v}
}

// True reports whether FILTER keeps a row: not for NULL, 0, or what is empty.
func (v Value) True() bool {
	if v.kind == number {
		return v.number != 0
	}
	return v.text != "" || len(v.items) > 0
}

// asText returns a text, or the spelling of a number. A computed fraction has 12 digits, as in Redis.
func (v Value) asText() (s string, ok bool) {
	switch {
	case v.kind != number || v.text != "":
		return v.text, v.kind == number || v.kind == text
	case math.IsNaN(v.number) || math.IsInf(v.number, 0):
		return reply.Double(v.number).String(), true
	case v.number == math.Trunc(v.number) && math.Abs(v.number) < math.MaxInt64:
		return strconv.FormatInt(int64(v.number), 10), true
	}
	return strconv.FormatFloat(v.number, 'g', 12, 64), true
}

// Reply is the value as FT.AGGREGATE returns it, where a number is a string too.
func (v Value) Reply() reply.Reply {
	if s, ok := v.asText(); ok {
		return reply.Text(s)
	}
	if v.IsNull() {
		return reply.Null{}
	}
	items := make(reply.Array, len(v.items))
	for i, item := range v.items {
		items[i] = item.Reply()
	}
	return items
}

// AppendKey appends bytes that are the same for equal values, and the start of no other value's.
func (v Value) AppendKey(key []byte) []byte {
	key = append(key, byte(max(v.kind, null)))
	switch v.kind {
	case number:
		return append(strconv.AppendFloat(key, v.number+0, 'b', -1, 64), ';') // Adding 0 turns -0 into 0.
	case text:
		return append(append(strconv.AppendInt(key, int64(len(v.text)), 10), ';'), v.text...)
	case list:
		for _, item := range v.items {
			key = item.AppendKey(key)
		}
		return append(key, ';')
	default:
		return key
	}
}

// Compare orders any two values: NULL, then numbers, texts and lists.
func Compare(a, b Value) int {
	switch {
	case a.kind != b.kind:
		return cmp.Compare(max(a.kind, null), max(b.kind, null))
	case a.kind == number:
		return cmp.Compare(a.number, b.number)
	case a.kind == text:
		return strings.Compare(a.text, b.text)
	}
	return slices.CompareFunc(a.items, b.items, Compare)
}
