package keyspace

import (
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redisproto"
	"folkmoot/node/internal/table"
	"folkmoot/tiers/contract"
)

// A search index knows keys by their paths, so that a flush or a swap cannot make one stand for another.

// Path returns what a key's name, or a prefix of names, is in this database until it is flushed or swapped.
func (db DB) Path(name string) string { return db.prefix + name }

// NameIn reverses Path.
func NameIn(path string) string { return nameIn(path) }

// Layout returns a value that changes whenever paths do.
func Layout(tx *op.Tx) [redisproto.Databases]uint64 { return *currentIDs.Get(tx) }

// Paths yields the paths that have a prefix, whoever may read their keys.
func Paths(tx *op.Tx, prefix string) iter.Seq[string] { return keys.Keys(tx, table.Prefix(prefix)) }

// TouchedPaths yields the paths of the keys that an entry changed, if only in their [Key.NextExpiry]. They must not be kept.
func TouchedPaths(effects op.Effects) iter.Seq[string] {
	return func(yield func(string) bool) {
		for path := range keys.Touched(effects) {
			if !yield(path) {
				return
			}
		}
		fieldTimers.Touched(effects)(yield)
	}
}

// NextExpiry returns when the key or one of its fields expires. Unlike Expires, it leaves out what a hold keeps.
func (k *Key) NextExpiry() op.Instant {
	next := op.Instant(k.record.Expires)
	if k.tag().isTimed() {
		if first := fieldTimers.Deadline(k.db.tx, k.path); isSooner(first, next) {
			return first
		}
	}
	return next
}

// KeyUnchecked opens the key at a path for reading. It judges and audits nothing.
func KeyUnchecked(tx *op.Tx, path string) Key {
	db, current := holding(tx, path)
	k := Key{db: db, path: path, use: reading}
	if current {
		k.load()
	}
	return k
}

// Ownership is all, besides a key's name, that decides who may read it.
type Ownership struct{ tag tag }

// Ownership changes only with the key's record.
func (k *Key) Ownership() Ownership { return Ownership{k.tag()} }

// Readable returns a test of whether the caller may read the key at a path, for the keys whose names have
// some prefixes. It is nil if the caller may read them all. Like a listing, it is audited once for each
// prefix that a key rule or the contract reaches into.
func (db DB) Readable(prefixes []string) func(path string, owned Ownership) bool {
	guarded := db.contract.KeyPrefixes()
	for _, rule := range db.rules.All {
		guarded = append(guarded, rule.Prefix)
	}
	hidden, readsAll := db.perhapsHidden(), table.Erasing(db.tx) == nil
	for _, prefix := range prefixes {
		overlaps := func(other string) bool { return strings.HasPrefix(prefix, other) || strings.HasPrefix(other, prefix) }
		if slices.ContainsFunc(guarded, overlaps) {
			db.tx.Touch("keys", prefix)
		}
		readsAll = readsAll && !slices.ContainsFunc(hidden, overlaps)
	}
	if readsAll {
		return nil
	}
	return db.mayRead
}

// mayRead reports whether Read would open a key. That is less than a listing shows, since one who
// may only append to a key sees its name.
func (db DB) mayRead(path string, owned Ownership) bool {
	name := path[len(db.prefix):]
	if !db.shows(name, owned.tag) {
		return false
	}
	if erasing := table.Erasing(db.tx); erasing != nil && selects(erasing, name, db.rules.About(name)) {
		return false
	}
	scope := db.contract.Scope(keyTarget(name))
	return !scope.Governed() || scope.Check(contracts.Actor(db.tx, db.tx.Caller), contract.Read, keyTarget(name)).Allowed
}
