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
		Put: func(tx *op.Tx, _ string, rule tiers.KeyRule, _ op.Instant) error {
			_, err := put(tx, rule)
			return err
		},
	})
}

// Whole points to the first rule that gives a key a subject, or is zero. An export
// of the key brings that along, or the key would be open to all where it is imported.
func (r *Rules) Whole(key string) table.Ref {
	for rule := range r.Covering(key) {
		if SubjectOf(rule, key) != "" {
			return stored.Ref(rule.Prefix)
		}
	}
	return table.Ref{}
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
