package memory

import (
	"cmp"
	"slices"
	"strings"

	"folkmoot/node/internal/core/embedder"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search"
	"folkmoot/node/internal/search/live"
	"folkmoot/node/internal/search/vector"
	"folkmoot/node/internal/table"
)

// index has the passages of every table that offers any.
var index = live.Declare(live.Source{
	All: table.Recalled, Changed: table.RecallChanged, Read: documentsOf, Twinned: memories.Ref("").Table,
})

func documentsOf(tx *op.Tx, ref table.Ref) (documents []search.Document) {
	passages := ref.PassagesUnchecked(tx)
	for _, p := range passages {
		d := documentOf(p)
		d.Vectors = append(d.Vectors, embedder.VectorOf(tx, ref, p))
		documents = append(documents, d)
	}
	if len(passages) > manyPassages {
		documents[0].Whole = table.NewOutline(ref, passages)
	}
	return documents
}

// The index keeps the text of a record with more than manyPassages, so that a hit does not cost as much as the record is long.
const manyPassages = 32

const titleWeight, patternKind = 2, "pattern"

func documentOf(p table.Passage) search.Document {
	text := search.Field{Text: p.Text, Starts: p.Kind == patternKind}
	if p.Kind == memoryKind && p.Part == "" { // a long memory's twins are those of its start
		text.Role = search.Gist
	}
	return search.Document{
		Part: p.Part, Readers: p.Readers, Thread: p.Thread, Speaker: cmp.Or(p.Speaker, p.Agent), At: p.At, Facets: facetsOf(p),
		Fields:  []search.Field{text, {Text: p.Title, Weight: titleWeight, Starts: true}, {Text: p.Keywords + " " + strings.Join(p.Tags, " ")}},
		Vectors: []*vector.Vector{vector.New("", p.Embedding)},
	}
}

func kindFacet(kind string) string       { return "kind:" + kind }
func agentFacet(name string) string      { return "agent:" + name }
func sessionFacet(id string) string      { return "session:" + id }
func threadFacet(name string) string     { return "thread:" + name }
func tagFacet(tag string) string         { return "tag:" + search.Fold(strings.TrimSpace(tag)) }
func subjectFacet(who op.Subject) string { return "subject:" + who.Canonical() }

// facetsOf returns what the filters of a recall can ask of a passage.
func facetsOf(p table.Passage) []string {
	facets := []string{kindFacet(p.Kind)}
	for _, name := range append([]string{p.Agent}, p.Others...) {
		facets = append(facets, agentFacet(name), agentFacet(op.Author(name)))
	}
	if p.Session != "" {
		facets = append(facets, sessionFacet(p.Session))
	}
	if p.Thread != "" {
		facets = append(facets, threadFacet(p.Thread))
	}
	for _, tag := range p.Tags {
		facets = append(facets, tagFacet(tag))
	}
	for _, subject := range slices.Concat(p.Subjects, p.Carried.Subjects) {
		facets = append(facets, subjectFacet(subject))
	}
	slices.Sort(facets)
	return slices.Compact(facets)
}
