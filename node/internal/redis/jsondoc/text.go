package jsondoc

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Each of escaped is written as a backslash and the letter at the same place in escapeLetters.
const (
	escaped       = "\"\\\b\f\n\r\t/"
	escapeLetters = `"\bfnrt/`
)

// Quote returns a string. Bytes that are not UTF-8 are replaced.
func Quote(text string) Value { return appendQuoted(nil, []byte(strings.ToValidUTF8(text, "\uFFFD"))) }

// appendQuoted escapes only what JSON demands.
func appendQuoted(dst, text []byte) []byte {
	dst = append(dst, '"')
	for _, c := range text {
		if c >= ' ' && c != '"' && c != '\\' {
			dst = append(dst, c)
		} else if i := strings.IndexByte(escaped, c); i >= 0 {
			dst = append(dst, '\\', escapeLetters[i])
		} else {
			dst = fmt.Appendf(dst, `\u%04x`, c)
		}
	}
	return append(dst, '"')
}

// unescape returns the text that is between a string's quotes, and whether each escape in it is one of JSON's.
// Any other stays as it is, as a regular expression in a path needs, except that \' is an apostrophe.
func unescape(quoted []byte) (text []byte, valid bool) {
	valid = true
	for {
		before, after, found := bytes.Cut(quoted, []byte{'\\'})
		if !found && text == nil {
			return quoted, valid
		}
		if text == nil {
			text = make([]byte, 0, len(quoted))
		}
		if text = append(text, before...); len(after) == 0 {
			return text, valid
		}
		if i := strings.IndexByte(escapeLetters, after[0]); i >= 0 {
			text, quoted = append(text, escaped[i]), after[1:]
		} else if r, size := escapedRune(quoted[len(before):]); size > 0 {
			text, quoted = utf8.AppendRune(text, r), after[size-1:]
		} else if quoted, valid = after, false; after[0] != '\'' {
			text = append(text, '\\')
		}
	}
}

const unitBytes = len(`\u0000`)

// escapedRune reads \uXXXX, or two of those that are a surrogate pair. The size is zero if there is neither.
func escapedRune(text []byte) (r rune, size int) {
	switch r = escapedUnit(text); {
	case r < 0:
		return 0, 0
	case !utf16.IsSurrogate(r):
		return r, unitBytes
	}
	if r = utf16.DecodeRune(r, escapedUnit(text[unitBytes:])); r == utf8.RuneError {
		return 0, 0
	}
	return r, 2 * unitBytes
}

func escapedUnit(text []byte) rune {
	if len(text) < unitBytes || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	unit, err := strconv.ParseUint(string(text[2:unitBytes]), 16, 16)
	if err != nil {
		return -1
	}
	return rune(unit)
}
