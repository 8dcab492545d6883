package table

import (
	"reflect"
	"slices"

	"folkmoot/node/internal/op"
)

// Erasure is what a Spec's functions know of an erasure.
type Erasure struct {
	// Selection is what is erased.
	op.Selection `json:"labels"`
	// Own are the subjects whose data the steward meant: the one erased, or those of the session, pattern or prefix.
	Own op.Selection `json:"own,omitempty"`
	// Keep is the steward's choice that what is also another's stays. Otherwise it goes.
	Keep bool `json:"keep,omitempty"`
}

// OfSubject reports whether a person's data is erased, and not an agent's history, a session, a pattern or a prefix.
func (e Erasure) OfSubject() bool { return slices.ContainsFunc(e.Selection, op.Label.IsSubject) }

// Others returns the subjects among the labels that are neither the erasure's own nor erased before.
func (e Erasure) Others(labels ...op.Label) (others []op.Subject) {
	for _, l := range labels {
		if subject, ok := l.Subject(); ok && subject != op.Erased && !e.Own.Covers(l) {
			others = append(others, subject)
		}
	}
	return others
}

// Share is a record, or a line of one, that an erasure would destroy although it is also another's, or untagged.
type Share struct {
	Kind     string       `json:"kind" help:"as in counts"`
	ID       string       `json:"id" help:"its id, key or path"`
	Line     string       `json:"line,omitempty" help:"the text, if this is one line of it"`
	Subjects []op.Subject `json:"subjects,omitempty" help:"the other people that it is about"`
	Why      string       `json:"why" help:"how the erasure reaches it"`
}

// SharedWhole returns the record as a Share, if an erasure that reaches it needs a choice: it has another
// subject, or it is untagged text that goes only because something of the subject's does.
func (r Ref) SharedWhole(tx *op.Tx, e Erasure) (Share, bool) {
	t := r.space().table
	if r.Kind() == "" || t != nil && (t.divisible || t.export.Inner) {
		return Share{}, false
	}
	labels := r.Labels(tx)
	share := Share{Kind: r.Kind(), ID: r.Key, Subjects: e.Others(labels...), Why: "it is also about someone else"}
	if t == nil || len(share.Subjects) > 0 || !e.OfSubject() || e.Own.Covers(labels...) {
		return share, len(share.Subjects) > 0
	}
	share.Why = "it is untagged, and goes with something of the subject's"
	value := t.getUnchecked(tx, r.Key)
	hasText := value != nil && slices.ContainsFunc(t.spec.text(value), func(text string) bool { return text != "" })
	return share, hasText && !t.anyPartHas(tx, r.Key, e.Own)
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
func (r Ref) SharedParts(tx *op.Tx, e Erasure) []Share {
	if t := r.space().table; t != nil && t.shares {
		if value := t.getUnchecked(tx, r.Key); value != nil {
			return t.spec.shared(tx, r.Key, value, e)
		}
	}
	return nil
}

// Parent returns what the record is part of, or the zero Ref. An inseparable part stays whenever its parent does.
func (r Ref) Parent(tx *op.Tx) (parent Ref, inseparable bool) {
	t := r.space().table
	if t == nil || t.parent == nil {
		return Ref{}, false
	}
	record, _ := r.record(tx)
	return parentOf(record), t.kind == "" || t.export.Inner
}

// Needs returns the records without which this one cannot stay: its parent, and what it is removed with.
func (r Ref) Needs(tx *op.Tx) (needed []Ref) {
	if parent, _ := r.Parent(tx); parent != (Ref{}) {
		needed = append(needed, parent)
	}
	if t := r.space().table; t != nil && t.ownRemoval {
		if value := t.getUnchecked(tx, r.Key); value != nil && t.spec.removedWith(value) != "" {
			needed = append(needed, t.Ref(t.spec.removedWith(value)))
		}
	}
	return needed
}

// AlsoErases returns the labels of what must be erased along with the record.
func (r Ref) AlsoErases(tx *op.Tx, e Erasure) []op.Label {
	if t := r.space().table; t != nil && t.erasesMore {
		if value := t.getUnchecked(tx, r.Key); value != nil {
			return t.spec.alsoErases(tx, r.Key, value, e)
		}
	}
	return nil
}

// GoesWhole reports whether erasing the record would remove it with its parts, and not only mend it.
// A table that can do either says that a record goes by taking its parts' label along.
func (r Ref) GoesWhole(tx *op.Tx, e Erasure) bool {
	t := r.space().table
	return t == nil || !t.mends || len(r.AlsoErases(tx, e)) > 0
}

// Erase removes the record with its parts, or takes out of it what is erased.
// It may do only a part of that: call it for as long as the label finds the record.
func (r Ref) Erase(tx *op.Tx, e Erasure) {
	if raw := r.space().raw; raw != nil {
		raw.Remove(tx, r.Key)
		return
	}
	t := r.space().table
	if t.mends {
		if value := t.getUnchecked(tx, r.Key); value == nil || t.spec.mend(tx, r.Key, value, e) {
			return
		}
	}
	t.remove(tx, r.Key)
}

// Keep leaves a record that is also another's, with op.Erased in the place of each erased subject.
// Dropping the tag instead would open the record to those who lacked only that subject's grant.
// It reports whether the record changed.
func (r Ref) Keep(tx *op.Tx, e Erasure) bool {
	t := r.space().table
	erased := func(l op.Label) bool { return l.IsSubject() && e.Covers(l) }
	if t == nil || !slices.ContainsFunc(r.Labels(tx), erased) {
		return false
	}
	value := t.getUnchecked(tx, r.Key)
	if value == nil || !retag(reflect.ValueOf(value), erased) {
		return false
	}
	t.put(tx, r.Key, value, t.Expires(tx, r.Key))
	return true
}

// retag replaces each erased op.Subject and op.Label in a record, at any depth, and reports whether there was one.
func retag(v reflect.Value, erased func(op.Label) bool) (changed bool) {
	switch v.Kind() {
	case reflect.Pointer:
		return retag(v.Elem(), erased)
	case reflect.Struct:
		for i := range v.NumField() {
			changed = retag(v.Field(i), erased) || changed
		}
	case reflect.Slice:
		for i := 0; v.Type().Elem().Kind() != reflect.Uint8 && i < v.Len(); i++ {
			changed = retag(v.Index(i), erased) || changed
		}
	case reflect.String:
		switch {
		case !v.CanSet():
		case v.Type() == reflect.TypeFor[op.Subject]() && erased(op.SubjectLabel(v.String())):
			v.SetString(op.Erased)
			return true
		case v.Type() == reflect.TypeFor[op.Label]() && erased(op.Label(v.String())):
			v.SetString(string(op.SubjectLabel(op.Erased)))
			return true
		}
	}
	return changed
}
