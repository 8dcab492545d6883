package search

import (
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/btree"
)

// A term is a word's stem, or one of these marks and then its text. No word has such a character.
const (
	facetMark    = "\x01"
	spellingMark = "\x02" // a word with its ending, to be found by its start
	speakerMark  = "\x03"
	threadMark   = "\x04"
	dateMark     = "\x05"
)

// dictionary lists the documents that have each term. It keeps no term that no document has.
type dictionary struct {
	ids    map[string]uint32
	sorted btree.Set[string]
	lists  []termList // by id
	free   []uint32
}

type termList struct {
	term string
	postings
}

// add notes that a document has a term, and returns the term's id.
func (d *dictionary) add(term string, p posting) uint32 {
	id, known := d.ids[term]
	if !known {
		if d.ids == nil {
			d.ids = map[string]uint32{}
		}
		term = strings.Clone(term) // or it would keep the whole text alive
		id = takeFree(&d.free, &d.lists)
		d.ids[term], d.lists[id].term = id, term
		d.sorted.Insert(term)
	}
	d.lists[id].add(p)
	return id
}

// takeFree returns an unused place in a list, which it extends if there is none.
func takeFree[T any](free *[]uint32, list *[]T) uint32 {
	if len(*free) == 0 {
		*list = append(*list, *new(T))
		return uint32(len(*list) - 1)
	}
	place := last(*free)
	*free = slices.Delete(*free, len(*free)-1, len(*free))
	return place
}

func (d *dictionary) remove(id, slot uint32) {
	list := &d.lists[id]
	if list.remove(slot); list.size == 0 {
		delete(d.ids, list.term)
		d.sorted.Delete(list.term)
		*list, d.free = termList{}, append(d.free, id)
	}
}

// find returns the documents that have a term.
func (d *dictionary) find(term string) *postings {
	if id, known := d.ids[term]; known {
		return &d.lists[id].postings
	}
	return &postings{}
}

// startingWith yields the terms that have a prefix, in order.
func (d *dictionary) startingWith(prefix string) iter.Seq2[string, *postings] {
	return func(yield func(string, *postings) bool) {
		d.sorted.Ascend(prefix, func(term string) bool { return strings.HasPrefix(term, prefix) && yield(term, d.find(term)) })
	}
}
