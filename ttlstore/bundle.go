package ttlstore

import (
	"bytes"
	"iter"
	"slices"
)

// Bundle is records that are stored together as the value of another, so that the index
// needs no memory for them. It has their names, headers and values, in order of name.
type Bundle []byte

// Append adds a record, whose name must follow those that the bundle has.
func (b Bundle) Append(name string, h *Header, value []byte) Bundle {
	var header []byte
	if h != nil {
		header = h.appendTo(nil)
	}
	return appendSized(appendSized(appendSized(b, name), header), value)
}

// Records yields those whose names are at least from and, unless key is empty, whose headers have that key.
// Each carries its value, which [View.Value] returns.
func (b Bundle) Records(from, key string) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		wanted := []byte(key)
		for d := (decoder{rest: b}); len(d.rest) > 0 && !d.short; {
			name, header, value := d.sized(), d.sized(), d.sized()
			if string(name) < from || !bytes.Contains(header, wanted) {
				continue
			}
			if r := carrying(name, header, value); (key == "" || slices.Contains(r.Keys(), key)) && !yield(r) {
				return
			}
		}
	}
}

// carrying makes a record that is in no store. No stored value has its id, and it looks as if its value were cached.
func carrying(name, header, value []byte) Record {
	r := Record{Name: string(name), Size: len(value), holder: new(version)}
	if len(header) > 0 {
		r.Header = (&decoder{rest: header}).header()
	}
	if len(value) > 0 {
		r.holder.cached.Store(&value[0])
	}
	return r
}
