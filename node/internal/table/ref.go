package table

import (
	"iter"

	"folkmoot/node/internal/op"
)

// Ref points to a record of any table or space, so that erasure, holds and export need know no feature.
type Ref struct{ Table, Key string }

// refAt returns the record that has a name in the store.
func refAt(name string) Ref {
	space, key := locate(name)
	if space.table != nil {
		key = space.table.ids.key(key)
	}
	return Ref{space.name, key}
}

// RawSpec lets erasure and holds reach records that have no labels, because their keys say what they concern.
type RawSpec struct {
	// Kind is as in Spec.
	Kind string
	// Find yields the keys of the records that the label covers.
	Find func(tx *op.Tx, l op.Label) iter.Seq[string]
	// Label is the reverse of Find.
	Label func(key string) op.Label
	// About, if set, returns the subjects by which Find also finds a record.
	About func(tx *op.Tx, key string) op.About
	// Subjects, if set, yields those of About that SubjectsStarting would.
	Subjects func(tx *op.Tx, start op.Subject) iter.Seq[op.Subject]
	// ID and Author are as in Summary. Records that have a Kind need both.
	ID     func(tx *op.Tx, key string) string
	Author func(tx *op.Tx, r op.Record) string
	// Remove is as in Spec. If it is nil, the record is deleted.
	Remove func(tx *op.Tx, key string)
}

// rawSpaces are those that have a RawSpec.
var rawSpaces []*Space

// DeclareRaw gives a space, or a table without labels or serial ids, its RawSpec.
func DeclareRaw(of Source, spec RawSpec) {
	space := of.source()
	if spec.Remove == nil {
		spec.Remove = func(tx *op.Tx, key string) { space.Delete(tx, key) }
	}
	space.raw, rawSpaces = &spec, append(rawSpaces, space)
}

func (r Ref) space() *Space { return spaces[r.Table] }

func (r Ref) record(tx *op.Tx) (op.Record, bool) {
	if t := r.space().table; t != nil {
		return t.record(tx, r.Key)
	}
	return r.space().Get(tx, r.Key)
}

// Kind returns what people call the record, or "" if it only serves another.
func (r Ref) Kind() string {
	if raw := r.space().raw; raw != nil {
		return raw.Kind
	}
	return r.space().table.kind
}

// Version returns a number that changes whenever the record is written, and tells nothing of its value.
func (r Ref) Version(tx *op.Tx) uint64 {
	record, _ := r.record(tx)
	return record.Version
}

// Holdable reports whether a hold can keep the record.
func (r Ref) Holdable() bool {
	return r.Kind() != "" && (r.space().raw != nil || !r.space().table.transient)
}

// Labels returns the record's labels, without reading its value.
func (r Ref) Labels(tx *op.Tx) op.Selection {
	var record op.Record
	if r.space().raw == nil {
		record, _ = r.record(tx)
	}
	return r.labelsOf(tx, record)
}

func (r Ref) labelsOf(tx *op.Tx, record op.Record) op.Selection {
	if raw := r.space().raw; raw != nil && raw.About != nil {
		return op.Select(raw.About(tx, r.Key).With(raw.Label(r.Key))...)
	} else if raw != nil {
		return op.Selection{raw.Label(r.Key)}
	}
	return WithKeySubjects(tx, labelsIn(record))
}

// Resource returns what a contract calls a table's record, without reading its value.
func (r Ref) Resource(tx *op.Tx) string {
	record, _ := r.record(tx)
	return Header{r.space().table, record}.Resource(tx)
}

// Delete is Table.Delete for a table's record.
func (r Ref) Delete(tx *op.Tx) { r.space().table.Delete(tx, r.Key) }
