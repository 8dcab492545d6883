package jsondoc

import "slices"

// members is an object that is being changed.
type members struct {
	names  []string         // in order, with their quotes
	values map[string]Value // nil for a member that has been removed
}

// membersOf takes an object apart. Anything else has no members.
func membersOf(v Value) *members {
	m := &members{values: map[string]Value{}}
	if len(v) > 0 && v[0] == '{' {
		for name, value := range v.Members() {
			m.set(string(name), value)
		}
	}
	return m
}

func (m *members) set(name string, value Value) {
	if _, known := m.values[name]; !known {
		m.names = append(m.names, name)
	}
	m.values[name] = value
}

func (m *members) object() Value {
	out := Value{'{'}
	for _, name := range m.names {
		if value := m.values[name]; value != nil {
			out = append(append(append(appendComma(out), name...), ':'), value...)
		}
	}
	return append(out, '}')
}

// appendComma adds a comma to an unfinished array or object, unless that is empty.
func appendComma(open []byte) []byte {
	if len(open) == 1 {
		return open
	}
	return append(open, ',')
}

// ObjectOf returns the object that has these members.
func ObjectOf(names []string, values []Value) Value {
	m := membersOf(nil)
	for i, name := range names {
		m.set(string(Quote(name)), values[i])
	}
	return m.object()
}

// With returns an object with one more member, whose name it must not have yet.
func (v Value) With(name string, value Value) Value {
	out := slices.Grow(slices.Clone(v[:len(v)-1]), len(name)+len(value)+len(`,"":}`))
	return append(append(append(append(appendComma(out), Quote(name)...), ':'), value...), '}')
}

// Merge applies a merge patch, as RFC 7396 defines it, to a value, which is nil if there is none.
// It also reports whether the patch only added members.
func (b *Budget) Merge(target, patch Value) (merged Value, onlyAdds bool) {
	if patch[0] != '{' || !b.Spend(patch) || !b.Spend(target) {
		return patch, target == nil
	}
	m, onlyAdds := membersOf(target), target == nil || target[0] == '{'
	for quoted, value := range patch.Members() {
		name := string(quoted)
		old, adds := m.values[name], false
		if value.Kind() == Null {
			value, adds = nil, old == nil
		} else {
			value, adds = b.Merge(old, value)
		}
		m.set(name, value)
		onlyAdds = onlyAdds && adds
	}
	b.spend(slowSteps * len(m.names))
	return m.object(), onlyAdds
}
