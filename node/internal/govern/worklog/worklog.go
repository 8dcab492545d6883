// Package worklog keeps what each run has written in documents, and whether that is approved.
// Package doc notes each write here, and package run shows the notes at its gates.
package worklog

import (
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers/contract"
)

// maxDocuments bounds the work of a gate, which notes the version of each document that its run has changed.
const maxDocuments = 1000

// Change is what one run has done to one document.
type Change struct {
	// First and Last are the versions that the run answers for.
	First int `json:"first"`
	Last  int `json:"last"`
	// Products are the sections that the run owed and has written, as path#Section, sorted.
	Products []string `json:"-" cbor:"products,omitempty"`
	// Covered has, by gate, the version that the document was at when the gate was last requested.
	Covered map[string]int `json:"-" cbor:"covered,omitempty"`
	// SentBack is the version that the document was at when the run was last sent back, if it had changed it by then.
	SentBack int `json:"sent_back,omitempty"`
}

// Cover sets the version that a request at a gate covers.
func (c *Change) Cover(gate string, version int) {
	if c.Covered == nil {
		c.Covered = map[string]int{}
	}
	c.Covered[gate] = version
}

var (
	changes = table.New[Change]("run.change") // by run/path
	// finished names nobody, so what a run wrote stays approved when the run is erased.
	finished = table.NewSpace("run.finished")
)

// BelongTo makes each change a part of its run, given the table of runs.
func BelongTo(runs table.Source) {
	table.Declare(changes, table.Spec[Change]{
		Parent:    runs,
		ParentKey: func(key string, _ Change) string { return strings.SplitN(key, "/", 2)[0] },
		Export:    table.Export{Never: "a change travels inside its run"},
	})
}

// Put stores a run's change to a document.
func Put(tx *op.Tx, run, path string, c Change) { changes.Put(tx, run+"/"+path, c) }

// Forget drops a run's change to a document that has been erased, since its path may name a person.
func Forget(tx *op.Tx, run, path string) { changes.Delete(tx, run+"/"+path) }

// Note records that a run has made a version of a document, and in it written some sections that it owes.
func Note(tx *op.Tx, run, path string, version int, products []string) error {
	c, known := changes.GetUnchecked(tx, run+"/"+path)
	if !known {
		if changes.Count(tx, table.Prefix(run+"/")) >= maxDocuments {
			return op.TooLarge("%s has changed %d documents, which is the limit; finish it, and go on in another run", run, maxDocuments)
		}
		c.First = version
	}
	c.Last, c.Products = version, append(c.Products, products...)
	slices.Sort(c.Products)
	c.Products = slices.Compact(c.Products)
	Put(tx, run, path, c)
	return nil
}

// TakeOver makes a run that has changed a document answer for what an earlier one left unapproved
// there. Finishing will approve that too, so its gates must show it.
func TakeOver(tx *op.Tx, run, earlier, path string) {
	if left, wrote := changes.GetUnchecked(tx, earlier+"/"+path); wrote && !Finished(tx, earlier) {
		c, _ := changes.GetUnchecked(tx, run+"/"+path)
		c.First = min(c.First, left.First)
		Put(tx, run, path, c)
	}
}

// ProducedUnchecked reports whether a run has written a document, or a section that its role owes.
func ProducedUnchecked(tx *op.Tx, run string, t contract.Target) bool {
	c, wrote := changes.GetUnchecked(tx, run+"/"+t.Name)
	return wrote && (t.Headings == nil || slices.Contains(c.Products, t.String()))
}

// ChangesUnchecked yields all of a run's changes, by path.
func ChangesUnchecked(tx *op.Tx, run string) iter.Seq2[string, Change] {
	return func(yield func(string, Change) bool) {
		changes.ScanUnchecked(tx, table.Prefix(run+"/"))(func(key string, c Change) bool { return yield(key[len(run)+1:], c) })
	}
}

// NoteFinished records that what a run wrote is approved.
func NoteFinished(tx *op.Tx, run string) { finished.Put(tx, run, nil, 0, op.Never) }

// Finished reports whether a run has finished.
func Finished(tx *op.Tx, run string) bool { return finished.Has(tx, run) }

// FinishedRuns yields the ids for which Finished is true.
func FinishedRuns(tx *op.Tx) iter.Seq[string] { return finished.Keys(tx, table.All) }
