// Package admin has the commands with which Redis is administered. Those that
// have a true answer here give it, and the rest say why they have none.
package admin

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/tiers"
)

// Rows are the commands.
var Rows = slices.Concat(
	command.Family("server", []command.Def{
		{Name: "role", Arity: 1, Flags: "noscript loading stale fast", Unconfirmed: true, Run: role, Help: "Return master, since every member takes writes, and how far each member has got."},
		{Name: "acl|whoami", Arity: 2, Flags: "noscript loading stale", Unconfirmed: true, Run: whoAmI, Help: "Return the name of the caller's identity."},
		{Name: "memory|usage", Arity: -3, Flags: "readonly", Keys: command.SubcommandKey, Run: memoryUsage, Help: "Estimate the bytes of a key's name and content."},
		{Name: "lastsave", Arity: 1, Flags: "loading stale fast", Unconfirmed: true, Run: lastSave, Help: "Return the present time, since every acknowledged write is durable."},
		save("save", 1, "admin noscript no_async_loading no_multi"),
		save("bgsave", -1, "admin noscript no_async_loading"),
		save("bgrewriteaof", 1, "admin noscript no_async_loading"),
		command.HelpFor("acl"),
		command.HelpFor("memory"),
	}),
	command.Family("generic", []command.Def{
		{Name: "wait", Arity: 3, Flags: "blocking", Run: wait, Help: "Wait until so many further members are known to hold the writes so far, and count them."},
		{Name: "waitaof", Arity: 4, Flags: "blocking", Run: waitAOF, Help: "Do as WAIT does, and count this member too: a member holds a write only once it has synced it."},
	}),
	refusedRows,
)

func whoAmI(tx *op.Tx, _ [][]byte) (reply.Reply, error) { return reply.Text(tx.Caller.Name), nil }

func lastSave(tx *op.Tx, _ [][]byte) (reply.Reply, error) { return reply.Int(tx.Time().Unix()), nil }

// save does not answer OK, which a backup script would take for a dump.
func save(name string, arity int, flags string) command.Def {
	run := func(_ *op.Tx, args [][]byte) (reply.Reply, error) {
		if len(args) > 1 || len(args) == 1 && command.Option(args[0]) != "schedule" {
			return nil, command.ErrSyntax
		}
		return reply.Status("Every acknowledged write is already durable. No file was written"), nil
	}
	return command.Def{Name: name, Arity: arity, Flags: flags, Tier: tiers.Steward, Unconfirmed: true, Run: run, Help: "Say that every acknowledged write is already durable. It writes no file; `folkmoot backup` does."}
}
