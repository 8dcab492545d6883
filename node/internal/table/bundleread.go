package table

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/ttlstore"
)

// bundleAt returns the table's first bundle that ends at a name in the store, or after it. No other can have that record.
func (t *base) bundleAt(tx *op.Tx, name string) (op.Record, bool) {
	for bundle := range bundles.Ascend(tx, Span{From: name, To: Prefix(t.space.prefix).To}) {
		return bundle, true
	}
	return op.Record{}, false
}

// bundledIn does not count as reading, since a page or a step is measured by the records that it decodes.
func bundledIn(tx *op.Tx, bundle op.Record) ttlstore.Bundle {
	value, err := tx.View().Value(bundle)
	tx.Check(err)
	return value
}

// unpack is ttlstore.Bundle.Records in either direction, with each record tagged as bundled.
func unpack(tx *op.Tx, bundle op.Record, from, key string, backward bool) iter.Seq[op.Record] {
	records := bundledIn(tx, bundle).Records(from, key)
	if backward {
		all := slices.Collect(records)
		slices.Reverse(all)
		records = slices.Values(all)
	}
	return func(yield func(op.Record) bool) {
		records(func(r op.Record) bool {
			r.Tag, r.Version = bundledTag, bundle.Version
			return yield(r)
		})
	}
}

// findBundled is Space.Get among the table's bundles.
func (t *base) findBundled(tx *op.Tx, stored string) (op.Record, bool) {
	name := t.space.prefix + stored
	bundle, _ := t.bundleAt(tx, name)
	for r := range unpack(tx, bundle, name, "", false) {
		if r.Name == name {
			return t.space.own(r, true)
		}
		break
	}
	return op.Record{}, false
}

// ascend is Space.Ascend for all of a table's records, loose or bundled.
func (t *base) ascend(tx *op.Tx, span Span) iter.Seq[op.Record] {
	return t.withBundled(tx, t.space.Ascend(tx, span), span, false)
}

// descend yields what ascend does, in reverse.
func (t *base) descend(tx *op.Tx, span Span) iter.Seq[op.Record] {
	return t.withBundled(tx, t.space.Descend(tx, span), span, true)
}

func (t *base) withBundled(tx *op.Tx, loose iter.Seq[op.Record], span Span, backward bool) iter.Seq[op.Record] {
	if !t.bundled {
		return loose
	}
	from, to := span.within(t.space.prefix)
	walk := bundles.Ascend
	if backward {
		walk = bundles.Descend
	}
	bundled := func(yield func(op.Record) bool) {
		for bundle := range walk(tx, t.bundlesOver(tx, from, to)) {
			for r := range unpack(tx, bundle, from, "", backward) {
				if r.Name < to && !yield(r) {
					return
				}
			}
		}
	}
	return merged(loose, t.space.ownAll(bundled), backward, func(a, b op.Record) int { return strings.Compare(a.Name, b.Name) })
}

// bundlesOver returns the span of the bundles that may have a record with from <= name < to.
func (t *base) bundlesOver(tx *op.Tx, from, to string) Span {
	if last, found := t.bundleAt(tx, to); found {
		to = Only(last.Name).To
	}
	return Span{From: from, To: to}
}

// countBundled opens only the bundles at the two ends of the span.
func (t *base) countBundled(tx *op.Tx, span Span) (n int) {
	from, to := span.within(t.space.prefix)
	first := true
	for bundle := range bundles.Ascend(tx, t.bundlesOver(tx, from, to)) {
		if !first && bundle.Name < to {
			n += int(bundle.Tag)
			continue
		}
		first = false
		for r := range unpack(tx, bundle, from, "", false) {
			if r.Name < to {
				n++
			}
		}
	}
	return n
}

// entry is a key of a record's header, with that record.
type entry struct {
	key    string
	record op.Record
}

// allEntries is View.Entries, or View.EntriesBackward, for loose and bundled records alike.
func allEntries(tx *op.Tx, from ttlstore.Entry, to string, backward bool) iter.Seq2[string, op.Record] {
	loose := tx.View().Entries(from, to)
	if backward {
		loose = tx.View().EntriesBackward(from.Key, to)
	}
	return func(yield func(string, op.Record) bool) {
		pairs := func(yield func(entry) bool) {
			loose(func(key string, r op.Record) bool { return yield(entry{key, r}) })
		}
		compare := func(a, b entry) int {
			return cmp.Or(strings.Compare(a.key, b.key), strings.Compare(a.record.Name, b.record.Name))
		}
		merged(pairs, bundledEntries(tx, from, to, backward), backward, compare)(func(e entry) bool { return yield(e.key, e.record) })
	}
}

func bundledEntries(tx *op.Tx, from ttlstore.Entry, to string, backward bool) iter.Seq[entry] {
	found := tx.View().Entries(ttlstore.Entry{Key: bundleKey + from.Key, Name: bundles.prefix + from.Name}, bundleKey+to)
	if backward {
		found = tx.View().EntriesBackward(bundleKey+from.Key, bundleKey+to)
	}
	return func(yield func(entry) bool) {
		for key, bundle := range found {
			key, first := key[len(bundleKey):], ""
			if key == from.Key {
				first = from.Name
			}
			for r := range unpack(tx, bundle, first, key, backward) {
				if !yield(entry{key, r}) {
					return
				}
			}
		}
	}
}

// merged yields the items of two sorted sequences in one order, which is descending if backward is set.
func merged[T any](a, b iter.Seq[T], backward bool, compare func(a, b T) int) iter.Seq[T] {
	return func(yield func(T) bool) {
		next, stop := iter.Pull(b)
		defer stop()
		other, more := next()
		for item := range a {
			for ; more && (compare(other, item) < 0) != backward; other, more = next() {
				if !yield(other) {
					return
				}
			}
			if !yield(item) {
				return
			}
		}
		for more && yield(other) {
			other, more = next()
		}
	}
}
