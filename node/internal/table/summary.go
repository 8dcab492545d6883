package table

import (
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
)

// Summary is what can be said of a record without reading its value.
type Summary struct {
	Kind, ID string
	// Order sorts the records of a kind by their keys, and serial ids by number.
	Order string
	// Author, and the identities and roles in Audience, need no grant to read it.
	Author   string
	Audience []string
	Labels   op.Selection
	Expires  op.Instant
	Held     bool
}

// SummariesUnchecked yields, once each, the records that a label covers, less those that only serve another or are being erased.
func SummariesUnchecked(tx *op.Tx, l op.Label) iter.Seq[Summary] {
	return func(yield func(Summary) bool) {
		seen, erasing := map[Ref]bool{}, Erasing(tx)
		for ref := range Covered(tx, l) {
			if ref.Kind() == "" || seen[ref] {
				continue
			}
			seen[ref] = true
			if s := ref.summary(tx); !erasing.Covers(s.Labels...) && !yield(s) {
				return
			}
		}
	}
}

func (r Ref) summary(tx *op.Tx) Summary {
	record, _ := r.record(tx)
	s := Summary{Kind: r.Kind(), ID: r.ID(tx), Labels: r.labelsOf(tx, record), Expires: r.space().Due(tx, record), Held: r.Held(tx)}
	if raw := r.space().raw; raw != nil {
		s.Order, s.Author = s.ID, raw.Author(tx, record)
		return s
	}
	t, outermost := r.space().table, true
	s.Order = r.Table + "/" + t.ids.stored(r.Key)
	Header{t, record}.walk(tx, maxAudienceDepth, func(author, _ string, audience []string) bool {
		if outermost {
			s.Author, outermost = author, false
		}
		s.Audience = append(append(s.Audience, author), audience...)
		return false
	})
	s.Audience = slices.DeleteFunc(s.Audience, func(entry string) bool {
		return entry == "" || entry == s.Author || strings.HasPrefix(entry, recordPrefix)
	})
	slices.Sort(s.Audience)
	s.Audience = slices.Compact(s.Audience)
	return s
}

// ID returns what people call a record that has a Kind: its id, key or path.
func (r Ref) ID(tx *op.Tx) string {
	if raw := r.space().raw; raw != nil {
		return raw.ID(tx, r.Key)
	}
	return r.Key
}

// SubjectsStarting yields the subjects whose canonical forms begin with that of start. Some come more than once.
func SubjectsStarting(tx *op.Tx, start op.Subject) iter.Seq[op.Subject] {
	sources := []iter.Seq[op.Subject]{taggedStarting(tx, start)}
	for _, space := range rawSpaces {
		if space.raw.Subjects != nil {
			sources = append(sources, space.raw.Subjects(tx, start))
		}
	}
	if keyNaming != nil {
		sources = append(sources, keyNaming(tx).SubjectsStarting(start, func(names Span) iter.Seq[string] { return labelledNames(tx, names) }))
	}
	return func(yield func(op.Subject) bool) {
		for _, source := range sources {
			for subject := range source {
				if !yield(subject) {
					return
				}
			}
		}
	}
}

// taggedStarting seeks from each subject to the next, so its time does not grow with their records.
func taggedStarting(tx *op.Tx, start op.Subject) iter.Seq[op.Subject] {
	return func(yield func(op.Subject) bool) {
		for span, more := Prefix(string(op.SubjectLabel(start.Canonical()))), true; more; {
			more = false
			for label := range labelEntries(tx, span) {
				span.From, more = string(label.Canonical())+"\x01", yield(op.Subject(label.Name()))
				break
			}
		}
	}
}
