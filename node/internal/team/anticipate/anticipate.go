// Package anticipate looks across a session for trouble that has yet to happen.
package anticipate

import (
	"slices"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/team/recommendation"
	"folkmoot/node/internal/team/session"
	"folkmoot/tiers"
)

// Feature is team.anticipate.
var Feature = op.Feature{Rows: []*op.Row{op.Read(op.Spec{
	Name: "team.anticipate",
	Help: "Predict a session's conflicts, with the patterns that would settle them, and warn of what is about to expire.",
	Tier: tiers.Observer, Resource: "session:session",
}, anticipate)}}

// item is the server's own recommendation.
type item struct {
	Kind     string   `json:"kind" help:"conflict, pattern, task or lock"`
	Concerns []string `json:"about" help:"the ids that it concerns"`
	recommendation.Advice
	Patterns  []string  `json:"patterns" help:"the library patterns that it suggests"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	op.About
}

type input struct {
	session.Ref
	op.Page
}

// A cursor starts with one of these, so that warnings, which cannot wait, come first.
const (
	warningCursor    = "1/"
	predictionCursor = "2/"
)

func anticipate(tx *op.Tx, in input) (op.List[item], error) {
	s, err := session.Enter(tx, in.Session)
	if err != nil {
		return op.List[item]{}, err
	}
	f := newForecast(tx, s.ID)
	page := op.Collect(tx, in.Page, func(yield func(string, item) bool) {
		if in.After < predictionCursor {
			for cursor, w := range f.warnings(participants(tx, s), in.After) {
				if !yield(cursor, w) {
					return
				}
			}
		}
		if f.stoppedAt == "" {
			f.predictions(in.After)(yield)
		}
	}, nil)
	if page.Next == "" {
		page.Next = f.stoppedAt
	}
	return page, nil
}

// participants are sorted.
func participants(tx *op.Tx, s session.Session) []string {
	names := slices.Concat([]string{s.CreatedBy}, s.Members, recommendation.Authors(tx, s.ID))
	slices.Sort(names)
	return slices.Compact(names)
}
