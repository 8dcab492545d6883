package ttlstore

import (
	"context"
	"fmt"
	"math"

	"github.com/cespare/xxhash/v2"
	bolt "go.etcd.io/bbolt"
)

// verifyStepBytes is how much Verify reads in one view.
const verifyStepBytes = 256 << 10

// Checksum is that of the current state, as [View.Checksum] gives it.
func (s *Store) Checksum() uint64 { return s.state.Load().checksum }

// Verify reads back all that checkpoints have written, past the cache, and
// returns ErrDamaged if any of it is missing or wrong. It works in small steps
// beside everything else, and calls rest after each.
func (s *Store) Verify(ctx context.Context, rest func()) error {
	var name string
	var id, number uint64
	for _, step := range []func(*View) (bool, error){
		func(v *View) (bool, error) { return v.verifyPacks(&id) },
		func(v *View) (bool, error) { return v.verifyRecords(&name) },
		func(v *View) (bool, error) { return v.verifyBlocks(&number) },
		func(v *View) (bool, error) { return true, v.checkJournal() },
	} {
		for done := false; !done; rest() {
			if err := ctx.Err(); err != nil {
				return err
			}
			v, err := s.View(0)
			if err != nil {
				return err
			}
			err = guardPages(func() (err error) {
				done, err = step(v)
				return err
			})
			if v.Close(); err != nil {
				return err
			}
		}
	}
	return nil
}

// verifyPacks opens the index entries and the patches.
func (v *View) verifyPacks(next *uint64) (done bool, err error) {
	reader := packReader{file: v.state.file, tx: v.disk.Tx}
	for size := 0; size < verifyStepBytes; size += len(reader.plain) + recordOverheadBytes {
		if found, err := reader.readFrom(*next); !found || err != nil {
			return true, err
		}
		*next = reader.pack.last + 1
	}
	return false, nil
}

func (v *View) verifyRecords(next *string) (done bool, err error) {
	done, size := true, 0
	v.scan(*next, func(r *Record) bool {
		if size >= verifyStepBytes {
			*next, done = r.Name, false
			return false
		}
		if size += r.Size + recordOverheadBytes; r.Size > 0 && r.id < v.state.firstID {
			err = v.verifyValue(r)
		}
		return err == nil
	})
	return done, err
}

func (v *View) verifyValue(r *Record) error {
	value, err := v.written(r.id)
	if err == nil && xxhash.Sum64(value) != r.valueHash {
		err = fmt.Errorf("%w: value %d fails its checksum", ErrDamaged, r.id)
	}
	return err
}

func (v *View) verifyBlocks(next *uint64) (done bool, err error) {
	for size := 0; size < verifyStepBytes; {
		number, data, err := v.Block(*next)
		if data == nil || number == math.MaxUint64 {
			return true, err
		}
		*next, size = number+1, size+len(data)+recordOverheadBytes
	}
	return false, nil
}

// The index does not know the journal's blocks, so a lost one would pass for one
// that was never put. Each checkpoint therefore stores a sum over their numbers.

func blockDigest(number uint64) uint64 { return xxhash.Sum64(numberKey(number)) }

func sumJournal(tx *bolt.Tx) (sum uint64) {
	cursor := tx.Bucket(blocksBucket).Cursor()
	for key, _ := cursor.First(); key != nil; key, _ = cursor.Next() {
		sum += xxhash.Sum64(key)
	}
	return sum
}

func (f *file) checkJournal(tx *bolt.Tx) error {
	want, err := f.readSummary(tx)
	if err == nil && want.journalSum != sumJournal(tx) {
		err = fmt.Errorf("%w: a block of the journal is missing", ErrDamaged)
	}
	return err
}

func (v *View) checkJournal() error {
	return guardPages(func() error { return v.state.file.checkJournal(v.disk.Tx) })
}

// journalSumAfter gives the sum that the file will have once st's blocks are written.
func (w *writer) journalSumAfter(st *state) (uint64, error) {
	last, err := w.readSummary(w.tx)
	sum := last.journalSum
	blocks(st).Scan(func(number uint64, b block) bool {
		if w.tx.Bucket(blocksBucket).Get(numberKey(number)) != nil {
			sum -= blockDigest(number)
		}
		if b.data != nil {
			sum += blockDigest(number)
		}
		return true
	})
	return sum, err
}
