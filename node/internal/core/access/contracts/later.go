package contracts

import "folkmoot/node/internal/op"

// Latest is what a ledger carries of the contract. Its version is zero if there is none.
type Latest struct{ edition }

// CurrentEdition returns the contract in force, with its text.
func CurrentEdition(tx *op.Tx) Latest {
	now, _ := current.Peek(tx, inForceKey)
	return Latest{now.edition}
}

// Changed reports whether an entry has replaced the contract.
func Changed(effects op.Effects) bool { return current.AnyChanged(effects) }

// Supersedes reports whether this is a later contract than the state has.
func (l Latest) Supersedes(tx *op.Tx) bool {
	now := CurrentEdition(tx)
	return l.Version > now.Version && l.Content != now.Content
}

// ApplyAgain puts it in force in an older state. The versions in between are missing from the history.
func (l Latest) ApplyAgain(tx *op.Tx) { l.enact(tx, CurrentEdition(tx).Version) }
