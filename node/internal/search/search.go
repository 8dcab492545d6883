package search

import (
	"math"
	"strings"

	"folkmoot/node/internal/search/vector"
)

const (
	// scoreUnit is what scores are rounded to. Those with a cosine are ranked by a finer unit, or two near neighbours could tie.
	scoreUnit, fineScoreUnit = 1e-6, 1e-12

	// leaders is how many of the best by words a search scores first. Context is worked out
	// for them and their neighbours. Without context, they only bound what the rest can reach.
	leaders = 200
)

// ranking is the work of one search.
//
// A document's score is its relevance times a factor from its merit. Its relevance is its share
// of the best score by words, or its cosine, or their mean if the query has both text and a vector.
type ranking struct {
	*view
	judge  *judge // set if the view has every document
	q      *Query
	passed bitmap
	words  *bm25 // nil if the query has no text
	best   *podium

	// mostPoints is the best score by words, which a search without context divides by.
	mostPoints points
	// contexts are the documents that words and context have found, in a search with context. It divides by bestContext.
	contexts    map[uint32]*context
	bestContext float64
}

// Search returns the best hits after q.After, in order.
func (x *Index) Search(rights Rights, q Query) []Hit {
	if q.Limit <= 0 {
		return nil
	}
	asked := askedTerms(&q, x.language)
	x.mu.RLock()
	defer x.mu.RUnlock()
	r, hasText := &ranking{q: &q}, strings.TrimSpace(q.Text) != ""
	if hasText || rights.Sight != nil {
		r.view = x.viewFor(rights)
	} else { // no score depends on another document, so only those that would be kept are judged
		r.view, r.judge = &view{Index: x, readable: x.used}, x.judgeFor(rights)
	}
	r.passed, r.best = r.filter(&q), r.newPodium(q.Limit, q.After)
	switch {
	case hasText && q.Context:
		r.words = r.bm25(r.lookUp(asked), contextLengthEffect)
		r.rankByContext()
	case hasText:
		r.words = r.bm25(r.lookUp(asked), lengthEffect)
		r.rankByWords()
	case q.Vector != nil:
		r.rankByVector(0, nil)
	default:
		for slot := range r.passed.backward() {
			r.best.offer(slot, r.unasked(slot))
		}
	}
	hits := make([]Hit, 0, len(r.best.kept))
	for _, p := range r.best.ranked() {
		hits = append(hits, r.hit(p))
	}
	return hits
}

// unasked is a document's score when there is neither text nor vector.
func (r *ranking) unasked(slot uint32) float64 {
	if r.q.Context {
		return 0
	}
	return r.merit(slot)
}

func (r *ranking) tiebreak(slot uint32) float64 {
	if r.q.Context {
		return float64(r.times[slot])
	}
	return r.documents[slot].merit.Confidence
}

func (r *ranking) merit(slot uint32) float64 {
	if r.q.FullMerit {
		return r.documents[slot].merit.Full
	}
	return r.documents[slot].merit.Common
}

func factor(merit float64) float64 { return 0.75 + merit/2 }

// round goes by way of an integer, which has no negative zero.
func round(n, unit float64) float64 { return float64(int64(math.Round(n/unit))) / math.Round(1/unit) }

// cosineOrStandIn returns what counts as the cosine of a document with this share of the best words.
func (r *ranking) cosineOrStandIn(slot uint32, text float64) float64 {
	if cosine, ok := r.cosine(slot); ok {
		return cosine
	}
	return text * r.standIn()
}

// standIn is the part of its text that stands in for a document's missing cosine.
// An embedder has only not reached the document yet, which must not hide what is new.
func (r *ranking) standIn() float64 {
	if r.q.Vector != nil && r.q.Vector.Model() != "" {
		return 0.5
	}
	return 0
}

// offer scores a document by its share of the best words, and its cosine.
func (r *ranking) offer(slot uint32, text, cosine float64) {
	relevance := text
	switch {
	case r.words == nil:
		relevance = cosine
	case r.q.Vector != nil:
		relevance = (text + max(0, cosine)) / 2
	}
	if relevance > 0 { // merit would lower a negative one
		relevance *= factor(r.merit(slot))
	}
	unit := scoreUnit
	if r.q.Vector != nil {
		unit = fineScoreUnit
	}
	r.best.offer(slot, round(relevance, unit))
}

// needed returns the least that a document's text and cosine must add up to, for it to be among the best so far.
func (r *ranking) needed() float64 {
	least := r.best.floor() - scoreUnit
	if least > 0 {
		least /= factor(r.mostMerit)
	}
	if r.words != nil && r.q.Vector != nil {
		return 2 * least
	}
	return least
}

func (r *ranking) cosine(slot uint32) (cosine float64, ok bool) {
	if r.q.Vector == nil {
		return 0, false
	}
	return r.vectors.Cosine(slot, r.q.Vector)
}

// text returns a document's share of the best score by words.
func (r *ranking) text(slot uint32) float64 {
	if r.mostPoints > 0 {
		return r.share(r.words.of(slot))
	}
	return 0
}

func (r *ranking) share(p points) float64 { return float64(p) / float64(r.mostPoints) }

// bestByWords returns the documents with the most points, the best first.
func (r *ranking) bestByWords(n int) []placed {
	best := r.newPodium(n, nil)
	r.words.scan(r.passed, 0, func(slot uint32, score points) points {
		best.offer(slot, float64(score))
		return points(max(0, best.floor()))
	})
	return best.ranked()
}

// rankByWords ranks a query that has text, and no context.
func (r *ranking) rankByWords() {
	leading, mostOfRest := r.bestByWords(leaders), 0.0
	for i, p := range leading {
		r.mostPoints = points(leading[0].score)
		text := r.share(points(p.score))
		r.offer(p.slot, text, r.cosineOrStandIn(p.slot, text))
		if r.passed.remove(p.slot); i == leaders-1 {
			mostOfRest = text
		}
	}
	if r.best.ranked(); r.q.Vector != nil {
		r.rankByVector(mostOfRest, r.text)
	}
	// What is left has no vector like the query's.
	floor := func() points { return points(max(0, r.needed()) / (1 + r.standIn()) * float64(r.mostPoints)) }
	if len(leading) < leaders || points(last(leading).score) < floor() {
		return
	}
	r.words.scan(r.passed, floor(), func(slot uint32, score points) points {
		if _, compared := r.cosine(slot); !compared {
			r.offer(slot, r.share(score), r.share(score)*r.standIn())
		}
		return floor()
	})
}

// rankByVector ranks the documents that pass and have a vector like the query's. text, if there is any, gives none more than mostText.
func (r *ranking) rankByVector(mostText float64, text func(slot uint32) float64) {
	floor := func() float64 {
		least := r.needed() - mostText
		if r.words != nil && least <= 0 { // a negative cosine counts as zero
			return -1
		}
		return max(-1, least)
	}
	r.vectors.Search(r.q.Vector, vector.Filter(r.passed), floor(), func(slot uint32, cosine float64) float64 {
		if text == nil {
			r.offer(slot, 0, cosine)
		} else {
			r.offer(slot, text(slot), cosine)
		}
		return floor()
	})
}
