package pattern

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/core/embedder"
	"folkmoot/node/internal/core/identity/interest"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search"
	"folkmoot/node/internal/search/live"
	"folkmoot/node/internal/search/vector"
	"folkmoot/node/internal/table"
)

// library is the search index of every pattern's current version.
var library = live.Declare(live.Source{
	All:     func(tx *op.Tx) iter.Seq[table.Ref] { return patterns.Refs(tx, table.All) },
	Changed: changedPatterns,
	Read:    documentsOf,
})

func changedPatterns(effects op.Effects) iter.Seq[table.Ref] {
	return func(yield func(table.Ref) bool) {
		for key := range table.ChangedIn(effects, patterns, past, records, taggedRecords) {
			if !yield(patterns.Ref(idInKey(key))) {
				return
			}
		}
	}
}

// idInKey returns the pattern that a key of past is of. An id is its own.
func idInKey(key string) string {
	id, _, _ := strings.Cut(key, "/")
	return id
}

// origins returns why a revised pattern was staged, since its own reasoning says only why it was changed. It also returns
// the contributors whose versions are still there: a later version goes on crediting one whose work has been erased.
func origins(tx *op.Tx, p Pattern) (firstReasoning string, contributors []string) {
	if p.Revises == 0 {
		return "", p.Contributors
	}
	var first Pattern
	for _, version := range past.Scan(tx, table.Prefix(p.ID+"/")) {
		if version.Status == Superseded {
			first = version
			break
		}
	}
	labels := slices.Clone(patterns.Labels(p))
	for ref := range past.Refs(tx, table.Prefix(p.ID+"/")) {
		labels = append(labels, ref.Labels(tx)...)
	}
	written := op.Select(labels...)
	return first.Reasoning, slices.DeleteFunc(slices.Clone(p.Contributors), func(name string) bool {
		return !slices.Contains(first.authors(), name) && !slices.Contains(written, op.AuthorLabel(name))
	})
}

// The kinds of facet.
const statusFacet, typeFacet, tagFacet, interestFacet = "status:", "type:", "tag:", "interest:"

func facet(kind, text string) string { return kind + search.Fold(strings.TrimSpace(text)) }

// withStatus returns the facets of a pattern that has any of these statuses.
func withStatus(statuses ...Status) (facets []string) {
	for _, status := range statuses {
		facets = append(facets, statusFacet+string(status))
	}
	return facets
}

// clipInterest bounds the work of stemming, since a pattern's interests may be any text.
func clipInterest(name string) string { return search.Clip(name, op.MaxNameBytes) }

const nameWeight, keywordWeight = 3, 2

// wording is the part of a document that makes twins.
func (p Content) wording() search.Document {
	return search.Document{
		Fields: []search.Field{
			{Text: p.Name, Role: search.Gist, Starts: true, Weight: nameWeight},
			{Text: p.Description, Role: search.Gist, Starts: true},
			{Text: p.Reasoning, Role: search.Detail, Starts: true},
			{Text: p.Code, Role: search.Detail, Starts: true},
		},
		Vectors: []*vector.Vector{vector.New("", p.Embedding)},
	}
}

// embedded returns the embedder's vector for the start of a pattern's text, or nil.
func embedded(tx *op.Tx, p Pattern) *vector.Vector {
	if table.VectorModel(tx) == 0 {
		return nil
	}
	for _, passage := range passages(tx, p.ID, p) {
		return embedder.VectorOf(tx, patterns.Ref(p.ID), passage.Pieces()[0])
	}
	return nil
}

func documentsOf(tx *op.Tx, ref table.Ref) []search.Document {
	p, found := patterns.GetUnchecked(tx, ref.Key)
	if !found {
		return nil
	}
	d := p.wording()
	firstReasoning, contributors := origins(tx, p)
	d.Readers, d.Vectors = ref.Readers(tx), append(d.Vectors, embedded(tx, p))
	d.Merit = &search.Merit{Common: recordOf(tx, p.ID, false).Score(), Full: recordOf(tx, p.ID, true).Score(), Confidence: p.Confidence}
	d.Fields = append(d.Fields,
		search.Field{Text: strings.Join(slices.Concat([]string{p.Type}, p.Interests, p.Tags), " "), Starts: true, Weight: keywordWeight},
		search.Field{Text: wordsOf(p.Context), Starts: true},
		search.Field{Text: firstReasoning, Role: search.Aside, Starts: true},
		search.Field{Text: p.ID, Role: search.Name, Weight: nameWeight},
		search.Field{Text: strings.Join(distinct([]string{p.DiscoveredBy, p.ChangedBy}, contributors), " "), Role: search.Name},
	)
	d.Facets = append(withStatus(p.Status), facet(typeFacet, p.Type))
	for _, tag := range p.Tags {
		d.Facets = append(d.Facets, facet(tagFacet, tag))
	}
	for _, name := range p.Interests {
		d.Facets = append(d.Facets, interestFacet+interest.Stem(clipInterest(name)))
	}
	return []search.Document{d}
}

// wordsOf returns the keys and strings at the start of a JSON value, with their escapes undone. Its numbers are not words.
func wordsOf(value json.RawMessage) string {
	var text strings.Builder
	for decoder := json.NewDecoder(bytes.NewReader(value)); decoder.InputOffset() < search.MaxFieldBytes; {
		token, err := decoder.Token()
		if err != nil {
			break
		}
		if s, ok := token.(string); ok {
			text.WriteString(s + " ")
		}
	}
	return text.String()
}
