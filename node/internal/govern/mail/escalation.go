package mail

import (
	"slices"
	"strings"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

var escalations = board{name: "escalation", closed: settled, impartial: true, needsAnswer: true}.declare("esc_")

var raiseEscalationOp = op.Write(op.Spec{
	Name: "escalation.raise",
	Help: "Ask a role above yours, or your role's decider, to settle a disagreement.",
	Tier: tiers.Contributor, Adds: true, Resource: "escalation",
}, escalate)

func escalate(tx *op.Tx, in raiseInput) (Flag, error) {
	role, err := contracts.Role(tx, string(in.To))
	if err != nil {
		return Flag{}, err
	}
	switch above := contracts.Current(tx).Above(contracts.Actor(tx, tx.Caller)); {
	case above == nil:
		return Flag{}, op.Denied("an escalation goes upwards, and the contract has no role above you; use flag.raise, or mail.send to a human steward")
	case !slices.Contains(above, role.Name):
		return Flag{}, op.Denied("an escalation goes upwards, and %s is not above you; raise it to %.500s, or use flag.raise",
			role.Name, strings.Join(above, " or "))
	}
	return escalations.raise(tx, in)
}

var settleOp = op.Write(op.Spec{
	Name: "escalation.settle",
	Help: "Settle an escalation that someone else raised to a role of yours.",
	Tier: tiers.Observer, Resource: "escalation:id",
}, escalations.answer)

var showEscalationOp = op.Read(op.Spec{
	Name: "escalation.show",
	Help: "Show an escalation, or wait for its answer.",
	Tier: tiers.Observer, Resource: "escalation:id",
}, escalations.show)

type listEscalationsInput struct {
	State string `json:"state,omitempty" choices:"open,settled" help:"only escalations in this state"`
	op.Page
}

var listEscalationsOp = op.Read(op.Spec{
	Name: "escalation.list",
	Help: "List the escalations raised by you or to your roles, oldest first. A human steward sees all.",
	Tier: tiers.Observer, Resource: "escalation",
}, func(tx *op.Tx, in listEscalationsInput) (op.List[Flag], error) {
	return escalations.list(tx, in.State, in.Page)
})
