package identity

import (
	"iter"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// Holders yields, by name, the enabled identities that were given a role.
func Holders(tx *op.Tx, role string) iter.Seq[Identity] {
	return identitiesOf(byRole.Find(tx, role, ""))
}

// All yields every identity, by name.
func All(tx *op.Tx) iter.Seq[Identity] { return identitiesOf(accounts.Scan(tx, table.All)) }

func identitiesOf(all iter.Seq2[string, account]) iter.Seq[Identity] {
	return func(yield func(Identity) bool) {
		all(func(_ string, a account) bool { return yield(a.Identity) })
	}
}
