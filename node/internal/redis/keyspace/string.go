package keyspace

import (
	"bytes"
	"iter"
	"slices"
)

// chunks returns the key's string if it is stored in chunks, or else nil.
func (k *Key) chunks() *chunks {
	if !k.IsChunked() {
		return nil
	}
	return &chunks{k.db.tx, parseRoot(k.db.tx.Value(k.record))}
}

// IsChunked reports whether the key holds a string in chunks, for which Pieces costs less than Value.
func (k *Key) IsChunked() bool { return k.tag().form() == chunked }

// Size returns the length of Value without reading it.
func (k *Key) Size() int {
	if form := k.tag().form(); form == chunked || form == pieced {
		return parseRoot(k.db.tx.Value(k.record)).length
	}
	return k.record.Size
}

// Value returns the key's bytes, which must not be modified, or nil if it is absent.
func (k *Key) Value() []byte {
	k.checkReading()
	return k.value()
}

func (k *Key) checkReading() {
	if k.use&reading == 0 {
		panic("a key that was opened only to be overwritten was asked for its value")
	}
}

func (k *Key) value() []byte {
	if s := k.chunks(); s != nil {
		return slices.Concat(slices.Collect(s.pieces(0, s.length, s.overlapping(0, s.length)))...)
	}
	if d := k.document(); d != nil {
		return bytes.Join(d.pieces, nil)
	}
	if !k.Exists() {
		return nil
	}
	return k.db.tx.Value(k.record)
}

// Pieces yields the bytes of Value with from <= offset < to, in order, and reads little else.
// It stops at the string's end. The pieces must not be modified.
func (k *Key) Pieces(from, to int) iter.Seq[[]byte] {
	k.checkReading()
	if s := k.chunks(); s != nil {
		to = min(to, s.length)
		return s.pieces(from, to, s.overlapping(from, to))
	}
	var whole [][]byte // a function that used k would move every Key to the heap
	if end := min(to, k.record.Size); from < end {
		whole = append(whole, k.value()[from:end])
	}
	return slices.Values(whole)
}

// ManyPlaces is the number of places in a string past which a command takes it whole, since each may cost a chunk.
const ManyPlaces = 1024

// Patch is bytes to write at an offset in a string.
type Patch struct {
	Offset int
	Data   []byte // must not be modified afterwards
}

// Patch writes into the key's string, which it pads with zeros as far as a patch starts.
// It keeps the expiry, and creates the key if it is absent.
func (k *Key) Patch(event Event, patches ...Patch) error {
	tx, length := k.db.tx, k.Size()
	for _, p := range patches {
		length = max(length, p.Offset+len(p.Data))
	}
	if err := CheckSize(tx, uint64(length)); err != nil {
		return err
	}
	if length <= maxPatchedBytes || len(patches) > ManyPlaces {
		value := make([]byte, length)
		copy(value, k.Value())
		for _, p := range patches {
			copy(value[p.Offset:], p.Data)
		}
		return k.Update(event, String, value)
	}
	return k.write(event, k.effectOfPut(event, k.Expires()), k.Expires(), func() {
		s := k.chunks()
		if s == nil {
			s = newChunks(tx, k.Value())
		}
		for _, p := range patches {
			s.write(p.Offset, p.Data)
		}
		k.store(chunked, s.encode(), k.Expires())
	})
}
