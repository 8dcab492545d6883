package search

import (
	"slices"
	"strings"
)

// weighted is a term, and how much of it a document has.
type weighted struct {
	term   string
	weight int
}

// posting is a slot, and in its low bits a weight. BM25 has long levelled off at the greatest.
type posting uint32

const (
	weightBits = 6
	maxWeight  = 1<<weightBits - 1
)

func (p posting) slot() uint32 { return uint32(p >> weightBits) }

func (p posting) weight() float32 { return float32(p & maxWeight) }

// inverted lists the documents that have each term, in order of slot.
type inverted struct {
	ids   map[string]uint32
	lists []termList // by id
	free  []uint32
}

type termList struct {
	term     string
	postings []posting
}

// add returns the ids of the terms, which must be distinct.
func (v *inverted) add(slot uint32, terms []weighted) []uint32 {
	ids := make([]uint32, len(terms))
	for i, t := range terms {
		ids[i] = v.intern(t.term)
		list, p := &v.lists[ids[i]], posting(slot<<weightBits)|posting(min(t.weight, maxWeight))
		at := len(list.postings)
		if at > 0 && list.postings[at-1] > p {
			at, _ = slices.BinarySearch(list.postings, p)
		}
		list.postings = slices.Insert(list.postings, at, p)
	}
	return ids
}

func (v *inverted) intern(term string) uint32 {
	id, known := v.ids[term]
	switch {
	case known:
		return id
	case len(v.free) > 0:
		id = pop(&v.free)
	default:
		id, v.lists = uint32(len(v.lists)), append(v.lists, termList{})
	}
	if v.ids == nil {
		v.ids = map[string]uint32{}
	}
	term = strings.Clone(term) // or it would keep the whole text alive
	v.ids[term], v.lists[id].term = id, term
	return id
}

func (v *inverted) remove(slot uint32, ids []uint32) {
	for _, id := range ids {
		list := &v.lists[id]
		at, _ := slices.BinarySearch(list.postings, posting(slot<<weightBits))
		list.postings = slices.Delete(list.postings, at, at+1)
		switch {
		case len(list.postings) == 0:
			delete(v.ids, list.term)
			*list, v.free = termList{}, append(v.free, id)
		case len(list.postings) < cap(list.postings)/4:
			list.postings = slices.Clone(list.postings)
		}
	}
}

// union returns the postings of any of the terms, in order, for facets: their weights are zero.
// The result must not be modified.
func (v *inverted) union(terms []string) []posting {
	var lists [][]posting
	for _, term := range terms {
		if id, ok := v.ids[term]; ok {
			lists = append(lists, v.lists[id].postings)
		}
	}
	if len(lists) == 1 {
		return lists[0]
	}
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}

// intersect returns what two ordered lists share.
func intersect[T ~uint32](a, b []T) (shared []T) {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] < b[0]:
			a = a[1:]
		case a[0] > b[0]:
			b = b[1:]
		default:
			shared, a, b = append(shared, a[0]), a[1:], b[1:]
		}
	}
	return shared
}
