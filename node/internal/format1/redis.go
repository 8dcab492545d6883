package format1

import (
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

// mirror had its key's name only in a label.
func mirror(r record) {
	var name string
	for _, label := range r.read(&struct{}{}) {
		if key, ok := label.Key(); ok {
			name = key
		}
	}
	r.adopt(r.key, fields{"key": name})
}
