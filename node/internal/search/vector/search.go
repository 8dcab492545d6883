package vector

import (
	"cmp"
	"slices"

	"github.com/tphakala/simd/i8"
)

// Neighbour is a slot, with the cosine of its vector and a query.
type Neighbour struct {
	Slot   uint32
	Cosine float64
}

// scanOrder takes a row from each quarter of a block in turn. The library reads four rows at once, and the
// processor fetches ahead for four long runs of memory, but not for four neighbours. That saves a third of the time.
var scanOrder = func() (order [blockRows]uint8) {
	for i := range order {
		order[i] = uint8(i%4*(blockRows/4) + i/4)
	}
	return order
}()

// Search calls visit for each slot that passes and whose cosine with q is at least the floor, in no set order.
// visit returns the floor from then on: the least cosine that is still of use. The higher it is, the faster the search.
func (x *Index) Search(q *Vector, f Filter, floor float64, visit func(slot uint32, cosine float64) (floor float64)) {
	m := x.spaces[q.space]
	if m == nil {
		return
	}
	var (
		rows     [blockRows]int
		codes    [blockRows][]int8
		products [blockRows]int32
	)
	for _, b := range m.blocks {
		n := 0
		for _, row := range scanOrder {
			if row := int(row); row < len(b.slots) && f.passes(b.slots[row]) {
				rows[n], codes[n] = row, rowOf(b.codes, row, m.size)
				n++
			}
		}
		i8.DotProductBatch(products[:n], codes[:n], q.codes)
		for i, row := range rows[:n] {
			if float64(mostCosine(b.roundings[row], q.rounding, products[i])) < floor {
				continue
			}
			if cosine := b.cosine(row, q); cosine >= floor {
				floor = visit(b.slots[row], cosine)
			}
		}
	}
}

// Nearest returns the k slots that pass and are nearest to q, the nearest first, and any others that tie with the last.
func (x *Index) Nearest(q *Vector, k int, f Filter) (best []Neighbour) {
	if k <= 0 {
		return nil
	}
	floor, kept := -1.0, k
	x.Search(q, f, floor, func(slot uint32, cosine float64) float64 {
		if best = append(best, Neighbour{slot, cosine}); len(best)/2 >= kept { // sorting after each would cost more than it saves
			best = nearestOf(best, k)
			floor, kept = best[k-1].Cosine, len(best)
		}
		return floor
	})
	return nearestOf(best, k)
}

// Within returns the slots that pass and whose cosine with q is at least the one given, the nearest first.
func (x *Index) Within(q *Vector, least float64, f Filter) (found []Neighbour) {
	x.Search(q, f, least, func(slot uint32, cosine float64) float64 {
		found = append(found, Neighbour{slot, cosine})
		return least
	})
	return nearestOf(found, len(found))
}

// nearestOf sorts neighbours, and returns the first k with those that tie with the last.
func nearestOf(all []Neighbour, k int) []Neighbour {
	slices.SortFunc(all, func(a, b Neighbour) int { return cmp.Or(cmp.Compare(b.Cosine, a.Cosine), cmp.Compare(a.Slot, b.Slot)) })
	for k < len(all) && all[k].Cosine == all[k-1].Cosine {
		k++
	}
	return all[:min(k, len(all))]
}
