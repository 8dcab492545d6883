package sandbox

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
)

const (
	maxCaptures = 32
	noMatch     = -1

	// A capture's end, where it has none.
	unclosed     = -1
	positionOnly = -2
)

var errPatternDepth = Exceeded("used a pattern with more than %d repeats and captures", MaxNesting)

// matcher matches Lua's patterns. Unlike gopher-lua's, it can be stopped midway.
type matcher struct {
	m             *Machine
	text, pattern string
	anchored      bool

	start, end int // of the match
	count      int
	captures   [maxCaptures]struct{ start, end int }
}

func newMatcher(m *Machine, text, pattern string) *matcher {
	p := &matcher{m: m, text: text}
	p.pattern, p.anchored = strings.CutPrefix(pattern, "^")
	return p
}

// search finds the first match at or after from.
func (p *matcher) search(from int) bool {
	for p.start = from; p.start <= len(p.text); p.start++ {
		p.count = 0
		if p.end = p.match(p.start, p.pattern, 0); p.end != noMatch || p.anchored {
			return p.end != noMatch
		}
	}
	return false
}

// match returns where a match of pattern that starts at the given place ends.
func (p *matcher) match(at int, pattern string, depth int) int {
	if depth > MaxNesting {
		p.m.Stop(errPatternDepth)
	}
	for p.m.Tick(); pattern != "" && at != noMatch; p.m.Tick() {
		switch {
		case pattern[0] == '(':
			return p.open(at, pattern[1:], depth+1)
		case pattern[0] == ')':
			return p.close(at, pattern[1:], depth+1)
		case pattern == "$":
			if at < len(p.text) {
				return noMatch
			}
			return at
		case len(pattern) > 1 && pattern[0] == '%' && (pattern[1] == 'b' || pattern[1] == 'f' || isDigit(pattern[1])):
			at, pattern = p.special(at, pattern[1], pattern[2:])
			continue
		}
		class, rest := p.cutClass(pattern)
		if rest != "" && strings.IndexByte("?*+-", rest[0]) >= 0 {
			return p.repeat(at, class, rest[0], rest[1:], depth+1)
		}
		if !p.accepts(at, class) {
			return noMatch
		}
		at, pattern = at+1, rest
	}
	return at
}

func (p *matcher) repeat(at int, class string, quantifier byte, rest string, depth int) int {
	if quantifier == '-' {
		for ; ; at++ {
			if end := p.match(at, rest, depth); end != noMatch || !p.accepts(at, class) {
				return end
			}
		}
	}
	longest := at
	for (quantifier != '?' || longest == at) && p.accepts(longest, class) {
		p.m.Tick()
		longest++
	}
	if quantifier == '+' {
		at++
	}
	for ; longest >= at; longest-- {
		if end := p.match(longest, rest, depth); end != noMatch {
			return end
		}
	}
	return noMatch
}

func (p *matcher) open(at int, rest string, depth int) int {
	if p.count == maxCaptures {
		p.m.Fail("too many captures")
	}
	capture := &p.captures[p.count]
	capture.start, capture.end = at, unclosed
	if strings.HasPrefix(rest, ")") {
		capture.end, rest = positionOnly, rest[1:]
	}
	p.count++
	end := p.match(at, rest, depth)
	if end == noMatch {
		p.count--
	}
	return end
}

func (p *matcher) close(at int, rest string, depth int) int {
	i := p.count - 1
	for i >= 0 && p.captures[i].end != unclosed {
		i--
	}
	if i < 0 {
		p.m.Fail("invalid pattern capture")
	}
	p.captures[i].end = at
	end := p.match(at, rest, depth)
	if end == noMatch {
		p.captures[i].end = unclosed
	}
	return end
}

// special matches %b, %f or a back reference, and returns what is left of the pattern.
func (p *matcher) special(at int, kind byte, rest string) (int, string) {
	switch kind {
	case 'b':
		if len(rest) < 2 {
			p.m.Fail("unbalanced pattern")
		}
		return p.balanced(at, rest[0], rest[1]), rest[2:]
	case 'f':
		if !strings.HasPrefix(rest, "[") {
			p.m.Fail("missing '[' after '%%f' in pattern")
		}
		set, rest := p.cutClass(rest)
		if inSet(p.byteAt(at-1), set) || !inSet(p.byteAt(at), set) {
			return noMatch, ""
		}
		return at, rest
	}
	i := int(kind) - '1'
	if i < 0 || i >= p.count || p.captures[i].end == unclosed {
		p.m.Fail("invalid capture index")
	}
	if c := p.captures[i]; c.end != positionOnly && strings.HasPrefix(p.text[at:], p.text[c.start:c.end]) {
		return at + c.end - c.start, rest
	}
	return noMatch, ""
}

func (p *matcher) byteAt(i int) byte {
	if i < 0 || i >= len(p.text) {
		return 0
	}
	return p.text[i]
}

func (p *matcher) balanced(at int, opener, closer byte) int {
	if at == len(p.text) || p.text[at] != opener {
		return noMatch
	}
	for i, open := at+1, 1; i < len(p.text); i++ {
		switch p.text[i] {
		case closer:
			if open--; open == 0 {
				return i + 1
			}
		case opener:
			open++
		}
	}
	return noMatch
}

// capture returns capture i. With none, the first is the whole match.
func (p *matcher) capture(i int) lua.LValue {
	switch c := p.captures[i]; {
	case i == 0 && p.count == 0:
		return lua.LString(p.text[p.start:p.end])
	case i >= p.count:
		p.m.Fail("invalid capture index")
	case c.end == unclosed:
		p.m.Fail("unfinished capture")
	case c.end != positionOnly:
		return lua.LString(p.text[c.start:c.end])
	}
	return lua.LNumber(p.captures[i].start + 1)
}

// ownCapture is capture, for a script to keep.
func (p *matcher) ownCapture(i int) lua.LValue {
	value := p.capture(i)
	if text, ok := value.(lua.LString); ok {
		return p.m.Copy(string(text))
	}
	return value
}

func (p *matcher) pushCaptures(n int) int {
	for i := range n {
		p.m.Push(p.ownCapture(i))
	}
	return n
}

// cutClass splits off what stands for one byte: itself, ".", "%a" or "[set]".
func (p *matcher) cutClass(pattern string) (class, rest string) {
	end := 1
	switch pattern[0] {
	case '%':
		if end++; end > len(pattern) {
			p.m.Fail("malformed pattern (ends with '%%')")
		}
	case '[':
		if end < len(pattern) && pattern[end] == '^' {
			end++
		}
		for first := end; end < len(pattern) && (end == first || pattern[end] != ']'); end++ {
			if pattern[end] == '%' {
				end++
			}
		}
		if end++; end > len(pattern) {
			p.m.Fail("malformed pattern (missing ']')")
		}
	}
	return pattern[:end], pattern[end:]
}

func (p *matcher) accepts(at int, class string) bool {
	if at >= len(p.text) {
		return false
	}
	switch class[0] {
	case '.':
		return true
	case '%':
		return inClass(p.text[at], class[1])
	case '[':
		return inSet(p.text[at], class)
	}
	return p.text[at] == class[0]
}

// inSet takes a set with its brackets.
func inSet(c byte, set string) bool {
	set, wanted := set[1:len(set)-1], true
	if set[0] == '^' {
		set, wanted = set[1:], false
	}
	for set != "" {
		found, width := set[0] == c, 1
		if set[0] == '%' && len(set) > 1 {
			found, width = inClass(c, set[1]), 2
		} else if len(set) > 2 && set[1] == '-' {
			found, width = set[0] <= c && c <= set[2], 3
		}
		if found {
			return wanted
		}
		set = set[width:]
	}
	return !wanted
}

const lowerCaseBit = 'a' - 'A'

func isDigit(c byte) bool { return c-'0' < 10 }

func isLetter(c byte) bool { return c|lowerCaseBit-'a' < 26 }

// inClass takes the letter after a %. Its capital stands for the opposite.
func inClass(c, letter byte) bool {
	var found bool
	switch letter | lowerCaseBit {
	case 'a':
		found = isLetter(c)
	case 'c':
		found = c < ' ' || c == 0x7f
	case 'd':
		found = isDigit(c)
	case 'l':
		found = c-'a' < 26
	case 'p':
		found = c > ' ' && c < 0x7f && !isLetter(c) && !isDigit(c)
	case 's':
		found = c == ' ' || '\t' <= c && c <= '\r'
	case 'u':
		found = c-'A' < 26
	case 'w':
		found = isLetter(c) || isDigit(c)
	case 'x':
		found = isDigit(c) || c|lowerCaseBit-'a' < 6
	case 'z':
		found = c == 0
	default:
		return c == letter
	}
	return found == (letter&lowerCaseBit != 0)
}
