package ttlstore

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"sync"

	bolt "go.etcd.io/bbolt"
)

// loadRun records fit in a processor's cache, where they are sorted, so that each goes into the tree near the last.
const loadRun = 8192

// load rebuilds the index, and checks it against the last checkpoint's summary.
func (f *file) load() (st *state, dead tombstones, err error) {
	err = f.db.View(func(tx *bolt.Tx) error {
		if tx.Bucket(recordsBucket) == nil || tx.Bucket(valuesBucket) == nil || tx.Bucket(blocksBucket) == nil {
			return fmt.Errorf("%w: a bucket is missing", ErrDamaged)
		}
		plain, err := f.open(metaBucket, summaryNumber, tx.Bucket(metaBucket).Get(numberKey(summaryNumber)))
		if err != nil {
			return err
		}
		d := decoder{rest: plain}
		want := d.summary()
		st = newState(f, d.number())
		st.stamp, st.fileTx = want.stamp, tx.ID()
		st.slots.reserve(int(want.records))
		if dead, err = f.loadTombstones(tx); err != nil {
			return err
		}
		return cmp.Or(f.loadRecords(tx, dead, st), want.check(st), f.checkJournal(tx))
	})
	return st, dead, err
}

// loadRecords opens and sorts on this goroutine, and builds the trees on another.
func (f *file) loadRecords(tx *bolt.Tx, dead tombstones, into *state) (err error) {
	runs := make(chan []*Record, 2)
	var building sync.WaitGroup
	var repeated error
	building.Go(func() {
		for run := range runs {
			for _, r := range run {
				if !into.add(*r) {
					repeated = fmt.Errorf("%w: a dead record has no tombstone", ErrDamaged)
				}
			}
		}
	})
	defer func() {
		close(runs)
		building.Wait()
		err = cmp.Or(err, repeated)
	}()

	var run []*Record
	var plain []byte
	associated := make([]byte, 0, associatedBytes)
	cursor := tx.Bucket(recordsBucket).Cursor()
	for key, sealed := cursor.First(); key != nil; key, sealed = cursor.Next() {
		if len(key) != 8 {
			return fmt.Errorf("%w: a record has no id", ErrDamaged)
		}
		id := binary.BigEndian.Uint64(key)
		if dead.has(id) {
			continue
		}
		if plain, err = f.openInto(plain, associated, recordsBucket, id, sealed); err != nil {
			return err
		}
		if run = append(run, (&decoder{rest: plain}).record(id)); len(run) == loadRun {
			runs <- sortedByName(run)
			run = make([]*Record, 0, loadRun)
		}
	}
	runs <- sortedByName(run)
	return nil
}

func sortedByName(run []*Record) []*Record {
	slices.SortFunc(run, func(a, b *Record) int { return strings.Compare(a.Name, b.Name) })
	return run
}
