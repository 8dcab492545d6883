// Package search ranks documents by text, embedding and record, and finds
// near-duplicates. It lives in memory and knows nothing of the store.
// docs/search.md gives its formulas.
package search

import (
	"slices"
	"sync"
)

// Class is a set of up to eight kinds of document, one to a bit. A document has one.
type Class uint8

// Document is what is known of one pattern.
type Document struct {
	ID         string
	Class      Class
	Confidence float64

	Name, Description, Reasoning, Code string
	Keywords                           string // weigh more than the body
	Context                            string // is searched, but makes no twins
	Embedding                          []float64

	Facets   []string // what filters ask for, to the letter
	Subjects []string // returned with its name
}

// Entry is a document after analysis, which is the costly part and needs no lock.
type Entry struct {
	tiebreak
	content
	class         Class
	length        uint32
	terms, facets []weighted
	signatures    signatures
	sketch        sketch
}

// tiebreak is what orders documents that match alike.
type tiebreak struct {
	id         string
	record     Record
	confidence float64
}

// Record is how a document has fared, from 0 to 1: by what everyone may know, and by all that is known.
type Record struct{ Common, Full float64 }

// content never changes once it is in the index, so it can be read after the lock is released.
type content struct {
	name              string
	subjects          []string
	termIDs, facetIDs []uint32
	wording           wording
	vector            vector
}

// Index is safe for concurrent use. Its zero value is empty.
type Index struct {
	mu     sync.RWMutex
	slots  map[string]uint32
	free   []uint32
	tagged map[string][]string // subjects, by id

	// By slot, and apart, since a scan is as fast as the memory that it reads.
	classes    []Class // zero in a free slot
	lengths    []uint32
	tiebreaks  []tiebreak
	contents   []*content
	signatures []signatures

	terms, facets inverted
	totalLength   int
	vectors       vectors
}

// Put adds a document, or replaces the one with its id.
func (x *Index) Put(e *Entry, record Record) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.remove(e.id)
	slot, c := x.freeSlot(), e.content
	c.termIDs, c.facetIDs = x.terms.add(slot, e.terms), x.facets.add(slot, e.facets)
	x.slots[e.id], x.tiebreaks[slot], x.contents[slot], x.signatures[slot] = slot, e.tiebreak, &c, e.signatures
	x.tiebreaks[slot].record, x.classes[slot], x.lengths[slot] = record, e.class, e.length
	x.totalLength += int(e.length)
	x.vectors.add(slot, len(c.vector), e.sketch)
	if len(c.subjects) > 0 {
		x.tagged[e.id] = c.subjects
	}
}

func (x *Index) freeSlot() (slot uint32) {
	if x.slots == nil {
		x.slots, x.tagged = map[string]uint32{}, map[string][]string{}
	}
	if len(x.free) > 0 {
		return pop(&x.free)
	}
	x.tiebreaks, x.contents, x.signatures = append(x.tiebreaks, tiebreak{}), append(x.contents, nil), append(x.signatures, signatures{})
	x.classes, x.lengths = append(x.classes, 0), append(x.lengths, 0)
	return uint32(len(x.tiebreaks) - 1)
}

func pop[T any](stack *[]T) T {
	last := len(*stack) - 1
	top := (*stack)[last]
	*stack = slices.Delete(*stack, last, last+1)
	return top
}

// SetRecord changes the record of a document, if it is there.
func (x *Index) SetRecord(id string, record Record) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if slot, ok := x.slots[id]; ok {
		x.tiebreaks[slot].record = record
	}
}

// Remove forgets a document, and every word that only it had.
func (x *Index) Remove(id string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.remove(id)
}

func (x *Index) remove(id string) {
	slot, ok := x.slots[id]
	if !ok {
		return
	}
	c := x.contents[slot]
	x.terms.remove(slot, c.termIDs)
	x.facets.remove(slot, c.facetIDs)
	x.vectors.remove(slot, len(c.vector))
	x.totalLength -= int(x.lengths[slot])
	x.tiebreaks[slot], x.contents[slot], x.signatures[slot], x.classes[slot] = tiebreak{}, nil, signatures{}, 0
	x.free = append(x.free, slot)
	delete(x.slots, id)
	delete(x.tagged, id)
}

// Tally is how many documents have some facet, and the least of their ids.
type Tally struct {
	Count   int
	FirstID string
}

// Census counts the documents of a class, but for those hidden, by groups of facets. A document counts once in a group.
func (x *Index) Census(class Class, hidden []string, groupOf func(facet string) (group string, ok bool)) map[string]Tally {
	x.mu.RLock()
	defer x.mu.RUnlock()
	groups := map[string][]string{}
	for facet := range x.facets.ids {
		if group, ok := groupOf(facet); ok {
			groups[group] = append(groups[group], facet)
		}
	}
	census, excluded := map[string]Tally{}, x.exclude(hidden)
	for group, facets := range groups {
		var t Tally
		for _, p := range x.facets.union(facets) {
			if s := &x.tiebreaks[p.slot()]; x.classes[p.slot()]&class != 0 && !excluded.has(p.slot()) {
				if t.Count++; t.Count == 1 || s.id < t.FirstID {
					t.FirstID = s.id
				}
			}
		}
		if t.Count > 0 {
			census[group] = t
		}
	}
	return census
}
