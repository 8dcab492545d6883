package identity

import (
	"iter"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// Holders yields, by name, the enabled identities that were given a role.
func Holders(tx *op.Tx, role string) iter.Seq[Identity] {
	return func(yield func(Identity) bool) {
		for _, a := range byRole.Find(tx, role, "") {
			if !yield(a.Identity) {
				return
			}
		}
	}
}

// All yields every identity, by name.
func All(tx *op.Tx) iter.Seq[Identity] {
	return func(yield func(Identity) bool) {
		for _, a := range accounts.Scan(tx, table.All) {
			if !yield(a.Identity) {
				return
			}
		}
	}
}
