package table

import (
	"iter"
	"math"
	"reflect"
	"strings"

	"github.com/fxamacker/cbor/v2"

	"folkmoot/node/internal/op"
)

// base is the part of a Table that does not depend on its records' type.
type base struct {
	space      *Space
	recordType reflect.Type
	declared   bool
	spec       hooks
	options

	indexes []*index
	parts   []*base // the tables whose Parent this is
}

// tables are in the order of their making, in which a parent comes before its parts.
var tables []*base

func newBase(name string, recordType reflect.Type) *base {
	t := &base{space: NewSpace(name), recordType: recordType, spec: noSpec, options: options{kind: name}}
	t.space.table, tables = t, append(tables, t)
	return t
}

// Source is a Table or a Space.
type Source interface{ source() *Space }

func (s *Space) source() *Space { return s }
func (t *base) source() *Space  { return t.space }

// Times keep their nanoseconds, and strings may hold any bytes. Sorting gives equal records equal bytes.
var (
	encoder, _ = cbor.EncOptions{Time: cbor.TimeRFC3339Nano, Sort: cbor.SortBytewiseLexical}.EncMode()
	decoder, _ = cbor.DecOptions{
		UTF8: cbor.UTF8DecodeInvalid, DefaultMapType: reflect.TypeFor[map[string]any](),
		MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32, MaxNestedLevels: 2 * op.MaxJSONDepth,
	}.DecMode()
)

// Preparer is a record that works out some of its fields, which are not stored, each time that it is decoded.
type Preparer interface{ Prepare() error }

// Decode fills a record, given a pointer to it, from its stored bytes.
func Decode(encoded []byte, into any) error {
	if err := decoder.Unmarshal(encoded, into); err != nil {
		return err
	}
	return prepare(into)
}

func prepare(value any) error {
	if p, ok := value.(Preparer); ok {
		return p.Prepare()
	}
	return nil
}

func (t *base) newValue() any { return reflect.New(t.recordType).Interface() }

// decode returns a pointer to the record as it is stored.
func (t *base) decode(tx *op.Tx, r op.Record) any {
	value := t.newValue()
	tx.Check(Decode(tx.Value(r), value))
	return value
}

// current is decode, allowing for a deadline that the leader has yet to reach.
func (t *base) current(tx *op.Tx, r op.Record) any {
	value := t.decode(tx, r)
	if due := op.Instant(r.Due()); t.lapses && (r.Tag == overdueTag || due != op.Never && due <= tx.Now()) {
		t.spec.lapse(tx, value)
	}
	return value
}

// record returns what the store knows of a key. Its Name is the key's stored form.
func (t *base) record(tx *op.Tx, key string) (op.Record, bool) {
	r, found := t.space.Get(tx, t.ids.stored(key))
	if !found && t.bundled {
		return t.findBundled(tx, t.ids.stored(key))
	}
	return r, found
}

// storedSpan converts a span's cursor. The keys of a table with serial ids have no other useful bounds.
func (t *base) storedSpan(span Span) Span {
	if cursor, ok := strings.CutSuffix(span.From, "\x00"); ok {
		span.From = t.ids.stored(cursor) + "\x00"
	}
	return span
}

// Has reports whether there is a record under key.
func (t *base) Has(tx *op.Tx, key string) bool {
	_, found := t.record(tx, key)
	return found
}

// Count returns the number of records in the span.
func (t *base) Count(tx *op.Tx, span Span) int {
	n := t.space.Count(tx, t.storedSpan(span))
	if t.bundled {
		n += t.countBundled(tx, t.storedSpan(span))
	}
	return n
}

// Keys yields the span's keys in order.
func (t *base) Keys(tx *op.Tx, span Span) iter.Seq[string] {
	return t.keysOf(t.ascend(tx, t.storedSpan(span)))
}

// KeysBackward yields what Keys does, in reverse.
func (t *base) KeysBackward(tx *op.Tx, span Span) iter.Seq[string] {
	return t.keysOf(t.descend(tx, t.storedSpan(span)))
}

func (t *base) keysOf(records iter.Seq[op.Record]) iter.Seq[string] {
	return func(yield func(string) bool) {
		for r := range records {
			if !yield(t.ids.key(r.Name)) {
				return
			}
		}
	}
}

// AnyChanged reports whether an entry changed any record of the table.
func (t *base) AnyChanged(effects op.Effects) bool {
	for range t.space.Changed(effects) {
		return true
	}
	return false
}

// Changed yields the keys that an entry changed, for an observer.
func (t *base) Changed(effects op.Effects) iter.Seq[string] {
	return func(yield func(string) bool) {
		for stored := range t.space.Changed(effects) {
			if !yield(t.ids.key(stored)) {
				return
			}
		}
	}
}

// ChangedIn is Changed for several tables, in one pass over the entry. A record has also changed if its vectors have.
func ChangedIn(effects op.Effects, tables ...Source) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, touch := range effects.Touched {
			name := ownerOf(touch.Name())
			for _, t := range tables {
				if strings.HasPrefix(name, t.source().prefix) && !yield(refAt(strings.Clone(name)).Key) {
					return
				}
			}
		}
	}
}

// Expires returns when the record under key expires, or would but for a hold.
func (t *base) Expires(tx *op.Tx, key string) op.Instant {
	r, _ := t.record(tx, key)
	return t.space.Due(tx, r)
}

// NextID gives out a serial id, for a table whose Spec has IDs.
func (t *base) NextID(tx *op.Tx) string { return t.ids.Next(tx) }

// Ref points to the record under key.
func (t *base) Ref(key string) Ref { return Ref{t.space.name, key} }

// Refs points to each record of the span.
func (t *base) Refs(tx *op.Tx, span Span) iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		t.Keys(tx, span)(func(key string) bool { return yield(t.Ref(key)) })
	}
}
