package table

import (
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
)

// KeyNaming reads subjects from the names of Redis keys. A record that has a key's label is about that key's subjects.
type KeyNaming interface {
	About(name string) op.About
	// NamesAbout yields those of the names that are about a subject. sorted yields the names in a span, in order.
	NamesAbout(subject op.Subject, sorted func(Span) iter.Seq[string]) iter.Seq[string]
	// SubjectsStarting yields the subjects of those names whose canonical forms begin with that of start, once for each name.
	SubjectsStarting(start op.Subject, sorted func(Span) iter.Seq[string]) iter.Seq[op.Subject]
}

var keyNaming func(*op.Tx) KeyNaming

// DeclareKeyNaming says how to get the naming that is in force.
func DeclareKeyNaming(current func(*op.Tx) KeyNaming) { keyNaming = current }

// KeySubjects returns the labels of the subjects of the keys that these labels name.
func KeySubjects(tx *op.Tx, labels ...op.Label) (subjects []op.Label) {
	for _, l := range labels {
		if name, ok := l.Key(); ok && keyNaming != nil {
			subjects = keyNaming(tx).About(name).With(subjects...)
		}
	}
	return subjects
}

// WithKeySubjects returns the labels, and their KeySubjects.
func WithKeySubjects(tx *op.Tx, labels []op.Label) op.Selection {
	if subjects := KeySubjects(tx, labels...); subjects != nil {
		return op.Select(slices.Concat(labels, subjects)...)
	}
	return labels
}

// KeyNames yields the names of the keys whose labels the record has.
func (h Header) KeyNames() iter.Seq[string] {
	return func(yield func(string) bool) {
		prefix := labelKey + string(op.KeyLabel(""))
		for _, key := range h.record.Keys() {
			if name, ok := strings.CutPrefix(key, prefix); ok && !yield(name) {
				return
			}
		}
	}
}

// CoveredByName yields the records that a label covers although they do not carry it:
// those that a RawSpec finds, and those derived from the keys of a subject.
func CoveredByName(tx *op.Tx, l op.Label) iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		for _, space := range rawSpaces {
			for key := range space.raw.Find(tx, l) {
				if !yield(Ref{space.name, key}) {
					return
				}
			}
		}
		subject, ok := l.Subject()
		if !ok || keyNaming == nil {
			return
		}
		kind := string(op.KeyLabel(""))
		for name := range keyNaming(tx).NamesAbout(subject, func(names Span) iter.Seq[string] { return labelledNames(tx, names) }) {
			for _, r := range labelEntries(tx, Only(kind+name)) {
				if !yield(refAt(r.Name)) {
					return
				}
			}
		}
	}
}

// labelledNames yields, once each, the names in a span of the keys whose label some record has.
func labelledNames(tx *op.Tx, names Span) iter.Seq[string] {
	return func(yield func(string) bool) {
		var last op.Label
		from, to := names.within(string(op.KeyLabel("")))
		for label := range labelEntries(tx, Span{From: from, To: to}) {
			if name, _ := label.Key(); label != last && !yield(name) {
				return
			}
			last = label
		}
	}
}
