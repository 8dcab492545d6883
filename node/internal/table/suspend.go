package table

import "folkmoot/node/internal/op"

// A record that a hold keeps is stored with no expiry. The one that it would
// have had is the tag here, under the record's name in the store.
var suspended = NewSpace("restriction.expiry")

// MaxSuspended bounds the expiries that one write may stop, as placing a hold must.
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

// Suspend stops the expiry of a record that has come under a hold, and reports whether it had one.
func (r Ref) Suspend(tx *op.Tx) bool {
	record, _ := r.record(tx)
	if record.Expires == 0 || !r.Held(tx) {
		return false
	}
	r.space().Amend(tx, record.Name, record.Tag, r.space().Spare(tx, record.Name, true, op.Instant(record.Expires)))
	return true
}

// ResumeExpiries takes a step in giving back the expiries that no hold suspends any more.
// It starts at a cursor, at first empty, and returns the next, which is empty at the end.
func ResumeExpiries(tx *op.Tx, from string) (next string) {
	budget := NewBudget(tx)
	for own := range suspended.Ascend(tx, Span{From: from}) {
		if !budget.Spend() {
			return own.Name
		}
		if ref := refAt(own.Name); !ref.Held(tx) {
			suspended.Delete(tx, own.Name)
			if record, ok := ref.record(tx); ok {
				ref.space().Amend(tx, record.Name, record.Tag, op.Instant(own.Tag))
			}
		}
	}
	return ""
}
