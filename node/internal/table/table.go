package table

import (
	"iter"
	"reflect"

	"folkmoot/node/internal/op"
)

// Table is a set of records of one type, ordered by key.
//
// Go compiles a generic type's methods again for each type, so these only convert, and base does the work.
type Table[T any] struct {
	Untyped
	base *base
}

// Untyped is the methods of a Table that do not depend on its records' type. Each is described where base has it.
// Has, Keys and Count tell only that records exist, so they ask no guard.
//
// It is an interface because Go also compiles, for each Table, a wrapper for every method of an embedded type, unexported ones included.
type Untyped interface {
	Source
	Announced

	Has(tx *op.Tx, key string) bool
	MayRead(tx *op.Tx, key string) bool
	MustRead(tx *op.Tx, key string)
	Expires(tx *op.Tx, key string) op.Instant
	Ref(key string) Ref

	Keys(tx *op.Tx, span Span) iter.Seq[string]
	KeysBackward(tx *op.Tx, span Span) iter.Seq[string]
	Refs(tx *op.Tx, span Span) iter.Seq[Ref]
	Count(tx *op.Tx, span Span) int
	CountLeasedTo(tx *op.Tx, holder string) int
	Holders(tx *op.Tx) iter.Seq[string]
	AnyErasing(tx *op.Tx, span Span) bool
	AnyLapsed(tx *op.Tx) bool
	Changed(effects op.Effects) iter.Seq[string]
	AnyChanged(effects op.Effects) bool

	NextID(tx *op.Tx) string
	Delete(tx *op.Tx, key string)
	DeleteMoved(tx *op.Tx, key string)
}

// New makes a table. Its name and T's CBOR form, which follows its JSON tags, are stored.
// Without [Declare], its records are the cluster's own, and no export has them.
func New[T any](name string) Table[T] {
	b := newBase(name, reflect.TypeFor[T]())
	return Table[T]{b, b}
}

// typed returns the record that a pointer from base points to, and whether there is one.
func typed[T any](pointer any) (value T, found bool) {
	if pointer == nil {
		return value, false
	}
	return *pointer.(*T), true
}

func typedAll[T any](records iter.Seq2[string, any]) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		records(func(key string, pointer any) bool { return yield(key, *pointer.(*T)) })
	}
}

// Get returns the record under key. The call's audit records inherit its labels.
// If a guard refuses it, the call ends with that refusal.
func (t Table[T]) Get(tx *op.Tx, key string) (T, bool) { return typed[T](t.base.get(tx, key, nil)) }

// GetIf is Get for a record that the feature's own rules may hide from the caller.
// One that does not pass is absent, and the audit trail does not hear of it.
func (t Table[T]) GetIf(tx *op.Tx, key string, passes func(T) bool) (T, bool) {
	return typed[T](t.base.get(tx, key, func(pointer any) bool { return passes(*pointer.(*T)) }))
}

// Test reports whether there is a record under key that the caller may read, and that passes.
// It discloses no record, so the audit trail does not hear of it.
func (t Table[T]) Test(tx *op.Tx, key string, passes func(T) bool) bool {
	value, found := typed[T](t.base.readable(tx, key))
	return found && passes(value)
}

// PassesGuards reports whether the guards would let the caller read a record, if it were stored.
func (t Table[T]) PassesGuards(tx *op.Tx, value T) bool { return t.base.passesGuards(tx, &value) }

// Visit is Scan for one key. It suits a candidate that something other than an Index has found.
func (t Table[T]) Visit(tx *op.Tx, key string) (T, bool) { return typed[T](t.base.visit(tx, key)) }

// Peek is Get for the few records that every call consults. It decodes each
// version once, so the value is shared and must not be modified.
func (t Table[T]) Peek(tx *op.Tx, key string) (T, bool) { return typed[T](t.base.peek(tx, key)) }

// GetUnchecked is Get for bookkeeping that discloses nothing. No guard is asked, and the audit trail does not hear of it.
func (t Table[T]) GetUnchecked(tx *op.Tx, key string) (T, bool) {
	return typed[T](t.base.getUnchecked(tx, key))
}

// Scan yields, in order, the span's records that the caller may read, each with its key.
// The call's audit records inherit their subjects, but for those that op.Collect leaves out of its page.
func (t Table[T]) Scan(tx *op.Tx, span Span) iter.Seq2[string, T] {
	return typedAll[T](t.base.scan(tx, span))
}

// ScanUnchecked is to Scan as GetUnchecked is to Get.
func (t Table[T]) ScanUnchecked(tx *op.Tx, span Span) iter.Seq2[string, T] {
	return typedAll[T](t.base.scanUnchecked(tx, span))
}

// Follow is Scan for the records under some keys, each of which comes, and is yielded, with a cursor.
func (t Table[T]) Follow(tx *op.Tx, cursorsAndKeys iter.Seq2[string, string]) iter.Seq2[string, T] {
	return typedAll[T](t.base.follow(tx, cursorsAndKeys))
}

// Put stores a record for its declared lifetime, which by default is for good.
func (t Table[T]) Put(tx *op.Tx, key string, value T) {
	t.base.put(tx, key, &value, t.base.expiryOf(tx, &value))
}

// PutUntil stores a record that is absent from the given instant on.
func (t Table[T]) PutUntil(tx *op.Tx, key string, value T, expires op.Instant) {
	t.base.put(tx, key, &value, expires)
}

// Update replaces a record and keeps its expiry.
func (t Table[T]) Update(tx *op.Tx, key string, value T) {
	t.base.put(tx, key, &value, t.Expires(tx, key))
}

// Labels returns all the labels that a record has, or would have.
func (t Table[T]) Labels(value T) op.Selection {
	return labelsOf(&value, t.base.spec.facts("", &value))
}
