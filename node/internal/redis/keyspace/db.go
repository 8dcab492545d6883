// Package keyspace is the only way to Redis's keys. Commands open a [Key] to
// read or write it, so what holds for every key has one place: opening in
// DB.open, listing in [DB.Keys], key rules in Key.allow, the contract in
// Key.admit and Key.settle, need to know in Key.admitToSubjects and
// Key.receive, and changes, with the holds on them, in Key.changed.
//
// A key is one record. Its name is the database's id and then the key's name,
// its tag holds the type and the creator, and its value is the type's own affair.
package keyspace

import (
	"encoding/binary"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/core/access/keyrule"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redisproto"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
	"folkmoot/tiers/contract"
)

var (
	keys = table.NewSpace("key")
	// databaseIDs has a database's id as the tag under its number, so that all its keys
	// can be dropped or swapped in one write. With no record, the id is the number.
	databaseIDs = table.NewSpace("db")
)

// Seed stores each database's first id, because a record is found faster than its absence.
func Seed(tx *op.Tx) {
	for number := range uint64(redisproto.Databases) {
		databaseIDs.Put(tx, varint(number), nil, number, op.Never)
	}
}

// ErrWrongType is the answer to a command on a key of another type.
var ErrWrongType = &op.Error{Kind: op.KindInvalid, Code: "WRONGTYPE", Message: "Operation against a key holding the wrong kind of value"}

// DB is one database, as one call sees it.
type DB struct {
	tx       *op.Tx
	rules    *keyrule.Rules
	contract *contract.Contract
	number   int
	id       uint64
	prefix   string // its id as a varint, so that none starts another
}

// Selected returns the database that the call's connection has selected.
func Selected(tx *op.Tx) DB { return Numbered(tx, tx.Call.DB) }

// Numbered returns a database by its number, which is below redisproto.Databases.
func Numbered(tx *op.Tx, number int) DB {
	id := databaseID(tx, number)
	return DB{tx: tx, rules: keyrule.Current(tx), contract: contracts.Current(tx), number: number, id: id, prefix: varint(id)}
}

var currentIDs = table.NewSetting(func(tx *op.Tx) *[redisproto.Databases]uint64 {
	var ids [redisproto.Databases]uint64
	for number := range ids {
		ids[number] = uint64(number)
		if r, ok := databaseIDs.Get(tx, varint(uint64(number))); ok {
			ids[number] = r.Tag
		}
	}
	return &ids
}, databaseIDs)

func databaseID(tx *op.Tx, number int) uint64 { return currentIDs.Get(tx)[number] }

func varint(n uint64) string {
	var buffer [binary.MaxVarintLen64]byte
	return string(binary.AppendUvarint(buffer[:0], n))
}

// Read opens a key for reading. It may be absent, but not of another type than want.
// A key that the caller may not open ends the command, which then has no effect.
func (db DB) Read(name []byte, want Type) Key { return db.open(name, want, reading) }

// Write is Read for a key that the command may change.
func (db DB) Write(name []byte, want Type) Key { return db.open(name, want, reading|writing) }

// Overwrite is Write for a command that replaces or deletes the key, whatever it
// holds, and tells its caller no more than whether the key was there.
func (db DB) Overwrite(name []byte) Key { return db.open(name, Any, writing) }

// ReadCollection is Read for a collection.
func (db DB) ReadCollection(name []byte, holds Type) *Collection {
	k := db.Read(name, holds)
	return k.Collection(holds)
}

// WriteCollection is Write for a collection.
func (db DB) WriteCollection(name []byte, holds Type) *Collection {
	k := db.Write(name, holds)
	return k.Collection(holds)
}

// use is what a key was opened for. Reading is judged at once, and a change when it is made.
type use uint8

const (
	reading use = 1 << iota
	writing
)

// find looks a key up, and judges nothing.
func (db DB) find(name []byte, as use) (Key, error) {
	if len(name) > op.MaxKeyBytes {
		return Key{}, op.TooLarge("the key has %d bytes, and the limit is %d; use a shorter name, such as a hash of this one", len(name), op.MaxKeyBytes)
	}
	k := Key{db: db, path: db.prefix + string(name), use: as}
	for rule := range db.rules.Covering(k.Name()) {
		k.ruled = true
		if subject := keyrule.SubjectOf(rule, k.Name()); subject != "" {
			k.about.Subjects = append(k.about.Subjects, subject)
		}
	}
	restricted := table.Restricted(db.tx)
	k.held = as&writing != 0 && selects(restricted.Held, k.Name(), k.about)
	switch {
	case len(restricted.Erasing) == 0 || !selects(table.Erasing(db.tx), k.Name(), k.about):
		k.load()
	case as&writing != 0:
		return Key{}, table.ErrErasing
	}
	return k, nil
}

// open refuses with an [op.Abort], so that no command can go on with a key that it was refused.
func (db DB) open(name []byte, want Type, as use) Key {
	k, err := db.find(name, as)
	if err == nil {
		err = k.allowOpen(want)
	}
	if err != nil {
		panic(op.Abort{Err: err})
	}
	return k
}

func (k *Key) allowOpen(want Type) error {
	if err := k.admit(); err != nil {
		return err
	}
	if len(k.about.Subjects) > 0 {
		if err := k.admitToSubjects(); err != nil {
			return err
		}
		if trace := &k.db.tx.Trace; k.use&reading != 0 && k.Exists() {
			trace.Sources = append(trace.Sources, k.about.Subjects...)
		}
	}
	if err := k.allow(tiers.ReadKey); err != nil && k.use&reading != 0 {
		return err
	}
	if want != Any && k.Exists() && k.Type() != want {
		return ErrWrongType
	}
	return nil
}
