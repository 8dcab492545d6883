// Package interest says when two names mean the same interest, and which interests a team puts first.
package interest

import (
	"bytes"
	"fmt"
	"iter"
	"strings"
	"unicode"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search"
	"folkmoot/node/internal/table"
)

// Name is an interest in an input.
type Name string

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *Name) UnmarshalText(text []byte) error {
	text = bytes.TrimSpace(text)
	hasWord := bytes.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
	if !hasWord || len(text) > op.MaxNameBytes || bytes.ContainsFunc(text, unicode.IsControl) {
		return fmt.Errorf("%.40q is not an interest: write 1 to %d bytes on one line, with a letter or digit", text, op.MaxNameBytes)
	}
	*n = Name(text)
	return nil
}

// Stem is the same for names that differ in letter case, accents, word endings
// or what parts their words. It does not depend on the team's aliases.
func Stem(name string) string {
	// C, C++ and C# are three things.
	parts := strings.FieldsFunc(search.Fold(name), func(r rune) bool { return !search.InWord(r) && r != '+' && r != '#' })
	for i, word := range parts {
		parts[i] = search.Stem(word)
	}
	return strings.Join(parts, " ")
}

// Usage is how many recommendations name an interest, and how the first one spelled it.
type Usage struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

var usages = table.New[Usage]("interest.usage") // by stem

// Use counts a recommendation that names these interests, or with a negative delta
// takes it back. Everyone can see the tally, so a private session must stay out of it.
func Use(tx *op.Tx, names []string, delta int) {
	for _, name := range (Matcher{}).Distinct(names) {
		stem := Stem(name)
		usage, known := usages.Get(tx, stem)
		if !known {
			usage.Name = name
		}
		if usage.Count += delta; usage.Count > 0 {
			usages.Put(tx, stem, usage)
		} else {
			usages.Delete(tx, stem)
		}
	}
}

// Usages yields the tally that Use keeps, by stem.
func Usages(tx *op.Tx) iter.Seq2[string, Usage] { return usages.Scan(tx, table.All) }
