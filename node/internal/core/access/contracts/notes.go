package contracts

import (
	"iter"
	"maps"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// RunNotes are what has been noted of a run's changes, as an export has them.
type RunNotes struct {
	Writes   uint64            `json:"writes,omitempty"`
	Changes  map[string]Change `json:"changes,omitempty"` // by path
	Products []string          `json:"products,omitempty"`
}

// NotesOf returns a run's notes.
func NotesOf(tx *op.Tx, run string) RunNotes {
	n := RunNotes{Writes: Writes(tx, run), Changes: maps.Collect(Changes(tx, run))}
	for key := range products.Keys(tx, table.Prefix(run+"/")) {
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
func FinishedRuns(tx *op.Tx) iter.Seq[string] { return finishedRuns.Keys(tx, table.All) }
