package hashes

import (
	"errors"
	"slices"
	"strconv"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redis/unordered"
	"folkmoot/node/internal/redisproto"
	"folkmoot/node/internal/table"
)

func hset(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	if len(args)%2 == 0 {
		return nil, redisproto.WrongArity(tx.Call.Row.Name)
	}
	hash := write(tx, args[0])
	before := hash.Count(table.All)
	for pair := range slices.Chunk(args[1:], 2) {
		hash.Put(string(pair[0]), pair[1], 0)
	}
	return reply.Int(hash.Count(table.All) - before), hash.Save("hset")
}

func hmset(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	_, err := hset(tx, args)
	return reply.OK, err
}

func hsetnx(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	hash := write(tx, args[0])
	if hash.Has(string(args[1])) {
		return reply.Int(0), nil
	}
	hash.Put(string(args[1]), args[2], 0)
	return reply.Int(1), hash.Save("hset")
}

func hdel(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	return unordered.Remove(write(tx, args[0]), args[1:], "hdel")
}

func hincrby(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	by, err := command.Int(args[2])
	if err != nil {
		return nil, err
	}
	hash := write(tx, args[0])
	field := string(args[1])
	n, err := command.Int(numberIn(hash, field))
	if err != nil {
		return nil, op.Invalid("hash value is not an integer")
	}
	if n, err = command.Add(n, by); err != nil {
		return nil, err
	}
	hash.Put(field, strconv.AppendInt(nil, n, 10), 0)
	return reply.Int(n), hash.Save("hincrby")
}

func hincrbyfloat(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	// The increment is judged by itself, before the key is opened.
	if _, err := command.AddFloats(zero, args[2]); errors.Is(err, command.ErrNotFloat) {
		return nil, err
	} else if err != nil {
		return nil, op.Invalid("value is NaN or Infinity")
	}
	hash := write(tx, args[0])
	field := string(args[1])
	sum, err := command.AddFloats(numberIn(hash, field), args[2])
	if errors.Is(err, command.ErrNotFloat) {
		err = op.Invalid("hash value is not a float")
	}
	if err != nil {
		return nil, err
	}
	hash.Put(field, sum, 0)
	return reply.Bulk(sum), hash.Save("hincrbyfloat")
}

var zero = []byte("0")

func numberIn(hash *keyspace.Collection, field string) []byte {
	if e, ok := hash.Get(field); ok {
		return hash.Value(e)
	}
	return zero
}
