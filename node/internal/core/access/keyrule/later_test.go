package keyrule

import (
	"testing"

	"folkmoot/tiers"
)

func TestAMergedRuleAllowsNothingThatEitherRefuses(t *testing.T) {
	levels := []tiers.Tier{tiers.None, tiers.Contributor, tiers.Validator, tiers.Steward}
	var all []tiers.KeyRule
	for _, write := range levels {
		for _, remove := range levels {
			all = append(all, tiers.KeyRule{Write: write, Delete: remove, Read: remove}, tiers.KeyRule{Write: write, Delete: remove, OwnerOnly: true})
		}
	}
	for _, was := range all {
		for _, later := range all {
			merged, differs := (&Rules{All: []tiers.KeyRule{was}}).Stricter(later)
			if was == later && differs {
				t.Fatalf("%+v became %+v, though it had not changed", was, merged)
			}
			for _, tier := range levels[1:] {
				for _, action := range []tiers.KeyAction{tiers.ReadKey, tiers.WriteKey, tiers.DeleteKey} {
					for _, foreign := range []bool{false, true} {
						allows := func(r tiers.KeyRule) bool { return r.Check(tiers.Subject{Tier: tier}, action, foreign) == nil }
						if allows(merged) && (!allows(was) || !allows(later)) {
							t.Fatalf("%+v and %+v gave %+v, which lets a %s %s (another's: %t)", was, later, merged, tier, action, foreign)
						}
					}
				}
			}
		}
	}
}
