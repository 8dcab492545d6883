package table

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"iter"

	"folkmoot/node/internal/op"
)

// Form is how records look in an export, where that is not how they are stored. It needs Get, and Put unless the records lapse.
type Form[F any] struct {
	// Keys yields the keys of a full export. A table's are the default.
	Keys func(tx *op.Tx) iter.Seq[string]
	// Get reports false if there is no record to export.
	Get func(tx *op.Tx, key string) (F, bool)
	Put func(tx *op.Tx, key string, value F, expires op.Instant) error

	// Key returns the key that a value belongs under.
	Key func(F) string
	// Labels returns those that a value has.
	Labels func(F) []op.Label
	// Expires returns when a record expires, where AddExport has no table to ask.
	Expires func(tx *op.Tx, key string) op.Instant
	// Parent returns what a value is part of, where no Spec says so.
	Parent func(key string, value F) Ref
	// Taken reports whether another record has something that this one needs, such as its name.
	Taken func(tx *op.Tx, key string, value F) bool
	// Same replaces the comparison of every field.
	Same func(here, arriving F) bool
}

// ExportAs gives a table's records another form in exports. The rest of its Spec still applies.
func ExportAs[F any](t Source, f Form[F]) { forms[t.source().name] = f.untyped() }

// AddExport declares records of an export that are no one table's, or that leave under other keys than their table's.
// They follow every table's records. Under a table's name, they take the place of that table's.
func AddExport[F any](name string, export Export, f Form[F]) {
	AddExporter(f.untyped().exporter(name, export))
}

// form is a Form without its type parameter. Each value is a pointer to an F.
type form struct {
	table    *base // or nil
	newValue func() any
	keys     func(tx *op.Tx) iter.Seq[string]
	get      func(tx *op.Tx, key string) any
	put      func(tx *op.Tx, key string, value any, expires op.Instant) error
	key      func(value any) (key string, declared bool)
	labels   func(value any) []op.Label
	expires  func(tx *op.Tx, key string) op.Instant
	parent   func(key string, value any) Ref
	taken    func(tx *op.Tx, key string, value any) bool
	same     func(here, arriving any) bool
}

func (f Form[F]) untyped() form {
	u := form{
		newValue: func() any { return new(F) },
		keys:     f.Keys,
		expires:  f.Expires,
		get: func(tx *op.Tx, key string) any {
			if value, found := f.Get(tx, key); found {
				return &value
			}
			return nil
		},
		put: func(tx *op.Tx, key string, value any, expires op.Instant) error {
			return f.Put(tx, key, *value.(*F), expires)
		},
	}
	if f.Key != nil {
		u.key = func(value any) (string, bool) { return f.Key(*value.(*F)), true }
	}
	if f.Labels != nil {
		u.labels = func(value any) []op.Label { return op.Select(f.Labels(*value.(*F))...) }
	}
	if f.Parent != nil {
		u.parent = func(key string, value any) Ref { return f.Parent(key, *value.(*F)) }
	}
	if f.Taken != nil {
		u.taken = func(tx *op.Tx, key string, value any) bool { return f.Taken(tx, key, *value.(*F)) }
	}
	if f.Same != nil {
		u.same = func(here, arriving any) bool { return f.Same(*here.(*F), *arriving.(*F)) }
	}
	return u
}

func (f form) exporter(name string, export Export) *Exporter {
	if f.key == nil {
		f.key = noSpec.key
	}
	if f.same == nil {
		f.same = func(here, arriving any) bool { return bytes.Equal(op.Encode(here), op.Encode(arriving)) }
	}
	return &Exporter{Table: name, Export: export, Keys: f.keys, Read: f.read, Inspect: f.inspect, Restore: f.restore}
}

func (f form) read(tx *op.Tx, key string) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		value := f.get(tx, key)
		if value == nil {
			return
		}
		item := Item{Value: op.Encode(value)}
		if t := f.table; t != nil {
			r, _ := t.record(tx, key)
			item.Expires, item.Labels, item.Parent, item.Parts = t.space.Due(tx, r), labelsIn(r), parentOf(r), t.innerParts(tx, key)
		}
		if f.labels != nil {
			item.Labels = f.labels(value)
		}
		if f.expires != nil {
			item.Expires = f.expires(tx, key)
		}
		if f.parent != nil {
			item.Parent = f.parent(key, value)
		}
		yield(item)
	}
}

// parse returns a record of an export, and the key that it goes under. A serial id is always the value's own.
func (f form) parse(key string, data json.RawMessage) (string, any, error) {
	value := f.newValue()
	decode := op.DecodeStrictly
	if f.table != nil && f.table.export.Lapses { // it will not be stored, so no field can be lost
		decode = json.Unmarshal
	}
	if err := cmp.Or(decode(data, value), prepare(value)); err != nil {
		return "", nil, err
	}
	switch own, declared := f.key(value); {
	case declared && f.table != nil && f.table.ids.Counter != "":
		if _, ok := f.table.ids.Parse(own); !ok {
			return "", nil, fmt.Errorf("its id must be like %s, not %.200q", f.table.ids.Format(1), own)
		}
		return own, value, nil
	case declared && own != key:
		return "", nil, fmt.Errorf("its value belongs under the key %.200q", own)
	}
	return key, value, nil
}

func (f form) inspect(tx *op.Tx, key string, data json.RawMessage) (match Match, labels []op.Label, _ error) {
	key, value, err := f.parse(key, data)
	if err != nil {
		return Free, nil, err
	}
	switch here := f.get(tx, key); {
	case here != nil && f.same(here, value):
		match = Same
	case here != nil, f.taken != nil && f.taken(tx, key, value):
		match = InUse
	}
	if f.labels != nil {
		labels = f.labels(value)
	}
	return match, labels, nil
}

func (f form) restore(tx *op.Tx, key string, data json.RawMessage, expires op.Instant) error {
	key, value, err := f.parse(key, data)
	if err != nil {
		return err
	}
	if t := f.table; t != nil && t.ids.Counter != "" {
		t.ids.Reserve(tx, key)
	}
	return f.put(tx, key, value, expires)
}
