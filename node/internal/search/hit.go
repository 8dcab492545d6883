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
	// These add up to its share of the best score by words and context.
	Text, Neighbours, Thread, Speaker, Date Reason

	Cosine    float64
	HasCosine bool
	// Factor is from its merit.
	Factor float64

	askedText   bool
	askedVector *vector.Vector
}

// Reason is a part of a score, with the words of the query that earned it.
type Reason struct {
	Share float64
	Words []string
}

func (r *Reason) note(word string) {
	if !slices.Contains(r.Words, word) {
		r.Words = append(r.Words, word)
	}
}

func (r *ranking) hit(p placed) Hit {
	h := Hit{Place: r.placeOf(p), Factor: factor(r.merit(p.slot)), askedText: r.words != nil, askedVector: r.q.Vector}
	h.Cosine, h.HasCosine = r.cosine(p.slot)
	if c := r.contexts[p.slot]; c != nil {
		c.explain(&h, r.words.terms)
	} else if h.Text.Share = r.text(p.slot); h.Text.Share > 0 {
		for _, t := range r.words.terms {
			if t.weightOf(p.slot) > 0 {
				h.Text.note(t.word)
			}
		}
	}
	return h
}

// Why returns the reasons for a hit's relevance, in words. It returns none if the query had neither text nor vector.
func (h Hit) Why() (reasons []string) {
	names := []string{"text", "neighbours", "thread", "speaker", "date"}
	for i, r := range []Reason{h.Text, h.Neighbours, h.Thread, h.Speaker, h.Date} {
		if r.Words != nil {
			reasons = append(reasons, fmt.Sprintf("%s %.2f (%s)", names[i], r.Share, strings.Join(r.Words, ", ")))
		}
	}
	if h.askedText && reasons == nil {
		reasons = append(reasons, "no word matches")
	}
	switch {
	case h.HasCosine:
		reasons = append(reasons, fmt.Sprintf("cosine %.2f", h.Cosine))
	case h.askedVector != nil && h.askedVector.Model() != "":
		reasons = append(reasons, "not embedded yet")
	case h.askedVector != nil:
		reasons = append(reasons, "no embedding of this size")
	}
	return reasons
}
