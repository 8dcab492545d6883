package table

import (
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
)

// Recall is what a table offers to memory.recall, and to the embedder.
type Recall[T any] struct {
	// Kind is what a result calls the record, such as "task".
	Kind string
	// Passages returns all the record's passages, whoever may read them. Its Tx is the server's.
	Passages func(tx *op.Tx, key string, value T) []Passage

	// Show is the operation that shows a passage in full. Input returns its input, by default the passage's id.
	Show  string
	Input func(Passage) map[string]string

	// Uses are the other tables that Passages reads. KeyOf turns one of their keys into this table's.
	Uses  []Source
	KeyOf func(key string) string
}

// offer is the part of a Recall that does not depend on its records' type.
type offer struct {
	kind, show string
	input      func(Passage) map[string]string
	uses       []Source
	keyOf      func(key string) string
}

var (
	offering []*base
	// offeredBy has, by name, each space whose changes can change a passage, with the table that offers it.
	offeredBy = map[string]*base{}
)

func (t *base) joinRecall() {
	offering, offeredBy[t.space.name] = append(offering, t), t
	for _, used := range t.recall.uses {
		offeredBy[used.source().name] = t
	}
}

// RecallKinds returns the kind of each table that offers its records to recall, sorted.
func RecallKinds() (kinds []string) {
	for _, t := range offering {
		kinds = append(kinds, t.recall.kind)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// Recalled yields every record of those tables.
func Recalled(tx *op.Tx) iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		for _, t := range offering {
			for ref := range t.Refs(tx, All) {
				if !yield(ref) {
					return
				}
			}
		}
	}
}

// RecallChanged yields the records whose passages or vectors an entry may have changed or removed, some more than once. It reads none.
func RecallChanged(effects op.Effects) iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		for _, touch := range effects.Touched {
			name := ownerOf(touch.Name())
			if space, _, _ := strings.Cut(name, "\x00"); offeredBy[space] != nil && !yield(recalledAt(strings.Clone(name))) {
				return
			}
		}
	}
}

// recalledAt returns the record whose passages depend on a name in the store. The name's space must be in offeredBy.
func recalledAt(name string) Ref {
	ref := refAt(name)
	if t := offeredBy[ref.Table]; ref.Table != t.space.name {
		return t.Ref(t.recall.keyOf(ref.Key))
	}
	return ref
}

// PassagesUnchecked returns the passages of a record, or nil if it has gone. It is for an index, which keeps each one's Readers.
func (r Ref) PassagesUnchecked(tx *op.Tx) (passages []Passage) {
	t := r.space().table
	record, found := t.record(tx, r.Key)
	if !found {
		return nil
	}
	readers := t.readersOf(record)
	for _, p := range t.spec.passages(tx.AsServer(), r.Key, t.current(tx, record)) {
		p.Kind, p.Readers, p.Labels = t.recall.kind, readers.narrowedBy(p.Rule), labelsIn(record)
		if t.selfJudged {
			p.Labels = p.And(p.Carried).With(op.AuthorLabel(p.Agent))
		}
		passages = append(passages, p.Pieces()...)
	}
	return passages
}
