package table

import (
	"slices"

	"folkmoot/node/internal/op"
)

// Restriction is what legal holds and erasures ask of every table and Redis key.
// The server's own work, such as a timer, may read and delete despite it.
type Restriction struct {
	// Held records cannot be deleted, and do not expire.
	Held op.Selection `json:"held,omitempty"`
	// Erasing records wait to be removed by an erasure. They cannot be read or written.
	Erasing op.Selection `json:"erasing,omitempty"`
	// Resuming is set while expiries that no hold needs any more are still suspended.
	Resuming bool `json:"resuming,omitempty"`
}

var (
	restrictions = New[Restriction]("restriction")
	inForce      Setting[Restriction]
)

func init() { inForce = AsSetting(restrictions, "") }

// Restricted returns the restriction in force, whose selections must not be modified.
func Restricted(tx *op.Tx) Restriction {
	if r := inForce.Get(tx); r != nil {
		return *r
	}
	return Restriction{}
}

// Restrict replaces the restriction. Expiries follow through SuspendExpiries and ResumeExpiries.
func Restrict(tx *op.Tx, r Restriction) { restrictions.Put(tx, "", r) }

// RestrictionChanged reports whether an entry has replaced the restriction.
func RestrictionChanged(effects op.Effects) bool { return restrictions.AnyChanged(effects) }

func (r Restriction) suspends() bool { return len(r.Held) > 0 || r.Resuming }

// Erasing returns what the caller may neither read nor write, because it is being erased.
func Erasing(tx *op.Tx) op.Selection {
	if erasing := Restricted(tx).Erasing; len(erasing) > 0 && tx.Caller.Door != op.DoorServer {
		return erasing
	}
	return nil
}

// The refusals under a restriction.
var (
	ErrErasing = op.Unavailable("an erasure is still removing what this concerns; try again in a moment")
	ErrHeld    = op.Denied("a legal hold keeps what this would delete; a human steward can see holds with hold.list, and end one with hold.release")
)

// Held reports whether a hold keeps the record.
func (r Ref) Held(tx *op.Tx) bool {
	held := Restricted(tx).Held
	return len(held) > 0 && r.Holdable() && held.Covers(r.Labels(tx)...)
}

// CheckWidening refuses to give a second subject to a record that a hold keeps for its only one,
// since a subject's export withholds what is also about someone else.
func (r Ref) CheckWidening(tx *op.Tx, added op.About) error {
	held := Restricted(tx).Held
	if len(held) == 0 {
		return nil
	}
	subjects := slices.DeleteFunc(r.Labels(tx), func(l op.Label) bool { return !l.IsSubject() })
	if len(subjects) == 1 && held.Covers(subjects...) && len(added.Without(subjects).Subjects) > 0 {
		return op.Denied("a legal hold keeps this as one person's record, so it cannot come to be about another; write that elsewhere")
	}
	return nil
}

func (t *base) heldWithParts(tx *op.Tx, r op.Record) bool {
	if len(Restricted(tx).Held) == 0 {
		return false
	}
	for table, part := range t.eachPart(tx, r.Name) {
		if table.heldWithParts(tx, part) {
			return true
		}
	}
	return t.Ref(t.ids.key(r.Name)).Held(tx)
}

// CheckUnheld refuses to delete all that has a label, such as a session's, if a hold keeps any of it.
func CheckUnheld(tx *op.Tx, l op.Label) error {
	if len(Restricted(tx).Held) > 0 && tx.Caller.Door != op.DoorServer {
		for ref := range Labelled(tx, l) {
			if ref.Held(tx) {
				return ErrHeld
			}
		}
	}
	return nil
}

// AnyErasing reports whether an erasure has yet to reach a record of the span.
func (t *base) AnyErasing(tx *op.Tx, span Span) bool {
	if erasing := Erasing(tx); erasing != nil {
		for r := range t.ascend(tx, t.storedSpan(span)) {
			if erasing.Covers(labelsIn(r)...) {
				return true
			}
		}
	}
	return false
}

// restrictWrite ends the call if old may not be replaced by a record with these labels.
// Otherwise it returns the expiry with which to store that.
func (t *base) restrictWrite(tx *op.Tx, stored string, old op.Record, labels op.Selection, expires op.Instant) op.Instant {
	if old.Header == nil && len(labels) == 0 {
		return expires
	}
	r := Restricted(tx)
	if len(r.Erasing) == 0 && !r.suspends() {
		return expires
	}
	had, labels := WithKeySubjects(tx, labelsIn(old)), WithKeySubjects(tx, labels)
	if erasing := Erasing(tx); erasing.Covers(had...) || erasing.Covers(labels...) {
		panic(op.Abort{Err: ErrErasing})
	}
	holdable := t.kind != "" && !t.transient
	// A record that several people write, and so can be mended, may lose one's label and still be the same record.
	if holdable && !t.mends && tx.Caller.Door != op.DoorServer && r.Held.Covers(had...) && !r.Held.Covers(labels...) {
		panic(op.Abort{Err: ErrHeld})
	}
	return t.space.Spare(tx, stored, holdable && r.Held.Covers(labels...), expires)
}
