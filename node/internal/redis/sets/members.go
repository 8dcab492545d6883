package sets

import (
	"bytes"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redis/unordered"
)

func sadd(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	set, err := write(tx, args[0])
	if err != nil {
		return nil, err
	}
	return add(set, args[1:])
}

func add(set *keyspace.Collection, members [][]byte) (reply.Int, error) {
	var added reply.Int
	for _, word := range members {
		if member := string(word); !has(set, member) {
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
	set, err := write(tx, args[0])
	if err != nil {
		return nil, err
	}
	return unordered.Remove(set, args[1:], "srem")
}

func smove(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	source, err := write(tx, args[0])
	if err != nil || !source.Exists() {
		return reply.Int(0), err
	}
	if bytes.Equal(args[0], args[1]) {
		return reply.Flag(has(source, string(args[2]))), nil
	}
	target, err := write(tx, args[1])
	if err != nil {
		return nil, err
	}
	moved, err := unordered.Remove(source, args[2:], "srem")
	if err == nil && moved > 0 {
		_, err = add(target, args[2:])
	}
	return moved, err
}

func scard(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	set, err := read(tx, args[0])
	if err != nil {
		return nil, err
	}
	return reply.Int(set.Count(op.Span{})), nil
}

func sismember(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	set, err := read(tx, args[0])
	if err != nil {
		return nil, err
	}
	return reply.Flag(has(set, string(args[1]))), nil
}

func smismember(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	set, err := read(tx, args[0])
	if err != nil {
		return nil, err
	}
	found := make(reply.Array, len(args)-1)
	for i, member := range args[1:] {
		found[i] = reply.Flag(has(set, string(member)))
	}
	return found, nil
}
