package contract

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Fold returns the same text for headings that differ in letter case, spacing, width or invisible characters.
// It keeps "1. Visit" apart from "2. Visit", which are two sections. A rule covers more: see Covers.
func Fold(heading string) string {
	visible := strings.Map(func(r rune) rune {
		if isInvisible(r) {
			return -1
		}
		return r
	}, heading)
	return strings.Join(strings.Fields(cases.Fold().String(norm.NFKC.String(visible))), " ")
}

// Covers reports whether a rule for a section applies to a heading. Beyond what Fold passes over, the heading
// may have a number before it, and the two may differ in their quotes and in the ornaments around them.
func Covers(section, heading string) bool { return newTitle(section).covers(newTitle(heading)) }

// title is a heading's text in the forms in which it is compared.
type title struct {
	folded     string
	plain      string // without ornaments, such as a colon or an emoji
	unnumbered string // also without its number
}

// numbering matches the start of "1 a", "1.2. a", "(3) a", "iv. a" and "b) a".
var numbering = regexp.MustCompile(`^(\(?\d{1,3}(\.\d{1,3})*([.):]| )|\(?([a-z]|[ivx]{2,5})[.)] )`)

var straightQuotes = strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`)

func newTitle(heading string) title {
	t := title{folded: Fold(heading)}
	t.plain = strings.TrimFunc(straightQuotes.Replace(t.folded), isOrnament)
	t.unnumbered = strings.TrimFunc(t.plain[len(numbering.FindString(t.plain)):], isOrnament)
	return t
}

func isOrnament(r rune) bool {
	return strings.ContainsRune(` :.,;!'"§•。`, r) || unicode.In(r, unicode.Pd, unicode.So)
}

func (t title) covers(heading title) bool {
	return t.folded == heading.folded || t.plain != "" && (t.plain == heading.plain || t.plain == heading.unnumbered)
}

func titles(headings []string) []title {
	all := make([]title, len(headings))
	for i, heading := range headings {
		all[i] = newTitle(heading)
	}
	return all
}
