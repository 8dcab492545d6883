package erase

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// Latest returns the id of the last erasure, or "" if there has been none.
func Latest(tx *op.Tx) string {
	for key := range ledger.KeysBackward(tx, table.All) {
		e, _ := ledger.Get(tx, key)
		return e.ID
	}
	return ""
}

// Since returns a test of whether a label has been erased after the erasure that Latest
// once gave. With an id that this cluster does not know, every erasure counts.
func Since(tx *op.Tx, id string) func(op.Label) bool {
	m := newHasher(tx).matcher()
	for key := range ledger.KeysBackward(tx, table.All) {
		e, _ := ledger.Get(tx, key)
		if e.ID == id {
			break
		}
		m.add(e.marks, e.At.UnixMilli())
	}
	return func(label op.Label) bool {
		if len(m.erasedAt) == 0 {
			return false
		}
		_, found := m.find(label, 0)
		return found
	}
}
