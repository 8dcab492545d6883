// Package hyperloglog is Redis's commands for estimating how many different things
// were seen. Their values are strings in Redis's own format, so they can be copied either way.
package hyperloglog

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
)

// Rows are the HyperLogLog commands.
var Rows = command.Family("hyperloglog", []command.Def{
	{Name: "pfadd", Arity: -2, Flags: "write denyoom fast", Keys: command.OneKey, Run: add, Help: "Add elements to a HyperLogLog."},
	{Name: "pfcount", Arity: -2, Flags: "readonly", Keys: command.AllKeys, Run: count, Help: "Estimate how many different elements HyperLogLogs have seen."},
	{Name: "pfmerge", Arity: -2, Flags: "write denyoom", Keys: command.AllKeys, Run: merge, Help: "Merge HyperLogLogs into the first."},
})

func add(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	key := keyspace.Selected(tx).Write(args[0], keyspace.String)
	old, err := valueOf(&key)
	if err != nil {
		return nil, err
	}
	if old[layoutAt] == denseLayout {
		value := old.addDense(args[1:])
		if value == nil {
			return reply.Int(0), nil
		}
		return reply.Int(1), key.Update("pfadd", keyspace.String, value)
	}
	var s sketch
	if len(args) > 1 {
		if err := s.merge(old); err != nil {
			return nil, err
		}
	}
	changed := !key.Exists()
	for _, element := range args[1:] {
		changed = s.add(element) || changed
	}
	if !changed {
		return reply.Int(0), nil
	}
	return reply.Int(1), key.Update("pfadd", keyspace.String, s.encode(old))
}

// count never writes its result into the header, as Redis would, so that it is a read.
func count(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	var s sketch
	for _, name := range args {
		key := keyspace.Selected(tx).Read(name, keyspace.String)
		value, err := valueOf(&key)
		if err != nil {
			return nil, err
		}
		if n, ok := value.cachedCount(); ok && len(args) == 1 {
			return reply.Int(n), nil
		}
		if err := s.merge(value); err != nil {
			return nil, err
		}
	}
	return reply.Int(s.estimate()), nil
}

func merge(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	db := keyspace.Selected(tx)
	key := db.Write(args[0], keyspace.String)
	old, err := valueOf(&key)
	if err != nil {
		return nil, err
	}
	var s sketch
	if err := s.merge(old); err != nil {
		return nil, err
	}
	for _, name := range args[1:] {
		source := db.Read(name, keyspace.String)
		value, err := valueOf(&source)
		if err != nil {
			return nil, err
		}
		if err := s.merge(value); err != nil {
			return nil, err
		}
	}
	return reply.OK, key.Update("pfadd", keyspace.String, s.encode(old))
}

// valueOf returns a key's value, which is that of an empty HyperLogLog if the key is absent.
func valueOf(key *keyspace.Key) (encoded, error) {
	if !key.Exists() {
		return empty, nil
	}
	value := encoded(key.Value())
	return value, value.checkHeader()
}
