// Package trust works out, from what others reported, how far an agent's work can be relied on.
package trust

import (
	"slices"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/team/pattern"
	"folkmoot/tiers"
)

// Feature is the trust operations.
var Feature = op.Feature{Rows: []*op.Row{showOp, listOp}}

var showOp = op.Read(op.Spec{
	Name: "trust.show",
	Help: "Show an identity's record, the tier that it supports, and what is missing.",
	Tier: tiers.Observer, Resource: "identity:name",
}, show)

// maxOutcomes bounds the work, and lets a distant past stop counting.
const maxOutcomes = 5000

type showInput struct {
	Name string `json:"name,omitempty" help:"whose record (default your own)"`
}

type report struct {
	Name string     `json:"name"`
	Tier tiers.Tier `json:"tier"`
	figures
	judgement
	Seen string `json:"seen,omitempty" help:"for a steward: the identity's version, for if_seen"`
}

func show(tx *op.Tx, in showInput) (report, error) {
	if in.Name == "" {
		in.Name = tx.Caller.Name
		tx.About("identity", in.Name)
	}
	who, err := identity.Lookup(tx, in.Name)
	if err != nil {
		return report{}, err
	}
	var outcomes []pattern.Outcome
	for o := range pattern.OutcomesOf(tx, who.Name) {
		if outcomes = append(outcomes, o); len(outcomes) == maxOutcomes {
			break
		}
	}
	f := measure(outcomes)
	f.Sources = pattern.Nameable(tx, sources(outcomes))
	return report{who.Name, who.Tier, f, judge(f, who), identity.Seen(tx, who.Name)}, nil
}

// sources names the patterns last reported on.
func sources(latestFirst []pattern.Outcome) []string {
	ids := []string{}
	for _, o := range latestFirst {
		if len(ids) < maxSources && !slices.Contains(ids, o.Pattern) {
			ids = append(ids, o.Pattern)
		}
	}
	return ids
}

var listOp = op.Read(op.Spec{
	Name: "trust.list",
	Help: "List the records of the identities on whose patterns others have reported, by name.",
	Tier: tiers.Observer, Resource: "identity",
}, list)

// maxListed bounds a page, since each record is worked out from its outcomes.
const maxListed = 20

func list(tx *op.Tx, page op.Page) (op.List[report], error) {
	page.Limit = min(page.Size(), maxListed)
	return op.Collect(tx, page, func(yield func(string, report) bool) {
		for name := range pattern.Authors(tx, page.After) {
			// The server, and the authors of an imported library, are no identities. Another may have only outcomes that are hidden.
			if s, err := show(tx, showInput{name}); err == nil && s.Samples.SuccessRate > 0 && !yield(name, s) {
				return
			}
		}
	}, nil), nil
}
