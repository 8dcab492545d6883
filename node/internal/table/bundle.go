package table

import (
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/ttlstore"
)

// Each record of the store costs some hundreds of bytes of memory, for its name, its header and its entries in the indexes.
// So a sweep moves the old records of a table that is Bundled into bundles, a few hundred to one record of the store.
//
//   - A record is either loose or in a bundle, never both. Reads merge the two: see bundleread.go.
//   - A bundle is stored under the name of its last record, and its tag is their number. No two bundles overlap.
//   - Its header has each of its records' keys once, so that a label or an index finds it.
//   - A write to a bundled record first makes all of that bundle's records loose. A later sweep bundles them again.
var bundles = NewSpace("table.bundle")

const (
	maxBundleBytes = 64 << 10
	// A larger record stays loose. It would fill a bundle, and save little.
	maxBundledBytes = maxBundleBytes / 2
	// bundleAfter is how long after a write the sweep comes, so that it finds many records.
	bundleAfter = time.Hour
)

// These tags of a table's record follow overdueTag. The first two are stored, and mark a move, which is no change to announce.
const (
	bundlingTag = overdueTag + 1 + iota
	unbundledTag
	bundledTag // on what a read has found in a bundle
)

// isMove reports whether a change only takes a record into a bundle, or out of one.
func isMove(touch ttlstore.Touch) bool {
	return touch.Now == nil && touch.Was.Tag == bundlingTag || touch.Now != nil && (touch.Now.Tag == bundlingTag || touch.Now.Tag == unbundledTag)
}

var bundling sweep

func init() {
	bundling = newSweep("table.bundling", func(tx *op.Tx, t *base, _ uint64, from string) string { return t.bundleFrom(tx, from) })
}

// beforeWrite makes sure that a record of a Bundled table is loose, and that a sweep will come.
func (t *base) beforeWrite(tx *op.Tx, old op.Record) {
	if !t.bundled {
		return
	}
	if old.Tag == bundledTag {
		bundle, _ := t.bundleAt(tx, t.space.prefix+old.Name)
		for r := range bundledIn(tx, bundle).Records("", "") {
			if r.Header == nil {
				tx.Writer().Put(r.Name, tx.Value(r), unbundledTag, 0)
			} else {
				tx.Writer().PutWithHeader(r.Name, tx.Value(r), unbundledTag, 0, *r.Header)
			}
		}
		bundles.Delete(tx, bundle.Name)
	}
	if !bundling.isSet(tx, t) {
		bundling.set(tx, t, 0, tx.Now().Add(bundleAfter))
	}
}

// bundleAllSoon is for a migration. The sweeps come as soon as timers run again, however long it has taken.
func bundleAllSoon(tx *op.Tx) {
	for _, t := range tables {
		if t.bundled {
			bundling.set(tx, t, 0, firstOfAll+1)
		}
	}
}

// bundleFrom takes one step of the sweep.
func (t *base) bundleFrom(tx *op.Tx, from string) (next string) {
	var into op.Record
	var group []op.Record
	budget := NewBudget(tx)
	for r := range t.space.Ascend(tx, Span{From: from}) {
		if !budget.Spend() {
			next = r.Name
			break
		}
		if !t.mayBundle(tx, r) {
			continue
		}
		r.Name = t.space.prefix + r.Name
		if bundle := t.bundleFor(tx, r.Name); bundle.Name != into.Name {
			addToBundle(tx, into, group)
			into, group = bundle, nil
		}
		group = append(group, r)
		tx.CountRead(r.Size) // so that the budget has it before it is moved
	}
	addToBundle(tx, into, group)
	return next
}

// mayBundle leaves loose what is still open, since it will be written again, and what has a deadline, which a bundle cannot keep.
func (t *base) mayBundle(tx *op.Tx, r op.Record) bool {
	return r.Size <= maxBundledBytes && r.Due() == 0 && t.space.Due(tx, r) == op.Never &&
		(!t.ends || !t.spec.ended(t.decode(tx, r)).IsZero())
}

// bundleFor returns the bundle that a loose record should join, or the zero Record if the table has none.
func (t *base) bundleFor(tx *op.Tx, name string) op.Record {
	if bundle, found := t.bundleAt(tx, name); found {
		return bundle
	}
	for last := range bundles.Descend(tx, Prefix(t.space.prefix)) {
		return last
	}
	return op.Record{}
}

// addToBundle replaces a bundle, and some loose records, by bundles of about equal size that have them all.
func addToBundle(tx *op.Tx, into op.Record, loose []op.Record) {
	if len(loose) == 0 {
		return
	}
	all := slices.AppendSeq(slices.Clone(loose), bundledIn(tx, into).Records("", ""))
	slices.SortFunc(all, func(a, b op.Record) int { return strings.Compare(a.Name, b.Name) })
	var whole ttlstore.Bundle
	ends := make([]int, len(all))
	for i, r := range all {
		whole = whole.Append(r.Name, r.Header, tx.ValueOnce(r))
		ends[i] = len(whole)
	}
	bundles.Delete(tx, into.Name)
	size := len(whole) / (1 + len(whole)/maxBundleBytes)
	for first, start, i := 0, 0, 0; i < len(all); i++ {
		if ends[i]-start >= size || i == len(all)-1 {
			putBundle(tx, all[first:i+1], whole[start:ends[i]])
			first, start = i+1, ends[i]
		}
	}
	for _, r := range loose {
		tx.Writer().Amend(r.Name, bundlingTag, 0)
		tx.Writer().Delete(r.Name)
	}
}

func putBundle(tx *op.Tx, records []op.Record, encoded []byte) {
	var h ttlstore.Header
	for _, r := range records {
		for _, key := range r.Keys() {
			h.Keys = append(h.Keys, bundleKey+key)
		}
	}
	slices.Sort(h.Keys)
	h.Keys = slices.Compact(h.Keys)
	tx.Writer().PutWithHeader(bundles.prefix+records[len(records)-1].Name, encoded, uint64(len(records)), 0, h)
}
