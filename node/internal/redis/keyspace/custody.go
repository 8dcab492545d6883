package keyspace

import (
	"encoding/binary"
	"iter"
	"strconv"
	"unicode/utf8"

	"folkmoot/node/internal/core/access/keyrule"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redisproto"
	"folkmoot/node/internal/table"
)

// Erasure and holds reach the keys under a prefix, and those about a subject, in every database.
// Those of a flushed database, and the elements of a deleted key, are already on their way out.
func init() {
	table.DeclareRaw(keys, table.RawSpec{
		Kind: "keys", Find: pathsOf, Subjects: subjectsStarting, ID: printableAddress, Remove: Erase,
		Author: func(tx *op.Tx, r op.Record) string { return authorOf(tx, tag(r.Tag)) },
		Label:  func(path string) op.Label { return op.KeyLabel(nameIn(path)) },
		About:  func(tx *op.Tx, path string) op.About { return keyrule.Current(tx).About(nameIn(path)) },
	})
}

func pathsOf(tx *op.Tx, l op.Label) iter.Seq[string] {
	return func(yield func(string) bool) {
		for number := range redisproto.Databases {
			db := Numbered(tx, number)
			for name := range db.covered(l) {
				if !yield(db.prefix + name) {
					return
				}
			}
		}
	}
}

func subjectsStarting(tx *op.Tx, start op.Subject) iter.Seq[op.Subject] {
	return func(yield func(op.Subject) bool) {
		for number := range redisproto.Databases {
			db := Numbered(tx, number)
			for subject := range db.rules.SubjectsStarting(start, db.names) {
				if !yield(subject) {
					return
				}
			}
		}
	}
}

// printableAddress quotes an address that is not text, since JSON would spoil it.
func printableAddress(tx *op.Tx, path string) string {
	address, _ := AddressOf(tx, path)
	if !utf8.ValidString(address) {
		return strconv.Quote(address)
	}
	return address
}

// covered yields the names of the database's keys that a label covers.
func (db DB) covered(l op.Label) iter.Seq[string] {
	if subject, ok := l.Subject(); ok {
		return db.rules.NamesAbout(subject, db.names)
	}
	if prefix, ok := l.Key(); ok {
		return db.names(table.Prefix(prefix))
	}
	return func(func(string) bool) {}
}

func (db DB) names(span table.Span) iter.Seq[string] {
	return func(yield func(string) bool) {
		db.every(span)(func(k Key) bool { return yield(k.Name()) })
	}
}

// selects reports whether a hold's or an erasure's labels cover a key.
func selects(labels op.Selection, name string, about op.About) bool {
	return len(labels) > 0 && (labels.CoversKey(name) || labels.Covers(about.With()...))
}

// idIn returns the id that starts a key's path, or an element's.
func idIn(path string) string {
	_, size := binary.Uvarint([]byte(path[:min(len(path), binary.MaxVarintLen64)]))
	return path[:size]
}

func nameIn(path string) string { return path[len(idIn(path)):] }

// Erase removes a key whatever the rules say. Its path is its database's id, as Change has it, and then its name.
func Erase(tx *op.Tx, path string) {
	r, found := keys.Get(tx, path)
	if !found {
		return
	}
	releaseElements(tx, r, droppedAtOnce)
	removeRecord(tx, path)
	if db, ok := holding(tx, path); ok {
		(&Key{db: db, path: path}).announce("del", tag(r.Tag))
	}
}

func removeRecord(tx *op.Tx, path string) {
	keys.Spare(tx, path, false, op.Never)
	keys.Delete(tx, path)
}

var errHeld = op.Denied("a legal hold keeps this key as it is, so it can only be added to; " +
	"a human steward can see holds with hold.list, and end one with hold.release")

// spared returns the expiry with which to store the key.
func (k *Key) spared(expires op.Instant) op.Instant {
	return keys.Spare(k.db.tx, k.path, k.held, expires)
}

// allowLossOfAll refuses to flush a database that has a held key.
func (db DB) allowLossOfAll() error {
	for _, label := range table.Restricted(db.tx).Held {
		for range db.covered(label) {
			return table.ErrHeld
		}
	}
	return nil
}
