package sandbox

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// Return pushes a library function's results.
func (m *Machine) Return(values ...lua.LValue) int {
	for _, value := range values {
		m.Push(value)
	}
	return len(values)
}

// Raise throws any value as an error that the script may catch.
func (m *Machine) Raise(value lua.LValue) {
	m.raising = true
	m.Error(value, 0)
}

// Fail raises a message, after the position that the script has reached.
func (m *Machine) Fail(format string, args ...any) {
	m.Raise(lua.LString(m.where(1) + fmt.Sprintf(format, args...)))
}

func (m *Machine) where(level int) string {
	if source, line := m.position(level); source != "" {
		return fmt.Sprintf("%s:%d: ", source, line)
	}
	return ""
}

// BadArg raises Lua's error for argument n.
func (m *Machine) BadArg(n int, why string) {
	frame, _ := m.GetStack(0)
	_, _ = m.GetInfo("n", frame, nil) // fails only for an unknown letter
	m.Fail("bad argument #%d to '%s' (%s)", n, strings.Replace(frame.Name, "(anonymous)", "?", 1), why)
}

func (m *Machine) wrongType(n int, want string) {
	got := m.Get(n).Type().String()
	if n > m.GetTop() {
		got = "no value"
	}
	m.BadArg(n, want+" expected, got "+got)
}

// Text returns argument n, which is a string or a number.
func (m *Machine) Text(n int) string {
	text, ok := AsText(m.Get(n))
	if !ok {
		m.wrongType(n, "string")
	}
	return text
}

// Number returns argument n, which is a number or a string that holds one.
func (m *Machine) Number(n int) float64 {
	number, ok := asNumber(m.Get(n))
	if !ok {
		m.wrongType(n, "number")
	}
	return number
}

// Int returns argument n without its fraction, and small enough that sums cannot overflow.
func (m *Machine) Int(n int) int {
	return int(max(min(Truncate(m.Number(n)), math.MaxInt32), -math.MaxInt32))
}

// IntOr is Int for an argument that may be left out.
func (m *Machine) IntOr(n, fallback int) int {
	if m.Get(n) == lua.LNil {
		return fallback
	}
	return m.Int(n)
}

func (m *Machine) table(n int) *lua.LTable {
	t, ok := m.Get(n).(*lua.LTable)
	if !ok {
		m.wrongType(n, "table")
	}
	return t
}

func (m *Machine) value(n int) lua.LValue {
	if n > m.GetTop() {
		m.BadArg(n, "value expected")
	}
	return m.Get(n)
}

// Truncate converts as C does on x86, where Go leaves the result out of range to the processor.
func Truncate(f float64) int64 {
	if f >= -(1<<63) && f < 1<<63 {
		return int64(f)
	}
	return math.MinInt64
}

// AsText returns a string, or a number as Lua writes it.
func AsText(value lua.LValue) (string, bool) {
	switch v := value.(type) {
	case lua.LString:
		return string(v), true
	case lua.LNumber:
		return FormatNumber(float64(v), 14), true
	}
	return "", false
}

// FormatNumber is C's %g with that many digits.
func FormatNumber(f float64, digits int) string {
	switch {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case f != 0 && f == math.Trunc(f) && math.Abs(f) < math.Pow10(min(digits, 15)): // the usual case, and far quicker
		return strconv.FormatInt(int64(f), 10)
	}
	return strconv.FormatFloat(f, 'g', digits, 64)
}

func asNumber(value lua.LValue) (float64, bool) {
	switch v := value.(type) {
	case lua.LNumber:
		return float64(v), true
	case lua.LString:
		return ParseNumber(string(v))
	}
	return 0, false
}

const (
	spaces         = " \t\n\v\f\r"
	maxNumberBytes = 4096
)

var hexWithoutExponent = regexp.MustCompile(`^[+-]?0[xX][0-9a-fA-F.]+$`)

// ParseNumber reads what C's strtod does, with any space around it.
func ParseNumber(text string) (float64, bool) {
	if n, ok := parseDigits(text); ok {
		return n, true
	}
	if text = strings.Trim(text, spaces); len(text) > maxNumberBytes || strings.Contains(text, "_") {
		return 0, false
	}
	if strings.ContainsAny(text, "xX") && hexWithoutExponent.MatchString(text) {
		text += "p0"
	}
	f, err := strconv.ParseFloat(text, 64)
	return f, err == nil || errors.Is(err, strconv.ErrRange)
}

// parseDigits reads the usual number, which is few enough digits to be exact.
func parseDigits(text string) (n float64, ok bool) {
	const exactDigits = 15
	if text == "" || len(text) > exactDigits {
		return 0, false
	}
	for _, c := range []byte(text) {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = n*10 + float64(c-'0')
	}
	return n, true
}

// Buffer builds a string, within the script's limits.
type Buffer struct {
	m    *Machine
	text strings.Builder
}

// NewBuffer returns an empty buffer.
func (m *Machine) NewBuffer() *Buffer { return &Buffer{m: m} }

// Add appends text.
func (b *Buffer) Add(text string) {
	b.m.Charge(len(text))
	b.text.Grow(len(text)) // doubles, where append would copy a long string many times
	b.text.WriteString(text)
}

// Len returns the number of bytes so far.
func (b *Buffer) Len() int { return b.text.Len() }

// Value returns the string.
func (b *Buffer) Value() lua.LString { return lua.LString(b.text.String()) }

// Copy returns text as a string that keeps no longer one in memory.
func (m *Machine) Copy(text string) lua.LString {
	m.Charge(stringBytes + len(text))
	return lua.LString(strings.Clone(text))
}
