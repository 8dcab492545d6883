package memory

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search"
	"folkmoot/node/internal/search/vector"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/session"
)

func (in recallInput) query(tx *op.Tx) (q search.Query, err error) {
	q = search.Query{
		Text: strings.TrimSpace(in.Query), Since: in.Since, Until: in.Until, Context: true, Limit: cmp.Or(in.Limit, defaultResults),
	}
	if !in.Until.IsZero() && in.Since.After(in.Until) {
		return q, op.Invalid("since is later than until, so nothing could be found; swap them")
	}
	if q.Vector, err = vectorOf(in.Embedding); err != nil {
		return q, err
	}
	q.Facets, err = in.facets(tx)
	return q, err
}

func isListing(q search.Query) bool { return q.Text == "" && q.Vector == nil }

// facets returns the filters as lists, of each of which a passage needs one facet.
func (in recallInput) facets(tx *op.Tx) ([][]string, error) {
	var kinds, subjects []string
	known := table.RecallKinds()
	for _, kind := range in.Kinds {
		if kind = strings.ToLower(kind); !slices.Contains(known, kind) {
			return nil, op.Invalid("each of kinds must be one of %s, not %.40q", strings.Join(known, ", "), kind)
		}
		kinds = append(kinds, kindFacet(kind))
	}
	for _, subject := range in.Subjects {
		subjects = append(subjects, subjectFacet(subject))
	}
	facets := slices.DeleteFunc([][]string{kinds, subjects}, func(list []string) bool { return list == nil })
	need := func(facet string) { facets = append(facets, []string{facet}) }
	for _, tag := range in.Tags {
		need(tagFacet(tag))
	}
	if in.Agent != "" {
		need(agentFacet(string(in.Agent)))
	}
	if in.Thread != "" {
		need(threadFacet(in.Thread))
	}
	if uuid.Validate(in.Session) == nil { // its memories outlive it, so it need not be there
		need(sessionFacet(in.Session))
	} else if in.Session != "" {
		s, err := session.Enter(tx, in.Session)
		if err != nil {
			return nil, err
		}
		need(sessionFacet(s.ID))
	}
	return facets, nil
}

// passes checks the filters again on what is to be shown, which may not be what the index found.
func passes(q search.Query, p table.Passage) bool {
	facets := facetsOf(p)
	lacks := func(anyOf []string) bool {
		return !slices.ContainsFunc(anyOf, func(facet string) bool { return slices.Contains(facets, facet) })
	}
	return !slices.ContainsFunc(q.Facets, lacks) && !p.At.Before(q.Since) && (q.Until.IsZero() || !p.At.After(q.Until))
}

// vectorOf returns nil if no embedding was given.
func vectorOf(embedding []float32) (*vector.Vector, error) {
	v := vector.New("", embedding)
	if v == nil && len(embedding) > 0 {
		return nil, op.Invalid("embedding is all zeros, so nothing is near it; leave it out")
	}
	return v, nil
}

// checkSize refuses an embedding that can be compared with none of those that the caller may read, if there are any.
func checkSize(tx *op.Tx, size int) error {
	if sizes := index.VectorSizes(tx, ""); len(sizes) > 0 && !slices.Contains(sizes, size) {
		return op.Invalid("embedding has %d numbers, but those that writers gave have %v; use the model that made theirs",
			size, sizes[:min(len(sizes), 10)])
	}
	return nil
}
