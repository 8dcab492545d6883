// Package sets is Redis's set commands. A set has one element for each member, named by the member, with no value.
package sets

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redis/unordered"
)

// Rows are the set commands.
var Rows = command.Family("set", []command.Def{
	{Name: "sadd", Arity: -3, Flags: "write denyoom fast", Keys: command.OneKey, Run: sadd, Help: "Add members to a set, and count the new ones."},
	{Name: "srem", Arity: -3, Flags: "write fast", Keys: command.OneKey, Run: srem, Help: "Remove members from a set."},
	{Name: "smove", Arity: 4, Flags: "write fast", Keys: command.TwoKeys, Run: smove, Help: "Move a member from one set to another."},
	{Name: "scard", Arity: 2, Flags: "readonly fast", Keys: command.OneKey, Run: scard, Help: "Count the members of a set."},
	{Name: "sismember", Arity: 3, Flags: "readonly fast", Keys: command.OneKey, Run: sismember, Help: "Say whether a set has a member."},
	{Name: "smismember", Arity: -3, Flags: "readonly fast", Keys: command.OneKey, Run: smismember, Help: "Say which of several members a set has."},
	{Name: "smembers", Arity: 2, Flags: "readonly", Keys: command.OneKey, Run: listing(intersection), Help: "List the members of a set."},
	{Name: "sscan", Arity: -3, Flags: "readonly", Keys: command.OneKey, Here: true, Run: unordered.Scan(keyspace.Set), Help: "List members a few at a time."},
	{Name: "spop", Arity: -2, Flags: "write fast", Keys: command.OneKey, Run: spop, Help: "Remove and return members chosen at random."},
	{Name: "srandmember", Arity: -2, Flags: "readonly", Keys: command.OneKey, Run: srandmember, Help: "Return members chosen at random."},
	{Name: "sinter", Arity: -2, Flags: "readonly", Keys: command.AllKeys, Run: listing(intersection), Help: "List the members that all the sets have."},
	{Name: "sunion", Arity: -2, Flags: "readonly", Keys: command.AllKeys, Run: listing(union), Help: "List the members that any of the sets has."},
	{Name: "sdiff", Arity: -2, Flags: "readonly", Keys: command.AllKeys, Run: listing(difference), Help: "List the members that only the first of the sets has."},
	{Name: "sinterstore", Arity: -3, Flags: "write denyoom", Keys: command.AllKeys, Run: storing(intersection), Help: "Store what SINTER would list."},
	{Name: "sunionstore", Arity: -3, Flags: "write denyoom", Keys: command.AllKeys, Run: storing(union), Help: "Store what SUNION would list."},
	{Name: "sdiffstore", Arity: -3, Flags: "write denyoom", Keys: command.AllKeys, Run: storing(difference), Help: "Store what SDIFF would list."},
	{Name: "sintercard", Arity: -3, Flags: "readonly movablekeys", Keys: command.CountedKeys(0, false), Run: sintercard, Help: "Count the members that all the sets have."},
})

func read(tx *op.Tx, name []byte) *keyspace.Collection {
	return keyspace.Selected(tx).ReadCollection(name, keyspace.Set)
}

func write(tx *op.Tx, name []byte) *keyspace.Collection {
	return keyspace.Selected(tx).WriteCollection(name, keyspace.Set)
}
