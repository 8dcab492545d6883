// Package hashes is Redis's hash commands. A hash has one element for each field, named by the field.
package hashes

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redis/unordered"
	"folkmoot/node/internal/redisproto"
)

// Rows are the hash commands.
var Rows = command.Family("hash", []command.Def{
	{Name: "hset", Arity: -4, Flags: "write denyoom fast", Keys: command.OneKey, Run: hset, Help: "Set fields of a hash, and count the new ones."},
	{Name: "hmset", Arity: -4, Flags: "write denyoom fast", Keys: command.OneKey, Run: hmset, Help: "Set fields of a hash."},
	{Name: "hsetnx", Arity: 4, Flags: "write denyoom fast", Keys: command.OneKey, Run: hsetnx, Help: "Set a field of a hash, if it is absent."},
	{Name: "hdel", Arity: -3, Flags: "write fast", Keys: command.OneKey, Run: hdel, Help: "Delete fields of a hash."},
	{Name: "hincrby", Arity: 4, Flags: "write denyoom fast", Keys: command.OneKey, Run: hincrby, Help: "Add to the integer in a field."},
	{Name: "hincrbyfloat", Arity: 4, Flags: "write denyoom fast", Keys: command.OneKey, Run: hincrbyfloat, Help: "Add to the number in a field, which may have a fraction."},
	{Name: "hget", Arity: 3, Flags: "readonly fast", Keys: command.OneKey, Run: reading(hget), Help: "Return the value of a field."},
	{Name: "hmget", Arity: -3, Flags: "readonly fast", Keys: command.OneKey, Run: reading(hmget), Help: "Return the values of several fields."},
	{Name: "hexists", Arity: 3, Flags: "readonly fast", Keys: command.OneKey, Run: reading(hexists), Help: "Say whether a hash has a field."},
	{Name: "hstrlen", Arity: 3, Flags: "readonly fast", Keys: command.OneKey, Run: reading(hstrlen), Help: "Return the length of a field's value."},
	{Name: "hlen", Arity: 2, Flags: "readonly fast", Keys: command.OneKey, Run: reading(hlen), Help: "Count the fields of a hash."},
	{Name: "hkeys", Arity: 2, Flags: "readonly", Keys: command.OneKey, Run: reading(hkeys), Help: "List the fields of a hash."},
	{Name: "hvals", Arity: 2, Flags: "readonly", Keys: command.OneKey, Run: reading(hvals), Help: "List the values of a hash."},
	{Name: "hgetall", Arity: 2, Flags: "readonly", Keys: command.OneKey, Run: reading(hgetall), Help: "Return every field of a hash, with its value."},
	{Name: "hrandfield", Arity: -2, Flags: "readonly", Keys: command.OneKey, Run: hrandfield, Help: "Return fields chosen at random."},
	{Name: "hscan", Arity: -3, Flags: "readonly", Keys: command.OneKey, Here: true, Run: unordered.Scan(keyspace.Hash), Help: "List fields and values a few at a time."},
})

func read(tx *op.Tx, name []byte) *keyspace.Collection {
	return keyspace.Selected(tx).ReadCollection(name, keyspace.Hash)
}

func write(tx *op.Tx, name []byte) *keyspace.Collection {
	return keyspace.Selected(tx).WriteCollection(name, keyspace.Hash)
}

// reading makes the handler of a command that only its key can make fail.
func reading(answer func(hash *keyspace.Collection, fields [][]byte) reply.Reply) redisproto.Handler {
	return func(tx *op.Tx, args [][]byte) (reply.Reply, error) {
		return answer(read(tx, args[0]), args[1:]), nil
	}
}
