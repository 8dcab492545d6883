package keyspace

import (
	"iter"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redisproto"
	"folkmoot/node/internal/table"
	"folkmoot/tiers/contract"
)

func init() { contracts.ListNames(contract.Key, namesInEveryDatabase) }

func namesInEveryDatabase(tx *op.Tx, prefix string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for number := range redisproto.Databases {
			for k := range Numbered(tx, number).every(table.Prefix(prefix)) {
				if !yield(k.Name()) {
					return
				}
			}
		}
	}
}
