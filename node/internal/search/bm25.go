package search

import (
	"cmp"
	"math/bits"
	"slices"
)

const (
	saturation, lengthEffect = 1.2, 0.75 // k1 and b of BM25

	// windowSlots is how many slots a scan adds up at a time. Their sums stay in the processor's cache.
	windowSlots = 2048
)

// points are BM25 in fixed point, so that a sum does not depend on the order of its terms.
type points int64

const pointsPerUnit = 1 << 36

// bm25 scores documents by the terms of a query.
type bm25 struct {
	terms   []term
	lengths []uint32
	// A weight is divided by base + perLength × the document's length.
	base, perLength float64
}

func (v *view) bm25(terms []term, lengthEffect float64) *bm25 {
	return &bm25{terms, v.lengths, 1 - lengthEffect, lengthEffect * float64(v.count) / float64(max(v.length, 1))}
}

// frequency is how much of a term a document has, for its length.
func (b *bm25) frequency(weight int, slot uint32) float64 {
	return float64(weight) / (b.base + b.perLength*float64(b.lengths[slot]))
}

// worth is what a frequency of the term adds to a score.
func (t *term) worth(frequency float64) float64 {
	return t.rarity * (saturation + 1) * frequency / (frequency + saturation)
}

// points is worth(frequency(…)) with one division, and at least one.
func (b *bm25) points(t *term, weight int, slot uint32) points {
	w := float64(weight)
	return 1 + points(t.rarity*(pointsPerUnit*(saturation+1))*w/(w+saturation*(b.base+b.perLength*float64(b.lengths[slot]))))
}

func (t *term) mostPoints() points { return 1 + points(t.rarity*(pointsPerUnit*(saturation+1))) }

// of returns one document's score.
func (b *bm25) of(slot uint32) (sum points) {
	for i := range b.terms {
		if weight := b.terms[i].weightOf(slot); weight > 0 {
			sum += b.points(&b.terms[i], weight, slot)
		}
	}
	return sum
}

// scanned is a term during a scan.
type scanned struct {
	*term
	cursor
	most points // that it and all the lesser terms can add
}

// scan calls visit for each document that passes, has a term, and scores at least the floor. visit returns the floor from then on.
//
// This is the MaxScore method. Once the lesser terms together cannot reach the floor, their
// lists are no longer read, but only asked about the documents that the other terms find.
func (b *bm25) scan(passed bitmap, floor points, visit func(slot uint32, score points) (floor points)) {
	terms := make([]scanned, len(b.terms))
	for i := range terms {
		terms[i] = scanned{term: &b.terms[i], cursor: cursor{later: b.terms[i].blocks}}
	}
	slices.SortFunc(terms, func(s, t scanned) int { return cmp.Compare(s.rarity, t.rarity) })
	for i, sum := 0, points(0); i < len(terms); i++ {
		sum += terms[i].mostPoints()
		terms[i].most = sum
	}

	var w window
	for from, lesser := uint32(0), 0; ; from += windowSlots {
		for lesser < len(terms) && terms[lesser].most < floor {
			lesser++
		}
		next := uint32(endSlot)
		for i := lesser; i < len(terms); i++ {
			next = min(next, terms[i].seek(from))
		}
		if next == endSlot {
			return
		}
		from = next - next%windowSlots
		for i := lesser; i < len(terms); i++ {
			b.addUp(&w, &terms[i], from)
		}
		for i, found := range w.found {
			for w.found[i] = 0; found != 0; found &= found - 1 {
				at := i*64 + bits.TrailingZeros64(found)
				slot, score := from+uint32(at), w.sums[at]
				if w.sums[at] = 0; !passed.has(slot) {
					continue
				}
				for j := lesser - 1; j >= 0 && score+terms[j].most >= floor; j-- {
					if weight := terms[j].weightOf(slot); weight > 0 {
						score += b.points(terms[j].term, weight, slot)
					}
				}
				if score >= floor {
					floor = visit(slot, score)
				}
			}
		}
	}
}

// window is the sums of a range of slots.
type window struct {
	sums  [windowSlots]points
	found [windowSlots / 64]uint64
}

// addUp adds a term to the window that starts at a slot.
func (b *bm25) addUp(w *window, t *scanned, from uint32) {
	for t.seek(from) < from+windowSlots {
		n := 0
		for ; n < len(t.block) && t.block[n].slot() < from+windowSlots; n++ {
			p := t.block[n]
			at := p.slot() % windowSlots
			w.sums[at] += b.points(t.term, p.weight(), p.slot())
			w.found[at/64] |= 1 << (at % 64)
		}
		t.block = t.block[n:]
	}
}
