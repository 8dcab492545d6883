package keyrule

import (
	"cmp"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// Stricter returns the rule for a later one's prefix that asks for all that it, and the state's own, ask for.
// It keeps the state's template for the subject, since another could open the keys that fit only the old one.
func (r *Rules) Stricter(later tiers.KeyRule) (rule tiers.KeyRule, differs bool) {
	i, found := r.find(later.Prefix)
	if !found {
		return later, true
	}
	was := r.All[i]
	rule = tiers.KeyRule{
		Prefix: was.Prefix, Read: max(was.Read, later.Read), Write: max(was.Write, later.Write),
		OwnerOnly: was.OwnerOnly || later.OwnerOnly, Delete: max(was.Delete, later.Delete),
		Subject: cmp.Or(was.Subject, later.Subject), GrantToCreate: was.GrantToCreate || later.GrantToCreate,
	}
	// Delete means one thing with OwnerOnly and another without, so each rule is asked what it needs.
	both := []tiers.KeyRule{was, later}
	for _, one := range both {
		if toDelete := cmp.Or(one.Delete, one.Write); !one.OwnerOnly {
			if rule.Delete != tiers.None {
				rule.Delete = max(rule.Delete, toDelete)
			}
			if rule.OwnerOnly {
				rule.Write = max(rule.Write, toDelete) // which is what an owner needs to delete
			}
		}
	}
	if slices.ContainsFunc(both, func(one tiers.KeyRule) bool { return one.OwnerOnly && one.Delete == tiers.None }) {
		rule.Delete = tiers.None // no tier may delete another's
	}
	return rule, rule != was
}

// SetAgain stores a rule that Stricter returned.
func SetAgain(tx *op.Tx, rule tiers.KeyRule) error {
	_, err := put(tx, rule)
	return err
}
