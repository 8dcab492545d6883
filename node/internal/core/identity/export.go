package identity

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"folkmoot/node/internal/core/identity/interest"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

func init() {
	table.AddExport("interests", table.Export{First: true}, table.Form[interests]{
		Keys: func(tx *op.Tx) iter.Seq[string] { return policies.Keys(tx, table.All) },
		Get: func(tx *op.Tx, _ string) (interests, bool) {
			p, _ := CurrentPolicy(tx)
			return interests{p.Priorities, p.Aliases}, len(p.Priorities)+len(p.Aliases) > 0
		},
		Put: func(tx *op.Tx, _ string, i interests, _ op.Instant) error {
			p, _ := CurrentPolicy(tx)
			p.Priorities, p.Aliases = i.Priorities, i.Aliases
			policies.Put(tx, policyKey, p)
			return interest.Adopt(tx, p.Priorities, p.Aliases)
		},
	})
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

// SpawnedRef points to a spawned identity, which is exported as a part of its agent.
func SpawnedRef(name string) table.Ref { return spawned.Ref(name) }

func exportWithoutTokens(home table.Table[account]) {
	table.ExportAs(home, table.Form[tokenless]{
		Key: func(t tokenless) string { return t.Name },
		Get: func(tx *op.Tx, name string) (tokenless, bool) {
			a, found := home.Get(tx, name)
			a.ExpiresAt = time.Time{}
			return tokenless{a.Identity, int64(a.Lifetime / time.Second)}, found
		},
		Taken: takenInOtherCase,
		// Every cluster has an admin of its own, so a name with the same rights is the same identity.
		Same: func(here, arriving tokenless) bool {
			return here.Kind == arriving.Kind && here.Tier == arriving.Tier && slices.Equal(here.Roles, arriving.Roles) &&
				here.Disabled == arriving.Disabled && here.Runner == arriving.Runner && here.Only == arriving.Only &&
				(here.SSO == arriving.SSO || here.SSO == "" || arriving.SSO == "")
		},
		Put: func(tx *op.Tx, name string, t tokenless, _ op.Instant) error {
			reserved := name == "" || name == Default || name == op.ServerName
			if reserved || new(op.Name).UnmarshalText([]byte(name)) != nil || tableOf(name) != home {
				return op.Invalid("%.200q cannot be the name of this identity", name)
			}
			if err := cmp.Or(t.checkNarrow(), t.checkSSO(tx)); err != nil {
				return err
			}
			if !isSpawned(name) {
				endOpenAccess(tx)
			}
			a := newAccount(tx, t.Identity)
			a.Lifetime = time.Duration(t.TokenSeconds) * time.Second
			home.Put(tx, name, a)
			return nil
		},
	})
}
