package identity

import "folkmoot/node/internal/op"

// TokenHash is all that the cluster keeps of a token.
type TokenHash string

// HashOf is for a token that was made elsewhere, such as the one in a member's admin.token.
func HashOf(token string) TokenHash { return TokenHash(hash(token)) }

// Owner returns the name of the identity whose token this still is.
func (h TokenHash) Owner(tx *op.Tx) (name string, found bool) { return byToken.Lookup(tx, string(h)) }

// End leaves the token's owner with none, until identity.rotate or a reset gives it another.
func (h TokenHash) End(tx *op.Tx) {
	name, _ := h.Owner(tx)
	if a, found := accounts.Get(tx, name); found {
		tx.Touch("identity", name)
		issueFor(tx, a, "", a.term)
		tx.EmitToAll(RightsTopic(name))
	}
}
