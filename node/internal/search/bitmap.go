package search

import (
	"iter"
	"math/bits"
	"slices"
)

// bitmap is a set of slots, in the form of a vector.Filter. A million slots take 125 KB, so a query makes its own.
type bitmap []uint64

func (b bitmap) has(slot uint32) bool { return b[slot/64]>>(slot%64)&1 != 0 }

func (b bitmap) add(slot uint32) { b[slot/64] |= 1 << (slot % 64) }

func (b bitmap) remove(slot uint32) { b[slot/64] &^= 1 << (slot % 64) }

func (b bitmap) addAll(l *postings) {
	for _, block := range l.blocks {
		for _, p := range block {
			b.add(p.slot())
		}
	}
}

func (b bitmap) removeAll(l *postings) {
	for _, block := range l.blocks {
		for _, p := range block {
			b.remove(p.slot())
		}
	}
}

// count returns how many of a list's documents are in the set.
func (b bitmap) count(l *postings) (n int) {
	for _, block := range l.blocks {
		for _, p := range block {
			n += int(b[p.slot()/64] >> (p.slot() % 64) & 1)
		}
	}
	return n
}

func (b bitmap) intersect(other bitmap) {
	for i := range b {
		b[i] &= other[i]
	}
}

// backward yields the slots from the last, which is mostly from the newest.
func (b bitmap) backward() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for i, word := range slices.Backward(b) {
			for word != 0 {
				bit := bits.Len64(word) - 1
				if word &^= 1 << bit; !yield(uint32(i*64 + bit)) {
					return
				}
			}
		}
	}
}
