package contracts

import (
	"iter"
	"maps"
	"slices"

	"folkmoot/node/internal/op"
)

var cargo = []*op.Cargo{
	op.Carry(current, op.Porter[inForce]{
		Passage: op.Passage{Notice: "The export's contract is now in force here."},
		Key:     func(inForce) string { return "" },
		Parts:   func(tx *op.Tx, _ string, _ inForce) iter.Seq[op.Ref] { return editions.Refs(tx, op.Span{}) },
		Put: func(tx *op.Tx, key string, f inForce, _ op.Instant) error {
			current.Put(tx, key, f)
			tx.EmitToAll(Topic)
			return nil
		},
	}),
	op.Carry(editions, op.Porter[edition]{Passage: op.Passage{Inner: true}, Key: func(e edition) string { return editionKey(e.Version) }}),
}

// RunNotes are what has been noted of a run's changes, as an export has them.
type RunNotes struct {
	Writes   uint64            `json:"writes,omitempty"`
	Changes  map[string]Change `json:"changes,omitempty"` // by path
	Products []string          `json:"products,omitempty"`
}

// NotesOf returns a run's notes.
func NotesOf(tx *op.Tx, run string) RunNotes {
	n := RunNotes{Writes: Writes(tx, run), Changes: maps.Collect(Changes(tx, run))}
	for key := range products.Names(tx, op.Prefix(run+"/")) {
		n.Products = append(n.Products, key[len(run)+1:])
	}
	return n
}

// Restore reverses NotesOf.
func (n RunNotes) Restore(tx *op.Tx, run string) {
	if n.Writes > 0 {
		writeCounts.Put(tx, run, nil, n.Writes, op.Never)
	}
	for _, path := range slices.Sorted(maps.Keys(n.Changes)) {
		changes.Put(tx, run+"/"+path, n.Changes[path])
	}
	for _, section := range n.Products {
		products.Put(tx, run+"/"+section, nil, 0, op.Never)
	}
}

// FinishedRuns yields the ids for which Finished is true.
func FinishedRuns(tx *op.Tx) iter.Seq[string] { return finishedRuns.Names(tx, op.Span{}) }
