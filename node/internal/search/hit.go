package search

import (
	"fmt"
	"slices"
	"strings"

	"folkmoot/node/internal/search/vector"
)

// Hit is a result, with the figures that its score came from.
type Hit struct {
	Place
	// Factor is from its merit.
	Factor float64
	// Whole is its record's Document.Whole.
	Whole any

	reasons     [len(reasonNames)]reason // their shares add up to its share of the best score by words
	cosine      float64
	hasCosine   bool
	askedText   bool
	askedVector *vector.Vector
}

// The reasons for a score by words and context.
const (
	byText = iota
	byNeighbours
	byThread
	bySpeaker
	byDate
)

var reasonNames = [...]string{"text", "neighbours", "thread", "speaker", "date"}

var reasonFor = [...]int{aWord: byText, aStart: byText, aSpeaker: bySpeaker, aDate: byDate}

// reason is a part of a score, with the words of the query that earned it.
type reason struct {
	share float64
	words []string
}

func (r *reason) note(word string) {
	if !slices.Contains(r.words, word) {
		r.words = append(r.words, word)
	}
}

func (r *ranking) hit(p placed) Hit {
	h := Hit{Place: r.placeOf(p), Factor: factor(r.merit(p.slot)), askedText: r.words != nil, askedVector: r.q.Vector}
	h.cosine, h.hasCosine = r.cosine(p.slot)
	h.Whole = r.wholes[h.Ref]
	text := &h.reasons[byText]
	if c := r.contexts[p.slot]; c != nil {
		c.weigh(r.words.terms, &h)
		for i := range h.reasons {
			h.reasons[i].share /= r.bestContext
		}
		// Its own words count for its thread too, which is worth telling only if the thread has others.
		if thread := &h.reasons[byThread]; slices.Equal(thread.words, text.words) {
			text.share, *thread = text.share+thread.share, reason{}
		}
	} else if r.words != nil { // with context, its words have earned it nothing, since it is not among the best by them
		text.share = r.text(p.slot)
		for _, t := range r.words.terms {
			if t.weightOf(p.slot) > 0 {
				h.reasons[reasonFor[t.kind]].note(t.word)
			}
		}
	}
	return h
}

// Words returns the words of the query that the document has itself, the rarest first.
func (h Hit) Words() []string { return h.reasons[byText].words }

// ShownScore returns the score to six places.
func (h Hit) ShownScore() float64 { return round(h.Score, scoreUnit) }

// Why returns the reasons for a hit's relevance, in words. It returns none if the query had neither text nor vector.
func (h Hit) Why() (reasons []string) {
	for i, r := range h.reasons {
		switch {
		case r.words == nil:
		case i == byNeighbours || i == byThread: // their words are other records', whose reading is not audited
			reasons = append(reasons, fmt.Sprintf("%s %.2f", reasonNames[i], r.share))
		default:
			reasons = append(reasons, fmt.Sprintf("%s %.2f (%s)", reasonNames[i], r.share, strings.Join(r.words, ", ")))
		}
	}
	if h.askedText && reasons == nil {
		reasons = append(reasons, "no word matches")
	}
	switch {
	case h.hasCosine:
		reasons = append(reasons, fmt.Sprintf("cosine %.2f", h.cosine))
	case h.askedVector != nil && h.askedVector.Model() != "":
		reasons = append(reasons, "not embedded yet")
	case h.askedVector != nil:
		reasons = append(reasons, "no embedding of this size")
	}
	return reasons
}
