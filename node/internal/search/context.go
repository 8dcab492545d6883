package search

import (
	"maps"
	"math"
	"slices"
)

var P = []float64{0.3, 0.5, 0.5, 0.25, 0.3, 0.15, 0.5, 0.3, 0.5, 1, 0.5, 200, 0, 0.5, 0, 0}

const reach = 2

// context is a document that a query's words have found, or a neighbour of one.
type context struct {
	slot        uint32
	frequencies []float64 // of each term
	// around are the readable documents before it and after it in its thread, the nearest first, if they were found too.
	around [2][reach]*context
	thread *threadContext

	text, neighbours, speaker, date, inThread, total float64
}

type threadContext struct {
	frequencies []float64
	score       float64
}

func (r *ranking) rankByContext() {
	r.contexts = map[uint32]*context{}
	terms := r.words.terms
	for _, p := range r.bestByWords(max(int(P[11]), r.q.Limit)) {
		r.contexts[p.slot] = &context{slot: p.slot}
		for _, later := range []bool{false, true} {
			for i, slot := 0, p.slot; i < reach; i++ {
				if slot = r.neighbour(slot, later); slot != noSlot && r.contexts[slot] == nil {
					r.contexts[slot] = &context{slot: slot}
				}
			}
		}
	}
	slots := slices.Sorted(maps.Keys(r.contexts))
	cursors := make([]cursor, len(terms))
	for i := range terms {
		cursors[i].later = terms[i].blocks
	}
	threads := map[uint32]*threadContext{}
	for _, slot := range slots {
		c := r.contexts[slot]
		c.frequencies = make([]float64, len(terms))
		id := r.documents[slot].thread
		if c.thread = threads[id]; c.thread == nil || id == 0 {
			c.thread = &threadContext{frequencies: make([]float64, len(terms))}
			threads[id] = c.thread
		}
		for i := range terms {
			w := cursors[i].weightOf(slot)
			c.frequencies[i] = r.words.frequency(w, slot)
			c.thread.frequencies[i] += float64(w)
		}
		for side, later := range []bool{false, true} {
			for i, other := 0, slot; i < reach; i++ {
				other = r.neighbour(other, later)
				c.around[side][i] = r.contexts[other]
			}
		}
	}
	best := 0.0
	shares := [2][reach]float64{{P[2], P[3]}, {P[4], P[5]}}
	for _, c := range r.contexts {
		named := false
		for i := range terms {
			t := &terms[i]
			switch f := c.frequencies[i]; t.kind {
			case aSpeaker:
				named = named || f > 0
				c.speaker += P[12] * t.worth(min(f, 1))
			case aDate:
				if f > 0 {
					c.date += t.worth(1)
				}
			default:
				own := t.worth(f)
				for side := range c.around {
					for d, o := range c.around[side] {
						if o != nil {
							f += shares[side][d] * o.frequencies[i]
						}
					}
				}
				c.text += own
				c.neighbours += t.worth(f) - own
				c.inThread += P[6] * t.worth(P[13]*c.thread.frequencies[i])
			}
		}
		c.total = c.text + c.neighbours + c.date + c.inThread + c.speaker
		if named {
			c.total *= 1 + P[7]
		}
		c.total *= math.Pow(float64(r.lengths[c.slot]+1), P[14])
		if r.passed.has(c.slot) {
			best = max(best, c.total)
		}
	}
	for _, c := range r.contexts {
		if r.passed.has(c.slot) && c.total > 0 {
			r.offer(c.slot, c.total/best, r.cosineOrStandIn(c.slot, c.total/best))
			r.passed.remove(c.slot)
		}
	}
	if r.best.ranked(); r.q.Vector != nil {
		r.rankByVector(0, nil)
	}
}

func (c *context) explain(h *Hit, terms []term) {}
