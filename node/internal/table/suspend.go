package table

import (
	"encoding/binary"

	"folkmoot/node/internal/op"
)

// A record that a hold keeps is stored with no expiry. The one that it would
// have had is the tag here, under the record's name in the store.
var suspended = NewSpace("restriction.expiry")

// MaxSuspended bounds the expiries that one hold may stop. If they all fall due together, one batch has to stop them.
const MaxSuspended = 100_000

// Spare returns the expiry with which to store a record: the one given, or none if it is held.
// Tables call it themselves. For a record that is deleted, pass op.Never.
func (s *Space) Spare(tx *op.Tx, key string, held bool, expires op.Instant) op.Instant {
	switch {
	case held && expires != op.Never:
		suspended.Put(tx, s.prefix+key, nil, uint64(expires), op.Never)
		return op.Never
	case Restricted(tx).suspends():
		suspended.Delete(tx, s.prefix+key)
	}
	return expires
}

// Due returns when a record expires, or would but for a hold. That is never in the past.
func (s *Space) Due(tx *op.Tx, r op.Record) op.Instant {
	if r.Expires == 0 && Restricted(tx).suspends() {
		if own, ok := suspended.Get(tx, s.prefix+r.Name); ok {
			return max(op.Instant(own.Tag), tx.Now()+1)
		}
	}
	return op.Instant(r.Expires)
}

// Expires reports whether the record has an expiry that no hold has stopped.
func (r Ref) Expires(tx *op.Tx) bool {
	record, _ := r.record(tx)
	_, partsExpire := r.partTimer(tx)
	return record.Expires != 0 || partsExpire
}

// Suspend stops the expiry of a record that has come under a hold, and reports whether it had one.
func (r Ref) Suspend(tx *op.Tx) bool {
	record, _ := r.record(tx)
	stopped := r.stopPartTimer(tx, tx.Now())
	return r.suspend(tx, record) || stopped
}

// suspend takes the record as it is stored, which may have lapsed.
func (r Ref) suspend(tx *op.Tx, record op.Record) bool {
	if record.Expires == 0 || !r.Holdable() || !Restricted(tx).Held.Covers(r.labelsOf(tx, record)...) {
		return false
	}
	r.space().Amend(tx, record.Name, record.Tag, r.space().Spare(tx, record.Name, true, op.Instant(record.Expires)))
	return true
}

// SuspendExpiries stops the expiry of every record that has just come under a hold. None of them expires after this call.
//
// A timer does the work in steps, going through all that expires in the order of its deadlines. The timer has
// the earliest deadline that there is, so it fires before a batch removes anything or runs any call. Each step
// goes at least as far as its batch's time. So no held record is ever seen to lapse, even after an outage.
func SuspendExpiries(tx *op.Tx) {
	suspending.Put(tx, "", binary.BigEndian.AppendUint64(nil, uint64(tx.Now())), 0, firstOfAll)
}

// Suspending reports whether that timer has steps left.
func Suspending(tx *op.Tx) bool {
	for r := range tx.View().Expiring(0) {
		return r.Deadline() <= int64(firstOfAll)
	}
	return false
}

// suspending has that timer. Its value is when the hold was placed, and its tag the last deadline that is done.
var suspending = NewSpace("restriction.suspending")

func init() { OnExpiry(suspending, suspendNext) }

const (
	firstOfAll op.Instant = 1
	// stepLooks bounds the records that a step looks at, most of which may not be held.
	stepLooks = 4 * stepItems
)

func suspendNext(tx *op.Tx, timer op.Record) {
	value := tx.Value(timer)
	placed, budget := int64(binary.BigEndian.Uint64(value)), NewBudget(tx)
	looked, spent, last := 0, false, int64(0)
	for r := range tx.View().Expiring(int64(timer.Tag)) {
		// A step can resume only from a deadline's first record. One that has suspended some of them finds fewer the next time.
		deadline := r.Deadline()
		if deadline > int64(tx.Now()) && (spent || looked >= stepLooks && deadline > last) {
			suspending.Put(tx, "", value, uint64(deadline-1), firstOfAll)
			return
		}
		looked, last = looked+1, deadline
		space, stored := locate(r.Name)
		if space != nil && space.whole != nil && refAt(r.Name).whole().stopPartTimer(tx, op.Instant(placed)) {
			spent = !budget.Spend()
		}
		// What had expired before the hold stays gone.
		if space == nil || space.table == nil && space.raw == nil || r.Expires <= placed {
			continue
		}
		ref := refAt(r.Name)
		if r.Name = stored; ref.suspend(tx, r) {
			spent = !budget.Spend()
		}
	}
}

// ResumeExpiries takes a step in giving back the expiries that no hold suspends any more.
// It starts at a cursor, at first empty, and returns the next, which is empty at the end.
func ResumeExpiries(tx *op.Tx, from string) (next string) {
	budget := NewBudget(tx)
	for own := range suspended.Ascend(tx, Span{From: from}) {
		if !budget.Spend() {
			return own.Name
		}
		if ref := refAt(own.Name); !ref.whole().Held(tx) {
			suspended.Delete(tx, own.Name)
			if record, ok := ref.record(tx); ok {
				ref.space().Amend(tx, record.Name, record.Tag, op.Instant(own.Tag))
			}
		}
	}
	return ""
}
