package ttlstore

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sync/errgroup"

	"folkmoot/ttlstore/bolttx"
)

// manyRecords make a load long enough to pause the collector for.
const manyRecords = 100_000

var collectorPaused sync.Mutex

// pauseCollector is for a load, which makes little garbage. The collector would mark the growing index again and again.
func pauseCollector() (resume func()) {
	collectorPaused.Lock() // or a second load would take the pause for the setting to restore
	percent := debug.SetGCPercent(-1)
	return func() {
		debug.SetGCPercent(percent)
		collectorPaused.Unlock()
	}
}

// load rebuilds the index, and checks it against the last checkpoint's summary.
func (f *file) load() (st *state, err error) {
	err = bolttx.View(f.db, func(tx *bolt.Tx) error {
		if slices.ContainsFunc(buckets, func(name []byte) bool { return tx.Bucket(name) == nil }) {
			return fmt.Errorf("%w: a bucket is missing", ErrDamaged)
		}
		want, err := f.readSummary(tx)
		if err != nil {
			return err
		}
		if want.records >= manyRecords {
			defer pauseCollector()()
		}
		st = newState(f, want.nextID)
		st.stamp, st.fileTx, f.lastTx = want.stamp, tx.ID(), tx.ID()
		return cmp.Or(f.loadRecords(tx, st, int(want.records)), want.check(st), f.checkJournal(tx))
	})
	return st, err
}

// loadRecords builds the tree of names on this goroutine, and the rest of the index on another. That one takes
// the records about in order of id: it is their order in memory, and often nearly that of their deadlines.
func (f *file) loadRecords(tx *bolt.Tx, into *state, expected int) error {
	cursor := tx.Bucket(packsBucket).Cursor()
	for key, _ := cursor.First(); len(key) == idBytes; key, _ = cursor.Next() {
		f.packs = append(f.packs, pack{last: binary.BigEndian.Uint64(key)})
	}
	loaded := make(chan []*slot, len(f.packs))
	var indexing sync.WaitGroup
	defer indexing.Wait()
	indexing.Go(func() {
		into.slots.reserve(expected)
		for slots := range loaded {
			for few := range slices.Chunk(slots, PrefetchNames) {
				into.slots.prefetchBuckets(few)
				for _, s := range few {
					into.enter(s)
				}
			}
		}
	})

	byPack, err := f.loadPacks(loaded)
	if close(loaded); err != nil {
		return err
	}
	all := make([]sortItem, 0, expected)
	for _, slots := range byPack {
		for _, s := range slots {
			all = append(all, sortItem{slot: s})
		}
	}
	sortByName(all, make([]sortItem, len(all)), 0)
	return orderAll(all, into)
}

// orderAll reads a few names before it uses any, so that the processor waits for them all at once.
func orderAll(sorted []sortItem, into *state) error {
	var names [PrefetchNames]string
	for few := range slices.Chunk(sorted, len(names)) {
		for i, item := range few {
			names[i] = item.slot.name()
		}
		for i, item := range few {
			if !into.order(names[i], item.slot) {
				return fmt.Errorf("%w: a dead record is in no patch", ErrDamaged)
			}
		}
	}
	return nil
}

// loadPacks opens the packs on several goroutines, and makes a slot for each live record. It also sends each pack's slots to loaded.
func (f *file) loadPacks(loaded chan<- []*slot) (byPack [][]*slot, err error) {
	const mostLoaders = 4
	byPack = make([][]*slot, len(f.packs))
	var taken atomic.Int64
	loadSome := func(tx *bolt.Tx) error {
		reader := packReader{file: f, tx: tx}
		for i := int(taken.Add(1)) - 1; i < len(byPack); i = int(taken.Add(1)) - 1 {
			if err := reader.read(f.packs[i].last); err != nil {
				return err
			}
			f.packs[i], byPack[i] = reader.pack, make([]*slot, len(reader.live))
			for j, e := range reader.live {
				byPack[i][j] = slotOf((&decoder{rest: e.encoded}).record(e.id))
			}
			loaded <- byPack[i]
		}
		return nil
	}
	var loaders errgroup.Group
	for range min(runtime.GOMAXPROCS(0), mostLoaders) {
		loaders.Go(func() error { return guardPages(func() error { return bolttx.View(f.db, loadSome) }) })
	}
	return byPack, loaders.Wait()
}
