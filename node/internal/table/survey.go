package table

import (
	"folkmoot/node/internal/op"
)

// Survey asks the tables what an erasure would do to their records. It decodes
// each record at most once, so nothing may be written while it is in use.
type Survey struct {
	tx     *op.Tx
	values map[Ref]any
}

// NewSurvey starts a survey.
func NewSurvey(tx *op.Tx) Survey { return Survey{tx, map[Ref]any{}} }

// value returns a pointer to a table's record, or nil if there is none.
func (s Survey) value(r Ref) any {
	value, known := s.values[r]
	if !known {
		value = r.space().table.getUnchecked(s.tx, r.Key)
		s.values[r] = value
	}
	return value
}

// Whole returns the record to ask about this one. That is itself, unless it is a part of something Divisible.
func (s Survey) Whole(r Ref) Ref {
	if t := r.space().table; t != nil && t.parent != nil && t.parent.source().table.divisible {
		r, _ = r.Parent(s.tx)
	}
	return r
}

// SharedWhole returns the record as a Share, if an erasure that reaches it needs a choice: it has another
// subject, or it is untagged text that goes only because something of the subject's does.
func (s Survey) SharedWhole(r Ref, e Erasure) (Share, bool) {
	t := r.space().table
	if r.Kind() == "" || t != nil && (t.divisible || t.export.Inner) {
		return Share{}, false
	}
	labels := r.Labels(s.tx)
	share := Share{Kind: r.Kind(), ID: r.ID(s.tx), Subjects: e.Others(labels...), Why: "it is also about someone else"}
	if t == nil || len(share.Subjects) > 0 || !e.OfSubject() || e.Own.Covers(labels...) {
		return share, len(share.Subjects) > 0
	}
	share.Why = "it is untagged, and goes with something of the subject's"
	value := s.value(r)
	hasText := value != nil && t.spec.hasText(value)
	return share, hasText && !t.anyPartHas(s.tx, r.Key, e.Own)
}

// anyPartHas finds what exists for the sake of a part, such as the session that was made for one conversation.
func (t *base) anyPartHas(tx *op.Tx, key string, labels op.Selection) bool {
	for _, part := range t.eachPart(tx, t.ids.stored(key)) {
		if labels.Covers(labelsIn(part)...) {
			return true
		}
	}
	return false
}

// SharedParts returns what the record's Spec.Shared does.
func (s Survey) SharedParts(r Ref, e Erasure) []Share {
	if t := r.space().table; t != nil && t.shares && s.value(r) != nil {
		return t.spec.shared(s.tx, r.Key, s.value(r), e)
	}
	return nil
}

// Needs returns the records without which this one cannot stay: its parent, and what it is removed with.
func (s Survey) Needs(r Ref) (needed []Ref) {
	if parent, _ := r.Parent(s.tx); parent != (Ref{}) {
		needed = append(needed, parent)
	}
	if t := r.space().table; t != nil && t.ownRemoval && s.value(r) != nil {
		if key := t.spec.removedWith(s.value(r)); key != "" {
			needed = append(needed, t.Ref(key))
		}
	}
	return needed
}

// AlsoErases returns the labels of what must be erased along with the record.
func (s Survey) AlsoErases(r Ref, e Erasure) []op.Label {
	if t := r.space().table; t != nil && t.erasesMore && s.value(r) != nil {
		return t.spec.alsoErases(s.tx, r.Key, s.value(r), e)
	}
	return nil
}

// GoesWhole reports whether erasing the record would remove it with its parts, and not only mend it.
// A table that can do either says that a record goes by taking its parts' label along.
func (s Survey) GoesWhole(r Ref, e Erasure) bool {
	t := r.space().table
	return t == nil || !t.mends || len(s.AlsoErases(r, e)) > 0
}
