package identity

import (
	"iter"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// Holders yields, by name, the enabled identities that were given a role.
func Holders(tx *op.Tx, role string) iter.Seq[Identity] {
	return identitiesOf(byRole.Find(tx, role, ""))
}

// HumanStewards yields, by name, the people at the steward tier, whether or not they are enabled.
func HumanStewards(tx *op.Tx) iter.Seq[Identity] { return identitiesOf(byDuty.Find(tx, "steward", "")) }

// Runners yields, by name, the identities that may run agents' turns, whether or not they are enabled.
func Runners(tx *op.Tx) iter.Seq[Identity] { return identitiesOf(byDuty.Find(tx, "runner", "")) }

var byDuty = table.NewIndex(accounts, "duty", func(a account) (duties []string) {
	if a.IsHuman() && a.Tier == tiers.Steward {
		duties = append(duties, "steward")
	}
	if a.Runner {
		duties = append(duties, "runner")
	}
	return duties
})

// All yields every identity, by name.
func All(tx *op.Tx) iter.Seq[Identity] { return identitiesOf(accounts.Scan(tx, table.All)) }

// Names yields the names that start with a prefix, of identities that were added or spawned, and of Default.
func Names(tx *op.Tx, prefix string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, t := range []table.Table[account]{accounts, spawned} {
			for name := range t.Keys(tx, table.Prefix(prefix)) {
				if !yield(name) {
					return
				}
			}
		}
		if strings.HasPrefix(Default, prefix) {
			yield(Default)
		}
	}
}

func identitiesOf(all iter.Seq2[string, account]) iter.Seq[Identity] {
	return func(yield func(Identity) bool) {
		all(func(_ string, a account) bool { return yield(a.Identity) })
	}
}

// CallerOf returns an identity as the caller that it would be.
func CallerOf(tx *op.Tx, i Identity) op.Caller {
	number, _ := NumberOf(tx, i.Name)
	return op.Caller{Subject: tiers.Subject{Name: i.Name, Tier: i.Tier, Human: i.IsHuman()}, Number: number, Roles: i.Roles}
}
