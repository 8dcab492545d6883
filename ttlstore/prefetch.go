package ttlstore

import (
	"math/bits"
	"runtime"
	"unsafe"
)

const (
	// PrefetchNames is the most names that one Prefetch takes. More would leave the processor's cache before they were used.
	PrefetchNames = 32
	lineBytes     = 64
	// prefetchedValueBytes is as much of a value as is fetched. The processor itself then sees a sequence.
	prefetchedValueBytes = 5 * lineBytes
)

// Prefetch brings the records of some names into the processor's cache, and their cached values if asked. It has no other effect.
//
// One lookup waits for memory four times running: for the bucket, the slot, the version and the value. This takes
// each of those steps for all the names before the next, so that the processor waits for them all at once.
func (v *View) Prefetch(prefix string, keys [][]byte, values bool) {
	keys = keys[:min(len(keys), PrefetchNames)]
	var (
		buckets [PrefetchNames]*bucket
		likes   [PrefetchNames]uint64
		slots   [PrefetchNames]*slot
		space   [128]byte
	)
	count := 0
	for _, key := range keys {
		if len(prefix)+len(key) > len(space) {
			continue
		}
		name := append(append(space[:0], prefix...), key...)
		if buckets[count], likes[count] = v.base.slots.firstBucket(unsafe.String(unsafe.SliceData(name), len(name))); buckets[count] != nil {
			count++
		}
	}
	for i, b := range buckets[:count] {
		likes[i] = matching(b.marks.Load(), likes[i])
	}
	for i, like := range likes[:count] {
		if like != 0 {
			slots[i] = buckets[i].slots[bits.TrailingZeros64(like)/8].Load()
		}
	}
	runtime.KeepAlive(prefetchSlots(slots[:count], values))
}

// prefetchBuckets is for slots that are about to be added to the table.
func (t *hashTable) prefetchBuckets(slots []*slot) {
	var buckets [PrefetchNames]*bucket
	for i, s := range slots {
		buckets[i], _ = t.firstBucket(s.name())
	}
	for _, b := range buckets {
		if b != nil {
			b.marks.Load()
		}
	}
}

// prefetchRecords is like prefetchSlots, for records and their names. A record may be nil.
func prefetchRecords(records []*Record) (sum uint64) {
	var names [PrefetchNames]string
	for i, r := range records {
		if r != nil {
			names[i], sum = r.Name, sum+r.valueHash
		}
	}
	for _, name := range names {
		if name != "" {
			sum += uint64(name[0])
		}
	}
	return sum
}

// prefetchSlots returns a sum of what it read, or the compiler would leave the reads out. A slot may be nil.
func prefetchSlots(slots []*slot, values bool) (sum uint64) {
	var versions [PrefetchNames]*version
	var cached [PrefetchNames][]byte
	for i, s := range slots {
		if s != nil {
			versions[i] = s.newest.Load()
		}
	}
	for i, newest := range versions[:len(slots)] {
		if newest != nil {
			sum += uint64(len(newest.Name))
			if first := newest.holder.cached.Load(); first != nil && values {
				cached[i] = unsafe.Slice(first, min(newest.Size, prefetchedValueBytes))
			}
		}
	}
	for _, value := range cached[:len(slots)] {
		for at := 0; at < len(value); at += lineBytes {
			sum += uint64(value[at])
		}
	}
	return sum
}
