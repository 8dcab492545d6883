package memory

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search"
)

const maxTwins, twinTextBytes = 5, 200

type twin struct {
	ID         string  `json:"id"`
	Similarity float64 `json:"similarity"`
	Agent      string  `json:"agent"`
	Text       string  `json:"text" help:"how it starts"`
}

// planTwins finds the current memories that an input nearly repeats.
// It has two to spare, for the memory itself and the one that it supersedes.
func planTwins(tx *op.Tx, in rememberInput) (twins []search.Twin, _ error) {
	first := memory{Text: in.Text, Embedding: in.Embedding}.passage().Pieces()[0]
	first.Kind = memoryKind
	for _, t := range index.Twins(tx, documentOf(first), []string{kindFacet(memoryKind)}) {
		if len(twins) < maxTwins+2 && isCurrent(tx, t.Ref.Key) {
			twins = append(twins, t)
		}
	}
	return twins, nil
}

// describeTwins leaves out the memory that was just remembered, and those that have gone or been superseded since the plan.
func describeTwins(tx *op.Tx, planned []search.Twin, own string) []twin {
	twins := []twin{}
	for _, t := range planned {
		if id := t.Ref.Key; id != own && len(twins) < maxTwins && isCurrent(tx, id) {
			m, _ := memories.Get(tx, id)
			twins = append(twins, twin{id, t.Similarity, m.Agent, excerpt(m.Text, 0, twinTextBytes)})
		}
	}
	return twins
}
