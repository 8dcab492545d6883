package codec

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	lua "github.com/yuin/gopher-lua"

	"folkmoot/node/internal/redis/scripting/sandbox"
)

// jsonDecoder is not encoding/json, because cjson keeps bytes that are not
// UTF-8, takes inf and hexadecimal, and must count its memory as it goes.
type jsonDecoder struct {
	m *machine
	*settings
	text string
	at   int
}

var (
	strictNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]*)?([eE][+-]?[0-9]+)?$`)
	jsonWords    = map[string]lua.LValue{"true": lua.LTrue, "false": lua.LFalse, "null": null}
	unescaped    = [256]string{'"': `"`, '\\': `\`, '/': "/", 'b': "\b", 'f': "\f", 'n': "\n", 'r': "\r", 't': "\t"}
	tokenNames   = map[byte]string{
		0: "T_END", '{': "T_OBJ_BEGIN", '}': "T_OBJ_END", '[': "T_ARR_BEGIN", ']': "T_ARR_END", ':': "T_COLON", ',': "T_COMMA", '"': "T_STRING",
	}
)

func decodeJSON(m *machine) int {
	if m.GetTop() != 1 {
		m.BadArg(1, "expected 1 argument")
	}
	d := jsonDecoder{m: m, settings: settingsOf(m), text: m.Text(1)}
	value := d.value(1)
	if d.peek(); d.at < len(d.text) {
		d.unexpected("the end")
	}
	return m.Return(value)
}

// peek skips space, and returns the next byte, or zero at the end.
func (d *jsonDecoder) peek() byte {
	for ; d.at < len(d.text); d.at++ {
		if c := d.text[d.at]; c != ' ' && c != '\t' && c != '\n' && c != '\r' {
			return c
		}
	}
	return 0
}

func (d *jsonDecoder) take(c byte) bool {
	found := d.peek() == c
	if found {
		d.at++
	}
	return found
}

func (d *jsonDecoder) fail(want, found string) {
	d.m.Fail("Expected %s but found %s at character %d", want, found, d.at+1)
}

func (d *jsonDecoder) unexpected(want string) {
	switch c := d.peek(); {
	case tokenNames[c] != "":
		d.fail(want, tokenNames[c])
	case c == '-' || '0' <= c && c <= '9':
		d.fail(want, "T_NUMBER")
	}
	d.fail(want, "invalid token")
}

func (d *jsonDecoder) value(depth int) lua.LValue {
	d.m.Tick()
	switch c := d.peek(); {
	case c == '"':
		return d.string("value")
	case c != '[' && c != '{':
		return d.word()
	case depth > sandbox.MaxNesting:
		d.m.Stop(errNesting)
	case depth > d.decodeDepth:
		d.m.Fail("Found too many nested data structures (%d) at character %d", depth, d.at+1)
	}
	t := d.m.NewList(0)
	if d.take('[') {
		for n := 1; d.more(n, ']', "comma or array end"); n++ {
			d.m.PutItem(t, n, d.value(depth+1))
		}
		return t
	}
	d.at++
	for n := 1; d.more(n, '}', "comma or object end"); n++ {
		key := d.string("object key string")
		if !d.take(':') {
			d.unexpected("colon")
		}
		d.m.Put(t, key, d.value(depth+1))
	}
	return t
}

// more reads what comes before item n, and reports whether there is one.
func (d *jsonDecoder) more(n int, closer byte, want string) bool {
	if d.take(closer) {
		return false
	}
	if n > 1 && !d.take(',') {
		d.unexpected(want)
	}
	return true
}

func (d *jsonDecoder) word() lua.LValue {
	word := d.text[d.at:]
	if end := strings.IndexAny(word, ",]}:[{\" \t\r\n"); end >= 0 {
		word = word[:end]
	}
	value := jsonWords[word]
	if value == nil {
		number, ok := sandbox.ParseNumber(word)
		if !ok || !d.decodeInvalid && !strictNumber.MatchString(word) {
			d.unexpected("value")
		}
		value = lua.LNumber(number)
	}
	d.at += len(word)
	return value
}

func (d *jsonDecoder) string(want string) lua.LString {
	if !d.take('"') {
		d.unexpected(want)
	}
	out := d.m.NewBuffer()
	for {
		plain := strings.IndexAny(d.text[d.at:], `"\`)
		if plain < 0 {
			d.at = len(d.text)
			d.fail(want, "unexpected end of string")
		}
		out.Add(d.text[d.at : d.at+plain])
		d.at += plain
		switch rest := d.text[d.at:]; {
		case rest[0] == '"':
			d.at++
			return out.Value()
		case strings.HasPrefix(rest, `\u`):
			out.Add(string(d.codePoint(want)))
		case len(rest) > 1 && unescaped[rest[1]] != "":
			out.Add(unescaped[rest[1]])
			d.at += 2
		default:
			d.fail(want, "invalid escape code")
		}
	}
}

func (d *jsonDecoder) codePoint(want string) rune {
	r, width := codeUnit(d.text[d.at:]), 6
	if utf16.IsSurrogate(r) {
		if r, width = utf16.DecodeRune(r, codeUnit(d.text[d.at+6:])), 12; r == unicode.ReplacementChar {
			r = -1
		}
	}
	if r < 0 {
		d.fail(want, "invalid unicode escape code")
	}
	d.at += width
	return r
}

// codeUnit reads \uXXXX, or returns -1.
func codeUnit(text string) rune {
	if len(text) >= 6 && text[:2] == `\u` {
		if unit, err := strconv.ParseUint(text[2:6], 16, 16); err == nil {
			return rune(unit)
		}
	}
	return -1
}
