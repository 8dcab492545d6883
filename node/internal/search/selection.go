package search

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"folkmoot/node/internal/search/vector"
	"folkmoot/node/internal/table"
)

// Selection asks for every document that matches a condition.
type Selection struct {
	Where Condition
	// Nearest, if set, keeps only the Count matches that are nearest to its centre, and within its radius.
	Nearest *Within
	Count   int
	// Measured are those whose distances each match gives.
	Measured []*Within

	Scorer Scorer
	// OnlyToRank says that no score is shown, so a lone match needs none.
	OnlyToRank bool
}

// Match is a document that a selection has found.
type Match struct {
	Ref   table.Ref
	Score float64
	// Distances follow Selection.Measured. Each is NaN if the document is not within that radius.
	Distances []float64
	Data      any
}

// found is a match before it is scored.
type found struct {
	layer    *layer
	slot     uint32
	distance float64
}

// Select calls visit for each readable match. The order depends on hidden documents, so the caller must sort them.
func (s *Snapshot) Select(q Selection, visit func(Match)) {
	var matches [len(s.layers)][]uint32
	if q.Nearest != nil {
		for _, f := range s.nearest(q) {
			i := slices.Index(s.layers[:], f.layer)
			matches[i] = append(matches[i], f.slot)
		}
	} else {
		for i, l := range s.layers {
			matches[i] = l.shown(q.Where.list(l))
		}
	}
	scores := &scoring{scorer: q.Scorer, snapshot: s, having: map[*Terms]float64{}}
	if q.OnlyToRank && len(matches[0])+len(matches[1]) < 2 {
		scores.scorer = Unscored
	}
	for i, l := range s.layers {
		for _, slot := range matches[i] {
			d := &l.documents[slot]
			m := Match{Ref: d.ref, Score: scores.of(q.Where, l, slot), Data: d.attributes.data}
			for _, w := range q.Measured {
				distance, within := w.distance(l, slot)
				if !within {
					distance = math.NaN()
				}
				m.Distances = append(m.Distances, distance)
			}
			l.spend(1)
			visit(m)
		}
	}
}

// nearest judges only the documents that are near enough to be kept. Equal distances go by key.
func (s *Snapshot) nearest(q Selection) []found {
	if q.Count == 0 {
		return nil
	}
	best := NewBest(q.Count, func(a, b found) int {
		return cmp.Or(cmp.Compare(a.distance, b.distance), strings.Compare(a.layer.documents[a.slot].ref.Key, b.layer.documents[b.slot].ref.Key))
	})
	reach := q.Nearest.Radius
	for _, l := range s.layers {
		offer := func(slot uint32, distance float64) float64 {
			if l.spend(1); distance <= reach && l.shows(slot) {
				best.Offer(found{l, slot, distance})
				if last, full := best.Last(); full {
					reach = last.distance
				}
			}
			return reach
		}
		var filter vector.Filter
		if all, isAnd := q.Where.(And); !isAnd || len(all) > 0 {
			slots := q.Where.list(l)
			if len(slots) <= len(l.used) { // so few that a scan would mostly skip
				for _, slot := range slots {
					if distance, within := q.Nearest.distance(l, slot); within {
						offer(slot, distance)
					}
				}
				continue
			}
			passed := union{layer: l}
			passed.add(slots...)
			filter = vector.Filter(passed.many)
		}
		l.vectors.Closest(q.Nearest.Centre, q.Nearest.Metric, filter, reach, offer)
	}
	return best.Sorted()
}

// Best keeps the first few of all that it is offered, in some order.
type Best[T any] struct {
	size    int
	compare func(a, b T) int
	kept    []T
	full    bool // kept starts with size items in order
}

// NewBest takes a size of at least one.
func NewBest[T any](size int, compare func(a, b T) int) *Best[T] {
	return &Best[T]{size: size, compare: compare}
}

// Offer adds an item, unless it is known to come too late.
func (b *Best[T]) Offer(item T) {
	if last, full := b.Last(); full && b.compare(item, last) > 0 {
		return
	}
	if b.kept = append(b.kept, item); len(b.kept)/2 >= b.size {
		b.Sorted()
	}
}

// Last returns an item after which none is needed, if there is one yet.
func (b *Best[T]) Last() (last T, full bool) {
	if b.full {
		last = b.kept[b.size-1]
	}
	return last, b.full
}

// Sorted returns the items in order.
func (b *Best[T]) Sorted() []T {
	if slices.SortFunc(b.kept, b.compare); len(b.kept) >= b.size {
		b.kept, b.full = b.kept[:b.size], true
	}
	return b.kept
}
