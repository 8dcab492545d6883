// Package codec is the libraries that Redis adds to Lua: cjson, cmsgpack, struct and bit.
package codec

import (
	"fmt"
	"math"

	lua "github.com/yuin/gopher-lua"

	"folkmoot/node/internal/redis/scripting/sandbox"
)

type machine = sandbox.Machine

var errNesting = sandbox.Exceeded("encoded or decoded data nested more than %d deep", sandbox.MaxNesting)

// null is shared by every machine. A script can do nothing to it but compare it.
var null = &lua.LUserData{Metatable: lua.LNil}

// JSON is cjson.
var JSON = sandbox.Library{
	"_NAME": lua.LString("cjson"), "_VERSION": lua.LString("2.1.0"),
	"null": null, "encode": encodeJSON, "decode": decodeJSON,

	"encode_sparse_array":     sparseSetting,
	"encode_number_precision": numberSetting(14, func(s *settings) *int { return &s.precision }),
	"encode_max_depth":        numberSetting(math.MaxInt32, func(s *settings) *int { return &s.encodeDepth }),
	"decode_max_depth":        numberSetting(math.MaxInt32, func(s *settings) *int { return &s.decodeDepth }),
	"encode_invalid_numbers":  switchSetting(func(s *settings) *bool { return &s.encodeInvalid }),
	"decode_invalid_numbers":  switchSetting(func(s *settings) *bool { return &s.decodeInvalid }),
	"encode_keep_buffer":      switchSetting(func(s *settings) *bool { return &s.keepBuffer }),
}

// settings last for one run.
type settings struct {
	precision, encodeDepth, decodeDepth      int
	sparseRatio, sparseSafe                  int
	sparseAsObject                           bool
	encodeInvalid, decodeInvalid, keepBuffer bool
}

func settingsOf(m *machine) *settings {
	return sandbox.Local(m, settings{
		precision: 14, encodeDepth: math.MaxInt32, decodeDepth: math.MaxInt32,
		sparseRatio: 2, sparseSafe: 10, decodeInvalid: true, keepBuffer: true,
	})
}

func numberSetting(most int, field func(*settings) *int) sandbox.Func {
	return func(m *machine) int { return m.Return(setNumber(m, 1, 1, most, field(settingsOf(m)))) }
}

func switchSetting(field func(*settings) *bool) sandbox.Func {
	return func(m *machine) int { return m.Return(setSwitch(m, 1, field(settingsOf(m)))) }
}

func sparseSetting(m *machine) int {
	s := settingsOf(m)
	return m.Return(setSwitch(m, 1, &s.sparseAsObject), setNumber(m, 2, 0, math.MaxInt32, &s.sparseRatio), setNumber(m, 3, 0, math.MaxInt32, &s.sparseSafe))
}

func setNumber(m *machine, n, least, most int, setting *int) lua.LValue {
	value := m.IntOr(n, *setting)
	if value < least || value > most {
		m.BadArg(n, fmt.Sprintf("expected integer between %d and %d", least, most))
	}
	*setting = value
	return lua.LNumber(value)
}

func setSwitch(m *machine, n int, setting *bool) lua.LValue {
	switch m.Get(n) {
	case lua.LNil:
	case lua.LTrue, lua.LString("on"):
		*setting = true
	case lua.LFalse, lua.LString("off"):
		*setting = false
	default:
		m.BadArg(n, "true, false, 'on' or 'off' expected")
	}
	return lua.LBool(*setting)
}

var jsonEscapes = func() *[256]string {
	escapes := [256]string{'"': `\"`, '\\': `\\`, '/': `\/`, '\b': `\b`, '\f': `\f`, '\n': `\n`, '\r': `\r`, '\t': `\t`, 0x7f: `\u007f`}
	for c := range ' ' {
		if escapes[c] == "" {
			escapes[c] = fmt.Sprintf(`\u%04x`, c)
		}
	}
	return &escapes
}()

type jsonEncoder struct {
	m *machine
	*settings
	*sandbox.Buffer
}

func encodeJSON(m *machine) int {
	if m.GetTop() != 1 {
		m.BadArg(1, "expected 1 argument")
	}
	e := jsonEncoder{m, settingsOf(m), m.NewBuffer()}
	e.encode(m.Get(1), 1)
	return m.Return(e.Value())
}

func (e jsonEncoder) encode(value lua.LValue, depth int) {
	switch v := value.(type) {
	case *lua.LNilType, *lua.LUserData:
		e.Add("null")
	case lua.LBool:
		e.Add(v.String())
	case lua.LNumber:
		e.Add(e.number(float64(v)))
	case lua.LString:
		e.quote(string(v))
	case *lua.LTable:
		if depth > sandbox.MaxNesting {
			e.m.Stop(errNesting)
		}
		if depth > e.encodeDepth {
			e.m.Fail("Cannot serialise, excessive nesting (%d)", depth)
		}
		if length := e.arrayLength(v); length > 0 {
			e.array(v, length, depth)
		} else {
			e.object(v, depth)
		}
	default:
		e.m.Fail("Cannot serialise %s: type not supported", value.Type())
	}
}

func (e jsonEncoder) number(f float64) string {
	if !e.encodeInvalid && (math.IsInf(f, 0) || math.IsNaN(f)) {
		e.m.Fail("Cannot serialise number: must not be NaN or Inf")
	}
	return sandbox.FormatNumber(f, e.precision)
}

func (e jsonEncoder) quote(text string) {
	e.Add(`"`)
	e.AddEscaped(text, jsonEscapes)
	e.Add(`"`)
}

// positions returns a table's number of keys and its greatest, or false unless all are positions.
func positions(m *machine, t *lua.LTable) (count, greatest int, ok bool) {
	for key := range m.Entries(t) {
		n, _ := key.(lua.LNumber)
		if n < 1 || n > math.MaxInt32 || n != lua.LNumber(int(n)) {
			return 0, 0, false
		}
		count, greatest = count+1, max(greatest, int(n))
	}
	return count, greatest, true
}

// arrayLength is zero for a table that is written as an object.
func (e jsonEncoder) arrayLength(t *lua.LTable) int {
	count, length, _ := positions(e.m, t)
	if e.sparseRatio == 0 || length <= count*e.sparseRatio || length <= e.sparseSafe {
		return length
	}
	if !e.sparseAsObject {
		e.m.Fail("Cannot serialise table: excessively sparse array")
	}
	return 0
}

func (e jsonEncoder) array(t *lua.LTable, length, depth int) {
	e.Add("[")
	for i := 1; i <= length; i++ {
		if i > 1 {
			e.Add(",")
		}
		e.encode(t.RawGet(lua.LNumber(i)), depth+1)
	}
	e.Add("]")
}

func (e jsonEncoder) object(t *lua.LTable, depth int) {
	e.Add("{")
	separator := ""
	for key, value := range e.m.Entries(t) {
		e.Add(separator)
		switch k := key.(type) {
		case lua.LString:
			e.quote(string(k))
		case lua.LNumber:
			e.quote(e.number(float64(k)))
		default:
			e.m.Fail("Cannot serialise %s: table key must be a number or string", key.Type())
		}
		e.Add(":")
		e.encode(value, depth+1)
		separator = ","
	}
	e.Add("}")
}
