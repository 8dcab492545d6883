package keyspace

import (
	"encoding/binary"

	"folkmoot/node/internal/op"
)

// root is the value of a key that has elements: a collection, a string in chunks, or a JSON document in pieces.
//
// It is stored as a zero byte, a varint of the length and one bit for unsettled, the
// prefix, and the header. Format 1 stored only the last two, and no prefix is zero.
type root struct {
	prefix    string // of the elements' names: an id as a varint, so that none starts another
	length    int    // a collection's items, or else bytes
	unsettled bool   // it had gaps or runs when it was saved
	header    []byte
}

// uncounted is the length in a root of format 1.
const uncounted = -1

func newPrefix(tx *op.Tx) string { return varint(collectionIDs.Next(tx)) }

func parseRoot(value []byte) root {
	r := root{length: uncounted}
	if value[0] == 0 {
		n, size := binary.Uvarint(value[1:])
		r.length, r.unsettled, value = int(n>>1), n&1 != 0, value[1+size:]
	}
	_, size := binary.Uvarint(value)
	r.prefix, r.header = string(value[:size]), value[size:]
	return r
}

func (r root) encode() []byte {
	n := uint64(r.length) << 1
	if r.unsettled {
		n |= 1
	}
	value := make([]byte, 1, 1+binary.MaxVarintLen32+len(r.prefix)+len(r.header))
	return append(append(binary.AppendUvarint(value, n), r.prefix...), r.header...)
}
