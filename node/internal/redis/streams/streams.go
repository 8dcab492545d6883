// Package streams is Redis's stream commands, with consumer groups.
package streams

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/command"
)

// Rows are the stream commands.
var Rows = command.Family("stream", []command.Def{
	{Name: "xadd", Arity: -5, Flags: "write denyoom fast", Keys: command.OneKey, Run: xadd, Help: "Add an entry to a stream."},
	{Name: "xdel", Arity: -3, Flags: "write fast", Keys: command.OneKey, Run: xdel, Help: "Remove entries from a stream by id."},
	{Name: "xdelex", Arity: -5, Flags: "write fast", Keys: command.OneKey, Run: xdelex, Help: "Remove entries by id, with regard to the groups."},
	{Name: "xtrim", Arity: -4, Flags: "write", Keys: command.OneKey, Run: xtrim, Help: "Remove a stream's oldest entries."},
	{Name: "xsetid", Arity: -3, Flags: "write denyoom fast", Keys: command.OneKey, Run: xsetid, Help: "Set a stream's last id and its counters."},
	{Name: "xlen", Arity: 2, Flags: "readonly fast", Keys: command.OneKey, Run: xlen, Help: "Count a stream's entries."},
	{Name: "xrange", Arity: -4, Flags: "readonly", Keys: command.OneKey, Run: xrange, Help: "Return the entries between two ids."},
	{Name: "xrevrange", Arity: -4, Flags: "readonly", Keys: command.OneKey, Run: xrange, Help: "Return the entries between two ids, newest first."},
	{Name: "xread", Arity: -4, Flags: "readonly blocking movablekeys", Keys: readKeys, Run: xread, Help: "Return the entries after an id in each stream, or wait for some."},

	{Name: "xreadgroup", Arity: -7, Flags: "write blocking movablekeys", Keys: readKeys, Run: xreadgroup, Help: "Deliver entries to a group's consumer, or wait for some."},
	{Name: "xack", Arity: -4, Flags: "write fast", Keys: command.OneKey, Run: xack, Help: "Acknowledge entries that a group has delivered."},
	{Name: "xackdel", Arity: -6, Flags: "write fast", Keys: command.OneKey, Run: xackdel, Help: "Acknowledge entries and remove them."},
	{Name: "xpending", Arity: -3, Flags: "readonly", Keys: command.OneKey, Run: xpending, Help: "Describe the entries that are delivered and not acknowledged."},
	{Name: "xclaim", Arity: -6, Flags: "write fast", Keys: command.OneKey, Run: xclaim, Help: "Give pending entries to a consumer, by id."},
	{Name: "xautoclaim", Arity: -6, Flags: "write fast", Keys: command.OneKey, Run: xautoclaim, Help: "Give a consumer the pending entries that have been idle too long."},

	{Name: "xgroup|create", Arity: -5, Flags: "write denyoom", Keys: command.SubcommandKey, Run: createGroup, Help: "Create a consumer group."},
	{Name: "xgroup|setid", Arity: -5, Flags: "write", Keys: command.SubcommandKey, Run: setGroupID, Help: "Set the id after which a group delivers."},
	{Name: "xgroup|destroy", Arity: 4, Flags: "write", Keys: command.SubcommandKey, Run: destroyGroup, Help: "Remove a group, with its consumers and pending entries."},
	{Name: "xgroup|createconsumer", Arity: 5, Flags: "write denyoom", Keys: command.SubcommandKey, Run: createConsumer, Help: "Add a consumer to a group."},
	{Name: "xgroup|delconsumer", Arity: 5, Flags: "write", Keys: command.SubcommandKey, Run: deleteConsumer, Help: "Remove a consumer, with its pending entries."},
	command.HelpFor("xgroup"),

	{Name: "xinfo|stream", Arity: -3, Flags: "readonly", Keys: command.SubcommandKey, Run: streamInfo, Help: "Describe a stream."},
	{Name: "xinfo|groups", Arity: 3, Flags: "readonly", Keys: command.SubcommandKey, Run: groupsInfo, Help: "Describe a stream's groups."},
	{Name: "xinfo|consumers", Arity: 4, Flags: "readonly", Keys: command.SubcommandKey, Run: consumersInfo, Help: "Describe a group's consumers."},
	command.HelpFor("xinfo"),
})

const (
	// maxNameBytes bounds the name of a group or consumer. Each pending entry repeats its consumer's.
	maxNameBytes = 1 << 10
	// maxDelivered bounds what one call delivers or claims from a stream. The next call gets the rest.
	maxDelivered = 100_000
	// maxRemoved bounds the entries that one call drops with their consumer, or looks up in the groups.
	maxRemoved = 1_000_000
)

func checkName(of string, name []byte) error {
	if len(name) > maxNameBytes {
		return op.TooLarge("the %s's name has %d bytes, and the limit is %d; use a shorter one", of, len(name), maxNameBytes)
	}
	return nil
}
