// Package sets is Redis's set commands. A set has one element for each member, named by the member, with no value.
package sets

import (
	"bytes"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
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
	{Name: "sscan", Arity: -3, Flags: "readonly", Keys: command.OneKey, Here: true, Run: unordered.Scan(keyspace.Set, read), Help: "List members a few at a time."},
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

func sadd(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	return add(write(tx, args[0]), args[1:])
}

func add(set *keyspace.Collection, members [][]byte) (reply.Int, error) {
	absent := make([]string, 0, len(members))
	for _, word := range members {
		if member := string(word); !set.Has(member) {
			absent = append(absent, member)
		}
	}
	if len(absent) == 0 {
		return 0, nil
	}
	slices.Sort(absent)
	absent = slices.Compact(absent)
	putAll(set, absent)
	return reply.Int(len(absent)), set.Save("sadd")
}

func putAll(set *keyspace.Collection, members []string) {
	set.PutAll(len(members), keyspace.PartsOf(members, func(member string) keyspace.Part { return keyspace.Part{Name: member} }))
}

func srem(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	return unordered.Remove(write(tx, args[0]), args[1:], "srem")
}

func smove(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	source := write(tx, args[0])
	if !source.Exists() {
		return reply.Int(0), nil
	}
	if bytes.Equal(args[0], args[1]) {
		return reply.Flag(source.Has(string(args[2]))), nil
	}
	target := write(tx, args[1])
	moved, err := unordered.Remove(source, args[2:], "srem")
	if err == nil && moved > 0 {
		_, err = add(target, args[2:])
	}
	return moved, err
}

func scard(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	return reply.Int(read(tx, args[0]).Len()), nil
}

func sismember(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	set := read(tx, args[0])
	return reply.Flag(set.Has(string(args[1]))), nil
}

func smismember(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	set := read(tx, args[0])
	found := make(reply.Array, len(args)-1)
	for i, member := range args[1:] {
		found[i] = reply.Flag(set.Has(string(member)))
	}
	return found, nil
}

func spop(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	count, err := optionalCount(args, command.PopCount)
	if err != nil {
		return nil, err
	}
	set := write(tx, args[0])
	picked, err := unordered.Pick(tx, set, count)
	if len(picked) > 0 {
		for _, e := range picked {
			set.Delete(e.Name)
		}
		err = set.Save("spop")
	}
	if len(args) == 1 {
		return unordered.FirstName(picked), err
	}
	return reply.Set(members(picked)), err
}

func srandmember(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	count, err := optionalCount(args, command.SignedCount)
	if err != nil {
		return nil, err
	}
	set := read(tx, args[0])
	picked, err := unordered.Pick(tx, set, count)
	if len(args) == 1 {
		return unordered.FirstName(picked), err
	}
	return members(picked), err
}

func optionalCount(args [][]byte, parse func([]byte) (int64, error)) (int64, error) {
	switch len(args) {
	case 1:
		return 1, nil
	case 2:
		return parse(args[1])
	}
	return 0, command.ErrSyntax
}

func members(picked []keyspace.Element) reply.Array {
	items := make(reply.Array, len(picked))
	for i, e := range picked {
		items[i] = reply.Text(e.Name)
	}
	return items
}
