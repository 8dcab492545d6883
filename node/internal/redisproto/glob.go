package redisproto

import (
	"fmt"
	"strings"
)

// MaxGlobBytes bounds a pattern.
const MaxGlobBytes = 64 << 10

// Glob is a compiled pattern in Redis's dialect: * and ?, classes such as [a-c] and [^x], and \ to
// escape. It works on bytes, no pattern is malformed, and it is safe for concurrent use.
//
// What follows the literal prefix is a row of steps that each take one byte.
// State i means that i steps are done. Match keeps every possible state as a
// bit, so it never backtracks: a byte costs one operation for each 64 steps.
type Glob struct {
	prefix string
	steps  int
	words  int      // in a set of states
	enters []uint64 // for each byte, the states that it can enter
	stars  []uint64 // the states that any byte can stay in
}

// CompileGlob prepares a pattern. It fails only for one longer than MaxGlobBytes.
func CompileGlob(pattern string) (*Glob, error) {
	if len(pattern) > MaxGlobBytes {
		return nil, fmt.Errorf("the pattern has %d bytes, and the limit is %d", len(pattern), MaxGlobBytes)
	}
	prefix, rest := cutLiteral(pattern)
	words := len(rest)/64 + 1
	p := &Glob{prefix: prefix, words: words, enters: make([]uint64, 256*words), stars: make([]uint64, words)}
	for rest != "" {
		if rest[0] == '*' {
			p.stars[p.steps/64] |= 1 << (p.steps % 64)
			rest = rest[1:]
			continue
		}
		var takes [256]bool
		rest = cutStep(rest, &takes)
		p.steps++
		for c, taken := range &takes {
			if taken {
				p.enters[c*words+p.steps/64] |= 1 << (p.steps % 64)
			}
		}
	}
	return p, nil
}

// GlobPrefix returns the text that every match of the pattern starts with.
func GlobPrefix(pattern string) string {
	prefix, _ := cutLiteral(pattern)
	return prefix
}

// Match reports whether the whole of name matches.
func (p *Glob) Match(name string) bool {
	name, ok := strings.CutPrefix(name, p.prefix)
	if !ok || len(name) < p.steps {
		return false
	}
	var small [4]uint64
	states := append(small[:0], make([]uint64, p.words)...)
	states[0] = 1
	lastWord, lastBit := p.steps/64, uint64(1)<<(p.steps%64)
	for i := range len(name) {
		if states[lastWord]&p.stars[lastWord]&lastBit != 0 {
			return true // a final star takes the rest
		}
		enters := p.enters[int(name[i])*p.words:]
		var carry, alive uint64
		for w, was := range states {
			states[w] = (was<<1|carry)&enters[w] | was&p.stars[w]
			carry, alive = was>>63, alive|states[w]
		}
		if alive == 0 {
			return false
		}
	}
	return states[lastWord]&lastBit != 0
}

func cutLiteral(pattern string) (literal, rest string) {
	var text []byte
	for pattern != "" && strings.IndexByte("*?[", pattern[0]) < 0 {
		var c byte
		c, pattern = cutByte(pattern)
		text = append(text, c)
	}
	return string(text), pattern
}

// cutByte reads one byte, which may be escaped. A final backslash stands for itself.
func cutByte(pattern string) (c byte, rest string) {
	if pattern[0] == '\\' && len(pattern) > 1 {
		return pattern[1], pattern[2:]
	}
	return pattern[0], pattern[1:]
}

// cutStep marks the bytes that the pattern's first step takes.
func cutStep(pattern string, takes *[256]bool) (rest string) {
	negated := true
	switch pattern[0] {
	case '?':
		rest = pattern[1:]
	case '[':
		rest, negated = strings.CutPrefix(pattern[1:], "^")
		rest = cutClass(rest, takes)
	default:
		c, rest := cutByte(pattern)
		takes[c] = true
		return rest
	}
	for c := range takes {
		takes[c] = takes[c] != negated
	}
	return rest
}

// cutClass follows Redis: the pattern's end closes a class, and a range may run backwards or end in ']'.
func cutClass(class string, takes *[256]bool) (rest string) {
	for class != "" && class[0] != ']' {
		if len(class) >= 3 && class[0] != '\\' && class[1] == '-' {
			for c := int(min(class[0], class[2])); c <= int(max(class[0], class[2])); c++ {
				takes[c] = true
			}
			class = class[3:]
			continue
		}
		var c byte
		c, class = cutByte(class)
		takes[c] = true
	}
	return strings.TrimPrefix(class, "]")
}
