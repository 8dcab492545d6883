package table

import (
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/ttlstore"
)

// Labelled yields every record that has the label, or one that it covers, once for each such label.
func Labelled(tx *op.Tx, l op.Label) iter.Seq[Ref] {
	exact := string(l.Canonical())
	spans := []Span{{From: exact, To: exact + "\x01"}}
	if prefix, ok := l.CoveredPrefix(); ok && prefix == string(l) {
		spans = []Span{Prefix(prefix)}
	} else if ok {
		spans = append(spans, Prefix(prefix))
	}
	return func(yield func(Ref) bool) {
		for _, span := range spans {
			for label, r := range labelEntries(tx, span) {
				if (op.Selection{l}).Covers(label) && !yield(refAt(r.Name)) {
					return
				}
			}
		}
	}
}

func labelEntries(tx *op.Tx, span Span) iter.Seq2[op.Label, op.Record] {
	return func(yield func(op.Label, op.Record) bool) {
		from, to := span.within(labelKey)
		for key, r := range allEntries(tx, ttlstore.Entry{Key: from}, to, false) {
			if !yield(labelAt(key), r) {
				return
			}
		}
	}
}

// Covered yields what Labelled does, and what CoveredByName does. Some may come more than once.
func Covered(tx *op.Tx, l op.Label) iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		for ref := range Labelled(tx, l) {
			if !yield(ref) {
				return
			}
		}
		CoveredByName(tx, l)(yield)
	}
}

// AllLabels yields every label that covers a record, some more than once.
func AllLabels(tx *op.Tx) iter.Seq[op.Label] { return labelsFrom(tx, "") }

func labelsFrom(tx *op.Tx, prefix string) iter.Seq[op.Label] {
	return func(yield func(op.Label) bool) {
		each := func(labels op.Selection) bool {
			return !slices.ContainsFunc(labels, func(l op.Label) bool { return !yield(l) })
		}
		var last op.Label
		for label := range labelEntries(tx, Prefix(prefix)) {
			if label != last && !each(WithKeySubjects(tx, []op.Label{label})) {
				return
			}
			last = label
		}
		for _, space := range rawSpaces {
			for key := range space.Keys(tx, All) {
				if !each(Ref{space.name, key}.Labels(tx)) {
					return
				}
			}
		}
	}
}

// LabelsLike yields the labels of one label's kind, such as the subjects. It yields those of
// every record that a RawSpec finds too, whatever their kind, so that the caller can bound the search.
func LabelsLike(tx *op.Tx, like op.Label) iter.Seq[op.Label] {
	return labelsFrom(tx, strings.TrimSuffix(string(like), like.Name()))
}

// Relation returns the other labels that a person means by one: a session's id
// for its name, or the identities that a spawned one has spawned.
type Relation func(tx *op.Tx, l op.Label) []op.Label

var relations []Relation

// AddRelation declares a relation, for Related.
func AddRelation(r Relation) { relations = append(relations, r) }

// Related returns the label, and all that is related to it at any remove.
func Related(tx *op.Tx, l op.Label) op.Selection {
	all, seen := []op.Label{l}, map[op.Label]bool{l: true}
	for i := 0; i < len(all); i++ {
		for _, relation := range relations {
			for _, other := range relation(tx, all[i]) {
				if !seen[other] {
					all, seen[other] = append(all, other), true
				}
			}
		}
	}
	return op.Select(all...)
}
