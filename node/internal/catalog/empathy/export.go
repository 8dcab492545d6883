package empathy

import (
	"iter"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/pattern"
)

func init() {
	exportByAddress(mirrors, "/", func(_ string, m mirror) table.Ref { return pattern.Whole(m.Pattern) },
		func(m *mirror, name string) { m.Key = name })
	exportByAddress(sources, "", func(address string, _ source) table.Ref { return keyspace.Whole(address) },
		func(*source, string) {})
}

// exportByAddress is for a table whose keys are a database's id, a joint, and a key's name. Its records leave
// under the database's number instead, since the id is the cluster's own. setName tells an imported record its key's name.
func exportByAddress[T any](t table.Table[T], joint string, parent func(string, T) table.Ref, setName func(*T, string)) {
	addressOf := func(tx *op.Tx, stored string) (string, bool) {
		address, ok := keyspace.AddressOf(tx, stored)
		number, name, _ := strings.Cut(address, "/")
		return number + "/" + strings.TrimPrefix(name, joint), ok
	}
	storedAt := func(tx *op.Tx, address string) string {
		db, name, _ := keyspace.Locate(tx, address)
		return db + joint + name
	}
	table.AddExport(t.Ref("").Table, table.Export{Address: addressOf, Last: true}, table.Form[T]{
		Labels: func(value T) []op.Label { return t.Labels(value) },
		Parent: parent,
		Keys: func(tx *op.Tx) iter.Seq[string] {
			return func(yield func(string) bool) {
				for stored := range t.Keys(tx, table.All) {
					if address, ok := addressOf(tx, stored); ok && !yield(address) {
						return
					}
				}
			}
		},
		Get:     func(tx *op.Tx, address string) (T, bool) { return t.GetUnchecked(tx, storedAt(tx, address)) },
		Expires: func(tx *op.Tx, address string) op.Instant { return t.Expires(tx, storedAt(tx, address)) },
		Put: func(tx *op.Tx, address string, value T, expires op.Instant) error {
			db, name, err := keyspace.Locate(tx, address)
			if err == nil {
				setName(&value, name)
				t.PutUntil(tx, db+joint+name, value, expires)
			}
			return err
		},
	})
}
