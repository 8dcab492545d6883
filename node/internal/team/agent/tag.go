package agent

import (
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// Whatever an agent reads with its token can end up in its conversation, by way of any tool or backend.
// So the server tags the conversation before the agent gets the result.
func init() { identity.WatchReads(tagsLacking) }

// tagsLacking returns the call that tags the caller's conversation, or nil if it has all these subjects already.
func tagsLacking(tx *op.Tx, about op.About) *op.Call {
	id, _ := byIdentity.Lookup(tx, tx.Caller.Name)
	lacking := about.Without(op.Select(agents.Ref(id).Labels(tx)...)).Subjects
	if id == "" || len(lacking) == 0 {
		return nil
	}
	// One subject past the limit ends the turn as surely as any more.
	return new(op.NewCall(tagOp, tagInput{id, lacking[:min(len(lacking), maxLabels+1)]}))
}

type tagInput struct {
	Agent    string       `json:"agent" help:"the agent's id"`
	Subjects []op.Subject `json:"subjects" items:"1000" help:"the people whom it has read about"`
}

var tagOp = op.Write(op.Spec{
	Name: "agent.tag", Tier: tiers.Steward, Internal: true, WhenFull: true, Resource: "agent:agent",
}, func(tx *op.Tx, in tagInput) (op.None, error) {
	if a, found := agents.Get(tx, in.Agent); found {
		a.tagOrFail(tx, op.About{Subjects: in.Subjects})
		a.save(tx)
	}
	return op.None{}, nil
})

// tagOrFail adds subjects to the conversation. If it cannot, it ends the turn, so that
// nothing about them is kept where an erasure would miss it.
func (a *agent) tagOrFail(tx *op.Tx, about op.About) (tagged bool) {
	err := a.addLabels(tx, about)
	if err != nil && a.Turn != nil {
		a.fail(tx, err.Error())
	}
	return err == nil
}
