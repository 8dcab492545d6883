package identity

import (
	"iter"

	"folkmoot/node/internal/op"
)

// byRole has role/name for each role of each identity that is enabled.
var byRole = op.NewSpace("identity.role")

func indexRoles(tx *op.Tx, before, after Identity) {
	for _, role := range before.Roles {
		byRole.Delete(tx, role+"/"+before.Name)
	}
	if !after.Disabled {
		for _, role := range after.Roles {
			byRole.Put(tx, role+"/"+after.Name, nil, 0, op.Never)
		}
	}
}

// Holders yields, by name, the enabled identities that were given a role.
func Holders(tx *op.Tx, role string) iter.Seq[Identity] {
	return func(yield func(Identity) bool) {
		for r := range byRole.Ascend(tx, op.Prefix(role+"/")) {
			if a, ok := accounts.Look(tx, r.Name[len(role)+1:]); ok && !yield(a.Identity) {
				return
			}
		}
	}
}

// All yields every identity, by name.
func All(tx *op.Tx) iter.Seq[Identity] {
	return func(yield func(Identity) bool) {
		for _, a := range accounts.Scan(tx, op.Span{}) {
			if !yield(a.Identity) {
				return
			}
		}
	}
}
