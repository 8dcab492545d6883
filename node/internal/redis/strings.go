package redis

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
)

var stringRows = command.Family("string", []command.Def{
	{Name: "get", Arity: 2, Flags: "readonly fast", Keys: command.OneKey, Run: get, Help: "Return a key's string."},
	{Name: "mget", Arity: -2, Flags: "readonly fast", Keys: command.AllKeys, Run: mget, Help: "Return the strings of several keys."},
	{Name: "getdel", Arity: 2, Flags: "write fast", Keys: command.OneKey, Run: getDel, Help: "Return a key's string and delete the key."},
	{Name: "getex", Arity: -2, Flags: "write fast", Keys: command.OneKey, Run: getEx, Help: "Return a key's string and change its expiry."},
	{Name: "strlen", Arity: 2, Flags: "readonly fast", Keys: command.OneKey, Run: strlen, Help: "Return a string's length in bytes."},
	{Name: "getrange", Arity: 4, Flags: "readonly", Keys: command.OneKey, Run: getRange, Help: "Return part of a string."},
	{Name: "substr", Arity: 4, Flags: "readonly", Keys: command.OneKey, Run: getRange, Help: "The older name of GETRANGE."},
	{Name: "setrange", Arity: 4, Flags: "write denyoom", Keys: command.OneKey, Run: setRange, Help: "Overwrite part of a string, padding it with zeros."},
	{Name: "append", Arity: 3, Flags: "write denyoom fast", Keys: command.OneKey, Run: appendString, Help: "Add to the end of a string."},
})

func stringOrNull(key *keyspace.Key) reply.Reply {
	if key.Type() != keyspace.String {
		return reply.Null{}
	}
	if key.IsChunked() {
		return reply.Joined(slices.Collect(key.Pieces(0, key.Size())))
	}
	return reply.Bulk(key.Value())
}

func get(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	key := keyspace.Selected(tx).Read(args[0], keyspace.String)
	return stringOrNull(&key), nil
}

func mget(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	db, values := keyspace.Selected(tx), make(reply.Array, len(args))
	for i, name := range args {
		key := db.Read(name, keyspace.Any)
		values[i] = stringOrNull(&key)
	}
	return values, nil
}

func getDel(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	key := keyspace.Selected(tx).Write(args[0], keyspace.String)
	value := stringOrNull(&key)
	return value, key.Delete("del")
}

func getEx(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	var expiry command.ExpiryOption
	for rest := args[1:]; len(rest) > 0; {
		var err error
		if rest, err = expiry.Cut(rest, "persist"); err != nil {
			return nil, err
		}
	}
	key := keyspace.Selected(tx).Write(args[0], keyspace.String)
	if !key.Exists() {
		return reply.Null{}, nil
	}
	expires, err := expiry.Instant(tx)
	if err != nil {
		return nil, err
	}
	value := stringOrNull(&key)
	switch {
	case expires != op.Never:
		err = key.SetExpiry("expire", expires)
	case expiry.Name == "persist" && key.Expires() != op.Never:
		err = key.SetExpiry("persist", op.Never)
	}
	return value, err
}

func strlen(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	key := keyspace.Selected(tx).Read(args[0], keyspace.String)
	return reply.Int(key.Size()), nil
}

func getRange(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	start, end, err := command.Ints(args[1], args[2])
	if err != nil {
		return nil, err
	}
	key := keyspace.Selected(tx).Read(args[0], keyspace.String)
	size := int64(key.Size())
	from, to := command.Between(start, max(end, -size), size) // an end before the string still takes its first byte
	if from == to || start < 0 && start > end {
		return reply.Bulk{}, nil
	}
	return reply.Joined(slices.Collect(key.Pieces(int(from), int(to)))), nil
}

func setRange(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	offset, err := command.Int(args[1])
	if err != nil {
		return nil, err
	}
	if offset < 0 {
		return nil, op.Invalid("offset is out of range")
	}
	key := keyspace.Selected(tx).Write(args[0], keyspace.String)
	patch := args[2]
	if len(patch) == 0 {
		return reply.Int(key.Size()), nil
	}
	if err := keyspace.CheckSize(tx, uint64(offset)+uint64(len(patch))); err != nil {
		return nil, err
	}
	err = key.Patch("setrange", keyspace.Patch{Offset: int(offset), Data: patch})
	return reply.Int(key.Size()), err
}

func appendString(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	key := keyspace.Selected(tx).Write(args[0], keyspace.String)
	end := key.Size()
	return reply.Int(end + len(args[1])), key.Patch("append", keyspace.Patch{Offset: end, Data: args[1]})
}
