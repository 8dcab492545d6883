package op

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Subject identifies a person that data is about, in the user's own terms. It is kept as it was
// spelled. Two subjects are the same person if their Canonical forms are equal.
type Subject string

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Subject) UnmarshalText(text []byte) error {
	trimmed := strings.TrimFunc(string(text), isBlank)
	if trimmed == "" || len(trimmed) > MaxSubjectBytes || strings.ContainsFunc(trimmed, unicode.IsControl) {
		return fmt.Errorf("a subject is 1 to %d bytes of text on one line", MaxSubjectBytes)
	}
	*s = Subject(trimmed)
	return nil
}

// isBlank includes the zero-width space and the byte order mark, which come along when text is pasted.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' }

// Canonical returns the subject without its letter case, its outer spaces, or a choice of Unicode normal form.
func (s Subject) Canonical() string {
	text := strings.TrimFunc(string(s), isBlank)
	if isASCII(text) {
		return strings.ToLower(text)
	}
	return norm.NFC.String(cases.Fold().String(norm.NFD.String(text)))
}

// Compare orders subjects by their Canonical forms.
func (s Subject) Compare(other Subject) int {
	a, b := strings.TrimSpace(string(s)), strings.TrimSpace(string(other))
	if !isASCII(a) || !isASCII(b) {
		return strings.Compare(s.Canonical(), other.Canonical())
	}
	for i := range min(len(a), len(b)) { // which allocates nothing
		if order := cmp.Compare(unicode.ToLower(rune(a[i])), unicode.ToLower(rune(b[i]))); order != 0 {
			return order
		}
	}
	return cmp.Compare(len(a), len(b))
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}
