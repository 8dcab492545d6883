package doc

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/cespare/xxhash/v2"

	"folkmoot/node/internal/govern/markdown"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers/contract"
)

// prints are fingerprints of what an append must know of a document beyond its abridgement: the headings
// that are left out, and the mark of each tagged line. Each is a hash and a mark, and they are sorted by hash.
// They are stored in pages that are never rewritten, and searched without being decoded.
type prints []byte

const (
	printBytes = 12
	// pagePrints is the most that a tail carries itself.
	pagePrints = 48
)

// printPages are under the versionKey of the append that filled each.
var printPages = table.NewSpace("doc.prints")

type fingerprint struct {
	hash uint64
	mark int
}

func linePrint(text string) uint64 { return xxhash.Sum64String(text) }

// No line has a line break, so these two are no line's.
func namePrint(heading string) uint64 { return xxhash.Sum64String("\n" + contract.Fold(heading)) }
func spotPrint(s spot) uint64         { return xxhash.Sum64String("\n\n" + s.id()) }

// blockPrints returns the fingerprints of the blocks that are not kept.
func blockPrints(blocks []markdown.Block, kept []bool) (all []fingerprint) {
	for i, b := range blocks {
		if !kept[i] {
			all = append(all, fingerprint{hash: namePrint(b.Heading())}, fingerprint{hash: spotPrint(spotOf(b))})
		}
	}
	return all
}

func (p prints) at(i int) fingerprint {
	return fingerprint{binary.BigEndian.Uint64(p[i*printBytes:]), int(binary.BigEndian.Uint32(p[i*printBytes+8:]))}
}

// with returns the prints and some later ones. Of those with one hash, the later come last.
func (p prints) with(later []fingerprint) (out prints) {
	var all []fingerprint
	for i := range len(p) / printBytes {
		all = append(all, p.at(i))
	}
	all = append(all, later...)
	slices.SortStableFunc(all, func(a, b fingerprint) int { return cmp.Compare(a.hash, b.hash) })
	for _, f := range slices.Compact(all) {
		out = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(out, f.hash), uint32(f.mark))
	}
	return out
}

// notePrints adds to a tail's fingerprints, and stores them as a page if they are enough for one.
func (t *tail) notePrints(tx *op.Tx, key string, added []fingerprint) {
	if t.Prints = t.Prints.with(added); len(t.Prints) > pagePrints*printBytes {
		printPages.Put(tx, key, t.Prints, 0, op.Never)
		t.Prints = nil
	}
}

// marksOf returns the marks that a hash has been noted with, the latest last.
func (t *tail) marksOf(tx *op.Tx, path string, hash uint64) (marks []int) {
	search := func(p prints) {
		n := len(p) / printBytes
		for i := sort.Search(n, func(i int) bool { return p.at(i).hash >= hash }); i < n && p.at(i).hash == hash; i++ {
			marks = append(marks, p.at(i).mark)
		}
	}
	for page := range printPages.Ascend(tx, table.Prefix(path+"#")) {
		search(tx.Value(page))
	}
	search(t.Prints)
	return marks
}

func dropPrints(tx *op.Tx, path string) {
	for key := range printPages.Keys(tx, table.Prefix(path+"#")) {
		printPages.Delete(tx, key)
	}
}
