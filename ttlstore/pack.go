package ttlstore

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"sort"

	bolt "go.etcd.io/bbolt"
)

// A pack holds the records of one range of ids, and is never changed once it is written.
// What happens to them afterwards goes into the pack's patch, until the cleaner rewrites the pack.
//
// Each pack is a bucket of its own, under its last id. A plain value would not do: bbolt keeps
// two to four of them on the same pages, and writes them all again when one comes or goes.
const (
	packBytes = 64 << 10
	// A larger value has a bucket to itself, so the cleaner never copies it. Its index entry is still in a pack.
	maxPackedValueBytes = packBytes / 2
)

// The keys in a pack's bucket. A large value's bucket has only the last.
var (
	entriesKey = []byte("entries") // one sealed message, so that a start opens no value
	tableKey   = []byte("table")   // a row for each record, in order: its id, and where its value ends
	valuesKey  = []byte("values")  // each sealed by itself, so that a read opens one
)

const (
	idBytes  = 8
	rowBytes = idBytes + 2
)

// pack is what the store remembers of one, to tell when cleaning it pays.
type pack struct {
	first, last uint64 // ids
	records     int    // that are alive
	bytes       int
	deadBytes   int // an estimate
	patchBytes  int
}

// packFrom returns the first pack that ends at or after id, or nil.
func (f *file) packFrom(id uint64) *pack {
	i := sort.Search(len(f.packs), func(i int) bool { return f.packs[i].last >= id })
	if i == len(f.packs) {
		return nil
	}
	return &f.packs[i]
}

// packEntry is a record's encoded index entry. In a patch, an empty one says that the record is dead.
type packEntry struct {
	id      uint64
	encoded []byte
}

func (e packEntry) isDead() bool { return len(e.encoded) == 0 }

// appendTo encodes an entry of a list that is in order of id.
func (e packEntry) appendTo(dst []byte, previousID uint64) []byte {
	return appendSized(binary.AppendUvarint(dst, e.id-previousID), e.encoded)
}

// packEntries appends all that is left to dst.
func (d *decoder) packEntries(dst []packEntry) []packEntry {
	for id := uint64(0); len(d.rest) > 0 && !d.short; {
		id += d.number()
		dst = append(dst, packEntry{id, d.sized()})
	}
	return dst
}

// overlay appends both lists to dst, in order of id. For an id that is in both, it takes the newer entry.
func overlay(dst, older, newer []packEntry) []packEntry {
	for len(older) > 0 && len(newer) > 0 {
		order := cmp.Compare(older[0].id, newer[0].id)
		if order < 0 {
			dst = append(dst, older[0])
		} else {
			dst, newer = append(dst, newer[0]), newer[1:]
		}
		if order <= 0 {
			older = older[1:]
		}
	}
	return append(append(dst, older...), newer...)
}

// packValues is valid for as long as the transaction that it was read in.
type packValues struct{ table, values []byte }

func valuesOf(b *bolt.Bucket) packValues { return packValues{b.Get(tableKey), b.Get(valuesKey)} }

func (p packValues) rows() int { return len(p.table) / rowBytes }

func (p packValues) id(row int) uint64 { return binary.BigEndian.Uint64(p.table[row*rowBytes:]) }

func (p packValues) end(row int) int {
	if row < 0 {
		return 0
	}
	return int(binary.BigEndian.Uint16(p.table[row*rowBytes+idBytes:]))
}

func (p packValues) covers(id uint64) bool {
	return p.rows() > 0 && p.id(0) <= id && id <= p.id(p.rows()-1)
}

// sealed returns nothing for a value that is empty or large. The table
// needs no seal: a damaged row leads to nothing, or to bytes that do not open under id.
func (p packValues) sealed(id uint64) []byte {
	row := sort.Search(p.rows(), func(row int) bool { return p.id(row) >= id })
	if row == p.rows() || p.id(row) != id {
		return nil
	}
	if start, end := p.end(row-1), p.end(row); start <= end && end <= len(p.values) {
		return p.values[start:end]
	}
	return nil
}

// valueReader finds values in one transaction. It remembers the last pack,
// since records that are read together, as a list's elements are, were often written together.
type valueReader struct{ last packValues }

// read is for a value that is not empty.
func (r *valueReader) read(f *file, tx *bolt.Tx, id uint64) ([]byte, error) {
	if !r.last.covers(id) {
		packs := tx.Bucket(packsBucket)
		key, _ := packs.Cursor().Seek(numberKey(id))
		if b := packs.Bucket(key); b != nil {
			r.last = valuesOf(b)
		}
	}
	sealed := r.last.sealed(id)
	if len(sealed) == 0 {
		b := tx.Bucket(largeBucket).Bucket(numberKey(id))
		if b == nil {
			return nil, fmt.Errorf("%w: value %d is missing", ErrDamaged, id)
		}
		sealed = b.Get(valuesKey)
	}
	return f.open(nil, valuesKey, id, sealed)
}

// written returns a value from the file.
func (v *View) written(id uint64) (value []byte, err error) {
	if v.reader == nil {
		v.reader = new(valueReader)
	}
	err = guardPages(func() (err error) {
		value, err = v.reader.read(v.state.file, v.disk.Tx, id)
		return err
	})
	return value, err
}

// packReader opens one pack after another, into the same buffers.
type packReader struct {
	file *file
	tx   *bolt.Tx

	// Of the pack that was read last.
	pack   pack
	live   []packEntry
	values packValues

	plain   []byte
	written []packEntry
	patch   patch
}

// read opens the pack whose last id is given, and applies its patch.
func (r *packReader) read(last uint64) (err error) {
	b := r.tx.Bucket(packsBucket).Bucket(numberKey(last))
	if b == nil {
		return fmt.Errorf("%w: pack %d is missing", ErrDamaged, last)
	}
	sealed := b.Get(entriesKey)
	if r.plain, err = r.file.open(r.plain[:0], entriesKey, last, sealed); err != nil {
		return err
	}
	if err := r.patch.read(r.file, r.tx, last); err != nil {
		return err
	}
	r.written = (&decoder{rest: r.plain}).packEntries(r.written[:0])
	r.live = slices.DeleteFunc(overlay(r.live[:0], r.written, r.patch.entries), packEntry.isDead)
	r.values = valuesOf(b)
	r.pack = pack{
		first: r.written[0].id, last: last, records: len(r.live),
		bytes:     len(sealed) + len(r.values.table) + len(r.values.values),
		deadBytes: r.patch.deadBytes, patchBytes: len(r.patch.plain),
	}
	return nil
}

// readKnown also checks the pack against what the store remembers, so that a lost patch brings back no record.
func (r *packReader) readKnown(p pack) error {
	err := r.read(p.last)
	if err == nil && r.pack.records != p.records {
		err = fmt.Errorf("%w: pack %d has %d records, and should have %d", ErrDamaged, p.last, r.pack.records, p.records)
	}
	return err
}

// readFrom opens the first pack that ends at or after id, if there is one.
func (r *packReader) readFrom(id uint64) (found bool, err error) {
	key, _ := r.tx.Bucket(packsBucket).Cursor().Seek(numberKey(id))
	switch len(key) {
	case 0:
		return false, nil
	case idBytes:
		return true, r.read(binary.BigEndian.Uint64(key))
	}
	return true, fmt.Errorf("%w: a pack has no id", ErrDamaged)
}
