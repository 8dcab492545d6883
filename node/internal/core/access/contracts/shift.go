package contracts

import (
	"iter"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers/contract"
)

// maxRunDocuments bounds the work of a gate, which notes the version of each.
const maxRunDocuments = 1000

// Change is the first and the last version that a run answers for in a document.
type Change struct {
	First int `json:"first"`
	Last  int `json:"last"`
}

// Shift is what a check needs to know of a run that is open. Package run keeps the rest.
type Shift struct {
	Run  string `json:"run"`
	Gate string `json:"gate,omitempty"` // that waits for its decider
}

var (
	// A shift expires with its run's lease, so that an abandoned run stops writing at once.
	shifts = table.New[Shift]("run.open")

	changes     = table.New[Change]("run.change") // by run/path
	changedKeys = table.NewSpace("run.key")       // by run/resource, while the run is open
	writeCounts = table.NewSpace("run.writes")    // in the tag, by run
	products    = table.NewSpace("run.product")   // by run/path#Section

	// finishedRuns names nobody, so what a run wrote stays approved when its record is erased.
	finishedRuns = table.NewSpace("run.finished")
)

// ShiftKey is role/identity.
func ShiftKey(role, identity string) string { return role + "/" + identity }

// Shifts returns the table of open runs, by ShiftKey.
func Shifts() table.Table[Shift] { return shifts }

// runState passes over a gate that the contract has dropped, since nobody can decide on it.
func runState(tx *op.Tx, role, identity string) contract.RunState {
	shift, open := shifts.Peek(tx, ShiftKey(role, identity))
	if r := Current(tx).Role(role); r == nil || !slices.Contains(r.Gates, shift.Gate) {
		shift.Gate = ""
	}
	return contract.RunState{Open: open, Gate: shift.Gate}
}

// NoteChange records that the caller changed a document or key in a role, and returns its run, if one is open.
// A key has no versions, so pass zero, and name it as a contract does.
func NoteChange(tx *op.Tx, role, resource string, version int) (run string) {
	shift, open := shifts.Peek(tx, ShiftKey(role, tx.Caller.Name))
	if !open {
		return ""
	}
	writeCounts.Put(tx, shift.Run, nil, Writes(tx, shift.Run)+1, op.Never)
	key := shift.Run + "/" + resource
	if version == 0 {
		changedKeys.Put(tx, key, nil, 0, op.Never)
		return shift.Run
	}
	c, known := changes.Get(tx, key)
	if !known {
		if c.First = version; changes.Count(tx, table.Prefix(shift.Run+"/")) >= maxRunDocuments {
			panic(op.Abort{Err: op.TooLarge("%s has changed %d documents, which is the limit; finish it, and go on in another run", shift.Run, maxRunDocuments)})
		}
	}
	changes.Put(tx, key, Change{c.First, version})
	return shift.Run
}

// TakeOver makes a run that has changed a document answer for what an earlier one left unapproved
// there. Finishing will approve that too, so its gates must show it.
func TakeOver(tx *op.Tx, run, earlier, path string) {
	if left, wrote := changes.Get(tx, earlier+"/"+path); wrote && !Finished(tx, earlier) {
		c, _ := changes.Get(tx, run+"/"+path)
		changes.Put(tx, run+"/"+path, Change{min(c.First, left.First), c.Last})
	}
}

// NoteFinished records that what a run wrote is approved.
func NoteFinished(tx *op.Tx, run string) { finishedRuns.Put(tx, run, nil, 0, op.Never) }

// Finished reports whether a run has finished.
func Finished(tx *op.Tx, run string) bool {
	_, done := finishedRuns.Get(tx, run)
	return done
}

// NoteProduct records that a run has written a section that its role owes.
func NoteProduct(tx *op.Tx, run string, section contract.Target) {
	products.Put(tx, run+"/"+section.String(), nil, 0, op.Never)
}

// Produced reports whether a run has written a document, or a section that its role owes.
func Produced(tx *op.Tx, run string, t contract.Target) bool {
	if t.Headings == nil {
		return changes.Has(tx, run+"/"+t.Name)
	}
	_, noted := products.Get(tx, run+"/"+t.String())
	return noted
}

// Writes returns how many changes a run has made.
func Writes(tx *op.Tx, run string) uint64 {
	r, _ := writeCounts.Get(tx, run)
	return r.Tag
}

// Changes yields the documents that a run has changed, by path.
func Changes(tx *op.Tx, run string) iter.Seq2[string, Change] {
	return func(yield func(string, Change) bool) {
		for key, c := range changes.Scan(tx, table.Prefix(run+"/")) {
			if !yield(key[len(run)+1:], c) {
				return
			}
		}
	}
}

// ChangedKeys returns the first of the keys that an open run has changed, as a contract names them.
func ChangedKeys(tx *op.Tx, run string, most int) (keys []string) {
	for r := range changedKeys.Ascend(tx, table.Prefix(run+"/")) {
		if keys = append(keys, r.Name[len(run)+1:]); len(keys) == most {
			break
		}
	}
	return keys
}

// ForgetKeys drops some of the names of keys that a run has changed, and reports whether there may be more.
func ForgetKeys(tx *op.Tx, run string) (more bool) {
	const step = 200
	keys := ChangedKeys(tx, run, step)
	for _, key := range keys {
		changedKeys.Delete(tx, run+"/"+key)
	}
	return len(keys) == step
}
