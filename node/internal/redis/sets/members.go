package sets

import (
	"bytes"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redis/unordered"
	"folkmoot/node/internal/table"
)

func sadd(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	return add(write(tx, args[0]), args[1:])
}

func add(set *keyspace.Collection, members [][]byte) (reply.Int, error) {
	var added reply.Int
	for _, word := range members {
		if member := string(word); !set.Has(member) {
			set.Put(member, nil, 0)
			added++
		}
	}
	if added == 0 {
		return 0, nil
	}
	return added, set.Save("sadd")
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
	return reply.Int(read(tx, args[0]).Count(table.All)), nil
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
