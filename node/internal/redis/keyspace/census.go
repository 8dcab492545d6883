package keyspace

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redisproto"
	"folkmoot/tiers"
)

// The store keeps a tally of each database's expiries.
func init() { keys.Divide(idIn) }

// Census describes the keys of one database that the caller may read.
type Census struct {
	Keys, Expiring int
	MeanTTLMillis  int64
}

// TakeCensus describes every database. It visits only the keys that may be hidden from the caller.
func TakeCensus(tx *op.Tx) (all [redisproto.Databases]Census) {
	for number := range all {
		all[number] = Numbered(tx, number).census()
	}
	return all
}

func (db DB) census() Census {
	c, expiring := Census{Keys: db.Size()}, keys.Expiring(db.tx, db.prefix)
	if c.Keys == 0 || expiring.Count == 0 {
		return c
	}
	for k := range db.under(db.perhapsHidden()) {
		if k.record.Expires != 0 && !db.shows(k.Name(), k.tag()) {
			expiring.Remove(k.record.Expires)
		}
	}
	if c.Expiring = expiring.Count; c.Expiring > 0 {
		c.MeanTTLMillis = expiring.Mean() - int64(db.tx.Now())
	}
	return c
}

// perhapsHidden returns the sorted prefixes of all the keys that the caller may not read, and of some more.
func (db DB) perhapsHidden() []string {
	prefixes := db.judgedSingly()
	for _, rule := range db.rules.All {
		if rule.Check(db.tx.Caller.Subject, tiers.ReadKey, false) != nil {
			prefixes = append(prefixes, rule.Prefix)
		}
	}
	slices.Sort(prefixes)
	return prefixes
}
