package keyrule

import (
	"iter"

	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

var cargo = []*op.Cargo{op.CarryAs("keyrule", op.Porter[tiers.KeyRule]{
	Keys: func(tx *op.Tx) iter.Seq[string] {
		return func(yield func(string) bool) {
			for _, rule := range Current(tx).all {
				if !yield(rule.Prefix) {
					return
				}
			}
		}
	},
	Key: func(rule tiers.KeyRule) string { return rule.Prefix },
	Get: func(tx *op.Tx, prefix string) (rule tiers.KeyRule, _ op.Instant, _ bool) {
		rules := Current(tx)
		i, found := rules.find(prefix)
		if found {
			rule = rules.all[i]
		}
		return rule, op.Never, found
	},
	Put: func(tx *op.Tx, prefix string, rule tiers.KeyRule, _ op.Instant) error {
		_, err := set(tx, setInput{named{&prefix}, rule.Read, rule.Write, rule.Delete, rule.OwnerOnly})
		return err
	},
})}
