package selector

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/spelling"
	"folkmoot/node/internal/table"
)

const (
	maxCompared = 100_000 // names, for one selector
	maxNear     = 5
	maxEdits    = 2
)

// Near returns the names in use that are spelled most like the target's, the nearest first.
func (t Target) Near(tx *op.Tx) (near []string) {
	wanted, left := skeleton(t.Name), maxCompared
	distances := map[string]int{}
	for label := range table.LabelsLike(tx, t.Label) {
		if left--; left < 0 {
			break
		}
		if kindOf(label) != kindOf(t.Label) {
			continue
		}
		name := t.spell(tx, label)
		if other := skeleton(name); name != "" && name != op.Erased && max(len(other)-len(wanted), len(wanted)-len(other)) <= maxEdits {
			if d := spelling.Distance(wanted, other); d <= maxEdits {
				distances[name] = d
			}
		}
	}
	for name := range distances {
		near = append(near, name)
	}
	slices.Sort(near)
	slices.SortStableFunc(near, func(a, b string) int { return distances[a] - distances[b] })
	if t.Kind == "subject" { // whose spellings are one person
		seen := map[string]bool{}
		near = slices.DeleteFunc(near, func(name string) (repeated bool) {
			canonical := op.Subject(name).Canonical()
			repeated, seen[canonical] = seen[canonical], true
			return repeated
		})
	}
	return near[:min(len(near), maxNear)]
}

func kindOf(l op.Label) string { return strings.TrimSuffix(string(l), l.Name()) }

// spell returns what a steward would type to select a label: the start of a key, or the name of a session.
func (t Target) spell(tx *op.Tx, label op.Label) string {
	name := label.Name()
	switch t.Kind {
	case "prefix":
		return strings.ToValidUTF8(name[:min(len(name), len(t.Name))], "")
	case "session":
		for ref := range table.Labelled(tx, label) {
			if ref.Key == name && ref.Kind() == "sessions" {
				return strings.TrimPrefix(ref.Resource(tx), op.Resource("session", ""))
			}
		}
	}
	return name
}

// skeleton leaves a name's letters and digits, without case or accents.
func skeleton(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, norm.NFKD.String(op.Subject(name).Canonical()))
}

// Hint offers near spellings, as the end of a message. It is empty if there are none.
func Hint(near []string) string {
	if len(near) == 0 {
		return ""
	}
	return fmt.Sprintf("; did you mean one of %q?", near)
}
