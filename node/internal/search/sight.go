package search

import (
	"math/bits"
	"slices"
	"sync"
)

// Sight keeps, from one search to the next, which documents of one index a caller may read. Without it each
// search judges every group, and where most records are about a person there are nearly as many groups as records.
//
// It is right only for as long as the caller's rights stay the same, but for what Rights.Doubts reports.
// The zero value has judged nothing.
type Sight struct {
	mu       sync.Mutex
	version  uint64 // of the index, when it was last brought up to date
	readable bitmap
	lengths  []int // of the readable documents, by word of the bitmap
}

// touch notes that a slot's document or its readers have changed.
func (x *Index) touch(slot uint32) {
	x.version++
	x.changedAt[slot/64] = x.version
}

// show gives a view what the caller may read. It judges only the slots near those that have changed, or are in doubt.
func (s *Sight) show(v *view, r Rights) {
	j := v.judgeFor(Rights{Among: r.Among})
	s.showBy(v, r, func(slot uint32) bool { return j.mayRead(slot, v.groupOf[slot]) })
}

// showBy is show with another test of a document than its readers. Of the rights it uses only Doubts.
func (s *Sight) showBy(v *view, r Rights, mayRead func(slot uint32) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	since := s.version
	s.version = 0 // so that all is judged again if a verdict ends the call
	added := len(v.used) - len(s.readable)
	s.readable, s.lengths = append(s.readable, make(bitmap, added)...), append(s.lengths, make([]int, added)...)
	doubted, all := v.doubted(r), 0
	for i, used := range v.used {
		if v.changedAt[i] > since || doubted != nil && doubted[i] != 0 {
			s.judgeWord(v.Index, i, mayRead)
		}
		all += bits.OnesCount64(used)
		v.count, v.length = v.count+bits.OnesCount64(s.readable[i]), v.length+s.lengths[i]
	}
	s.version, v.readable, v.partial = v.version, slices.Clone(s.readable), v.count < all
}

// judgeWord judges the 64 slots of one word of the bitmap.
func (s *Sight) judgeWord(x *Index, i int, mayRead func(slot uint32) bool) {
	s.readable[i], s.lengths[i] = 0, 0
	for used := x.used[i]; used != 0; used &= used - 1 {
		if slot := uint32(i*64 + bits.TrailingZeros64(used)); mayRead(slot) {
			s.readable.add(slot)
			s.lengths[i] += int(x.lengths[slot])
		}
	}
}

// doubted returns the documents whose verdicts may have changed although they have not, or nil.
func (x *Index) doubted(r Rights) bitmap {
	if r.Doubts == nil {
		return nil
	}
	inDoubt := r.Doubts()
	if inDoubt == nil {
		return nil
	}
	slots := make(bitmap, len(x.used))
	for _, g := range x.groups {
		if inDoubt(g.readers) {
			slots.addAll(&g.postings)
		}
	}
	return slots
}
