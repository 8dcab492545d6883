package search

import "maps"

// Tagged returns by id the subjects of the documents that have any, which are all that can be hidden from a caller.
func (x *Index) Tagged() map[string][]string {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return maps.Clone(x.tagged)
}

// exclusion is the documents that a query must treat as absent, even from the statistics that it ranks by.
type exclusion struct {
	bySlot []bool // nil if there are none
	slots  []uint32
	length int // of them all
}

func (x *Index) exclude(ids []string) (e exclusion) {
	if len(ids) > 0 {
		e.bySlot = make([]bool, len(x.classes))
	}
	for _, id := range ids {
		if slot, ok := x.slots[id]; ok {
			e.bySlot[slot], e.slots, e.length = true, append(e.slots, slot), e.length+int(x.lengths[slot])
		}
	}
	return e
}

func (e exclusion) has(slot uint32) bool { return e.bySlot != nil && e.bySlot[slot] }

// countOthers returns how many of the postings are not excluded.
func (e exclusion) countOthers(postings []posting) int {
	n := len(postings)
	for i := 0; e.bySlot != nil && i < len(postings); i++ {
		if e.bySlot[postings[i].slot()] {
			n--
		}
	}
	return n
}
