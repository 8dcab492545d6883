package mail

import (
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

var flags = board{name: "flag", closed: acknowledged}.declare("flag_")

// OpenFlags returns the oldest 100 flags that a role has yet to acknowledge.
func OpenFlags(tx *op.Tx, role string) []Flag {
	return op.Collect(tx, op.Page{}, flags.index.Find(tx, toKey(role, open), ""), nil).Items
}

var raiseFlagOp = op.Write(op.Spec{
	Name: "flag.raise",
	Help: "Leave a note for a role. Each of its runs is handed the note until it is acknowledged.",
	Tier: tiers.Contributor, Adds: true, Resource: "flag",
}, flags.raise)

var ackFlagOp = op.Write(op.Spec{
	Name: "flag.ack",
	Help: "Acknowledge a flag that was raised to a role of yours.",
	Tier: tiers.Observer, WhenFull: true, Resource: "flag:id",
}, flags.answer)

var showFlagOp = op.Read(op.Spec{
	Name: "flag.show",
	Help: "Show a flag, or wait until it is acknowledged.",
	Tier: tiers.Observer, Resource: "flag:id",
}, flags.show)

type listFlagsInput struct {
	State string `json:"state,omitempty" choices:"open,acknowledged" help:"only flags in this state"`
	op.Page
}

var listFlagsOp = op.Read(op.Spec{
	Name: "flag.list",
	Help: "List the flags raised by you or to your roles, oldest first. A human steward sees all.",
	Tier: tiers.Observer, Resource: "flag",
}, func(tx *op.Tx, in listFlagsInput) (op.List[Flag], error) { return flags.list(tx, in.State, in.Page) })
