package sandbox

import (
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

var baseLibrary = Library{
	"_VERSION": lua.LString("Lua 5.1"),
	"assert":   assert, "error": raise, "pcall": pcall, "xpcall": xpcall,
	"getmetatable": getMetatable, "setmetatable": setMetatable,
	"next": next, "pairs": pairs, "ipairs": ipairs, "select": selectArgs, "unpack": unpack,
	"tonumber": toNumber, "tostring": toString, "collectgarbage": collectGarbage,

	"type":     func(m *Machine) int { return m.Return(lua.LString(m.value(1).Type().String())) },
	"rawequal": func(m *Machine) int { return m.Return(lua.LBool(m.value(1) == m.value(2))) },
	"rawget":   func(m *Machine) int { return m.Return(m.table(1).RawGet(m.value(2))) },
	"rawset": func(m *Machine) int {
		m.Put(m.table(1), m.value(2), m.value(3))
		return m.Return(m.Get(1))
	},
}

func assert(m *Machine) int {
	switch {
	case lua.LVAsBool(m.value(1)):
	case m.Get(2) == lua.LNil:
		m.Fail("assertion failed!")
	default:
		m.Fail("%s", m.Text(2))
	}
	return m.GetTop()
}

func raise(m *Machine) int {
	value := m.Get(1)
	if text, ok := AsText(value); ok && m.IntOr(2, 1) > 0 {
		value = lua.LString(m.where(m.IntOr(2, 1)) + text)
	}
	m.Raise(value)
	return 0
}

// try calls the first of n arguments with the rest. It pushes true and the results, or returns the error.
func (m *Machine) try(n int) (results int, failure lua.LValue) {
	outer := m.LState
	failed := m.protect(func() {
		for i := 1; i <= n; i++ {
			m.Push(outer.Get(i))
		}
		m.Call(n-1, lua.MultRet)
		results = 1 + m.GetTop()
		outer.Push(lua.LTrue)
		m.XMoveTo(outer, m.GetTop())
	})
	if m.Tick(); failed == nil {
		return results, nil
	}
	if text, ok := failed.Value.(lua.LString); ok {
		m.Charge(len(text))
	}
	return 0, failed.Value
}

// pcall gives the text of an error from redis.call, not its table, as Redis's does.
func pcall(m *Machine) int {
	m.value(1)
	results, failure := m.try(m.GetTop())
	if failure == nil {
		return results
	}
	if t, ok := failure.(*lua.LTable); ok && t.RawGetString("err").Type() == lua.LTString {
		failure = t.RawGetString("err")
	}
	return m.Return(lua.LFalse, failure)
}

func xpcall(m *Machine) int {
	handler := m.value(2)
	results, failure := m.try(1)
	if failure == nil {
		return results
	}
	var handled lua.LValue = lua.LString("error in error handling")
	m.protect(func() { handled = m.Apply(handler, failure) })
	m.Tick()
	return m.Return(lua.LFalse, handled)
}

func getMetatable(m *Machine) int {
	if t, ok := m.value(1).(*lua.LTable); ok && m.readOnly(t) {
		return m.Return(lua.LNil)
	}
	if _, ok := m.Get(1).(*lua.LUserData); ok {
		return m.Return(lua.LNil)
	}
	return m.Return(m.GetMetatable(m.Get(1)))
}

func setMetatable(m *Machine) int {
	t, metatable := m.table(1), m.value(2)
	if metatable != lua.LNil && metatable.Type() != lua.LTTable {
		m.BadArg(2, "nil or table expected")
	}
	if m.checkWritable(t); m.metamethod(t, "__metatable") != lua.LNil {
		m.Fail("cannot change a protected metatable")
	}
	t.Metatable = metatable
	return m.Return(t)
}

func next(m *Machine) int {
	key, value := After(m.table(1), m.Get(2))
	if key == lua.LNil {
		return m.Return(key)
	}
	return m.Return(key, value)
}

func pairs(m *Machine) int { return m.Return(m.globals.RawGetString("next"), m.table(1), lua.LNil) }

func ipairs(m *Machine) int { return m.Return(m.nextItem, m.table(1), lua.LNumber(0)) }

func nextItem(m *Machine) int {
	position := m.Int(2) + 1
	if value := item(m.table(1), position); value != lua.LNil {
		return m.Return(lua.LNumber(position), value)
	}
	return 0
}

func selectArgs(m *Machine) int {
	count := m.GetTop() - 1
	if m.Get(1) == lua.LString("#") {
		return m.Return(lua.LNumber(count))
	}
	n := m.Int(1)
	if n < 0 {
		n += count + 1
	}
	if n < 1 {
		m.BadArg(1, "index out of range")
	}
	return max(count-n+1, 0)
}

func unpack(m *Machine) int {
	t := m.table(1)
	first, last := m.IntOr(2, 1), m.IntOr(3, t.Len())
	if last-first >= maxResults {
		m.Fail("too many results to unpack")
	}
	for i := first; i <= last; i++ {
		m.Push(item(t, i))
	}
	return max(last-first+1, 0)
}

func toNumber(m *Machine) int {
	base := m.IntOr(2, 10)
	if base < 2 || base > 36 {
		m.BadArg(2, "base out of range")
	}
	if base == 10 {
		if number, ok := asNumber(m.value(1)); ok {
			return m.Return(lua.LNumber(number))
		}
		return m.Return(lua.LNil)
	}
	text := strings.Trim(m.Text(1), spaces)
	if base == 16 {
		text = strings.TrimPrefix(strings.TrimPrefix(text, "0x"), "0X")
	}
	if number, err := strconv.ParseUint(text, base, 64); err == nil {
		return m.Return(lua.LNumber(number))
	}
	return m.Return(lua.LNil)
}

func toString(m *Machine) int {
	value := m.value(1)
	if handler := m.metamethod(value, "__tostring"); handler != lua.LNil {
		return m.Return(m.Apply(handler, value))
	}
	text, ok := AsText(value)
	if !ok {
		text = value.String()
	}
	return m.Return(lua.LString(text))
}

// collectGarbage counts the script's memory in KiB. Go chooses when to collect.
func collectGarbage(m *Machine) int {
	if m.Get(1) == lua.LString("count") {
		return m.Return(lua.LNumber(m.census()) / 1024)
	}
	return m.Return(lua.LNumber(0))
}
