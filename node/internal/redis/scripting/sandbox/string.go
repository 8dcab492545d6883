package sandbox

import (
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

var stringLibrary = Library{
	"byte": byteValues, "char": fromBytes, "sub": substring, "rep": repeat, "format": format,
	"find": find, "match": match, "gmatch": eachMatch, "gfind": eachMatch, "gsub": substitute,
	"lower": edit(shiftLetters('A', 'a')), "upper": edit(shiftLetters('a', 'A')), "reverse": edit(slices.Reverse[[]byte]),
	"len": func(m *Machine) int { return m.Return(lua.LNumber(len(m.Text(1)))) },
}

// fromStart converts a position that may count from the end.
func fromStart(position int, text string) int {
	if position < 0 {
		return max(position+len(text)+1, 0)
	}
	return position
}

func between(text string, first, last int) string {
	first, last = max(fromStart(first, text), 1), min(fromStart(last, text), len(text))
	if first > last {
		return ""
	}
	return text[first-1 : last]
}

func substring(m *Machine) int { return m.Return(m.Copy(between(m.Text(1), m.Int(2), m.IntOr(3, -1)))) }

func byteValues(m *Machine) int {
	first := m.IntOr(2, 1)
	text := between(m.Text(1), first, m.IntOr(3, first))
	if len(text) > maxResults {
		m.Fail("stack overflow (string slice too long)")
	}
	for i := range len(text) {
		m.Push(lua.LNumber(text[i]))
	}
	return len(text)
}

func fromBytes(m *Machine) int {
	m.Charge(m.GetTop())
	text := make([]byte, m.GetTop())
	for i := range text {
		c := m.Int(i + 1)
		if c < 0 || c > 255 {
			m.BadArg(i+1, "invalid value")
		}
		text[i] = byte(c)
	}
	return m.Return(lua.LString(text))
}

func repeat(m *Machine) int {
	text, count := m.Text(1), max(m.Int(2), 0)
	m.Charge(len(text) * count)
	return m.Return(lua.LString(strings.Repeat(text, count)))
}

func edit(change func([]byte)) Func {
	return func(m *Machine) int {
		m.Charge(len(m.Text(1)))
		text := []byte(m.Text(1))
		change(text)
		return m.Return(lua.LString(text))
	}
}

func shiftLetters(from, to byte) func([]byte) {
	return func(text []byte) {
		for i, c := range text {
			if c-from < 26 {
				text[i] = c - from + to
			}
		}
	}
}

func searchStart(m *Machine, text string) int {
	return min(max(fromStart(m.IntOr(3, 1), text)-1, 0), len(text))
}

func find(m *Machine) int {
	text, pattern := m.Text(1), m.Text(2)
	from := searchStart(m, text)
	if lua.LVAsBool(m.Get(4)) || !strings.ContainsAny(pattern, "^$*+?.([%-") {
		if start := m.index(text, pattern, from); start >= 0 {
			return m.Return(lua.LNumber(start+1), lua.LNumber(start+len(pattern)))
		}
		return m.Return(lua.LNil)
	}
	p := newMatcher(m, text, pattern)
	if !p.search(from) {
		return m.Return(lua.LNil)
	}
	m.Return(lua.LNumber(p.start+1), lua.LNumber(p.end))
	return 2 + p.pushCaptures(p.count)
}

// index is strings.Index, which cannot be interrupted and may be quadratic in a long needle.
func (m *Machine) index(text, needle string, from int) int {
	for head := needle[:min(len(needle), 32)]; from <= len(text); from++ {
		m.Tick()
		skip := strings.Index(text[from:], head)
		if from += skip; skip < 0 {
			break
		}
		if strings.HasPrefix(text[from:], needle) {
			return from
		}
	}
	return -1
}

func match(m *Machine) int {
	p := newMatcher(m, m.Text(1), m.Text(2))
	if !p.search(searchStart(m, p.text)) {
		return m.Return(lua.LNil)
	}
	return p.pushCaptures(max(p.count, 1))
}

func eachMatch(m *Machine) int {
	text, pattern, from := m.Text(1), m.Text(2), 0
	m.Charge(closureBytes + 2*upvalueBytes)
	return m.Return(m.wrap(func(m *Machine) int {
		p := matcher{m: m, text: text, pattern: pattern}
		if !p.search(from) {
			return 0
		}
		from = max(p.end, p.start+1)
		return p.pushCaptures(max(p.count, 1))
	}, lua.LString(text), lua.LString(pattern)))
}

func substitute(m *Machine) int {
	p, out := newMatcher(m, m.Text(1), m.Text(2)), m.NewBuffer()
	template, isText := AsText(m.Get(3))
	if kind := m.Get(3).Type(); !isText && kind != lua.LTFunction && kind != lua.LTTable {
		m.BadArg(3, "string/function/table expected")
	}
	count, copied := 0, 0
	for from, most := 0, m.IntOr(4, len(p.text)+1); count < most && p.search(from); from = max(p.end, p.start+1) {
		out.Add(p.text[copied:p.start])
		if isText {
			p.expand(template, out)
		} else {
			out.Add(p.lookUp(m.Get(3)))
		}
		if count, copied = count+1, p.end; p.anchored {
			break
		}
	}
	out.Add(p.text[copied:])
	return m.Return(out.Value(), lua.LNumber(count))
}

func (p *matcher) expand(template string, out *Buffer) {
	for {
		literal, rest, _ := strings.Cut(template, "%")
		switch out.Add(literal); {
		case rest == "":
			return
		case rest[0] == '0':
			out.Add(p.text[p.start:p.end])
		case isDigit(rest[0]):
			text, _ := AsText(p.capture(int(rest[0] - '1')))
			out.Add(text)
		default:
			out.Add(rest[:1])
		}
		template = rest[1:]
	}
}

// lookUp returns what a function or a table puts in the place of a match.
func (p *matcher) lookUp(source lua.LValue) string {
	m, held := p.m, p.m.held
	var value lua.LValue
	if source.Type() == lua.LTTable {
		value = m.GetTable(source, p.ownCapture(0))
	} else {
		m.Push(source)
		m.Call(p.pushCaptures(max(p.count, 1)), 1)
		value = m.Get(-1)
		m.Pop(1)
	}
	m.held = held // the captures are now the script's, or garbage
	if lua.LVIsFalse(value) {
		return p.text[p.start:p.end]
	}
	text, ok := AsText(value)
	if !ok {
		m.Fail("invalid replacement value (a %s)", value.Type())
	}
	return text
}
