package sandbox

import (
	"math"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// A rewritten program calls these by names that no script can spell.
const (
	hookSet    = "(set)"
	hookConcat = "(concat)"
	hookMade   = "(made)"
	hookKey    = "(key)"
	hookNumber = "(number)"
)

var hooks = Library{hookSet: set, hookConcat: concat, hookMade: made, hookKey: constructorKey, hookNumber: loopBound}

// install makes the globals, and the two environments through which programs see them.
func (m *Machine) install(libraries map[string]Library) {
	m.sealed = m.build(nil, lua.LNil)
	m.strict = m.build(Library{"__index": missingGlobal}, lua.LNil)
	m.globals = m.build(baseLibrary, m.strict)
	m.globals.RawSetString("_G", m.globals)
	for _, set := range []map[string]Library{{"string": stringLibrary, "table": tableLibrary, "math": mathLibrary}, libraries} {
		for name, library := range set {
			m.globals.RawSetString(name, m.build(library, m.sealed))
		}
	}
	m.guardedEnv, m.directEnv = m.environment(m.globals), m.environment(m.globals)
	m.globals.ForEach(m.directEnv.RawSet)

	forStrings := m.build(stringArithmetic, m.sealed)
	forStrings.RawSetString("__index", m.globals.RawGetString("string"))
	m.SetMetatable(lua.LString(""), forStrings)
}

// environment returns a table that has the hooks, and lets a program read the globals.
func (m *Machine) environment(globals *lua.LTable) *lua.LTable {
	return m.build(hooks, m.build(Library{"__index": globals, "__newindex": refuseChange}, lua.LNil))
}

func (m *Machine) build(library Library, metatable lua.LValue) *lua.LTable {
	t := m.CreateTable(0, len(library))
	for name, member := range library {
		switch member := member.(type) {
		case func(*Machine) int:
			t.RawSetString(name, m.wrap(member))
		case Func:
			t.RawSetString(name, m.wrap(member))
		default:
			t.RawSetString(name, member.(lua.LValue))
		}
	}
	t.Metatable = metatable
	return t
}

// wrap makes a Lua function. A census sees the values that it holds.
func (m *Machine) wrap(f Func, holds ...lua.LValue) *lua.LFunction {
	return m.NewClosure(func(*lua.LState) int {
		held := m.held
		results := f(m)
		m.held = held
		return results
	}, holds...)
}

func missingGlobal(m *Machine) int {
	m.Fail("Script attempted to access nonexistent global variable '%.200s'", m.Text(2))
	return 0
}

// set is object[key] = value.
func set(m *Machine) int {
	object, key, value := m.Get(1), m.Get(2), m.Get(3)
	for range maxMetaChain {
		t, ok := object.(*lua.LTable)
		if !ok {
			m.Fail("attempt to index a %s value", object.Type())
		}
		handler := m.metamethod(t, "__newindex")
		if handler == lua.LNil || t.RawGet(key) != lua.LNil {
			m.Put(t, key, value)
			return 0
		}
		if handler.Type() == lua.LTFunction {
			m.Apply(handler, t, key, value)
			return 0
		}
		object = handler
	}
	m.Fail("loop in settable")
	return 0
}

// concat is a chain of "..".
func concat(m *Machine) int {
	var few [8]string
	parts, bytes := few[:0], 0
	for n := 1; n <= m.GetTop(); n++ {
		text, ok := AsText(m.Get(n))
		if !ok {
			return concatObjects(m)
		}
		parts, bytes = append(parts, text), bytes+len(text)
	}
	m.Charge(stringBytes + bytes)
	return m.Return(lua.LString(strings.Join(parts, "")))
}

func concatObjects(m *Machine) int {
	right := m.Get(-1)
	for n := m.GetTop() - 1; n > 0; n-- {
		left := m.Get(n)
		leftText, leftOK := AsText(left)
		rightText, rightOK := AsText(right)
		switch {
		case leftOK && rightOK:
			m.Charge(len(leftText) + len(rightText))
			right = lua.LString(leftText + rightText)
		case leftOK:
			right = m.binaryEvent("__concat", left, right, "concatenate", right)
		default:
			right = m.binaryEvent("__concat", left, right, "concatenate", left)
		}
	}
	return m.Return(right)
}

func (m *Machine) binaryEvent(event string, left, right lua.LValue, verb string, culprit lua.LValue) lua.LValue {
	handler := m.metamethod(left, event)
	if handler == lua.LNil {
		handler = m.metamethod(right, event)
	}
	if handler == lua.LNil {
		m.Fail("attempt to %s a %s value", verb, culprit.Type())
	}
	return m.Apply(handler, left, right)
}

// made counts a table or a closure that the virtual machine has just made.
func made(m *Machine) int {
	switch v := m.Get(1).(type) {
	case *lua.LTable:
		m.Charge(sizeOf(v))
	case *lua.LFunction:
		m.Charge(closureSize(v))
	}
	return 1
}

// constructorKey counts the slots that the key in {[key] = value} is about to take.
func constructorKey(m *Machine) int {
	if position, ok := asPosition(m.Get(1)); ok {
		m.Charge(position * slotBytes)
	}
	return 1
}

// loopBound lets a numeric for take a string, as Lua's does.
func loopBound(m *Machine) int {
	if number, ok := asNumber(m.Get(1)); ok {
		return m.Return(lua.LNumber(number))
	}
	return 1
}

// stringArithmetic replaces gopher-lua's, which reads "010" as eight.
var stringArithmetic = Library{
	"__add": arithmetic("__add", func(a, b float64) float64 { return a + b }),
	"__sub": arithmetic("__sub", func(a, b float64) float64 { return a - b }),
	"__mul": arithmetic("__mul", func(a, b float64) float64 { return a * b }),
	"__div": arithmetic("__div", func(a, b float64) float64 { return a / b }),
	"__mod": arithmetic("__mod", func(a, b float64) float64 { return a - float64(math.Floor(a/b)*b) }),
	"__pow": arithmetic("__pow", math.Pow),
	"__unm": unary(func(a float64) float64 { return -a }),
}

func arithmetic(event string, operate func(a, b float64) float64) Func {
	return func(m *Machine) int {
		a, aOK := asNumber(m.Get(1))
		b, bOK := asNumber(m.Get(2))
		if aOK && bOK {
			return m.Return(lua.LNumber(operate(a, b)))
		}
		culprit := m.Get(1)
		if aOK {
			culprit = m.Get(2)
		}
		return m.Return(m.binaryEvent(event, m.Get(1), m.Get(2), "perform arithmetic on", culprit))
	}
}
