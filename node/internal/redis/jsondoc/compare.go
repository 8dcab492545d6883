package jsondoc

import (
	"bytes"
	"cmp"
	"slices"
)

// Normal returns the spelling that all equal values share: with members sorted, and one form for each Number.
// An Integer is never equal to a Number.
func (b *Budget) Normal(v Value) Value {
	if !b.Spend(v) {
		return v
	}
	switch v.Kind() {
	case Number:
		return formatFloat(v.Float())
	case Array:
		out := Value{'['}
		for item := range v.Items() {
			out = append(appendComma(out), b.Normal(item)...)
		}
		return append(out, ']')
	case Object:
		m := membersOf(v)
		b.spend(slowSteps * len(m.names))
		slices.Sort(m.names)
		for name, value := range m.values {
			m.values[name] = b.Normal(value)
		}
		return m.object()
	}
	return v
}

// compare orders two numbers, strings, booleans or nulls. Any other pair has no order.
func compare(a, b Value) (order int, ordered bool) {
	switch x, y := a.Kind(), b.Kind(); {
	case x.IsNumeric() && y.IsNumeric():
		if order = cmp.Compare(a.Float(), b.Float()); order == 0 && x == Integer && y == Integer && !bytes.Equal(a, b) {
			order = a.integer().Cmp(b.integer()) // a double has only 53 bits
		}
		return order, true
	case x != y || a.isContainer():
		return 0, false
	case x == String:
		return bytes.Compare(a.unquoted(), b.unquoted()), true
	}
	return bytes.Compare(a, b), true
}
