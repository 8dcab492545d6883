// Package hashes is Redis's hash commands. A hash has one element for each field, named by the field.
package hashes

import (
	"bytes"
	"cmp"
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
	{Name: "hscan", Arity: -3, Flags: "readonly", Keys: command.OneKey, Here: true, Run: unordered.Scan(keyspace.Hash, read), Help: "List fields and values a few at a time."},
})

func read(tx *op.Tx, name []byte) keyspace.Fields {
	key := keyspace.Selected(tx).Read(name, keyspace.Hash)
	return key.Fields()
}

func write(tx *op.Tx, name []byte) keyspace.Fields {
	key := keyspace.Selected(tx).Write(name, keyspace.Hash)
	return key.Fields()
}

// reading makes the handler of a command that only its key can make fail.
func reading(answer func(hash keyspace.Fields, fields [][]byte) reply.Reply) redisproto.Handler {
	return func(tx *op.Tx, args [][]byte) (reply.Reply, error) {
		return answer(read(tx, args[0]), args[1:]), nil
	}
}

func hget(hash keyspace.Fields, fields [][]byte) reply.Reply {
	if e, ok := hash.Get(string(fields[0])); ok {
		return reply.Bulk(hash.Value(e))
	}
	return reply.Null{}
}

func hmget(hash keyspace.Fields, fields [][]byte) reply.Reply {
	values := make(reply.Array, len(fields))
	for i := range fields {
		values[i] = hget(hash, fields[i:])
	}
	return values
}

func hexists(hash keyspace.Fields, fields [][]byte) reply.Reply {
	return reply.Flag(hash.Has(string(fields[0])))
}

func hstrlen(hash keyspace.Fields, fields [][]byte) reply.Reply {
	e, _ := hash.Get(string(fields[0]))
	return reply.Int(e.Size)
}

func hlen(hash keyspace.Fields, _ [][]byte) reply.Reply { return reply.Int(hash.Len()) }

func hkeys(hash keyspace.Fields, _ [][]byte) reply.Reply {
	fields := make(reply.Array, 0, hash.Len())
	for e := range hash.Ascend(table.All) {
		fields = append(fields, reply.Text(e.Name))
	}
	return fields
}

func hvals(hash keyspace.Fields, _ [][]byte) reply.Reply {
	values := make(reply.Bulks, 0, hash.Len())
	for e := range hash.Ascend(table.All) {
		values = append(values, hash.Value(e))
	}
	return values
}

func hgetall(hash keyspace.Fields, _ [][]byte) reply.Reply {
	pairs := make(reply.Map, 0, 2*hash.Len())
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

func hset(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	if len(args)%2 == 0 {
		return nil, redisproto.WrongArity(tx.Call.Row.Name)
	}
	hash := write(tx, args[0])
	before := hash.Len()
	fields := make([]int, len(args)/2) // where each is among args
	for i := range fields {
		fields[i] = 1 + 2*i
	}
	slices.SortFunc(fields, func(a, b int) int { return cmp.Or(bytes.Compare(args[a], args[b]), a-b) })
	hash.PutAll(len(fields), keyspace.PartsOf(fields, func(at int) keyspace.Part {
		return keyspace.Part{Name: string(args[at]), Value: args[at+1]}
	}))
	return reply.Int(hash.Len() - before), hash.Save("hset")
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
	hash.Put(string(args[1]), args[2], op.Never)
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
	number, expires := numberIn(hash, field)
	n, err := command.Int(number)
	if err != nil {
		return nil, op.Invalid("hash value is not an integer")
	}
	if n, err = command.Add(n, by); err != nil {
		return nil, err
	}
	hash.Put(field, strconv.AppendInt(nil, n, 10), expires)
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
	number, expires := numberIn(hash, field)
	sum, err := command.AddFloats(number, args[2])
	if errors.Is(err, command.ErrNotFloat) {
		err = op.Invalid("hash value is not a float")
	}
	if err != nil {
		return nil, err
	}
	hash.Put(field, sum, expires)
	return reply.Bulk(sum), hash.Save("hincrbyfloat")
}

var zero = []byte("0")

func numberIn(hash keyspace.Fields, field string) (number []byte, expires op.Instant) {
	if e, ok := hash.Get(field); ok {
		return hash.Value(e), hash.Expires(e)
	}
	return zero, op.Never
}
