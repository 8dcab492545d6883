package table

import (
	"iter"

	"folkmoot/node/internal/op"
)

// PartTimer is a timer that removes the expired parts of a raw record, such as the fields of a Redis hash.
// It has the record's key, and a legal hold on the record stops it.
//
// Its tag is zero, unless it was already due when a hold came. The tag is then that instant, so
// that the parts which had expired stay gone and the others are kept.
type PartTimer struct{ space *Space }

// NewPartTimer declares a space's one PartTimer. Its name must sort after the space's, so that the end of a hold reaches
// a record before its timer. Fire removes parts that expire by [PartTimer.Reached], and calls Set for the rest.
func NewPartTimer(name string, whole *Space, fire func(tx *op.Tx, key string)) PartTimer {
	t := PartTimer{NewSpace(name)}
	whole.partTimers, t.space.whole = t.space, whole
	OnExpiry(t.space, func(tx *op.Tx, r op.Record) {
		t.space.Put(tx, r.Name, nil, r.Tag, op.Instant(r.Expires)) // for Reached
		fire(tx, r.Name)
	})
	return t
}

// Reached returns the instant up to which the record's parts have expired, or op.Never if none has.
func (t PartTimer) Reached(tx *op.Tx, key string) op.Instant {
	switch r, due := t.space.Lapsed(tx, key); {
	case !due:
		return op.Never
	case r.Tag != 0:
		return op.Instant(r.Tag)
	case tx.InBatch():
		return tx.Now()
	}
	return op.Instant(tx.View().Stamp().Time) // a read's own time is not committed
}

// Meet is for a call that finds the timer due, and next the deadline of the first part that has not expired.
// If that has passed too, a read runs again once a later time is committed.
func (t PartTimer) Meet(tx *op.Tx, next op.Instant) { tx.View().MeetDeadline(int64(next)) }

// Set gives the timer the deadline of the record's first part.
func (t PartTimer) Set(tx *op.Tx, key string, held bool, first op.Instant) {
	old, pending := t.space.Get(tx, key)
	reached := t.Reached(tx, key)
	if !pending && reached == op.Never { // the record has just arrived
		reached = tx.Now()
	}
	switch {
	case held && first <= reached:
		t.space.Put(tx, key, nil, uint64(reached), first)
	case op.Instant(old.Expires) != first:
		t.space.Put(tx, key, nil, 0, t.space.Spare(tx, key, held, first))
	}
}

// Deadline returns when the timer fires, or was due to. It is op.Never if there is none, or a hold has stopped it.
func (t PartTimer) Deadline(tx *op.Tx, key string) op.Instant {
	return op.Instant(t.record(tx, key).Expires)
}

// Touched yields the keys whose timers an entry changed. They must not be kept.
func (t PartTimer) Touched(effects op.Effects) iter.Seq[string] { return t.space.Touched(effects) }

func (t PartTimer) record(tx *op.Tx, key string) op.Record {
	timer, pending := t.space.Get(tx, key)
	if !pending {
		timer, _ = t.space.Lapsed(tx, key)
	}
	return timer
}

// Cancel undoes Set.
func (t PartTimer) Cancel(tx *op.Tx, key string) {
	t.space.Spare(tx, key, false, op.Never)
	t.space.Delete(tx, key)
}

// partTimer returns the record's PartTimer, if it has one that no hold has stopped.
func (r Ref) partTimer(tx *op.Tx) (timer op.Record, running bool) {
	if timers := r.space().partTimers; timers != nil {
		timer = PartTimer{timers}.record(tx, r.Key)
	}
	return timer, timer.Expires != 0 && timer.Tag == 0
}

// stopPartTimer stops the PartTimer of a record that a hold has kept since the given instant, and reports whether it did.
func (r Ref) stopPartTimer(tx *op.Tx, since op.Instant) bool {
	timer, running := r.partTimer(tx)
	if !running || !r.Held(tx) {
		return false
	}
	if timers, first := r.space().partTimers, op.Instant(timer.Expires); first <= since {
		timers.Put(tx, r.Key, nil, uint64(since), first)
	} else {
		timers.Put(tx, r.Key, nil, 0, timers.Spare(tx, r.Key, true, first))
	}
	return true
}

// whole returns the record that a PartTimer is for. Any other record is its own.
func (r Ref) whole() Ref {
	if whole := r.space().whole; whole != nil {
		r.Table = whole.name
	}
	return r
}
