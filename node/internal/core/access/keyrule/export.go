package keyrule

import (
	"iter"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

func init() {
	table.AddExport("keyrule", table.Export{First: true}, table.Form[tiers.KeyRule]{
		Keys: prefixes,
		Key:  func(rule tiers.KeyRule) string { return rule.Prefix },
		Get: func(tx *op.Tx, prefix string) (tiers.KeyRule, bool) {
			if i, found := Current(tx).find(prefix); found {
				return Current(tx).All[i], true
			}
			return tiers.KeyRule{}, false
		},
		Put: func(tx *op.Tx, prefix string, rule tiers.KeyRule, _ op.Instant) error {
			_, err := set(tx, setInput{named{&prefix}, rule.Read, rule.Write, rule.Delete, rule.OwnerOnly})
			return err
		},
	})
}

func prefixes(tx *op.Tx) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, rule := range Current(tx).All {
			if !yield(rule.Prefix) {
				return
			}
		}
	}
}
