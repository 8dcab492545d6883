package identity

import (
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

var listOp = op.Read(op.Spec{
	Name: "identity.list",
	Help: "List the identities, apart from those of spawned agents.",
	Tier: tiers.Steward, Resource: "identity",
}, list)

type listInput struct {
	Name  string `json:"name,omitempty" max:"256" help:"only the one with this name"`
	Query string `json:"query,omitempty" max:"256" help:"only those with each of these words in their name, kind, tier or roles; disabled and runner are words too"`
	op.Page
}

type listed struct {
	Identity
	Seen string `json:"seen" help:"its version, for if_seen"`
}

func list(tx *op.Tx, in listInput) (op.List[listed], error) {
	span, words := table.All, strings.Fields(strings.ToLower(in.Query))
	if in.Name != "" {
		span = table.Span{From: in.Name, To: in.Name + "\x00"}
	}
	all := accounts.Scan(tx, span.After(in.After))
	return op.CollectAs(tx, in.Page, all, func(a account) (listed, bool) {
		if !a.matches(words) {
			return listed{}, false
		}
		return listed{a.Identity, a.matter().Seen.Token()}, true
	}), nil
}

// matches reports whether each of some lower-case words is part of what describes the identity.
func (i Identity) matches(words []string) bool {
	facts := append([]string{i.Name, i.Kind, i.Tier.String(), string(i.Only)}, i.Roles...)
	if i.Disabled {
		facts = append(facts, "disabled")
	}
	if i.Runner {
		facts = append(facts, "runner")
	}
	described := strings.ToLower(strings.Join(facts, " "))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(described, word) })
}
