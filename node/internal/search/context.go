package search

import (
	"maps"
	"slices"
)

const (
	// contextLengthEffect is BM25's b. It is lower than usual, since a longer turn of a conversation mostly says more.
	contextLengthEffect = 0.5
	// threadShare is what the words of a whole thread count for.
	threadShare = 0.2
	// speakerFactor raises what a named speaker said. Their name in a text is mostly someone addressing them, and counts for nameShare.
	speakerFactor, nameShare = 1.35, 0.5
	// A question is seldom what is wanted. It is lowered by questionFactor, and its words count fully in the document after it.
	questionFactor = 0.9
)

// neighbourShares are what the words of a neighbour count for: of those before a document, and of those after it, the nearest first.
var neighbourShares = [2][2]float64{{0.5, 0.4}, {0.3, 0.2}}

// context is a document that is among the best by words, or near one in its thread.
type context struct {
	slot uint32
	// By term: its own frequency, that with its neighbours' shares, and the sum over the contexts of its thread.
	own, near, thread []float64
	asks              bool
}

// rankByContext ranks a query that has text and context.
func (r *ranking) rankByContext() {
	r.findContexts()
	scores := make(map[uint32]float64, len(r.contexts))
	for slot, c := range r.contexts {
		if !r.passed.has(slot) {
			continue
		}
		if score := c.weigh(r.words.terms, nil); score > 0 {
			scores[slot], r.bestContext = score, max(r.bestContext, score)
		}
	}
	for slot, score := range scores {
		text := score / r.bestContext
		r.offer(slot, text, r.cosineOrStandIn(slot, text))
		r.passed.remove(slot)
	}
	if r.best.ranked(); r.q.Vector != nil {
		r.rankByVector(0, nil)
	}
}

// neighbours calls visit for each readable document near one in its thread, with the share that its words count for there.
func (r *ranking) neighbours(slot uint32, visit func(other uint32, share float64)) {
	for side, shares := range neighbourShares {
		other := slot
		for distance, share := range shares {
			if other = r.neighbour(other, side == 1); other == noSlot {
				break
			}
			if side == 0 && distance == 0 && r.documents[other].asks {
				share = 1
			}
			visit(other, share)
		}
	}
}

func (r *ranking) findContexts() {
	r.contexts = map[uint32]*context{}
	for _, p := range r.bestByWords(max(leaders, r.q.Limit)) {
		r.contexts[p.slot] = nil
		r.neighbours(p.slot, func(other uint32, _ float64) { r.contexts[other] = nil })
	}

	terms, slots := r.words.terms, slices.Sorted(maps.Keys(r.contexts))
	cursors, threads := make([]cursor, len(terms)), map[uint32][]float64{}
	for i := range terms {
		cursors[i].later = terms[i].blocks
	}
	contexts, figures := make([]context, len(slots)), make([]float64, 3*len(slots)*len(terms))
	byTerm := func() (taken []float64) {
		taken, figures = figures[:len(terms)], figures[len(terms):]
		return taken
	}
	for i, slot := range slots {
		c, s := &contexts[i], &r.documents[slot]
		*c = context{slot: slot, own: byTerm(), near: byTerm(), thread: threads[s.thread], asks: s.asks}
		if c.thread == nil || s.thread == 0 { // a document with no thread is one by itself
			c.thread = byTerm()
			threads[s.thread] = c.thread
		}
		for j := range terms {
			weight := cursors[j].weightOf(slot)
			c.own[j] = r.words.frequency(weight, slot)
			c.thread[j] += float64(weight)
		}
		r.contexts[slot] = c
	}
	for i := range contexts {
		c := &contexts[i]
		copy(c.near, c.own)
		r.neighbours(c.slot, func(other uint32, share float64) {
			if o := r.contexts[other]; o != nil {
				for j, frequency := range o.own {
					c.near[j] += share * frequency
				}
			}
		})
	}
}

// weigh returns a document's score by words and context. If h is not nil, it gives h the parts of that.
func (c *context) weigh(terms []term, h *Hit) (score float64) {
	var parts [len(reasonNames)]float64
	add := func(reason int, t *term, worth float64) {
		if parts[reason] += worth; h != nil && worth > 0 {
			h.reasons[reason].note(t.word)
		}
	}
	for i := range terms {
		switch t := &terms[i]; {
		case t.kind == aWord || t.kind == aStart:
			add(byText, t, t.worth(c.own[i]))
			add(byNeighbours, t, t.worth(c.near[i])-t.worth(c.own[i]))
			add(byThread, t, threadShare*t.worth(c.thread[i]))
		case c.own[i] == 0:
		case t.kind == aSpeaker:
			add(bySpeaker, t, t.rarity)
		default:
			add(byDate, t, t.rarity)
		}
	}
	if parts[bySpeaker] > 0 {
		parts[bySpeaker] += (speakerFactor - 1) * (parts[byText] + parts[byNeighbours] + parts[byThread] + parts[byDate])
	}
	for reason, part := range parts {
		if c.asks {
			part *= questionFactor
		}
		if score += part; h != nil {
			h.reasons[reason].share = part
		}
	}
	return score
}
