package identity

import (
	"iter"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/core/identity/interest"
	"folkmoot/node/internal/op"
)

var cargo = []*op.Cargo{
	carryAccounts(accounts, op.Passage{
		Notice: "An imported identity has no token until `folkmoot identity rotate NAME` gives it one. As after `identity add`, a new cluster now admits nobody without a token.",
		Named:  func(l op.Label) (string, bool) { return strings.CutPrefix(string(l), string(op.AuthorLabel(""))) },
	}),
	carryAccounts(spawned, op.Passage{Inner: true, Counters: []op.Counter{spawns}}),
	op.CarryAs("interests", op.Porter[interests]{
		Keys: func(tx *op.Tx) iter.Seq[string] { return policies.Keys(tx, op.Span{}) },
		Get: func(tx *op.Tx, _ string) (interests, op.Instant, bool) {
			p, _ := CurrentPolicy(tx)
			return interests{p.Priorities, p.Aliases}, op.Never, len(p.Priorities)+len(p.Aliases) > 0
		},
		Put: func(tx *op.Tx, _ string, i interests, _ op.Instant) error {
			p, _ := CurrentPolicy(tx)
			p.Priorities, p.Aliases = i.Priorities, i.Aliases
			policies.Put(tx, policyKey, p)
			return interest.Adopt(tx, p.Priorities, p.Aliases)
		},
	}),
}

// interests are the part of the policy that is the team's. The rest guards one cluster, and stays there.
type interests struct {
	Priorities []string            `json:"priorities"`
	Aliases    map[string][]string `json:"aliases"`
}

// tokenless is an account as it is exported.
type tokenless struct {
	Identity
	TokenSeconds int64 `json:"token_seconds,omitempty"` // how long its next token lasts
}

// SpawnedRefs points to a spawned identity, which is exported as a part of its agent.
func SpawnedRefs(tx *op.Tx, name string) iter.Seq[op.Ref] { return spawned.Refs(tx, op.Only(name)) }

func carryAccounts(table op.Table[account], passage op.Passage) *op.Cargo {
	return op.CarryAs(table.Ref("").Table, op.Porter[tokenless]{
		Passage: passage,
		Keys:    func(tx *op.Tx) iter.Seq[string] { return table.Keys(tx, op.Span{}) },
		Key:     func(t tokenless) string { return t.Name },
		Get: func(tx *op.Tx, name string) (tokenless, op.Instant, bool) {
			a, found := table.Look(tx, name)
			a.ExpiresAt = time.Time{}
			return tokenless{a.Identity, int64(a.Lifetime / time.Second)}, op.Never, found
		},
		// Every cluster has an admin of its own, so a name with the same rights is the same identity.
		Same: func(here, arriving tokenless) bool {
			return here.Kind == arriving.Kind && here.Tier == arriving.Tier && slices.Equal(here.Roles, arriving.Roles) &&
				here.Disabled == arriving.Disabled && here.Runner == arriving.Runner
		},
		Put: func(tx *op.Tx, name string, t tokenless, _ op.Instant) error {
			if new(op.Name).UnmarshalText([]byte(name)) != nil || name == "" || name == Default || name == op.ServerName || tableOf(name) != table {
				return op.Invalid("%.200q cannot be the name of this identity", name)
			}
			if !isSpawned(name) {
				endOpenAccess(tx)
			}
			a := newAccount(tx, t.Identity)
			a.Lifetime = time.Duration(t.TokenSeconds) * time.Second
			table.Put(tx, name, a)
			return nil
		},
	})
}
