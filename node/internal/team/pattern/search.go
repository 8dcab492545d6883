package pattern

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/core/embedder"
	"folkmoot/node/internal/core/identity/interest"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search"
	"folkmoot/node/internal/search/vector"
	"folkmoot/node/internal/spelling"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

const defaultResults = 10

var searchOp = op.Read(op.Spec{
	Name: "pattern.search",
	Help: "Find patterns by text, by embedding or by both, the best first. Good outcomes raise a pattern.",
	Tier: tiers.Observer, Resource: "pattern", Here: true,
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

// matches is a page of a search.
type matches struct {
	op.List[match]
	Notice string `json:"notice,omitempty"`
}

func searchPatterns(tx *op.Tx, in searchInput) (out matches, err error) {
	page := op.Page{Limit: cmp.Or(in.Limit, defaultResults)}
	q, err := in.query(tx)
	if err != nil {
		return out, err
	}
	if q.Vector == nil {
		q.Vector, out.Notice = embedder.Query(tx, q.Text)
	}
	q.Limit = page.Limit + 1 // to know whether there is more
	out.List = op.Collect(tx, page, func(yield func(string, match) bool) {
		for hit, p := range ranked(tx, q, cmp.Or(in.Status, Active)) {
			p = shown(tx, p)
			p.Embedding = nil // it would be most of the reply, and tells a reader nothing
			cursor := fmt.Sprintf(cursorFormat, hit.Score, hit.Tiebreak, p.ID)
			if !yield(cursor, match{p.ID, p.Name, hit.ShownScore(), explain(hit, p.Record), p, p.About}) {
				return
			}
		}
	}, nil)
	byWords := q
	byWords.Vector = nil
	switch {
	case in.Status != "" || in.After != "":
	case len(out.Items) == 0 && anyMatches(tx, q, Staged):
		out.Notice = table.Paragraphs("only staged patterns match"+seeStaged, out.Notice)
	case q.Vector != nil && strings.TrimSpace(q.Text) != "" && anyMatches(tx, byWords, Staged) && !anyMatches(tx, byWords, Active):
		out.Notice = "these words are in only staged patterns" + seeStaged // a vector finds any pattern, however far
	}
	return out, nil
}

const seeStaged = ", which no validator has promoted yet; search with status staged to see them"

// anyMatches discloses no pattern, so the audit trail hears of none.
func anyMatches(tx *op.Tx, q search.Query, status Status) bool {
	q.Limit = 1
	for hit := range library.Search(tx, narrowed(q, status)) {
		if MayRead(tx, hit.Ref.Key) {
			return true
		}
	}
	return false
}

const cursorFormat = "%g/%g/%s"

func (in searchInput) query(tx *op.Tx) (search.Query, error) {
	q := search.Query{
		Facets: serving(tx, op.Strings(in.Interests)),
		Text:   in.Query, Vector: vector.New("", in.Embedding), FullMerit: access.KnowsEveryone(tx),
	}
	if in.Type != "" {
		q.Facets = append(q.Facets, []string{facet(typeFacet, in.Type)})
	}
	for _, tag := range in.Tags {
		q.Facets = append(q.Facets, []string{facet(tagFacet, tag)})
	}
	if in.After != "" {
		q.After = &search.Place{Ref: patterns.Ref("")}
		if _, err := fmt.Sscanf(in.After, cursorFormat, &q.After.Score, &q.After.Tiebreak, &q.After.Ref.Key); err != nil {
			return q, op.Invalid("after must be the next of an earlier page of this search")
		}
	}
	return q, checkEmbedding(tx, in.Embedding)
}

func checkEmbedding(tx *op.Tx, embedding []float64) error {
	if len(embedding) == 0 {
		return nil
	}
	switch sizes := library.VectorSizes(tx, ""); {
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

func narrowed(q search.Query, status Status) search.Query {
	q.Facets = append(slices.Clip(q.Facets), withStatus(status))
	return q
}

// ranked yields the hits that have a status, in order. The store has the
// last word: a pattern that has expired, has changed its status or is hidden is passed over.
func ranked(tx *op.Tx, q search.Query, status Status) iter.Seq2[search.Hit, Pattern] {
	return func(yield func(search.Hit, Pattern) bool) {
		for hit := range library.Search(tx, narrowed(q, status)) {
			if p, ok := patterns.Visit(tx, hit.Ref.Key); ok && p.Status == status && !yield(hit, p) {
				return
			}
		}
	}
}

func explain(hit search.Hit, record Record) string {
	reasons := hit.Why()
	outcomes := fmt.Sprintf("%d of %s succeeded", record.Successes, spelling.Count(record.Successes+record.Failures, "outcome"))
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

// Serving returns up to limit active patterns that serve all these interests, with the records that
// everyone may see: the best record first, then by confidence, then by id. The call inherits their subjects.
func Serving(tx *op.Tx, interests []string, limit int) []Pattern {
	found := []Pattern{}
	if limit <= 0 {
		return found
	}
	q := search.Query{Facets: serving(tx, interests), FullMerit: access.Lifted(tx), Limit: limit}
	for _, p := range ranked(tx, q, Active) {
		p.Record = recordOf(tx, p.ID, q.FullMerit)
		if found = append(found, p); len(found) == limit {
			break
		}
	}
	return found
}
