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

// From a floor of screenFrom, as in a search for twins, the head of a vector is mostly enough to rule it out.
const screenFrom = 0.94

// headSize is about a sixth of a size, in whole cache lines.
func headSize(size int) int { return min(size, (size/6+63)&^63) }

// Search calls visit for each slot that passes and whose cosine with q is at least the floor, in no set order.
// visit returns the floor from then on: the least cosine that is still of use. The higher it is, the faster the search.
func (x *Index) Search(q *Vector, f Filter, floor float64, visit func(slot uint32, cosine float64) (floor float64)) {
	m := x.spaces[q.space]
	if m == nil {
		return
	}
	var s scan
	for _, b := range m.blocks {
		head := q.codes
		if floor >= screenFrom {
			head = head[:headSize(m.size)]
		}
		for i, row := range s.multiply(b, f, head, m.size) {
			r, product := b.roundings[row], s.productOf(i)
			if len(head) < m.size {
				// The rest of the product is at most that of the tails' lengths.
				if float64(mostCosine(r, q.rounding, float32(product)+r.tail*q.tail)) < floor {
					continue
				}
				product = i8.DotProduct(rowOf(b.codes, row, m.size), q.codes)
			}
			if float64(mostCosine(r, q.rounding, float32(product))) < floor {
				continue
			}
			if cosine := b.cosine(row, q); cosine >= floor {
				floor = visit(b.slots[row], cosine)
			}
		}
	}
}

// Within returns the slots that pass and whose cosine with q is at least the one given, the nearest first.
func (x *Index) Within(q *Vector, least float64, f Filter) (found []Neighbour) {
	x.Search(q, f, least, func(slot uint32, cosine float64) float64 {
		found = append(found, Neighbour{slot, cosine})
		return least
	})
	slices.SortFunc(found, nearestFirst)
	return found
}

func nearestFirst(a, b Neighbour) int {
	return cmp.Or(cmp.Compare(b.Cosine, a.Cosine), cmp.Compare(a.Slot, b.Slot))
}

// scan multiplies a query's codes with those of one block after another.
//
// The library reads four rows at once. The processor fetches ahead for four long runs of memory, but not for four
// neighbours, so each four are taken from the four quarters of the block. That halves the time.
type scan struct {
	rows     [blockRows]int
	places   [blockRows]uint16 // of each of rows, in codes and products
	codes    [blockRows][]int8
	products [blockRows]int32
}

// multiply returns the rows that pass, in order.
func (s *scan) multiply(b *block, f Filter, query []int8, size int) []int {
	rows := s.rows[:0]
	for row, slot := range b.slots {
		if f.passes(slot) {
			rows = append(rows, row)
		}
	}
	place, codes := 0, b.codes
	for i, row := range rows {
		s.places[i], s.codes[place] = uint16(place), rowOf(codes, row, size)
		if place += 4; place >= len(rows) {
			place = place%4 + 1
		}
	}
	i8.DotProductBatch(s.products[:len(rows)], s.codes[:len(rows)], query)
	return rows
}

// productOf returns the product for the ith of those rows.
func (s *scan) productOf(i int) int32 { return s.products[s.places[i]] }
