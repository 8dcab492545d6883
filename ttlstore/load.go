package ttlstore

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	bolt "go.etcd.io/bbolt"
)

// load rebuilds the index, and checks it against the last checkpoint's summary.
func (f *file) load() (st *state, err error) {
	err = f.db.View(func(tx *bolt.Tx) error {
		if slices.ContainsFunc(buckets, func(name []byte) bool { return tx.Bucket(name) == nil }) {
			return fmt.Errorf("%w: a bucket is missing", ErrDamaged)
		}
		want, err := f.readSummary(tx)
		if err != nil {
			return err
		}
		st = newState(f, want.nextID)
		st.stamp, st.fileTx, f.lastTx = want.stamp, tx.ID(), tx.ID()
		return cmp.Or(f.loadRecords(tx, st, int(want.records)), want.check(st), f.checkJournal(tx))
	})
	return st, err
}

// loadRecords opens the packs and builds the tree of names on this goroutine, and the rest of the index on another.
// That one takes the records in order of id: it is their order in memory, and often nearly that of their deadlines.
func (f *file) loadRecords(tx *bolt.Tx, into *state, expected int) error {
	loaded := make(chan []*slot, 1024)
	var indexing sync.WaitGroup
	defer indexing.Wait()
	indexing.Go(func() {
		into.slots.reserve(expected)
		for slots := range loaded {
			for _, s := range slots {
				into.enter(s)
			}
		}
	})

	all := make([]sortItem, 0, expected)
	if err := f.loadPacks(tx, loaded, &all); err != nil {
		return err
	}
	sortByName(all, 0)
	for _, item := range all {
		if !into.order(item.slot) {
			return fmt.Errorf("%w: a dead record is in no patch", ErrDamaged)
		}
	}
	return nil
}

// loadPacks makes a slot for each live record. It sends those of each pack to loaded, which it closes, and adds them to all.
func (f *file) loadPacks(tx *bolt.Tx, loaded chan<- []*slot, all *[]sortItem) error {
	defer close(loaded)
	for reader := (packReader{file: f, tx: tx}); ; {
		if found, err := reader.readFrom(reader.pack.last + 1); !found || err != nil {
			return err
		}
		f.packs = append(f.packs, reader.pack)
		slots := make([]*slot, len(reader.live))
		for i, e := range reader.live {
			slots[i] = slotOf((&decoder{rest: e.encoded}).record(e.id))
			*all = append(*all, sortItem{slot: slots[i]})
		}
		loaded <- slots
	}
}
