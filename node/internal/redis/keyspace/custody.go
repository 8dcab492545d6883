package keyspace

import (
	"encoding/binary"
	"iter"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redisproto"
	"folkmoot/node/internal/table"
)

// Erasure and holds reach the keys under a prefix, in every database.
// Those of a flushed database, and the elements of a deleted key, are already on their way out.
func init() {
	table.DeclareRaw(keys, table.RawSpec{
		Kind: "keys", Find: pathsUnder, Remove: Erase,
		Label: func(path string) op.Label { return op.KeyLabel(nameIn(path)) },
	})
}

func pathsUnder(tx *op.Tx, l op.Label) iter.Seq[string] {
	return func(yield func(string) bool) {
		prefix, ok := l.Key()
		for number := 0; ok && number < redisproto.Databases; number++ {
			for path := range keys.Keys(tx, table.Prefix(varint(databaseID(tx, number))+prefix)) {
				if !yield(path) {
					return
				}
			}
		}
	}
}

func nameIn(path string) string {
	_, size := binary.Uvarint([]byte(path[:min(len(path), binary.MaxVarintLen64)]))
	return path[size:]
}

// Erase removes a key whatever the rules say. Its path is its database's id, as Change has it, and then its name.
func Erase(tx *op.Tx, path string) {
	r, found := keys.Get(tx, path)
	if !found {
		return
	}
	releaseElements(tx, r)
	removeRecord(tx, path)
	if db, ok := holding(tx, path); ok {
		(&Key{db: db, path: path}).announce("del", typeOf(r))
	}
}

func removeRecord(tx *op.Tx, path string) {
	keys.Spare(tx, path, false, op.Never)
	keys.Delete(tx, path)
}

func (k *Key) held() bool { return table.Restricted(k.db.tx).Held.CoversKey(k.Name()) }

// spared returns the expiry with which to store the key.
func (k *Key) spared(expires op.Instant) op.Instant {
	return keys.Spare(k.db.tx, k.path, expires != op.Never && k.held(), expires)
}

// allowLoss refuses to delete a held key, or to put another in its place.
func (k *Key) allowLoss() error {
	if k.Exists() && k.held() {
		k.db.tx.Touch("key", k.Name())
		return table.ErrHeld
	}
	return nil
}

// supplants reports whether a Put brings another key's value, and is not the key's own next one.
func (k *Key) supplants(event Event, holds Type) bool {
	return holds != k.Type() || event == "rename_to" || event == "copy_to" || event == "restore"
}

// allowLossOfAll refuses to flush a database that has a held key.
func (db DB) allowLossOfAll() error {
	for prefix := range table.Restricted(db.tx).Held.Prefixes() {
		for range db.every(table.Prefix(prefix)) {
			return table.ErrHeld
		}
	}
	return nil
}

func (db DB) isErasing(name string) bool { return table.Erasing(db.tx).CoversKey(name) }
