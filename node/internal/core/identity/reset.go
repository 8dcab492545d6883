package identity

import (
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// Resetting is the call, from a member's own machine, that makes admin a human steward with this token again.
func Resetting(member, token string) op.Call {
	return op.NewCall(resetOp, resetting{member, hash(token)})
}

type resetting struct {
	Member    string `json:"member"`
	TokenHash string `json:"token_hash"`
}

var resetOp = op.Write(op.Spec{Name: "admin.reset", Internal: true}, func(tx *op.Tx, in resetting) (op.None, error) {
	const name = "admin"
	tx.About("identity", name)
	tx.Touch("member", in.Member)
	a, exists := accounts.Get(tx, name)
	if !exists {
		a = newAccount(tx, Identity{Name: name, Kind: human, Roles: []string{}, CreatedBy: tx.Caller.Name, CreatedAt: tx.Time()})
	}
	if !a.IsHuman() {
		return op.None{}, op.Conflict("%s is an agent in this cluster, and no agent becomes a person", name)
	}
	a.Tier, a.Disabled, a.Reason = tiers.Steward, false, "reset on the machine of "+in.Member
	issue(tx, a, in.TokenHash)
	tx.EmitToAll(RightsTopic(name))
	return op.None{}, nil
})
