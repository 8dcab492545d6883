package jsondoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"unicode/utf8"

	"folkmoot/node/internal/op"
)

// MaxDepth is the most levels of arrays and objects in a document, as in Redis.
const MaxDepth = 128

// doubleDigits is the most digits that a number can have and be sure to fit in a double.
const doubleDigits = 308

var errTooDeep = op.TooLarge("recursion limit exceeded: a JSON document may have %d levels of arrays and objects", MaxDepth)

// Parse checks a user's JSON and makes a Value of it. Numbers stay as they were written.
// A name that an object repeats keeps its first place and takes its last value.
func Parse(text []byte) (Value, error) {
	if !utf8.Valid(text) {
		return nil, op.Invalid("invalid JSON: it is not UTF-8")
	}
	if !json.Valid(text) {
		return nil, syntaxError(text)
	}
	out := make([]byte, 0, len(text))
	var open []container
	var names [][]byte // of the open objects' members so far
	for at := 0; at < len(text); {
		end := at + 1
		var err error
		switch c := text[at]; c {
		case ' ', '\t', '\r', '\n':
		case ',', ':':
			out = append(out, c)
		case '[', '{':
			if len(open) == MaxDepth {
				return nil, errTooDeep
			}
			open, out = append(open, container{start: len(out), firstName: len(names)}), append(out, c)
		case ']', '}':
			closed := open[len(open)-1]
			if out = append(out, c); hasRepeats(names[closed.firstName:]) {
				out = append(out[:closed.start], membersOf(out[closed.start:]).object()...)
			}
			open, names = open[:len(open)-1], names[:closed.firstName]
		case '"':
			end = endOfString(text, at)
			start := len(out)
			isName := len(open) > 0 && out[open[len(open)-1].start] == '{' && out[start-1] != ':'
			if out, err = appendString(out, text[at:end]); isName {
				names = append(names, out[start:])
			}
		default:
			for end < len(text) && text[end] > ' ' && text[end] != ',' && text[end] != ']' && text[end] != '}' {
				end++
			}
			out, err = append(out, text[at:end]...), checkRange(text[at:end])
		}
		if at = end; err != nil {
			return nil, err
		}
	}
	return out, nil
}

// container is an array or object that Parse has not finished.
type container struct{ start, firstName int }

func syntaxError(text []byte) error {
	cause, _ := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage)))
	return op.Invalid("invalid JSON at byte %d: %v", cause.Offset, cause)
}

func appendString(dst []byte, s Value) ([]byte, error) {
	if !bytes.Contains(s, []byte(`\u`)) && !bytes.Contains(s, []byte(`\/`)) { // no other escape has a second spelling
		return append(dst, s...), nil
	}
	text, valid := unescape(s.inside())
	if !valid {
		return dst, op.Invalid("invalid JSON: a string has half of a surrogate pair")
	}
	return appendQuoted(dst, text), nil
}

// checkRange refuses a number that is too large for a double. Any other scalar passes.
func checkRange(v Value) error {
	mayOverflow := v[0] <= '9' && (len(v) > doubleDigits || bytes.IndexByte(v, 'e') >= 0 || bytes.IndexByte(v, 'E') >= 0)
	if mayOverflow && math.IsInf(v.Float(), 0) {
		return op.Invalid("number out of range: a JSON number must lie between -1.79e308 and 1.79e308")
	}
	return nil
}

// hasRepeats reorders the names.
func hasRepeats(names [][]byte) bool {
	slices.SortFunc(names, bytes.Compare)
	return len(slices.CompactFunc(names, bytes.Equal)) < len(names)
}
