package task

import (
	"iter"
	"strings"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers/contract"
)

func init() { contracts.ListNames(contract.Team, teamNames) }

// teamNames yields the teams that have a task or a presence. It visits one task of each.
func teamNames(tx *op.Tx, prefix string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for team := range teamsWithTasks(tx, prefix) {
			if !yield(team) {
				return
			}
		}
		for seat := range presences.Keys(tx, table.Prefix(prefix)) {
			if team, _, _ := strings.Cut(seat, "/"); !yield(team) {
				return
			}
		}
	}
}

func teamsWithTasks(tx *op.Tx, prefix string) iter.Seq[string] {
	return func(yield func(string) bool) {
		rest := table.Prefix(prefix)
		for team := firstTeam(tx, rest); team != "" && yield(team); team = firstTeam(tx, rest) {
			rest.From = table.Prefix(team + "/").To
		}
	}
}

func firstTeam(tx *op.Tx, span table.Span) string {
	key, _ := listed.FirstKey(tx, span)
	team, _, _ := strings.Cut(key, "/")
	return team
}
