package sandbox

import (
	"math"

	lua "github.com/yuin/gopher-lua"
)

const (
	maxListItems = 2_000_000
	maxMetaChain = 100
)

// gopher-lua gives a table a slot for every position below the one that is set,
// up to this one. Its default lets t[6e7]=1 take a gigabyte.
func init() { lua.MaxArrayIndex = maxListItems + 1 }

var errLongList = Exceeded("made a list of more than %d items", maxListItems)

// NewList returns an empty table with room for that many items.
func (m *Machine) NewList(room int) *lua.LTable {
	m.Charge(tableBytes)
	if room > maxListItems {
		m.Stop(errLongList)
	}
	return m.CreateTable(room, 0)
}

// Record returns a table with one field.
func (m *Machine) Record(name string, value lua.LValue) *lua.LTable {
	t := m.NewList(0)
	m.Put(t, lua.LString(name), value)
	return t
}

// Put is rawset. All that a script stores passes through it.
func (m *Machine) Put(t *lua.LTable, key, value lua.LValue) {
	m.checkWritable(t)
	number, isNumber := key.(lua.LNumber)
	switch {
	case key == lua.LNil:
		m.Fail("table index is nil")
	case isNumber && math.IsNaN(float64(number)):
		m.Fail("table index is NaN")
	}
	if n, ok := value.(lua.LNumber); ok {
		value = n // a fresh copy, for the virtual machine's own keeps a page of others in memory
	}
	if position, ok := asPosition(key); ok {
		m.putItem(t, position, value)
		return
	}

	switch present := t.RawGet(key) != lua.LNil; {
	case present && value == lua.LNil && !isNumber:
		if text, ok := key.(lua.LString); !ok || len(text) > sharedStringBytes {
			m.Keep(key) // the table never lets go of a key
		}
	case present:
	case value == lua.LNil:
		return
	case number == maxListItems+1 && t.RawGetInt(maxListItems) != lua.LNil:
		m.Stop(errLongList)
	case keysEverSet(t) > 0:
		m.Charge(entryBytes)
	case slots(t).Cap() > 0:
		m.Charge(wideHash + entryBytes)
	default:
		m.Charge(hashBytes + entryBytes)
		m.resize(t, 0, 1)
	}
	t.RawSet(key, value)
}

// PutItem is Put at a position.
func (m *Machine) PutItem(t *lua.LTable, position int, value lua.LValue) {
	if position < 1 || position > maxListItems {
		m.Put(t, lua.LNumber(position), value)
		return
	}
	m.checkWritable(t)
	m.putItem(t, position, value)
}

func (m *Machine) putItem(t *lua.LTable, position int, value lua.LValue) {
	length := slots(t).Len()
	if value == lua.LNil && position >= length {
		// Empty slots at the end would make each use of # a long search.
		for ; length > 0 && (length == position || t.RawGetInt(length) == lua.LNil); length-- {
			t.Remove(length)
		}
		return
	}
	if position > length {
		m.Charge((position - length) * slotBytes)
		if slots(t).Cap() == 0 && keysEverSet(t) == 0 {
			m.resize(t, max(position, 4), 0)
		}
	}
	t.RawSetInt(position, value)
}

// resize gives an empty table just the room that it needs, where gopher-lua would make room for 32.
func (m *Machine) resize(t *lua.LTable, items, keys int) {
	metatable := t.Metatable
	*t = *m.CreateTable(items, keys)
	t.Metatable = metatable
}

func asPosition(key lua.LValue) (int, bool) {
	n, ok := key.(lua.LNumber)
	return int(n), ok && n >= 1 && n <= maxListItems && n == lua.LNumber(int(n))
}

func (m *Machine) readOnly(t *lua.LTable) bool {
	return t.Metatable == m.sealed || t.Metatable == m.strict
}

func (m *Machine) checkWritable(t *lua.LTable) {
	if m.readOnly(t) {
		refuseChange(m)
	}
}

func refuseChange(m *Machine) int {
	m.Fail("Attempt to modify a readonly table")
	return 0
}

// After returns the entry that follows key, or nil at the end.
func After(t *lua.LTable, key lua.LValue) (next, value lua.LValue) {
	// gopher-lua loses its place if the list has shrunk past the key.
	if position, ok := asPosition(key); ok && position > slots(t).Len() {
		if key = lua.LNumber(slots(t).Len()); key == lua.LNumber(0) {
			key = lua.LNil
		}
	}
	return t.Next(key)
}

// Entries yields a table's keys and values, in the order of Lua's next.
func (m *Machine) Entries(t *lua.LTable) func(yield func(key, value lua.LValue) bool) {
	return func(yield func(key, value lua.LValue) bool) {
		m.Tick()
		for key, value := After(t, lua.LNil); key != lua.LNil && yield(key, value); key, value = After(t, key) {
			m.Tick()
		}
	}
}

func (m *Machine) metamethod(value lua.LValue, event string) lua.LValue {
	if t, ok := value.(*lua.LTable); ok {
		if metatable, ok := t.Metatable.(*lua.LTable); ok {
			return metatable.RawGetString(event)
		}
	}
	return lua.LNil
}
