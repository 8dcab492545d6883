package ttlstore

import (
	"hash/maphash"
	"math/bits"
	"slices"
	"sync/atomic"
)

const (
	// The table is in shards so that growing one holds up a write only briefly.
	shardBits = 9
	// bucketSlots make a bucket one cache line.
	bucketSlots = 7
	// A shard doubles when its buckets have mostPerBucket slots on average, and halves below one.
	mostPerBucket = 6
	// resizeGroup is how many buckets a resize reads at a time.
	resizeGroup = 8
)

// hashTable has the slot of every name in the newest state. It stands in front of the tree, which takes a
// cache miss at each comparison. One goroutine at a time changes it, before it publishes the state with that
// change. Any number read it meanwhile, with no lock.
type hashTable struct {
	seed   maphash.Seed
	shards [1 << shardBits]shard
}

type shard struct {
	buckets atomic.Pointer[[]bucket] // a power of two of them, or nil
	// removedAt is the Seq of the last removal. An earlier view may have a name that the shard has lost.
	removedAt atomic.Uint64
	count     int
}

// bucket holds the slots whose names hash to it, or to a full bucket before it.
type bucket struct {
	// marks has a byte of each slot's hash, or zero where there is no slot. The top byte
	// counts the slots that passed this bucket because it was full.
	marks atomic.Uint64
	slots [bucketSlots]atomic.Pointer[slot]
}

const (
	passedShift = 8 * bucketSlots
	mostPassed  = 0xff // a count that gets this far stays
	lowBits     = 0x01010101010101
	highBits    = 0x80808080808080
)

func newHashTable() *hashTable { return &hashTable{seed: maphash.MakeSeed()} }

// locate hashes a name. The shard, the mark and the first bucket each come from bits of their own.
func (t *hashTable) locate(name string) (s *shard, mark, home uint64) {
	hash := maphash.String(t.seed, name)
	return &t.shards[hash>>(64-shardBits)], hash&0x7f | 0x80, hash >> 7
}

// firstBucket returns where a search for name starts, or nil if its shard is empty.
func (t *hashTable) firstBucket(name string) (first *bucket, mark uint64) {
	s, mark, home := t.locate(name)
	if buckets := s.all(); len(buckets) > 0 {
		first = &buckets[home&uint64(len(buckets)-1)]
	}
	return first, mark
}

// find returns the slot that name has in the newest state, or nil. A view at seq can trust the answer
// if the slot has a version that it sees, or if complete is set.
func (t *hashTable) find(name string, seq uint64) (found *slot, complete bool) {
	s, mark, home := t.locate(name)
	buckets := s.all()
	for i := range uint64(len(buckets)) {
		b := &buckets[(home+i)&uint64(len(buckets)-1)]
		marks := b.marks.Load()
		for like := matching(marks, mark); like != 0; like &= like - 1 {
			if candidate := b.slots[bits.TrailingZeros64(like)/8].Load(); candidate != nil && candidate.name() == name {
				return candidate, s.removedAt.Load() <= seq
			}
		}
		if marks>>passedShift == 0 {
			break
		}
	}
	return nil, s.removedAt.Load() <= seq
}

// matching sets the high bit of each byte of marks that equals mark, and may set a few more.
func matching(marks, mark uint64) uint64 {
	differences := marks ^ mark*lowBits
	return (differences - lowBits) &^ differences & highBits
}

func (s *shard) all() []bucket {
	if buckets := s.buckets.Load(); buckets != nil {
		return *buckets
	}
	return nil
}

// reserve sizes an empty table for that many names.
func (t *hashTable) reserve(names int) {
	if each := names / len(t.shards) / mostPerBucket; each > 0 {
		for i := range t.shards {
			t.resize(&t.shards[i], 1<<bits.Len(uint(each)))
		}
	}
}

// add enters a slot whose name is not in the table.
func (t *hashTable) add(added *slot) {
	s, mark, home := t.locate(added.name())
	if size := len(s.all()); s.count >= size*mostPerBucket {
		t.resize(s, max(2*size, 1))
	}
	s.count++
	place(s.all(), added, mark, home)
}

func place(buckets []bucket, added *slot, mark, home uint64) {
	for at := home; ; at++ {
		b := &buckets[at&uint64(len(buckets)-1)]
		marks := b.marks.Load()
		if free := ^marks & highBits; free != 0 {
			i := bits.TrailingZeros64(free) / 8
			b.slots[i].Store(added)
			b.marks.Store(marks | mark<<(8*i))
			return
		}
		if marks>>passedShift < mostPassed {
			b.marks.Store(marks + 1<<passedShift)
		}
	}
}

// remove takes out a slot that is in the table, for the state at seq.
func (t *hashTable) remove(removed *slot, seq uint64) {
	s, _, home := t.locate(removed.name())
	s.removedAt.Store(seq)
	buckets := s.all()
	for at := home; !buckets[at&uint64(len(buckets)-1)].release(removed); at++ {
	}
	if s.count--; s.count < len(buckets) && len(buckets) > 1 {
		t.resize(s, len(buckets)/2)
	}
}

// release removes the slot if it is here, and otherwise forgets that it passed.
func (b *bucket) release(removed *slot) (here bool) {
	marks := b.marks.Load()
	for i := range b.slots {
		if b.slots[i].Load() == removed {
			b.marks.Store(marks &^ (0xff << (8 * i)))
			b.slots[i].Store(nil)
			return true
		}
	}
	if marks>>passedShift < mostPassed {
		b.marks.Store(marks - 1<<passedShift)
	}
	return false
}

// resize moves a shard's slots to new buckets. A reader that still has the old ones finds all that it may need there.
func (t *hashTable) resize(s *shard, size int) {
	old, buckets := s.all(), make([]bucket, size)
	for some := range slices.Chunk(old, resizeGroup) {
		// The names are fetched first, so that their cache misses overlap.
		var group [resizeGroup * bucketSlots]struct {
			slot *slot
			name string
		}
		count := 0
		for i := range some {
			for j := range some[i].slots {
				if moved := some[i].slots[j].Load(); moved != nil {
					group[count].slot, group[count].name = moved, moved.name()
					count++
				}
			}
		}
		for _, moved := range group[:count] {
			_, mark, home := t.locate(moved.name)
			place(buckets, moved.slot, mark, home)
		}
	}
	s.buckets.Store(&buckets)
}
