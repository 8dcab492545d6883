package pattern

import (
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// passages offer recall the current version of a pattern that is in the library, or waits to be.
func passages(tx *op.Tx, id string, p Pattern) []table.Passage {
	if p.Status != Staged && !p.Status.inLibrary() {
		return nil
	}
	embedding := make([]float32, len(p.Embedding))
	for i, number := range p.Embedding {
		embedding[i] = float32(number)
	}
	if p.Description == p.Name { // as in a synthesis
		p.Description = ""
	}
	firstReasoning, contributors := origins(tx, p)
	return []table.Passage{{
		ID: id, Title: p.Name, Text: table.Paragraphs(p.Description, p.Reasoning, p.Code), Status: string(p.Status),
		Keywords: strings.Join(slices.Concat([]string{id, p.Type, firstReasoning}, p.Interests, contributors), " "),
		Tags:     p.Tags, Embedding: embedding, Agent: p.DiscoveredBy, Others: contributors, At: p.StagedAt, About: p.About,
	}}
}
