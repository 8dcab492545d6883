package ft

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/table"
)

// alias is another name for an index of the same database. It belongs to the index's creator, and goes with the index.
type alias struct {
	DB    int    `json:"db"`
	Name  string `json:"name"`
	Index string `json:"index"`
}

var aliases = table.New[alias]("ft.alias")

func init() {
	table.Declare(aliases, table.Spec[alias]{
		Key:       func(a alias) string { return address(a.DB, a.Name) },
		Parent:    definitions,
		ParentKey: func(_ string, a alias) string { return address(a.DB, a.Index) },
		Import:    func(tx *op.Tx, a *alias) error { return checkNew(tx, aliases, maxAliases, a.DB, a.Name) },
		Export:    table.Export{Inner: true},
	})
}

func addAlias(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	d, err := findOwn(tx, args[1])
	if err != nil {
		return nil, err
	}
	a := alias{DB: d.DB, Name: string(args[0]), Index: d.Name}
	if err := checkNew(tx, aliases, maxAliases, a.DB, a.Name); err != nil {
		return nil, err
	}
	aliases.Put(tx, address(a.DB, a.Name), a)
	return reply.OK, nil
}

func updateAlias(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	if aliases.Has(tx, address(tx.Call.DB, string(args[0]))) {
		if _, err := deleteAlias(tx, args); err != nil {
			return nil, err
		}
	}
	return addAlias(tx, args)
}

func deleteAlias(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	key := address(tx.Call.DB, string(args[0]))
	if !aliases.Has(tx, key) {
		return nil, redisError("Alias does not exist")
	}
	if _, err := findOwn(tx, args[0]); err != nil {
		return nil, err
	}
	aliases.Delete(tx, key)
	return reply.OK, nil
}
