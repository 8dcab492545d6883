package empathy

import (
	"iter"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/pattern"
)

// These go by the key's database number and name, since a database's id is the cluster's own.
var cargo = []*op.Cargo{
	carryByKey(mirrors, "/", op.Porter[mirror]{Of: func(_ string, m mirror) table.Ref { return pattern.Whole(m.Pattern) }},
		func(m mirror, key string) mirror { m.key = key; return m }),
	carryByKey(sources, "", op.Porter[source]{Of: func(address string, _ source) table.Ref { return keyspace.Whole(address) }},
		func(s source, _ string) source { return s }),
}

// carryByKey is for a table whose keys are a database's id, a joint, and a key's name.
func carryByKey[T any](table table.Table[T], joint string, p op.Porter[T], named func(T, string) T) *op.Cargo {
	p.Address = func(tx *op.Tx, stored string) (string, bool) {
		address, ok := keyspace.AddressOf(tx, stored)
		number, name, _ := strings.Cut(address, "/")
		return number + "/" + strings.TrimPrefix(name, joint), ok
	}
	p.Keys = func(tx *op.Tx) iter.Seq[string] {
		return func(yield func(string) bool) {
			for stored := range table.Keys(tx, table.All) {
				if address, ok := p.Address(tx, stored); ok && !yield(address) {
					return
				}
			}
		}
	}
	p.Get = func(tx *op.Tx, address string) (T, op.Instant, bool) {
		db, name, _ := keyspace.Locate(tx, address)
		value, expires, found := table.WithExpiry(tx, db+joint+name)
		return named(value, name), expires, found
	}
	p.Put = func(tx *op.Tx, address string, value T, expires op.Instant) error {
		db, name, err := keyspace.Locate(tx, address)
		if err == nil {
			table.PutUntil(tx, db+joint+name, named(value, name), expires)
		}
		return err
	}
	return op.Carry(table, p)
}
