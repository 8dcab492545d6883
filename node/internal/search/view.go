package search

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"folkmoot/node/internal/search/vector"
)

// view is the index as it would be with only the documents that a caller may read.
// Every figure of a search by words comes from here, so that no other document can change one.
type view struct {
	*Index
	readable      bitmap
	partial       bool // some documents are not readable
	count, length int  // of those that are
}

// viewFor needs the read lock, for as long as the view is used.
func (x *Index) viewFor(r Rights) *view {
	v := &view{Index: x}
	cmp.Or(r.Sight, &Sight{}).show(v, r)
	for _, ref := range r.Hidden {
		for slot := range x.slotsOf(ref) {
			if v.readable.has(slot) {
				v.partial, v.count, v.length = true, v.count-1, v.length-int(x.lengths[slot])
				v.readable.remove(slot)
			}
		}
	}
	return v
}

// having returns how many of a list's documents are readable.
func (v *view) having(l *postings) int {
	if v.partial {
		return v.readable.count(l)
	}
	return l.size
}

// filter returns the readable documents that pass a query's filters.
func (v *view) filter(q *Query) bitmap {
	passed := slices.Clone(v.readable)
	for _, facets := range q.Facets {
		passed.intersect(v.withAny(facets))
	}
	for _, facet := range q.Without {
		passed.removeAll(v.terms.find(facetMark + facet))
	}
	if q.Since.IsZero() && q.Until.IsZero() {
		return passed
	}
	since, until := int64(math.MinInt64), int64(math.MaxInt64)
	if !q.Since.IsZero() {
		since = q.Since.UnixMicro()
	}
	if !q.Until.IsZero() {
		until = q.Until.UnixMicro()
	}
	for slot, at := range v.times {
		if at < since || at > until {
			passed.remove(uint32(slot))
		}
	}
	return passed
}

func (v *view) withAny(facets []string) bitmap {
	found := make(bitmap, len(v.used))
	for _, facet := range facets {
		found.addAll(v.terms.find(facetMark + facet))
	}
	return found
}

// VectorSizes returns, in order, the sizes of a model's vectors in the readable documents.
func (x *Index) VectorSizes(r Rights, model string) []int {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.vectors.Sizes(model, vector.Filter(x.viewFor(r).readable))
}

// Tally is how many documents have some facet, and the least of their records' keys.
type Tally struct {
	Count    int
	FirstKey string
}

// Census counts the documents that pass a query's filters, by their facets that have a prefix.
// nameOf is given the rest of each such facet. A document counts once under a name.
func (x *Index) Census(r Rights, q Query, prefix string, nameOf func(rest string) string) map[string]Tally {
	x.mu.RLock()
	defer x.mu.RUnlock()
	passed, slots := x.viewFor(r).filter(&q), map[string][]uint32{}
	for term, list := range x.terms.startingWith(facetMark + prefix) {
		name := nameOf(strings.TrimPrefix(term, facetMark+prefix))
		found := slots[name]
		for _, block := range list.blocks {
			for _, p := range block {
				if passed.has(p.slot()) {
					found = append(found, p.slot())
				}
			}
		}
		if found != nil {
			slots[name] = found
		}
	}
	census := map[string]Tally{}
	for name, found := range slots {
		slices.Sort(found)
		found = slices.Compact(found)
		t := Tally{len(found), x.documents[found[0]].ref.Key}
		for _, slot := range found {
			t.FirstKey = min(t.FirstKey, x.documents[slot].ref.Key)
		}
		census[name] = t
	}
	return census
}
