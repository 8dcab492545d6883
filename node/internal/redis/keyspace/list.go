package keyspace

import (
	"iter"
	"math/rand/v2"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redisproto"
	"folkmoot/node/internal/table"
)

// Keys yields the keys in the span that the caller may read, in order and open for reading.
func (db DB) Keys(names table.Span) iter.Seq[Key] {
	return func(yield func(Key) bool) {
		for span := range db.readable(names) {
			for k := range db.every(span) {
				if db.lists(k.Name()) && !yield(k) {
					return
				}
			}
		}
	}
}

// lists reports whether the contract lets a listing show the name. The audit
// trail then gets one record for its prefix, not one for each name.
func (db DB) lists(name string) bool {
	scope := db.contract.Scope(keyTarget(name))
	if db.isErasing(name) || !contractShows(db.tx, scope, db.tx.Caller, name) {
		return false
	}
	prefix, audited := scope.Prefix()
	for rule := range db.rules.Covering(name) {
		prefix, audited = rule.Prefix, true
		break
	}
	if audited {
		db.tx.Touch("keys", prefix)
	}
	return true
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

// Size returns the number of keys that the caller may read. It visits those that the contract governs.
func (db DB) Size() (n int) {
	for span := range db.readable(table.All) {
		n += keys.Count(db.tx, Under(db.prefix, span))
	}
	if n == 0 {
		return 0
	}
	caller := db.tx.Caller
	for k, scope := range db.governed() {
		if rulesShow(db.rules, caller, k.Name()) && !contractShows(db.tx, scope, caller, k.Name()) {
			n--
		}
	}
	return n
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
		if name := r.Name[len(db.prefix):]; db.shows(db.tx.Caller, name) {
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

// Census describes one database.
type Census struct {
	Keys, Expiring int
	MeanTTLMillis  float64
}

// TakeCensus describes every database. It visits each record that has an expiry.
func TakeCensus(tx *op.Tx) (all [redisproto.Databases]Census) {
	byPrefix := map[string]*Census{}
	for number := range all {
		db := Numbered(tx, number)
		all[number].Keys, byPrefix[db.prefix] = db.Size(), &all[number]
	}
	anyDB := Numbered(tx, 0)
	for r := range keys.Expiring(tx) {
		name := nameIn(r.Name)
		if c := byPrefix[strings.TrimSuffix(r.Name, name)]; c != nil && anyDB.shows(tx.Caller, name) {
			c.Expiring++
			c.MeanTTLMillis += (float64(r.Expires-int64(tx.Now())) - c.MeanTTLMillis) / float64(c.Expiring)
		}
	}
	return all
}
