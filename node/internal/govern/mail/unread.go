package mail

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// NewestOpen returns the ids of the newest mail that an identity has yet to acknowledge. It reads no mail.
func NewestOpen(tx *op.Tx, name string) []string {
	return mailboxes.Newest(tx, table.Only(toKey(name, open)))
}

// newestOpenRow is NewestOpen for a door, which asks after each call of a tool.
// The audit trail leaves it out, since the caller is shown only how many there are.
var newestOpenRow = &op.Row{
	Spec: op.Spec{Name: "mail.newest_open", Tier: tiers.Observer, Unlisted: true},
	Run: func(tx *op.Tx) (reply.Reply, error) {
		return reply.JSON(op.Encode(NewestOpen(tx, tx.Caller.Name))), nil
	},
}
