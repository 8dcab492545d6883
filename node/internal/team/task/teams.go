package task

import (
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

const maxAgentsNamed = 10

type team struct {
	Team string `json:"team"`
	counts
	Alive  int      `json:"alive"`
	Agents []string `json:"agents" help:"the first ten of those who are alive"`
}

var teamsOp = op.Read(op.Spec{
	Name: "team.list",
	Help: "List the teams that have a task or someone alive, with their counts.",
	Tier: tiers.Observer, Resource: "team",
}, func(tx *op.Tx, page op.Page) (op.List[team], error) {
	return op.Collect(tx, page, func(yield func(string, team) bool) {
		for name := teamAfter(tx, page.After); name != ""; name = teamAfter(tx, name) {
			if t := summary(tx, name); (t.counts != counts{} || t.Alive > 0) && !yield(name, t) {
				return
			}
		}
	}, nil), nil
})

// teamAfter steps over all of one team's keys at once. A team is stored nowhere but at the start of those.
func teamAfter(tx *op.Tx, name string) string {
	rest := table.Span{From: table.Prefix(name + "/").To}
	first, _ := listed.FirstKey(tx, rest)
	for key := range presences.Keys(tx, rest) {
		if first == "" || key < first {
			first = key
		}
		break
	}
	next, _, _ := strings.Cut(first, "/")
	return next
}

// summary counts only what the caller may read.
func summary(tx *op.Tx, name string) team {
	seats := table.Prefix(name + "/")
	t := team{Team: name, counts: countsOf(tx, name), Agents: []string{}}
	for key := range presences.Keys(tx, seats) {
		if !presences.MayRead(tx, key) {
			continue
		}
		if t.Alive++; t.Alive <= maxAgentsNamed {
			t.Agents = append(t.Agents, key[len(seats.From):])
		}
	}
	return t
}
