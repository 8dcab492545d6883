package identity

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// ReadWatcher is told whose data a call is about to show to a spawned identity. It returns a write that
// the server must commit before the result is given out, or nil. It may run on any member, and changes nothing.
type ReadWatcher func(tx *op.Tx, about op.About) *op.Call

var readWatcher ReadWatcher

// WatchReads declares the ReadWatcher, which belongs to the feature that spawns identities.
func WatchReads(w ReadWatcher) { readWatcher = w }

// IsWatched reports whether NoteOfRead can have anything to say of this caller.
func IsWatched(caller op.Caller) bool { return readWatcher != nil && isSpawned(caller.Name) }

// NoteOfRead returns what the ReadWatcher makes of the subjects among some labels, and of those of the keys that they name.
func NoteOfRead(tx *op.Tx, labels []op.Label) *op.Call {
	var about op.About
	for _, l := range table.WithKeySubjects(tx, op.Select(labels...)) {
		if subject, ok := l.Subject(); ok {
			about.Subjects = append(about.Subjects, subject)
		}
	}
	if about.Subjects == nil {
		return nil
	}
	return readWatcher(tx, about)
}
