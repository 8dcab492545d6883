package keyspace

import (
	"bytes"
	"encoding/binary"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/jsondoc"
)

// A long JSON document is stored in pieces, so that a small edit puts little in the log and on the disk.
//
// A string's chunks would not do: they are named by their offsets, and most edits move all that follows them.
// Each piece is an element that is named by a number, and the root's header lists the numbers in order.
// A new version keeps the pieces that it starts and ends with, and replaces those in between.
const (
	maxWholeDocumentBytes = 32 << 10
	maxDocumentPieceBytes = 8 << 10
	minDocumentPieceBytes = 2 << 10
)

// document is an open JSON document in pieces.
type document struct {
	tx      *op.Tx
	prefix  string
	numbers []uint64
	pieces  [][]byte
}

// document reads the key's document if it is stored in pieces, or else returns nil.
func (k *Key) document() *document {
	if k.tag().form() != pieced {
		return nil
	}
	r := parseRoot(k.db.tx.Value(k.record))
	d := &document{tx: k.db.tx, prefix: r.prefix}
	for list := r.header; len(list) > 0; {
		number, size := binary.Uvarint(list)
		piece, _ := elements.Get(d.tx, d.name(number))
		d.numbers, d.pieces, list = append(d.numbers, number), append(d.pieces, d.tx.Value(piece)), list[size:]
	}
	return d
}

func (d *document) name(number uint64) string { return d.prefix + varint(number) }

// replace stores a new version, and returns its root. The document must not be used afterwards.
func (d *document) replace(text []byte) root {
	first, last, from, to := 0, len(d.pieces), 0, len(text) // pieces[first:last] give way to text[from:to]
	for first < last && bytes.HasPrefix(text[from:], d.pieces[first]) {
		first, from = first+1, from+len(d.pieces[first])
	}
	for first < last && bytes.HasSuffix(text[from:to], d.pieces[last-1]) {
		last, to = last-1, to-len(d.pieces[last-1])
	}
	if size := to - from; 0 < size && size < minDocumentPieceBytes { // it takes in a neighbour
		if first > 0 {
			first, from = first-1, from-len(d.pieces[first-1])
		} else {
			last, to = last+1, to+len(d.pieces[last])
		}
	}

	next := uint64(0)
	if len(d.numbers) > 0 {
		next = slices.Max(d.numbers) + 1
	}
	free := d.numbers[first:last]
	var written []uint64
	for count := (to - from + maxDocumentPieceBytes - 1) / maxDocumentPieceBytes; count > 0; count-- {
		if len(free) > 0 {
			written, free = append(written, free[0]), free[1:]
		} else {
			written, next = append(written, next), next+1
		}
		size := (to - from) / count
		// The piece is copied, or it would keep the whole of this version in memory.
		elements.Put(d.tx, d.name(written[len(written)-1]), bytes.Clone(text[from:from+size]), 0, op.Never)
		from += size
	}
	for _, number := range free {
		elements.Delete(d.tx, d.name(number))
	}

	r := root{prefix: d.prefix, length: len(text)}
	for _, number := range slices.Concat(d.numbers[:first], written, d.numbers[last:]) {
		r.header = binary.AppendUvarint(r.header, number)
	}
	return r
}

// PutDocument makes the key hold a JSON document, and keeps its expiry. With onlyAdds,
// all that was there is still there, so a legal hold and an append-only contract allow it.
func (k *Key) PutDocument(event Event, doc jsondoc.Value, onlyAdds bool) error {
	if limit := k.db.tx.Member().Limits.ValueBytes; len(doc) > limit {
		return jsondoc.TooLarge(limit)
	}
	expires := k.Expires()
	did := k.effectOfPut(event, expires)
	if onlyAdds {
		did = adding
	}
	return k.write(event, did, expires, func() {
		if len(doc) > maxWholeDocumentBytes && k.tag().form() == pieced {
			k.store(pieced, k.document().replace(doc).encode(), expires)
			return
		}
		k.release()
		k.store(JSON, doc, expires)
	})
}
