package ttlstore

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"strconv"

	bolt "go.etcd.io/bbolt"
)

// bbolt keeps what it is given until the commit. Short values are sealed into slabs, to save an allocation each.
const slabBytes, slabValueBytes = 32 << 10, 2 << 10

// writer keeps the first error of a transaction's writes.
type writer struct {
	*file
	tx                     *bolt.Tx
	scratch, context, slab []byte
	err                    error
}

// update runs one durable transaction and returns its id.
func (f *file) update(write func(*writer) error) (id int, err error) {
	err = guardPages(func() error {
		return f.db.Update(func(tx *bolt.Tx) error {
			id = tx.ID()
			w := &writer{file: f, tx: tx}
			err := write(w)
			return cmp.Or(err, w.err)
		})
	})
	return id, err
}

func (w *writer) put(bucket []byte, n uint64, plain []byte) {
	b := w.tx.Bucket(bucket)
	b.FillPercent = 1 // numbers only grow, so no page needs room for more
	w.context = appendAssociated(w.context[:0], bucket, n)
	w.err = cmp.Or(w.err, b.Put(w.context[1:], w.seal(plain))) // it copies the key
}

func (w *writer) seal(plain []byte) []byte {
	if len(plain) > slabValueBytes {
		return w.sealer.Seal(nil, plain, w.context)
	}
	if cap(w.slab) < 2*slabValueBytes {
		w.slab = make([]byte, 0, slabBytes)
	}
	sealed := w.sealer.Seal(w.slab, plain, w.context)
	w.slab = sealed[len(sealed):]
	return sealed
}

func (w *writer) delete(bucket []byte, n uint64) {
	w.err = cmp.Or(w.err, w.tx.Bucket(bucket).Delete(numberKey(n)))
}

// remove deletes records and their values.
func (w *writer) remove(ids []uint64) {
	key := make([]byte, 8)
	for _, bucket := range [][]byte{recordsBucket, valuesBucket} {
		cursor := w.tx.Bucket(bucket).Cursor()
		for _, id := range ids {
			binary.BigEndian.PutUint64(key, id)
			if found, _ := cursor.Seek(key); bytes.Equal(found, key) {
				w.err = cmp.Or(w.err, cursor.Delete())
			}
		}
	}
}

func (w *writer) putRecord(r *Record) {
	w.scratch = r.appendTo(w.scratch[:0])
	w.put(recordsBucket, r.id, w.scratch)
}

func (w *writer) putValue(id uint64, value []byte) {
	if len(value) > 0 {
		w.put(valuesBucket, id, value)
	}
}

// putSummary also writes the format. So an older file keeps its own until it is first changed.
func (w *writer) putSummary(st *state, journalSum uint64) {
	w.err = cmp.Or(w.err, w.tx.Bucket(metaBucket).Put(formatKey, []byte(strconv.Itoa(formatVersion))))
	w.put(metaBucket, summaryNumber, binary.BigEndian.AppendUint64(appendNumbers(st.summary().appendTo(nil), st.nextID()), journalSum))
}
