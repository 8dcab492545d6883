package jsondoc

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"
)

var standard = jsonpath.NewParser()

// translator rewrites a path in Redis's dialect as one of RFC 9535, which the library parses.
//
// Redis allows more in a name after a dot, a dot before a bracket, and =~. It also compares queries that are
// not singular. So names are quoted, and each test in a filter is taken out and leaves its number, as @[7].
type translator struct {
	rest  string // what is still to read
	tests []test
	err   error
}

func (t *translator) fail(err error) {
	if t.err == nil {
		t.err = err
	}
	t.rest = ""
}

func (t *translator) expected(what string) {
	if t.rest == "" {
		t.fail(fmt.Errorf("expected %s at its end", what))
	}
	t.fail(fmt.Errorf("expected %s at '%.20s'", what, t.rest))
}

// skipSpace returns the next byte that is not white space, or zero at the end.
func (t *translator) skipSpace() byte {
	if t.rest = strings.TrimLeft(t.rest, " \t\r\n"); t.rest == "" {
		return 0
	}
	return t.rest[0]
}

// take reads the first of the tokens that comes next, and returns "" if none does.
func (t *translator) take(tokens ...string) string {
	t.skipSpace()
	for _, token := range tokens {
		if rest, found := strings.CutPrefix(t.rest, token); found {
			t.rest = rest
			return token
		}
	}
	return ""
}

// word reads letters, digits, anything beyond ASCII, and the given marks.
func (t *translator) word(marks string) string {
	rest := strings.TrimLeftFunc(t.rest, func(r rune) bool {
		return r >= utf8.RuneSelf || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(marks, r)
	})
	word := t.rest[:len(t.rest)-len(rest)]
	t.rest = rest
	return word
}

// query reads what follows a $ or an @.
func (t *translator) query() []*spec.Segment {
	out := []byte{'$'}
	for next := t.skipSpace(); next == '.' || next == '['; next = t.skipSpace() {
		if t.take("..", ".") == ".." {
			out = append(out, ".."...)
		}
		out = append(out, '[')
		if t.take("[") != "" {
			out = t.selectors(out)
		} else if t.take("*") != "" {
			out = append(out, '*')
		} else if name := t.word("-_`~+#%$^/:"); name != "" {
			out = append(out, Quote(name)...)
		} else {
			t.expected("a name, * or [")
		}
		out = append(out, ']')
	}
	if t.err != nil {
		return nil
	}
	path, err := standard.Parse(string(out))
	if err != nil { // its message would be about the translation
		t.fail(errors.New("between [ and ] there must be names in quotes, indexes, a slice, * or a filter such as ?(@.a > 1)"))
		return nil
	}
	return path.Query().Segments()
}

// selectors reads what follows a [, and the ] that ends it.
func (t *translator) selectors(out []byte) []byte {
	for t.err == nil && t.take("]") == "" {
		if next := t.skipSpace(); next == '"' || next == '\'' {
			out = append(out, t.quoted()...)
		} else if mark := t.take(",", ":", "*", "?"); mark == "?" {
			out = t.filter(append(out, '?'))
		} else if mark != "" {
			out = append(out, mark...)
		} else if index := t.word("-"); index != "" {
			out = append(append(out, index...), ' ')
		} else {
			t.expected("]")
		}
	}
	return out
}

func (t *translator) filter(out []byte) []byte {
	for next := t.skipSpace(); next != 0 && next != ']' && next != ','; next = t.skipSpace() {
		if mark := t.take("(", ")", "!", "&&", "||"); mark != "" {
			out = append(out, mark...)
			continue
		}
		found := test{left: t.operand()}
		if found.operator = t.take("==", "!=", "<=", ">=", "=~", "<", ">"); found.operator != "" {
			found.right = t.operand()
		} else if found.left.literal != nil || !strings.ContainsRune(")&|],", rune(t.skipSpace())) {
			t.expected("==, !=, <, <=, >, >= or =~")
		}
		out = append(strconv.AppendInt(append(out, "@["...), int64(len(t.tests)), 10), ']')
		t.tests = append(t.tests, found)
	}
	return out
}

func (t *translator) operand() operand {
	if start := t.take("@", "$"); start != "" {
		return operand{fromRoot: start == "$", segments: t.query()}
	}
	if next := t.skipSpace(); next == '"' || next == '\'' {
		return operand{literal: t.quoted()}
	}
	from := t.rest
	word := t.word("-+._")
	literal, err := Parse([]byte(word))
	if err != nil && word != "" && t.skipSpace() == '(' {
		t.fail(fmt.Errorf("functions such as %.20s() are not supported", word))
	} else if err != nil {
		t.rest = from
		t.expected("@, $, a string, a number, true, false or null")
	}
	return operand{literal: literal}
}

// quoted reads a string in either kind of quotes.
func (t *translator) quoted() Value {
	for at := 1; at < len(t.rest); at++ {
		switch t.rest[at] {
		case '\\':
			at++
		case t.rest[0]:
			text, _ := unescape([]byte(t.rest[1:at]))
			t.rest = t.rest[at+1:]
			return appendQuoted(nil, text)
		}
	}
	t.fail(errors.New("a quote is not closed"))
	return nil
}
