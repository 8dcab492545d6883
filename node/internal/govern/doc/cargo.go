package doc

import (
	"iter"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// A document travels whole, since each version is stored as its difference from the one before.
// The last of those comes last, which is how headOf knows that an import has brought it all.
var cargo = []*op.Cargo{
	op.Carry(heads, op.Porter[head]{Parts: func(tx *op.Tx, path string, _ head) iter.Seq[table.Ref] {
		versions := table.Prefix(path + "#")
		return op.JoinRefs(texts.Refs(tx, table.Only(path)), entries.Refs(tx, versions), deltas.Refs(tx, versions))
	}}),
	carryPart(texts),
	carryPart(entries),
	carryPart(deltas),
}

var errArriving = op.Unavailable("an import has yet to bring all of this document; wait for it, or run it again if it was interrupted")

func carryPart[T any](table table.Table[T]) *op.Cargo {
	return op.Carry(table, op.Porter[T]{Passage: op.Passage{Inner: true}, Of: func(key string, _ T) table.Ref {
		path, _, _ := strings.Cut(key, "#")
		return heads.Ref(path)
	}})
}
