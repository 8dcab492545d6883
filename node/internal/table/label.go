package table

import (
	"iter"

	"folkmoot/node/internal/op"
	"folkmoot/ttlstore"
)

// Labelled yields every record that has the label, or one that it covers, once for each such label.
func Labelled(tx *op.Tx, l op.Label) iter.Seq[Ref] {
	spans := []Span{Only(string(l))}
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
		for key, r := range tx.View().Entries(ttlstore.Entry{Key: from}, to) {
			if !yield(op.Label(key[len(labelKey):]), r) {
				return
			}
		}
	}
}

// Covered yields what Labelled does, and the records that a RawSpec finds. Some may come more than once.
func Covered(tx *op.Tx, l op.Label) iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		for ref := range Labelled(tx, l) {
			if !yield(ref) {
				return
			}
		}
		for _, space := range rawSpaces {
			for key := range space.raw.Find(tx, l) {
				if !yield(Ref{space.name, key}) {
					return
				}
			}
		}
	}
}

// AllLabels yields every label that covers a record, some more than once.
func AllLabels(tx *op.Tx) iter.Seq[op.Label] {
	return func(yield func(op.Label) bool) {
		var last op.Label
		for label := range labelEntries(tx, All) {
			if label != last && !yield(label) {
				return
			}
			last = label
		}
		for _, space := range rawSpaces {
			for key := range space.Keys(tx, All) {
				if !yield(space.raw.Label(key)) {
					return
				}
			}
		}
	}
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
