package pattern

import (
	"fmt"
	"maps"
	"slices"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/core/identity/interest"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search"
	"folkmoot/node/internal/team/recommendation"
	"folkmoot/tiers"
)

var interestsOp = op.Read(op.Spec{
	Name: "interest.list",
	Help: "List the interests in use: the team's priorities in order, then the rest by name.",
	Tier: tiers.Observer, Resource: "interest",
}, listInterests)

type interestInUse struct {
	Name            string   `json:"name"`
	Priority        int      `json:"priority,omitempty" help:"its place in the team's priorities, from 1"`
	Patterns        int      `json:"patterns" help:"the active patterns that serve it"`
	Recommendations int      `json:"recommendations" help:"how often they name it, outside private sessions"`
	Aliases         []string `json:"aliases"`

	key       string
	spelledBy string // the id of a pattern that serves it
}

func listInterests(tx *op.Tx, page op.Page) (op.List[interestInUse], error) {
	matcher := interest.Current(tx)
	byCursor := map[string]*interestInUse{}
	for key, use := range interestsInUse(tx, matcher) {
		cursor := "name/" + key
		if use.Priority > 0 {
			cursor = fmt.Sprintf("%04d", use.Priority)
		}
		if cursor > page.After {
			byCursor[cursor] = use
		}
	}
	return op.Collect(tx, page, func(yield func(string, interestInUse) bool) {
		for _, cursor := range slices.Sorted(maps.Keys(byCursor)) {
			use := *byCursor[cursor]
			if use.Name == "" {
				use.Name = use.spelling(tx, matcher)
			}
			if use.Name != "" && !yield(cursor, use) {
				return
			}
		}
	}, nil), nil
}

// interestsInUse joins, by key, what the policy, the recommendations and the library name.
func interestsInUse(tx *op.Tx, matcher interest.Matcher) map[string]*interestInUse {
	uses := map[string]*interestInUse{}
	named := func(key, name string) *interestInUse {
		if uses[key] == nil {
			uses[key] = &interestInUse{Name: name, Aliases: []string{}, key: key}
		}
		return uses[key]
	}
	policy, _ := identity.CurrentPolicy(tx)
	for name, aliases := range policy.Aliases {
		named(matcher.Key(name), name).Aliases = aliases
	}
	for place, name := range policy.Priorities {
		named(matcher.Key(name), name).Priority = place + 1
	}
	for stem, usage := range recommendation.Usages(tx) {
		named(matcher.KeyOfStem(stem), usage.Name).Recommendations += usage.Count
	}
	active := search.Query{Facets: [][]string{withStatus(Active)}}
	for key, tally := range library.Census(tx, active, interestFacet, matcher.KeyOfStem) {
		use := named(key, "")
		use.Patterns, use.spelledBy = tally.Count, tally.FirstKey
	}
	return uses
}

// spelling is empty if the pattern has just gone.
func (u interestInUse) spelling(tx *op.Tx, matcher interest.Matcher) string {
	p, _ := patterns.Visit(tx, u.spelledBy)
	for _, name := range p.Interests {
		if name = clipInterest(name); matcher.Key(name) == u.key {
			return name
		}
	}
	return ""
}
