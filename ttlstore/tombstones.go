package ttlstore

import (
	"slices"

	bolt "go.etcd.io/bbolt"
)

const (
	// A checkpoint with fewer dead records than this removes them all at once.
	manyDeaths = 2048
	// sweepStep is how many records a checkpoint may remove beyond those that have died since the last one.
	sweepStep = 16384
	// A record with a larger value shares its page with few others, so it is removed at once.
	maxTombstoneBytes = 1024
	maxTombstones     = 1 << 20
)

// tombstones list the records that have left the index but are still in the file. Each checkpoint stores the list.
//
// Removing a record rewrites two pages, and dead records are scattered. So under many writes they
// are left in place, up to half as many as the live ones. A sweep then goes round the file in
// order of id, and removes several with each page that it rewrites.
type tombstones struct {
	ids     []uint64 // in order
	sweptTo uint64
}

func (g tombstones) has(id uint64) bool {
	_, found := slices.BinarySearch(g.ids, id)
	return found
}

// after adds the records that have died, and returns the new list and the ids to remove now. It sorts died.
func (g tombstones) after(died []uint64, alive int) (next tombstones, swept []uint64) {
	slices.Sort(died)
	all, kept := merged(g.ids, died), 0
	if len(died) >= manyDeaths {
		kept = min(alive/2, maxTombstones)
	}
	count := min(len(all)-kept, len(died)+sweepStep)
	if count <= 0 {
		return tombstones{all, g.sweptTo}, nil
	}
	from, _ := slices.BinarySearch(all, g.sweptTo)
	to := from + count
	if wrapped := to - len(all); wrapped > 0 {
		return tombstones{all[wrapped:from], all[wrapped-1]}, slices.Concat(all[:wrapped], all[from:])
	}
	swept = slices.Clone(all[from:to])
	return tombstones{slices.Delete(all, from, to), swept[count-1]}, swept
}

func merged(a, b []uint64) []uint64 {
	both := make([]uint64, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if a[0] > b[0] {
			a, b = b, a
		}
		both, a = append(both, a[0]), a[1:]
	}
	return append(append(both, a...), b...)
}

func (w *writer) putTombstones(g tombstones) {
	if len(g.ids) == 0 {
		w.delete(metaBucket, tombstonesNumber)
		return
	}
	gaps, last := make([]byte, 0, 2*len(g.ids)), uint64(0)
	for _, id := range g.ids {
		gaps, last = appendNumbers(gaps, id-last), id
	}
	w.put(metaBucket, tombstonesNumber, gaps)
}

// loadTombstones takes a missing list as empty. If the list was lost, loading fails later:
// the dead records repeat a name, or fail the summary's checksum.
func (f *file) loadTombstones(tx *bolt.Tx) (g tombstones, err error) {
	sealed := tx.Bucket(metaBucket).Get(numberKey(tombstonesNumber))
	if sealed == nil {
		return g, nil
	}
	gaps, err := f.open(metaBucket, tombstonesNumber, sealed)
	for d, id := (decoder{rest: gaps}), uint64(0); len(d.rest) > 0 && !d.short; {
		id += d.number()
		g.ids = append(g.ids, id)
	}
	return g, err
}
