package task

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// newestPendingRow gives a door the ids of a team's newest pending tasks, by which it tells whether the queue has changed.
// The audit trail leaves it out, since the caller is shown nothing of it.
var newestPendingRow = &op.Row{
	Spec: op.Spec{Name: "task.newest_pending", Tier: tiers.Observer, Unlisted: true},
	Run: func(tx *op.Tx) (reply.Reply, error) {
		key := queue{team: string(tx.Call.Args[0])}.listKey(pending)
		return reply.JSON(op.Encode(listed.Newest(tx, table.Only(key)))), nil
	},
}
