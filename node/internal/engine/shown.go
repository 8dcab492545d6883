package engine

import (
	"context"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
)

var (
	errReadUnnoted  = op.Unavailable("the conversation could not be tagged with the people whom this read is about; try again")
	errWriteUnnoted = op.Unknown("the conversation could not be tagged with the people whom this is about, so its result is withheld")
)

// gatherShown adds the labels of a finished call, which may be nested, to those of the caller's own call.
// An error can quote a record too. A denial quotes none, and its labels may be those of what was refused.
func (r *run) gatherShown(tx *op.Tx, failure *op.Error) {
	if identity.IsWatched(tx.Caller) && (failure == nil || failure.Kind != op.KindDenied) {
		r.shown = append(append(r.shown, tx.Inherited()...), tx.Trace.Shown...)
	}
}

// noteShown tells the identity.ReadWatcher what a call has shown. A batch makes the watcher's write at once,
// and whether or not the call was undone. A read leaves it for commitNotes.
func (r *run) noteShown(tx *op.Tx) *op.Error {
	if len(r.shown) == 0 {
		return nil
	}
	err := r.asServer(func(server *op.Tx) {
		switch note := identity.NoteOfRead(tx, r.shown); {
		case note == nil:
		case r.Writer == nil:
			r.notes = append(r.notes, *note)
		default:
			_, err := server.Invoke(note)
			server.Check(err)
		}
	})
	switch {
	case err == nil:
		return nil
	case tx.Call.Row.Writes:
		return errWriteUnnoted
	}
	return errReadUnnoted
}

// commitNotes reports whether the writes that some reads left have all been committed.
func (e *Engine) commitNotes(ctx context.Context, notes []op.Call) bool {
	for _, note := range notes {
		if _, err := op.DoOne(ctx, e, op.Server, note); err != nil {
			return false
		}
	}
	return true
}
