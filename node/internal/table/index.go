package table

import (
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/ttlstore"
)

// Index finds a table's records by keys that are a function of each record. Put and Delete keep it in step.
// It is ordered by its own keys, and records that share a key come in the table's order.
type Index[T any] struct{ *index }

type index struct {
	table  *base
	prefix string
	keys   func(value any) []string
	unique bool
}

// NewIndex declares an index. Its name and keys are stored in each record's header, so a
// change to either, or a new index on a table that has been released, needs a migration.
func NewIndex[T any](t Table[T], name string, keys func(T) []string) Index[T] {
	return Index[T]{t.base.addIndex(name, func(value any) []string { return keys(*value.(*T)) })}
}

// NewUniqueIndex is NewIndex for names that no two records may share. An import finds
// a record in use if another has one of its keys. A handler checks for itself, with Lookup.
func NewUniqueIndex[T any](t Table[T], name string, keys func(T) []string) Index[T] {
	x := NewIndex(t, name, keys)
	x.unique = true
	return x
}

func (t *base) addIndex(name string, keys func(any) []string) *index {
	x := &index{table: t, prefix: indexKey + t.space.name + "." + name + "\x00", keys: keys}
	if slices.ContainsFunc(t.indexes, func(other *index) bool { return other.prefix == x.prefix }) {
		panic("two indexes of " + t.space.name + " are named " + name)
	}
	t.indexes = append(t.indexes, x)
	return x
}

// Find is Table.Scan for the records that have the key, after the one whose own key is given, if any.
func (x Index[T]) Find(tx *op.Tx, key, after string) iter.Seq2[string, T] {
	return typedAll[T](x.table.find(tx, x.prefix+key, after))
}

// Scan is Table.Scan for a span of the index's keys. It yields each record with its key in the index.
func (x Index[T]) Scan(tx *op.Tx, span Span) iter.Seq2[string, T] {
	return typedAll[T](x.table.follow(tx, x.Entries(tx, span)))
}

// First returns the first record that Scan would yield.
func (x Index[T]) First(tx *op.Tx, span Span) (T, bool) { return typed[T](x.first(tx, span)) }

func (x *index) first(tx *op.Tx, span Span) any {
	for _, value := range x.table.follow(tx, x.Entries(tx, span)) {
		return value
	}
	return nil
}

// Entries yields the span's keys in order, each with its record's key. It reads no record.
func (x *index) Entries(tx *op.Tx, span Span) iter.Seq2[string, string] {
	from, to := span.within(x.prefix)
	return x.keysOf(x.table.entries(tx, ttlstore.Entry{Key: from}, to))
}

// EntriesBackward yields what Entries does, in reverse.
func (x *index) EntriesBackward(tx *op.Tx, span Span) iter.Seq2[string, string] {
	x.table.meetDeadlines(tx)
	from, to := span.within(x.prefix)
	if x.table.bundled {
		return x.keysOf(allEntries(tx, ttlstore.Entry{Key: from}, to, true))
	}
	return x.keysOf(tx.View().EntriesBackward(from, to))
}

func (x *index) keysOf(entries iter.Seq2[string, op.Record]) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for key, r := range entries {
			if !yield(key[len(x.prefix):], x.table.keyAt(r.Name)) {
				return
			}
		}
	}
}

// Newest returns the keys of the span's last hundred records that the caller may read, the last first. It reads no record.
func (x *index) Newest(tx *op.Tx, span Span) []string {
	const most = 100
	keys := []string{}
	for _, key := range x.EntriesBackward(tx, span) {
		if x.table.MayRead(tx, key) {
			keys = append(keys, key)
		}
		if len(keys) == most {
			break
		}
	}
	return keys
}

// Lookup returns the key of the first record that has the index's key. It reads no record.
func (x *index) Lookup(tx *op.Tx, key string) (recordKey string, found bool) {
	for _, recordKey := range x.Entries(tx, Only(key)) {
		return recordKey, true
	}
	return "", false
}

// FirstKey returns the first of the index's keys in a span. It reads no record.
func (x *index) FirstKey(tx *op.Tx, span Span) (key string, found bool) {
	for key := range x.Entries(tx, span) {
		return key, true
	}
	return "", false
}

// KeysOf yields, in order, the keys that the record under recordKey has in the index. It reads no record.
func (x *index) KeysOf(tx *op.Tx, recordKey string) iter.Seq[string] {
	return func(yield func(string) bool) {
		r, _ := x.table.record(tx, recordKey)
		for _, headerKey := range r.Keys() {
			if key, own := strings.CutPrefix(headerKey, x.prefix); own && !yield(key) {
				return
			}
		}
	}
}

// Has reports whether the record under recordKey has the index's key. It reads no record.
func (x *index) Has(tx *op.Tx, key, recordKey string) bool {
	r, _ := x.table.record(tx, recordKey)
	_, found := slices.BinarySearch(r.Keys(), x.prefix+key)
	return found
}

// Count returns the number of entries in the span. It visits only those of bundled records.
func (x *index) Count(tx *op.Tx, span Span) int {
	x.table.meetDeadlines(tx)
	from, to := span.within(x.prefix)
	n := tx.View().CountEntries(from, to)
	if x.table.bundled {
		for range bundledEntries(tx, ttlstore.Entry{Key: from}, to, false) {
			n++
		}
	}
	return n
}

// CountReadable is Count for the entries whose records the caller may read. It visits each, unless the caller may read all.
func (x *index) CountReadable(tx *op.Tx, span Span) (n int) {
	if ReadsAll(tx) {
		return x.Count(tx, span)
	}
	t := x.table
	from, to := span.within(x.prefix)
	for _, r := range t.entries(tx, ttlstore.Entry{Key: from}, to) {
		if r.Name = r.Name[len(t.space.prefix):]; t.judge(tx, r) == nil {
			n++
		}
	}
	return n
}

// FindAny is Index.Find for the records that have any of several keys, each once.
// Each page costs what its own records cost, and one lookup for each key.
func (x Index[T]) FindAny(tx *op.Tx, keys []string, after string) iter.Seq2[string, T] {
	return typedAll[T](x.findAny(tx, keys, after))
}

func (x *index) findAny(tx *op.Tx, keys []string, after string) iter.Seq2[string, any] {
	t := x.table
	return func(yield func(string, any) bool) {
		// next has, for each key, the name in the store of its first record that has not been yielded, or "".
		next := make([]string, len(keys))
		advance := func(i int, after string) {
			next[i] = ""
			for _, r := range t.entries(tx, t.entryAfter(x.prefix+keys[i], after), x.prefix+keys[i]+"\x00") {
				next[i] = r.Name
				break
			}
		}
		for i := range keys {
			advance(i, after)
		}
		for {
			least := ""
			for _, name := range next {
				if name != "" && (least == "" || name < least) {
					least = name
				}
			}
			if least == "" {
				return
			}
			key := t.keyAt(least)
			if r, found := t.record(tx, key); found && !t.offer(tx, key, r, yield) {
				return
			}
			for i := range next {
				if next[i] == least {
					advance(i, key)
				}
			}
		}
	}
}

// keyAt returns the key of the table's record that has a name in the store.
func (t *base) keyAt(name string) string { return t.ids.key(name[len(t.space.prefix):]) }

// entryAfter returns the first entry under a header key that could follow the record with the key given.
func (t *base) entryAfter(headerKey, after string) ttlstore.Entry {
	if after == "" {
		return ttlstore.Entry{Key: headerKey}
	}
	return ttlstore.Entry{Key: headerKey, Name: t.space.prefix + t.ids.stored(after) + "\x00"}
}

func (t *base) entries(tx *op.Tx, from ttlstore.Entry, to string) iter.Seq2[string, op.Record] {
	t.meetDeadlines(tx)
	return t.entriesFrom(tx, from, to)
}

func (t *base) entriesFrom(tx *op.Tx, from ttlstore.Entry, to string) iter.Seq2[string, op.Record] {
	if t.bundled {
		return allEntries(tx, from, to, false)
	}
	return tx.View().Entries(from, to)
}

// meetDeadlines makes a read run again if any of the table's records is due, since a lapse may move it in an index.
// A batch that began with anything due commits its time in any case, and so is spared the walk.
func (t *base) meetDeadlines(tx *op.Tx) {
	if t.timed && !tx.InBatch() {
		tx.View().Meet(All.within(t.space.prefix))
	}
}

// find yields the records that have a header key, each with its own key.
func (t *base) find(tx *op.Tx, headerKey, after string) iter.Seq2[string, any] {
	return t.follow(tx, func(yield func(cursor, key string) bool) {
		for _, r := range t.entries(tx, t.entryAfter(headerKey, after), headerKey+"\x00") {
			if key := t.keyAt(r.Name); !yield(key, key) {
				return
			}
		}
	})
}
