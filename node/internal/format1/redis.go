package format1

import (
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

func keyRules(r record) {
	var all []tiers.KeyRule
	r.read(&all)
	r.store(table.Ref{Table: r.space, Key: r.key}, op.Never, fields{"rules": all})
}

func arrival(r record) {
	r.adopt(r.key, fields{"path": r.key, "until": r.firesAt("key.arrival.end", r.key)})
}

func mirror(r record) {
	_, name, _ := strings.Cut(r.key, "/") // after the database's id
	r.adopt(r.key, fields{"key": name})
}
