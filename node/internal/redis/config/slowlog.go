package config

import (
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/reply"
	"folkmoot/tiers"
)

var slowLogRows = command.Family("server", []command.Def{
	{Name: "slowlog|get", Arity: -2, Flags: "admin loading stale", Tier: tiers.Steward, Here: true, Run: slowGet, Help: "List the commands that ran slowly on this member, without their arguments."},
	{Name: "slowlog|len", Arity: 2, Flags: "admin loading stale", Tier: tiers.Steward, Here: true, Run: slowLen, Help: "Count the entries of this member's slow log."},
	{Name: "slowlog|reset", Arity: 2, Flags: "admin loading stale", Tier: tiers.Steward, Here: true, Run: slowReset, Help: "Empty this member's slow log."},
	command.HelpFor("slowlog"),
})

func slowLog(tx *op.Tx) *op.SlowLog { return op.SlowLogs.Of(tx.Member()) }

// slowGet gives no client's address, and the caller's identity in place of a client's name: a handler sees no connection.
func slowGet(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	count := int64(10)
	if len(args) > 1 {
		return nil, op.Invalid("unknown subcommand or wrong number of arguments for 'GET'. Try SLOWLOG HELP.")
	} else if len(args) == 1 {
		var err error
		if count, err = command.Int(args[0]); err != nil || count < -1 {
			return nil, op.Invalid("count should be greater than or equal to -1")
		}
	}
	var entries reply.Array
	for _, slow := range slowLog(tx).Entries() {
		if int64(len(entries)) == count {
			break
		}
		entries = append(entries, reply.Array{
			reply.Int(slow.ID), reply.Int(slow.At.Unix()), reply.Int(slow.Took.Microseconds()),
			reply.Texts(strings.Split(slow.Op, "|")...), reply.Text(""), reply.Text(slow.Caller),
		})
	}
	return entries, nil
}

func slowLen(tx *op.Tx, _ [][]byte) (reply.Reply, error) {
	return reply.Int(len(slowLog(tx).Entries())), nil
}

func slowReset(tx *op.Tx, _ [][]byte) (reply.Reply, error) {
	slowLog(tx).Reset()
	return reply.OK, nil
}
