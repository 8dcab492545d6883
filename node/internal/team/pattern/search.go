package pattern

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/core/identity/interest"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search"
	"folkmoot/tiers"
)

const defaultResults = 10

var searchOp = op.Read(op.Spec{
	Name: "pattern.search",
	Help: "Find patterns by text, by embedding or by both, the best first. Good outcomes raise a pattern.",
	Tier: tiers.Observer, Resource: "pattern",
}, searchPatterns)

type searchInput struct {
	Query     string          `json:"query,omitempty" max:"16384" help:"words to look for; a pattern needs only one of them"`
	Embedding []float64       `json:"embedding,omitempty" items:"16384" help:"a vector to compare with the patterns' own"`
	Type      string          `json:"type,omitempty" max:"256" help:"only this kind"`
	Interests []interest.Name `json:"interests,omitempty" items:"20" help:"only those that serve all of these"`
	Tags      []string        `json:"tags,omitempty" items:"20" help:"only those that have all of these"`
	Status    Status          `json:"status,omitempty" choices:"staged,active,deprecated,rejected,withdrawn" help:"only those with this status (default active)"`
	Limit     int             `json:"limit,omitempty" range:"1,1000" help:"the most items to return (default 10)"`
	After     string          `json:"after,omitempty" max:"256" help:"go on from the next of an earlier page"`
}

// match is one result of a search. ID and Name repeat the pattern's, for a table.
type match struct {
	ID        string  `json:"id"`
	Name      string  `json:"name"`
	Score     float64 `json:"score"`
	Reasoning string  `json:"reasoning" help:"why it ranks here"`
	Pattern   Pattern `json:"pattern"`
	op.About  `json:"-"`
}

func searchPatterns(tx *op.Tx, in searchInput) (op.List[match], error) {
	page := op.Page{Limit: cmp.Or(in.Limit, defaultResults)}
	f := NewFinder(tx)
	q, err := in.query(f)
	if err != nil {
		return op.List[match]{}, err
	}
	q.Limit = page.Limit + 1 // to know whether there is more
	return op.Collect(tx, page, func(yield func(string, match) bool) {
		for hit, p := range f.ranked(q) {
			p = shown(tx, p)
			p.Embedding = nil // it would be most of the reply, and tells a reader nothing
			cursor := fmt.Sprintf(cursorFormat, hit.Score, hit.Confidence, hit.ID)
			if !yield(cursor, match{p.ID, p.Name, hit.Score, explain(q, hit, p.Record), p, p.About}) {
				return
			}
		}
	}, nil), nil
}

const cursorFormat = "%g/%g/%s"

func (in searchInput) query(f Finder) (search.Query, error) {
	tx := f.tx
	q := search.Query{
		Class: classes[cmp.Or(in.Status, Active)], Facets: serving(tx, op.Strings(in.Interests)),
		Text: strings.TrimSpace(in.Query), Embedding: in.Embedding, FullRecord: access.KnowsEveryone(tx),
	}
	if q.Text != "" || len(q.Embedding) > 0 { // scores and shortlists depend on all the patterns that count
		q.Hidden = f.hidden()
	}
	if in.Type != "" {
		q.Facets = append(q.Facets, []string{facet(typeFacet, in.Type)})
	}
	for _, tag := range in.Tags {
		q.Facets = append(q.Facets, []string{facet(tagFacet, tag)})
	}
	if in.After != "" {
		q.After = &search.Place{}
		if _, err := fmt.Sscanf(in.After, cursorFormat, &q.After.Score, &q.After.Confidence, &q.After.ID); err != nil {
			return q, op.Invalid("after must be the next of an earlier page of this search")
		}
	}
	return q, checkEmbedding(tx, in.Embedding, q.Hidden)
}

func checkEmbedding(tx *op.Tx, embedding []float64, hidden []string) error {
	if len(embedding) == 0 {
		return nil
	}
	switch sizes := indexOf(tx).EmbeddingSizes(hidden...); {
	case !slices.ContainsFunc(embedding, func(n float64) bool { return n != 0 }):
		return op.Invalid("embedding is all zeros, so nothing is near it; leave it out to search by text")
	case len(sizes) == 0:
		return op.Invalid("no pattern has an embedding; leave it out to search by text, or stage patterns with theirs")
	case !slices.Contains(sizes, len(embedding)):
		return op.Invalid("embedding has %d numbers, but the sizes that patterns have are %v; use the model that made theirs",
			len(embedding), sizes[:min(len(sizes), 10)])
	}
	return nil
}

// serving returns the facets of a pattern that serves all these interests.
func serving(tx *op.Tx, interests []string) (facets [][]string) {
	matcher := interest.Current(tx)
	for _, name := range matcher.Distinct(interests) {
		stems := matcher.Stems(clipInterest(name))
		for i, stem := range stems {
			stems[i] = interestFacet + stem
		}
		facets = append(facets, stems)
	}
	return facets
}

// ranked yields every hit in order, asking the index for q.Limit at a time. The store
// has the last word: a pattern that has expired, has changed its status or is hidden is passed over.
func (f Finder) ranked(q search.Query) iter.Seq2[search.Hit, Pattern] {
	tx := f.tx
	return func(yield func(search.Hit, Pattern) bool) {
		for {
			hits := indexOf(tx).Search(q)
			for _, hit := range hits {
				if p, ok := patterns.Visit(tx, hit.ID); ok && classes[p.Status]&q.Class != 0 && !yield(hit, p) {
					return
				}
			}
			if len(hits) < q.Limit {
				return
			}
			q.After, q.Limit, q.Hidden = &hits[len(hits)-1].Place, 2*q.Limit, f.hidden()
		}
	}
}

func explain(q search.Query, hit search.Hit, record Record) string {
	var reasons []string
	switch {
	case len(hit.Words) > 0:
		reasons = append(reasons, fmt.Sprintf("text %.2f (%s)", hit.Text, strings.Join(hit.Words, ", ")))
	case q.Text != "":
		reasons = append(reasons, "no word matches")
	}
	switch {
	case hit.HasCosine:
		reasons = append(reasons, fmt.Sprintf("cosine %.2f", hit.Cosine))
	case len(q.Embedding) > 0:
		reasons = append(reasons, "no embedding of this size")
	}
	outcomes := fmt.Sprintf("%d of %d outcomes succeeded", record.Successes, record.Successes+record.Failures)
	switch {
	case record == Record{}:
		outcomes = "no outcomes yet"
	case len(reasons) > 0 && hit.Score > 0:
		outcomes += fmt.Sprintf(" (×%.2f)", hit.Factor)
	}
	if len(reasons) == 0 {
		return "ranked by record: " + outcomes
	}
	return strings.Join(append(reasons, outcomes), "; ")
}

// Finder searches the library for one call. It works out which patterns are hidden
// from the caller at most once, and only if it must, since that takes a look at every tagged one.
type Finder struct {
	tx     *op.Tx
	hidden func() []string
}

// NewFinder returns the library as the call sees it.
func NewFinder(tx *op.Tx) Finder {
	return Finder{tx, sync.OnceValue(func() []string { return hidden(tx) })}
}

// Serving returns up to limit active patterns that serve all these interests, with the records that
// everyone may see: the best record first, then by confidence, then by id. The call inherits their subjects.
func (f Finder) Serving(interests []string, limit int) []Pattern {
	tx, found := f.tx, []Pattern{}
	if limit <= 0 {
		return found
	}
	q := search.Query{Class: classes[Active], Facets: serving(tx, interests), FullRecord: access.Lifted(tx), Limit: limit}
	for _, p := range f.ranked(q) {
		p.Record = recordOf(tx, p.ID, q.FullRecord)
		if found = append(found, p); len(found) == limit {
			break
		}
	}
	return found
}
