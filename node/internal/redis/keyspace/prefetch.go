package keyspace

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redisproto"
	"folkmoot/ttlstore"
)

// leastPrefetched keys are worth hashing twice.
const leastPrefetched = 4

// Prefetch is the feature's op.Feature.Prefetch. It takes the calls that use the first one's database, while their keys fit.
func Prefetch(tx *op.Tx, calls []op.Call) (covered int) {
	names := make([][]byte, 0, 2*ttlstore.PrefetchNames)
	reads := false
	for i := range calls {
		call := &calls[i]
		if call.DB != tx.Call.DB || len(names) >= ttlstore.PrefetchNames {
			break
		}
		if covered++; call.Row.Syntax != nil {
			reads = reads || !call.Row.Writes
			firstArgs := call.Args[:min(len(call.Args), ttlstore.PrefetchNames)]
			names = redisproto.SyntaxOf(call.Row).AppendKeys(names, call.Row.Name, firstArgs)
		}
	}
	if len(names) >= leastPrefetched {
		keys.Prefetch(tx, varint(databaseID(tx, tx.Call.DB)), names, reads)
	}
	return covered
}
