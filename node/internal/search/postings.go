package search

import (
	"slices"
	"sort"
)

// posting is a slot, and in its low bits a weight. BM25 has long levelled off at the greatest.
type posting uint32

const (
	weightBits = 6
	maxWeight  = 1<<weightBits - 1
	// endSlot follows every slot.
	endSlot = 1 << (32 - weightBits)

	blockPostings = 512
)

func newPosting(slot uint32, weight int) posting {
	return posting(slot<<weightBits) | posting(min(weight, maxWeight))
}

func (p posting) slot() uint32 { return uint32(p >> weightBits) }

func (p posting) weight() int { return int(p & maxWeight) }

// postings is a list of documents in order of slot. It is cut into blocks, none empty, so that a change moves at most one.
type postings struct {
	blocks [][]posting
	size   int
}

func last[T any](list []T) T { return list[len(list)-1] }

// locate returns where a slot is or would be, in a list that is not empty.
func (l *postings) locate(slot uint32) (block, at int) {
	if end := last(l.blocks); last(end).slot() < slot {
		return len(l.blocks) - 1, len(end)
	}
	block = sort.Search(len(l.blocks), func(i int) bool { return last(l.blocks[i]).slot() >= slot })
	at, _ = slices.BinarySearch(l.blocks[block], newPosting(slot, 0))
	return block, at
}

// add takes a posting whose slot is not in the list.
func (l *postings) add(p posting) {
	if l.size++; l.size == 1 {
		l.blocks = [][]posting{{p}}
		return
	}
	i, at := l.locate(p.slot())
	switch block := l.blocks[i]; {
	case len(block) < blockPostings:
		l.blocks[i] = slices.Insert(block, at, p)
	case at == len(block):
		l.blocks = append(l.blocks, []posting{p})
	default:
		l.blocks = slices.Replace(l.blocks, i, i+1, append(block[:at:at], p), slices.Clone(block[at:]))
	}
}

// remove takes a slot that is in the list.
func (l *postings) remove(slot uint32) {
	i, at := l.locate(slot)
	l.size, l.blocks[i] = l.size-1, slices.Delete(l.blocks[i], at, at+1)
	switch block := l.blocks[i]; {
	case i > 0 && len(l.blocks[i-1])+len(block) <= blockPostings/2:
		l.blocks = slices.Replace(l.blocks, i-1, i+1, slices.Concat(l.blocks[i-1], block))
	case len(block) == 0:
		l.blocks = slices.Delete(l.blocks, i, i+1)
	case len(block) < cap(block)/4:
		l.blocks[i] = slices.Clone(block)
	}
}

// weightOf returns zero for a slot that is not in the list.
func (l *postings) weightOf(slot uint32) int {
	if l.size > 0 {
		if i, at := l.locate(slot); at < len(l.blocks[i]) && l.blocks[i][at].slot() == slot {
			return l.blocks[i][at].weight()
		}
	}
	return 0
}

// cursor goes forward through a list.
type cursor struct {
	block []posting // what is left of the current block
	later [][]posting
}

// seek moves to the first posting at or after a slot, and returns its slot, or endSlot.
func (c *cursor) seek(slot uint32) uint32 {
	for len(c.block) == 0 || last(c.block).slot() < slot {
		if len(c.later) == 0 {
			c.block = nil
			return endSlot
		}
		c.block, c.later = c.later[0], c.later[1:]
	}
	// The slot is mostly near, so gallop towards it.
	low, step := 0, 1
	for c.block[low].slot() < slot {
		if next := low + step; next < len(c.block) && c.block[next].slot() < slot {
			low, step = next, 2*step
		} else {
			low, step = low+1, 1
		}
	}
	c.block = c.block[low:]
	return c.block[0].slot()
}

// weightOf seeks a slot, and returns zero if the list lacks it.
func (c *cursor) weightOf(slot uint32) int {
	if c.seek(slot) != slot {
		return 0
	}
	return c.block[0].weight()
}
