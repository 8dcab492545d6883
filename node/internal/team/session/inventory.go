package session

import (
	"iter"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers/contract"
)

func init() { contracts.ListNames(contract.Session, names) }

func names(tx *op.Tx, prefix string) iter.Seq[string] {
	return func(yield func(string) bool) {
		byName.Entries(tx, table.Prefix(prefix))(func(name, _ string) bool { return yield(name) })
	}
}
