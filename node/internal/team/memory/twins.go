package memory

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search/live"
)

const maxTwins, twinTextBytes = 5, 200

type twin struct {
	ID         string  `json:"id"`
	Similarity float64 `json:"similarity"`
	Agent      string  `json:"agent"`
	Text       string  `json:"text" help:"how it starts"`
}

// planTwins finds the memories that an input nearly repeats.
func planTwins(tx *op.Tx, in rememberInput, previous *live.Arrival) *live.Arrival {
	first := content{Text: in.Text, Embedding: in.Embedding}.passage().Pieces()[0]
	first.Kind = memoryKind
	// It has two to spare, for the memory itself and the one that it supersedes.
	return index.Arrive(tx, previous, documentOf(first), []string{kindFacet(memoryKind)}).
		Keep(maxTwins+2, func(id string) bool { return isCurrent(tx, id) })
}

// describeTwins leaves out the memory that was just remembered, and those that have gone or been superseded since the plan.
func describeTwins(tx *op.Tx, planned *live.Arrival) []twin {
	twins := []twin{}
	for _, t := range planned.Twins() {
		if id := t.Ref.Key; id != planned.Key && len(twins) < maxTwins && isCurrent(tx, id) {
			m, _ := memories.Get(tx, id)
			twins = append(twins, twin{id, t.Similarity, m.Agent, excerpt(m.Text, 0, twinTextBytes)})
		}
	}
	return twins
}
