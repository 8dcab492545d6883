package ttlstore

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"sync"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"folkmoot/ttlstore/bolttx"
)

// packSlackBytes is the room that a pack leaves for its last row, two seals and
// bbolt's own headers. Full packs then take the same number of pages, so each fits where another was.
const packSlackBytes = 256

var packBuffers = sync.Pool{New: func() any { return new([packBytes]byte) }}

// writer keeps the first error of a transaction's writes.
type writer struct {
	*file
	tx  *bolt.Tx
	err error

	// The pack that is being filled.
	filling                pack
	entries, table, values []byte

	made             []pack             // in order
	borrowed         []*[packBytes]byte // bbolt keeps what it is given until the commit
	scratch, context []byte
}

// update runs one durable transaction. Records must be put in order of id, and
// no pack that it makes may overlap one that stays. After an error the file must not be written again.
func (f *file) update(write func(*writer) error) error {
	w := &writer{file: f}
	err := guardPages(func() error {
		return bolttx.Update(f.db, func(tx *bolt.Tx) error {
			if tx.ID() <= f.lastTx {
				return errRolledBack
			}
			w.tx, f.lastTx = tx, tx.ID()
			if err := write(w); err != nil {
				return err
			}
			w.endPack()
			return w.err
		})
	})
	for _, buffer := range w.borrowed {
		packBuffers.Put(buffer)
	}
	f.packs = mergePacks(slices.DeleteFunc(f.packs, func(p pack) bool { return p.records == 0 }), w.made)
	return err
}

// mergePacks works from the end, where most packs are added.
func mergePacks(packs, added []pack) []pack {
	kept := len(packs)
	packs = append(packs, added...)
	for at := len(packs) - 1; len(added) > 0; at-- {
		if next := added[len(added)-1]; kept == 0 || packs[kept-1].last < next.last {
			packs[at], added = next, added[:len(added)-1]
		} else {
			kept--
			packs[at] = packs[kept]
		}
	}
	return packs
}

func (w *writer) keepError(err error) { w.err = cmp.Or(w.err, err) }

func (w *writer) seal(dst, kind []byte, n uint64, plain []byte) []byte {
	w.context = appendAssociated(w.context[:0], kind, n)
	return w.sealer.Seal(dst, plain, w.context)
}

func (w *writer) put(bucket []byte, n uint64, plain []byte) {
	b := w.tx.Bucket(bucket)
	b.FillPercent = 1 // numbers only grow, so no page needs room for more
	w.keepError(b.Put(numberKey(n), w.seal(nil, bucket, n, plain)))
}

func (w *writer) delete(bucket []byte, n uint64) {
	w.keepError(w.tx.Bucket(bucket).Delete(numberKey(n)))
}

// putBucket makes a bucket under the number n, from keys that are each followed by a value.
func (w *writer) putBucket(parent []byte, n uint64, keysAndValues ...[]byte) {
	b, err := w.tx.Bucket(parent).CreateBucket(numberKey(n))
	for i := 0; i < len(keysAndValues) && err == nil; i += 2 {
		err = b.Put(keysAndValues[i], keysAndValues[i+1])
	}
	w.keepError(err)
}

func (w *writer) putRecord(r *Record, value []byte) {
	w.scratch = r.appendTo(w.scratch[:0])
	w.putEntry(packEntry{r.id, w.scratch}, value)
}

// putEntry seals a value, and adds it to the pack that is being filled.
func (w *writer) putEntry(e packEntry, value []byte) {
	if len(value) > maxPackedValueBytes {
		w.putLarge(e.id, value)
		value = nil
	}
	if w.makeRoom(e, value); len(value) > 0 {
		w.values = w.seal(w.values, valuesKey, e.id, value)
	}
	w.addRow(e)
}

func (w *writer) putLarge(id uint64, value []byte) {
	w.putBucket(largeBucket, id, valuesKey, w.seal(nil, valuesKey, id, value))
}

func (w *writer) removeLarge(id uint64) {
	if err := w.tx.Bucket(largeBucket).DeleteBucket(numberKey(id)); !errors.Is(err, bolterrors.ErrBucketNotFound) {
		w.keepError(err) // a lost value does no harm once it is dead
	}
}

// moveEntry is putEntry for a value that is sealed already.
func (w *writer) moveEntry(e packEntry, sealed []byte) {
	w.makeRoom(e, sealed)
	w.values = append(w.values, sealed...)
	w.addRow(e)
}

func (w *writer) makeRoom(e packEntry, value []byte) {
	if len(w.entries)+len(w.table)+len(w.values)+len(e.encoded)+len(value) > packBytes-packSlackBytes {
		w.endPack()
	}
	if w.filling.records == 0 {
		buffer := packBuffers.Get().(*[packBytes]byte)
		w.borrowed = append(w.borrowed, buffer)
		w.filling.first, w.values = e.id, buffer[:0]
	}
}

func (w *writer) addRow(e packEntry) {
	w.entries = e.appendTo(w.entries, w.filling.last)
	w.table = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint64(w.table, e.id), uint16(len(w.values)))
	w.filling.last = e.id
	w.filling.records++
}

// endPack writes the pack that is being filled, if it has a record.
func (w *writer) endPack() {
	p := w.filling
	if p.records == 0 {
		return
	}
	tableAt, entriesAt := len(w.values), len(w.values)+len(w.table)
	all := w.seal(append(w.values, w.table...), entriesKey, p.last, w.entries)
	w.putBucket(packsBucket, p.last, entriesKey, all[entriesAt:], tableKey, all[tableAt:entriesAt], valuesKey, all[:tableAt])
	p.bytes = len(all)
	w.made = append(w.made, p)
	w.filling, w.entries, w.table, w.values = pack{}, w.entries[:0], w.table[:0], nil
}

// removePack leaves alone the large values that the pack's records have.
func (w *writer) removePack(p *pack) {
	w.keepError(w.tx.Bucket(packsBucket).DeleteBucket(numberKey(p.last)))
	w.delete(patchesBucket, p.last)
	p.records = 0
}

func (w *writer) putSummary(s fileSummary) { w.put(metaBucket, summaryNumber, s.appendTo(nil)) }
