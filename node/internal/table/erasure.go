package table

import (
	"iter"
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
	// Spellings, if there are any, are the only ones of its subjects that it reaches. An erasure
	// of format 1 has them, since it was never checked against the holds on other spellings.
	Spellings []op.Label `json:"spellings,omitempty"`
}

// Reached yields the records that the erasure finds by one of its labels, as Covered does.
func (e Erasure) Reached(tx *op.Tx, l op.Label) iter.Seq[Ref] {
	if e.Spellings == nil || !l.IsSubject() {
		return Covered(tx, l)
	}
	return func(yield func(Ref) bool) {
		for ref := range Covered(tx, l) {
			if ref.spells(tx, e.Spellings) && !yield(ref) {
				return
			}
		}
	}
}

// spells reports whether the record has one of the labels, letter for letter.
func (r Ref) spells(tx *op.Tx, labels []op.Label) bool {
	wanted := func(l op.Label) bool { return l.IsSubject() && slices.Contains(labels, l) }
	if slices.ContainsFunc(r.Labels(tx), wanted) {
		return true
	}
	t := r.space().table
	if t == nil {
		return false
	}
	// A header has only one spelling of each subject, and the value may have more.
	about, tagged := t.getUnchecked(tx, r.Key).(interface{ With(...op.Label) []op.Label })
	return tagged && slices.ContainsFunc(about.With(), wanted)
}

// Erases is Covers for part of a record, such as a line, which it spares if that has only other spellings.
func (e Erasure) Erases(labels ...op.Label) bool {
	return slices.ContainsFunc(labels, func(l op.Label) bool {
		return e.Covers(l) && (e.Spellings == nil || !l.IsSubject() || slices.Contains(e.Spellings, l))
	})
}

// Spared returns the subjects that Erases leaves.
func (e Erasure) Spared(about op.About) op.About {
	erased := func(s op.Subject) bool { return e.Erases(op.SubjectLabel(string(s))) }
	return op.About{Subjects: slices.DeleteFunc(slices.Clone(about.Subjects), erased)}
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

// Parent returns what the record is part of, or the zero Ref. An inseparable part stays whenever its parent does.
func (r Ref) Parent(tx *op.Tx) (parent Ref, inseparable bool) {
	t := r.space().table
	if t == nil || t.parent == nil {
		return Ref{}, false
	}
	record, _ := r.record(tx)
	return parentOf(record), t.kind == "" || t.export.Inner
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
