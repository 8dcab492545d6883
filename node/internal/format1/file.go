package format1

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"time"

	"github.com/cespare/xxhash/v2"
	bolt "go.etcd.io/bbolt"

	"folkmoot/ttlstore"
	"folkmoot/ttlstore/durable"
)

// ConvertFile replaces a store's file of format 1 with one of this version that has the same records.
//
// It restores a new store from a snapshot of the old one, since a snapshot of format 1 is still
// understood. The old file is only read, and the last step is a rename, so after a kill it can be called again.
func ConvertFile(path string, sealer ttlstore.Sealer) error {
	draft := path + ".converting"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	err := convertInto(draft, path, sealer)
	if err == nil {
		err = durable.Rename(draft, path)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("convert %s from format 1: %w", path, err), os.RemoveAll(draft))
	}
	return nil
}

func convertInto(draft, path string, sealer ttlstore.Sealer) (err error) {
	old, err := bolt.Open(path, 0o600, &bolt.Options{ReadOnly: true, Timeout: time.Second})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, old.Close()) }() // which waits for the reader below
	store, err := ttlstore.Open(draft, ttlstore.Options{Sealer: sealer})
	if err != nil {
		return err
	}
	snapshot, w := io.Pipe()
	go func() {
		w.CloseWithError(old.View(func(tx *bolt.Tx) error {
			return (&oldFile{tx: tx, sealer: sealer, out: bufio.NewWriterSize(w, 256<<10), sum: xxhash.New()}).writeSnapshot()
		}))
	}()
	return errors.Join(store.Restore(snapshot), snapshot.Close(), store.Close())
}

// oldFile has four buckets, whose keys are numbers of eight bytes. Each value is sealed under
// its bucket's first letter and its key. A record's index entry and its value have the same key.
type oldFile struct {
	tx     *bolt.Tx
	sealer ttlstore.Sealer
	out    *bufio.Writer
	sum    *xxhash.Digest
}

// The keys in the bucket "meta". The list of the dead names records that had yet to be removed.
var summaryKey, deadKey = []byte{7: 0}, []byte{7: 1}

// The summary is these many numbers, and in all but the earliest files then a sum over the keys of the journal.
const (
	recordCountAt  = 5
	summaryNumbers = 8 // the last is the next id, which a snapshot leaves out
)

func damaged(what any) error { return fmt.Errorf("%w: %v", ttlstore.ErrDamaged, what) }

// writeSnapshot leaves it to the restore to check the records against the summary, and each value against its record.
func (f *oldFile) writeSnapshot() (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil { // a bucket is missing, or a page is broken
			err = damaged(cause)
		}
	}()
	plain, err := f.open("meta", summaryKey)
	if err != nil {
		return err
	}
	summary, journalSum := numbers(plain, summaryNumbers)
	head := []byte{1} // the format
	for _, n := range summary[:summaryNumbers-1] {
		head = binary.AppendUvarint(head, n)
	}
	if err := f.frame(head, nil); err != nil {
		return err
	}
	if err := f.writeRecords(summary[recordCountAt]); err != nil {
		return err
	}
	if err := f.writeBlocks(journalSum); err != nil {
		return err
	}
	if err := f.frame(nil, f.sum.Sum(nil)); err != nil {
		return err
	}
	return f.out.Flush()
}

func (f *oldFile) writeRecords(want uint64) error {
	dead, err := f.dead()
	if err != nil {
		return err
	}
	var count uint64
	err = f.tx.Bucket([]byte("records")).ForEach(func(key, sealed []byte) error {
		if dead[binary.BigEndian.Uint64(key)] {
			return nil
		}
		count++
		entry, err := f.unseal("records", key, sealed)
		if err != nil {
			return err
		}
		value, err := f.open("values", key)
		if err != nil {
			return err
		}
		return f.frame(entry, value)
	})
	if err == nil && count != want {
		err = damaged(fmt.Sprintf("found %d records, expected %d", count, want))
	}
	return err
}

func (f *oldFile) dead() (map[uint64]bool, error) {
	plain, err := f.open("meta", deadKey)
	gaps, _ := numbers(plain, len(plain))
	dead, id := make(map[uint64]bool, len(gaps)), uint64(0)
	for _, gap := range gaps {
		id += gap
		dead[id] = true
	}
	return dead, err
}

func (f *oldFile) writeBlocks(wantSum []byte) error {
	var sum uint64
	err := f.tx.Bucket([]byte("blocks")).ForEach(func(key, sealed []byte) error {
		sum += xxhash.Sum64(key)
		data, err := f.unseal("blocks", key, sealed)
		if err != nil {
			return err
		}
		return f.frame(binary.AppendUvarint(nil, binary.BigEndian.Uint64(key)), data)
	})
	if err == nil && len(wantSum) > 0 && binary.BigEndian.Uint64(wantSum) != sum {
		err = damaged("a block of the journal is missing")
	}
	return err
}

// open returns nothing for a key that is absent, as that of an empty value is.
func (f *oldFile) open(bucket string, key []byte) ([]byte, error) {
	if sealed := f.tx.Bucket([]byte(bucket)).Get(key); sealed != nil {
		return f.unseal(bucket, key, sealed)
	}
	return nil, nil
}

func (f *oldFile) unseal(bucket string, key, sealed []byte) ([]byte, error) {
	plain, err := f.sealer.Open(nil, sealed, append([]byte{bucket[0]}, key...))
	if err != nil {
		return nil, damaged(fmt.Sprintf("%x in %s: %v", key, bucket, err))
	}
	return plain, nil
}

func (f *oldFile) frame(head, body []byte) (err error) {
	for _, part := range [][]byte{head, body} {
		_, _ = f.sum.Write(part) // a hash never fails
		_, _ = f.out.Write(binary.AppendUvarint(f.out.AvailableBuffer(), uint64(len(part))))
		_, err = f.out.Write(part) // it repeats an earlier error
	}
	return err
}

// numbers reads up to limit varints.
func numbers(data []byte, limit int) (read []uint64, rest []byte) {
	for len(read) < limit {
		n, width := binary.Uvarint(data)
		if width <= 0 {
			break
		}
		read, data = append(read, n), data[width:]
	}
	return read, data
}
