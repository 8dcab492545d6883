package sandbox

import (
	"sort"

	lua "github.com/yuin/gopher-lua"
)

var tableLibrary = Library{
	"concat": join, "insert": insert, "remove": remove, "sort": sortList,
	"maxn": maxPosition, "foreach": forEach, "foreachi": forEachItem,
	"getn": func(m *Machine) int { return m.Return(lua.LNumber(m.table(1).Len())) },
}

func item(t *lua.LTable, position int) lua.LValue {
	if position < 1 || position > maxListItems {
		return t.RawGetH(lua.LNumber(position))
	}
	return t.RawGetInt(position)
}

func join(m *Machine) int {
	t, separator, out := m.table(1), "", m.NewBuffer()
	if m.Get(2) != lua.LNil {
		separator = m.Text(2)
	}
	for i, last := m.IntOr(3, 1), m.IntOr(4, t.Len()); i <= last; i++ {
		text, ok := AsText(item(t, i))
		if !ok {
			m.Fail("invalid value (%s) at index %d in table for 'concat'", item(t, i).Type(), i)
		}
		if out.Add(text); i < last {
			out.Add(separator)
		}
	}
	return m.Return(out.Value())
}

func insert(m *Machine) int {
	t := m.table(1)
	end := t.Len() + 1
	switch m.GetTop() {
	case 2:
		m.PutItem(t, end, m.Get(2))
	case 3:
		position := m.Int(2)
		for i := end; i > position; i-- {
			m.Tick()
			m.PutItem(t, i, item(t, i-1))
		}
		m.PutItem(t, position, m.Get(3))
	default:
		m.Fail("wrong number of arguments to 'insert'")
	}
	return 0
}

func remove(m *Machine) int {
	t := m.table(1)
	m.checkWritable(t)
	length := t.Len()
	if position := m.IntOr(2, length); position >= 1 && position <= length {
		return m.Return(t.Remove(position))
	}
	return 0
}

// sorter works in place, so that a census sees every item.
type sorter struct {
	m      *Machine
	t      *lua.LTable
	length int
	before lua.LValue
}

func (s sorter) Len() int { return s.length }

func (s sorter) Less(i, j int) bool {
	s.m.Tick()
	a, b := s.t.RawGetInt(i+1), s.t.RawGetInt(j+1)
	if s.before == lua.LNil {
		return s.m.LessThan(a, b)
	}
	return lua.LVAsBool(s.m.Apply(s.before, a, b))
}

func (s sorter) Swap(i, j int) {
	a, b := s.t.RawGetInt(i+1), s.t.RawGetInt(j+1)
	s.m.putItem(s.t, i+1, b)
	s.m.putItem(s.t, j+1, a)
}

func sortList(m *Machine) int {
	t, before := m.table(1), m.Get(2)
	if m.checkWritable(t); before != lua.LNil && before.Type() != lua.LTFunction {
		m.wrongType(2, "function")
	}
	sort.Sort(sorter{m, t, t.Len(), before})
	return 0
}

func maxPosition(m *Machine) int {
	var greatest lua.LNumber
	for key := range m.Entries(m.table(1)) {
		if n, ok := key.(lua.LNumber); ok {
			greatest = max(greatest, n)
		}
	}
	return m.Return(greatest)
}

func forEach(m *Machine) int {
	for key, value := range m.Entries(m.table(1)) {
		if result := m.Apply(m.Get(2), key, value); result != lua.LNil {
			return m.Return(result)
		}
	}
	return 0
}

func forEachItem(m *Machine) int {
	t := m.table(1)
	for i := range t.Len() {
		m.Tick()
		if result := m.Apply(m.Get(2), lua.LNumber(i+1), t.RawGetInt(i+1)); result != lua.LNil {
			return m.Return(result)
		}
	}
	return 0
}
