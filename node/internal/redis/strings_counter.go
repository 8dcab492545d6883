package redis

import (
	"math"
	"strconv"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redisproto"
)

var counterRows = command.Family("string", []command.Def{
	{Name: "incr", Arity: 2, Flags: "write denyoom fast", Keys: command.OneKey, Run: step(+1), Help: "Add one to an integer."},
	{Name: "decr", Arity: 2, Flags: "write denyoom fast", Keys: command.OneKey, Run: step(-1), Help: "Take one from an integer."},
	{Name: "incrby", Arity: 3, Flags: "write denyoom fast", Keys: command.OneKey, Run: stepBy(+1), Help: "Add to an integer."},
	{Name: "decrby", Arity: 3, Flags: "write denyoom fast", Keys: command.OneKey, Run: stepBy(-1), Help: "Take from an integer."},
	{Name: "incrbyfloat", Arity: 3, Flags: "write denyoom fast", Keys: command.OneKey, Run: incrByFloat, Help: "Add to a number that may have a fraction."},
})

func step(by int64) redisproto.Handler {
	return func(tx *op.Tx, args [][]byte) (reply.Reply, error) { return increment(tx, args[0], by) }
}

func stepBy(sign int64) redisproto.Handler {
	return func(tx *op.Tx, args [][]byte) (reply.Reply, error) {
		by, err := command.Int(args[1])
		if err != nil {
			return nil, err
		}
		if sign < 0 && by == math.MinInt64 {
			return nil, op.Invalid("decrement would overflow")
		}
		return increment(tx, args[0], sign*by)
	}
}

func increment(tx *op.Tx, name []byte, by int64) (reply.Reply, error) {
	key := keyspace.Selected(tx).Write(name, keyspace.String)
	n, err := command.Int(numberIn(&key))
	if err != nil {
		return nil, err
	}
	if n, err = command.Add(n, by); err != nil {
		return nil, err
	}
	return reply.Int(n), key.Update("incrby", keyspace.String, strconv.AppendInt(nil, n, 10))
}

func incrByFloat(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	key := keyspace.Selected(tx).Write(args[0], keyspace.String)
	sum, err := command.AddFloats(numberIn(&key), args[1])
	if err != nil {
		return nil, err
	}
	return reply.Bulk(sum), key.Update("incrbyfloat", keyspace.String, sum)
}

func numberIn(key *keyspace.Key) []byte {
	if !key.Exists() {
		return []byte("0")
	}
	return key.Value()
}
