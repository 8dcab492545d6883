package table

import (
	"errors"
	"iter"

	"folkmoot/node/internal/op"
)

// errBeingErased makes a record absent, where any other refusal is the caller's to hear.
var errBeingErased = errors.New("the record is being erased")

// judge is the one point that every read of a record passes.
func (t *base) judge(tx *op.Tx, r op.Record) Refusal {
	if r.Header == nil || tx.Caller.Door == op.DoorServer {
		return nil
	}
	if erasing := Erasing(tx); erasing != nil && erasing.Covers(WithKeySubjects(tx, labelsIn(r))...) {
		return func(*op.Tx, Header) error { return errBeingErased }
	}
	return t.askGuards(tx, r)
}

func (t *base) askGuards(tx *op.Tx, r op.Record) Refusal {
	for _, guard := range guards {
		if refusal := guard.Check(tx, Header{t, r}); refusal != nil {
			return refusal
		}
	}
	return nil
}

func (t *base) passesGuards(tx *op.Tx, value any) bool {
	f := t.spec.facts("", value)
	return t.askGuards(tx, op.Record{Header: new(t.headerOf("", value, f, labelsOf(value, f)))}) == nil
}

// admitted is judge for a record that the caller asked for by name, so that a refusal ends the call.
func (t *base) admitted(tx *op.Tx, key string) (op.Record, bool) {
	r, found := t.record(tx, key)
	refusal := t.judge(tx, r)
	if refusal == nil {
		return r, found
	}
	if err := refusal(tx, Header{t, r}); !errors.Is(err, errBeingErased) {
		tx.Scanned(labelsIn(r)) // so that the trail shows the attempt under its subjects
		panic(op.Abort{Err: err})
	}
	return r, false
}

func (t *base) get(tx *op.Tx, key string, passes func(any) bool) any {
	r, found := t.admitted(tx, key)
	if !found {
		return nil
	}
	value := t.current(tx, r)
	if passes != nil && !passes(value) {
		return nil
	}
	tx.Inherit(labelsIn(r)...)
	return value
}

// MayRead reports whether there is a record under key that the caller may read. It decodes nothing.
func (t *base) MayRead(tx *op.Tx, key string) bool {
	r, found := t.record(tx, key)
	return found && t.judge(tx, r) == nil
}

// MustRead ends the call as Get does, if there is a record under key that the caller may not read.
// Call it before replacing or deleting a record that the call has not read.
func (t *base) MustRead(tx *op.Tx, key string) { t.admitted(tx, key) }

// MustReadAll is MustRead for every record that has a label.
func MustReadAll(tx *op.Tx, l op.Label) {
	if !ReadsAll(tx) {
		for ref := range Labelled(tx, l) {
			ref.space().table.MustRead(tx, ref.Key)
		}
	}
}

func (t *base) readable(tx *op.Tx, key string) any {
	if r, found := t.record(tx, key); found && t.judge(tx, r) == nil {
		return t.current(tx, r)
	}
	return nil
}

// decoded is one version of a record, as Member.Decoded keeps it.
type decoded struct {
	version uint64
	value   any
}

func (t *base) peek(tx *op.Tx, key string) any {
	r, found := t.admitted(tx, key)
	if !found {
		return nil
	}
	tx.Inherit(labelsIn(r)...)
	cache := &tx.Member().Decoded
	if known, ok := cache.Load(t.Ref(key)); ok && known.(*decoded).version == r.Version {
		return known.(*decoded).value
	}
	value := t.decode(tx, r)
	if r.Version <= tx.Seq() { // an uncommitted version may yet stand for other bytes
		cache.Store(t.Ref(key), &decoded{r.Version, value})
	}
	return value
}

func (t *base) getUnchecked(tx *op.Tx, key string) any {
	if r, found := t.record(tx, key); found {
		return t.current(tx, r)
	}
	return nil
}

// offer yields a record of a scan, unless the caller may not read it. It reports whether the scan goes on.
func (t *base) offer(tx *op.Tx, cursor string, r op.Record, yield func(string, any) bool) bool {
	if t.judge(tx, r) != nil {
		return true
	}
	value := t.current(tx, r)
	tx.Scanned(labelsIn(r))
	return yield(cursor, value)
}

func (t *base) visit(tx *op.Tx, key string) (value any) {
	if r, found := t.record(tx, key); found {
		t.offer(tx, key, r, func(_ string, offered any) bool { value = offered; return true })
	}
	return value
}

func (t *base) scan(tx *op.Tx, span Span) iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for r := range t.ascend(tx, t.storedSpan(span)) {
			if !t.offer(tx, t.ids.key(r.Name), r, yield) {
				return
			}
		}
	}
}

func (t *base) scanUnchecked(tx *op.Tx, span Span) iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for r := range t.ascend(tx, t.storedSpan(span)) {
			if !yield(t.ids.key(r.Name), t.current(tx, r)) {
				return
			}
		}
	}
}

func (t *base) follow(tx *op.Tx, cursorsAndKeys iter.Seq2[string, string]) iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for cursor, key := range cursorsAndKeys {
			if r, found := t.record(tx, key); found && !t.offer(tx, cursor, r, yield) {
				return
			}
		}
	}
}
