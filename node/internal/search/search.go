package search

import (
	"cmp"
	"math"
	"slices"
)

const (
	saturation, lengthEffect = 1.2, 0.75 // k1 and b of BM25

	maxQueryTerms = 64
	scoreScale    = 1e6

	// A query with an embedding takes the cosine of only so many documents.
	shortlistByEmbedding, shortlistByText = 2000, 1000
)

// Query asks for the best documents that pass a filter.
type Query struct {
	Class      Class
	Facets     [][]string // a document needs one from each list
	Text       string
	Embedding  []float64 // not all zeros
	Hidden     []string  // the ids of documents to treat as absent
	FullRecord bool      // rank by Record.Full, and not by Record.Common
	After      *Place
	Limit      int
}

func (q *Query) record(t *tiebreak) float64 {
	if q.FullRecord {
		return t.record.Full
	}
	return t.record.Common
}

// Place orders results: by score, then confidence, then id.
type Place struct {
	Score, Confidence float64
	ID                string
}

func (p *Place) compare(o *Place) int {
	if order := cmp.Or(cmp.Compare(o.Score, p.Score), cmp.Compare(o.Confidence, p.Confidence)); order != 0 {
		return order
	}
	return cmp.Compare(p.ID, o.ID)
}

// Hit is a result, with the figures that its score came from.
type Hit struct {
	Place
	Words     []string // those of the query that it has
	Text      float64  // its BM25, as a share of the best
	Cosine    float64
	HasCosine bool
	Factor    float64 // from its record

	content *content
}

// Search returns the best hits after q.After, in order.
func (x *Index) Search(q Query) []Hit {
	best := podium{size: q.Limit, after: q.After}
	terms := queryTerms(q.Text)
	target, sketch := embed(q.Embedding)
	var shortlisted []Hit

	x.mu.RLock()
	excluded := x.exclude(q.Hidden)
	passed, known := x.filter(q), x.lookUp(terms, excluded)
	for _, slot := range excluded.slots {
		passed[slot] = false
	}
	switch shares := x.textShares(known, passed, excluded); {
	case target != nil:
		slots := set(x.nearest(&sketch, len(target), passed), bestByText(shares))
		shortlisted = make([]Hit, len(slots))
		for i, slot := range slots {
			shortlisted[i] = x.hit(&q, slot, shares)
		}
	case q.Text != "":
		for slot, share := range shares {
			if share == 0 || !best.mayTake(float64(share)*factorAbove+1/scoreScale) {
				continue
			}
			if score := weigh(float64(share), factor(q.record(&x.tiebreaks[slot]))); best.mayTake(score) {
				best.offer(x.hit(&q, uint32(slot), shares), score)
			}
		}
	default:
		for slot, ok := range passed {
			if ok && best.mayTake(q.record(&x.tiebreaks[slot])) {
				best.offer(x.hit(&q, uint32(slot), nil), q.record(&x.tiebreaks[slot]))
			}
		}
	}
	x.mu.RUnlock() // cosines of long vectors would hold up writers

	for _, h := range shortlisted {
		if h.HasCosine = len(h.content.vector) == len(target); h.HasCosine {
			h.Cosine = target.cosine(h.content.vector)
		}
		relevance := h.Cosine
		if q.Text != "" {
			relevance = (h.Text + max(0, h.Cosine)) / 2
		}
		if score := weigh(relevance, h.Factor); best.mayTake(score) {
			best.offer(h, score)
		}
	}
	hits := best.ranked()
	for i := range hits {
		hits[i].noteWords(known)
	}
	return hits
}

// factorAbove exceeds every factor, which spares most documents a look at their record.
const factorAbove = 1.26

func factor(record float64) float64 { return 0.75 + record/2 }

// weigh leaves a negative relevance alone, since a good record would lower it.
func weigh(relevance, factor float64) float64 {
	if relevance > 0 {
		relevance *= factor
	}
	return round(relevance, scoreScale)
}

func (x *Index) hit(q *Query, slot uint32, shares []float32) Hit {
	s := &x.tiebreaks[slot]
	h := Hit{Place: Place{Confidence: s.confidence, ID: s.id}, Factor: factor(q.record(s)), content: x.contents[slot]}
	if shares != nil {
		h.Text = float64(shares[slot])
	}
	return h
}

func (h *Hit) noteWords(known []knownTerm) {
	for _, t := range known {
		if slices.Contains(h.content.termIDs, t.id) && !slices.Contains(h.Words, t.word) {
			h.Words = append(h.Words, t.word)
		}
	}
}

// filter says, by slot, which documents the query admits.
func (x *Index) filter(q Query) []bool {
	passed := make([]bool, len(x.tiebreaks))
	if len(q.Facets) == 0 {
		for slot := range passed {
			passed[slot] = x.classes[slot]&q.Class != 0
		}
		return passed
	}
	having := x.facets.union(q.Facets[0])
	for _, facets := range q.Facets[1:] {
		having = intersect(having, x.facets.union(facets))
	}
	for _, p := range having {
		passed[p.slot()] = x.classes[p.slot()]&q.Class != 0
	}
	return passed
}

type knownTerm struct {
	id     uint32
	word   string
	having int // documents
}

// lookUp returns the rarest of the terms that any document has, the rarest first.
func (x *Index) lookUp(terms []asked, excluded exclusion) (known []knownTerm) {
	for _, t := range terms {
		if id, ok := x.terms.ids[t.term]; ok {
			if having := excluded.countOthers(x.terms.lists[id].postings); having > 0 {
				known = append(known, knownTerm{id, t.word, having})
			}
		}
	}
	slices.SortStableFunc(known, func(a, b knownTerm) int { return a.having - b.having })
	return known[:min(len(known), maxQueryTerms)]
}

// textShares returns, by slot, each admitted document's BM25 divided by the best. It is nil if none matches.
func (x *Index) textShares(known []knownTerm, passed []bool, excluded exclusion) []float32 {
	if len(known) == 0 {
		return nil
	}
	scores, total := make([]float32, len(passed)), float64(len(x.slots)-len(excluded.slots))
	perLength, best := float32(saturation*lengthEffect*total/float64(x.totalLength-excluded.length)), float32(0)
	for _, t := range known {
		postings := x.terms.lists[t.id].postings
		having := float64(t.having)
		idf := float32(math.Log(1 + (total-having+0.5)/(having+0.5)))
		for _, p := range postings {
			if slot := p.slot(); passed[slot] {
				scores[slot] += idf * p.weight() * (saturation + 1) / (p.weight() + saturation*(1-lengthEffect) + perLength*float32(x.lengths[slot]))
				if scores[slot] > best {
					best = scores[slot]
				}
			}
		}
	}
	if best == 0 {
		return nil
	}
	for slot := range scores {
		scores[slot] /= best
	}
	return scores
}

func bestByText(shares []float32) []uint32 {
	const steps = 1000
	best := newShortlist(shortlistByText, steps)
	for slot, share := range shares {
		if d := int((1 - share) * steps); share > 0 && d < best.bound {
			best.offer(slot, d)
		}
	}
	return best.slots()
}

func (x *Index) nearest(to *sketch, size int, passed []bool) []uint32 {
	near := newShortlist(shortlistByEmbedding, sketchBits)
	for slot, has := range x.vectors.sizes {
		if int(has) == size && passed[slot] {
			if d := x.vectors.sketches[slot].distance(to); d < near.bound {
				near.offer(slot, d)
			}
		}
	}
	return near.slots()
}

// podium keeps the best hits that follow a place. It sorts only when it holds twice too many.
type podium struct {
	size  int
	after *Place
	hits  []Hit
	last  *Place // the worst that was kept at the latest sort
}

func (p *podium) mayTake(score float64) bool { return p.last == nil || score >= p.last.Score }

func (p *podium) offer(h Hit, score float64) {
	h.Score = score
	if p.after != nil && h.compare(p.after) <= 0 || p.last != nil && h.compare(p.last) > 0 {
		return
	}
	if p.hits = append(p.hits, h); len(p.hits) == 2*p.size {
		p.last = &p.ranked()[p.size-1].Place
	}
}

func (p *podium) ranked() []Hit {
	slices.SortFunc(p.hits, func(a, b Hit) int { return a.compare(&b.Place) })
	p.hits = p.hits[:min(len(p.hits), p.size)]
	return p.hits
}
