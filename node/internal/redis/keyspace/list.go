package keyspace

import (
	"iter"
	"math/rand/v2"
	"slices"
	"strings"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/core/access/keyrule"
	"folkmoot/node/internal/table"
)

// Keys yields the keys in the span that the caller may read, in order and open for reading.
func (db DB) Keys(names table.Span) iter.Seq[Key] {
	return func(yield func(Key) bool) {
		for span := range db.readable(names) {
			for k := range db.every(span) {
				if db.lists(k.Name(), k.tag()) && !yield(k) {
					return
				}
			}
		}
	}
}

// lists reports whether a listing may show a key that the tiers of the key rules let the caller read.
// The audit trail then gets one record for its prefix, not one for each name.
func (db DB) lists(name string, t tag) bool {
	about := db.rules.About(name)
	if selects(table.Erasing(db.tx), name, about) || !db.contractShows(name, t) || !knows(db.tx, about, t) {
		return false
	}
	prefix, audited := db.contract.Scope(keyTarget(name)).Prefix()
	for rule := range db.rules.Covering(name) {
		prefix, audited = rule.Prefix, true
		break
	}
	if audited {
		db.tx.Touch("keys", prefix)
	}
	return true
}

// Listed returns the name of a key from Keys for a reply, whose audit record is then found under the key's subjects.
func (k *Key) Listed() string {
	k.db.tx.Inherit(k.db.rules.About(k.Name()).With()...)
	return k.Name()
}

// under yields, each once, the keys that start with any of the sorted prefixes.
func (db DB) under(prefixes []string) iter.Seq[Key] {
	return func(yield func(Key) bool) {
		var outer string
		for i, prefix := range prefixes {
			if i > 0 && strings.HasPrefix(prefix, outer) {
				continue
			}
			outer = prefix
			for k := range db.every(table.Prefix(prefix)) {
				if !yield(k) {
					return
				}
			}
		}
	}
}

func (db DB) every(names table.Span) iter.Seq[Key] {
	return func(yield func(Key) bool) {
		for r := range keys.Ascend(db.tx, Under(db.prefix, names)) {
			if !yield(Key{db: db, path: r.Name, record: r, use: reading}) {
				return
			}
		}
	}
}

// Size returns the number of keys that the caller may read. It visits those that must be judged one by one.
func (db DB) Size() (n int) {
	for span := range db.readable(table.All) {
		n += keys.Count(db.tx, Under(db.prefix, span))
	}
	if n == 0 {
		return 0
	}
	for k := range db.under(db.judgedSingly()) {
		if rulesShow(db.rules, db.tx.Caller, k.Name()) && !db.shows(k.Name(), k.tag()) {
			n--
		}
	}
	return n
}

// judgedSingly returns the sorted prefixes of the keys that the contract, or need to know, may keep from the caller.
func (db DB) judgedSingly() []string {
	if access.Confined(db.tx) {
		return []string{""}
	}
	prefixes := slices.Clone(db.contract.KeyPrefixes())
	if !keyrule.KnowsEveryKey(db.tx) {
		for _, rule := range db.rules.WithSubject {
			prefixes = append(prefixes, rule.Prefix)
		}
	}
	slices.Sort(prefixes)
	return prefixes
}

// Random returns one of the keys that the caller may read, if there is any. Each is
// as likely as the next, or the odds would tell where hidden keys lie.
func (db DB) Random() (chosen Key, found bool) {
	const draws = 256
	all := table.Prefix(db.prefix)
	first, end := keys.Rank(db.tx, all.From), keys.Rank(db.tx, all.To)
	if first == end {
		return Key{}, false
	}
	for range draws {
		r, _ := keys.At(db.tx, first+rand.IntN(end-first))
		if name := r.Name[len(db.prefix):]; db.shows(name, tag(r.Tag)) {
			for k := range db.Keys(table.Only(name)) { // unless it has expired
				return k, true
			}
		}
	}
	seen := 0
	for k := range db.Keys(table.All) {
		if seen++; rand.IntN(seen) == 0 {
			chosen = k
		}
	}
	return chosen, seen > 0
}
