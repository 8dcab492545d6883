package hashes

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redis/unordered"
	"folkmoot/node/internal/table"
)

func hget(hash *keyspace.Collection, fields [][]byte) reply.Reply {
	if e, ok := hash.Get(string(fields[0])); ok {
		return reply.Bulk(hash.Value(e))
	}
	return reply.Null{}
}

func hmget(hash *keyspace.Collection, fields [][]byte) reply.Reply {
	values := make(reply.Array, len(fields))
	for i := range fields {
		values[i] = hget(hash, fields[i:])
	}
	return values
}

func hexists(hash *keyspace.Collection, fields [][]byte) reply.Reply {
	return reply.Flag(hash.Has(string(fields[0])))
}

func hstrlen(hash *keyspace.Collection, fields [][]byte) reply.Reply {
	e, _ := hash.Get(string(fields[0]))
	return reply.Int(e.Size)
}

func hlen(hash *keyspace.Collection, _ [][]byte) reply.Reply { return reply.Int(hash.Count(table.All)) }

func hkeys(hash *keyspace.Collection, _ [][]byte) reply.Reply {
	var fields reply.Array
	for e := range hash.Ascend(table.All) {
		fields = append(fields, reply.Text(e.Name))
	}
	return fields
}

func hvals(hash *keyspace.Collection, _ [][]byte) reply.Reply {
	var values reply.Array
	for e := range hash.Ascend(table.All) {
		values = append(values, reply.Bulk(hash.Value(e)))
	}
	return values
}

func hgetall(hash *keyspace.Collection, _ [][]byte) reply.Reply {
	var pairs reply.Map
	for e := range hash.Ascend(table.All) {
		pairs = append(pairs, reply.Text(e.Name), reply.Bulk(hash.Value(e)))
	}
	return pairs
}

func hrandfield(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	if len(args) == 1 {
		picked, err := unordered.Pick(tx, read(tx, args[0]), 1)
		return unordered.FirstName(picked), err
	}
	count, withValues, err := command.RandomCount(args[1:], "withvalues")
	if err != nil {
		return nil, err
	}
	hash := read(tx, args[0])
	picked, err := unordered.Pick(tx, hash, count)
	var items reply.Array
	for _, e := range picked {
		switch field := reply.Text(e.Name); {
		case !withValues:
			items = append(items, field)
		case tx.Call.Format == reply.RESP3:
			items = append(items, reply.Array{field, reply.Bulk(hash.Value(e))})
		default:
			items = append(items, field, reply.Bulk(hash.Value(e)))
		}
	}
	return items, err
}
