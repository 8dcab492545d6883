package pattern

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search"
	"folkmoot/node/internal/search/live"
)

const maxTwins = 5

// Twin is a pattern that says nearly what a staged one says.
type Twin struct {
	ID         string  `json:"id"`
	Name       string  `json:"name"`
	Status     Status  `json:"status"`
	Similarity float64 `json:"similarity"`
}

// planTwins finds a new pattern's twins outside the leader's loop.
func planTwins(tx *op.Tx, in stageInput, previous *live.Arrival) *live.Arrival {
	return library.Arrive(tx, previous, in.wording(), withStatus(Staged, Active))
}

func withTwins(tx *op.Tx, p Pattern) Pattern {
	if p.Status != Staged {
		return p
	}
	return withConfirmed(tx, p, library.Twins(tx, p.wording(), withStatus(Staged, Active)))
}

// withConfirmed gives a pattern, as its twins, those of the candidates that the store confirms.
func withConfirmed(tx *op.Tx, p Pattern, candidates []search.Twin) Pattern {
	for _, found := range candidates {
		if found.Ref.Key == p.ID {
			continue
		}
		var twin Pattern
		if !patterns.Test(tx, found.Ref.Key, func(t Pattern) bool { twin = t; return t.Status == Staged || t.Status == Active }) {
			continue
		}
		tx.Inherit(twin.With()...) // its name is disclosed
		if tx.Call.Row.Writes {    // and kept with the result, under a request_id
			tx.Inherit(op.PatternLabel(twin.ID))
		}
		if p.Twins = append(p.Twins, Twin{twin.ID, twin.Name, twin.Status, found.Similarity}); len(p.Twins) == maxTwins {
			break
		}
	}
	return p
}
