package redis

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redisproto"
)

var assignRows = command.Family("string", []command.Def{
	{Name: "set", Arity: -3, Flags: "write denyoom", Keys: command.OneKey, Run: setString, Help: "Store a string under a key."},
	{Name: "setex", Arity: 4, Flags: "write denyoom", Keys: command.OneKey, Run: setExpiring("ex"), Help: "Store a string for some seconds."},
	{Name: "psetex", Arity: 4, Flags: "write denyoom", Keys: command.OneKey, Run: setExpiring("px"), Help: "Store a string for some milliseconds."},
	{Name: "setnx", Arity: 3, Flags: "write denyoom fast", Keys: command.OneKey, Run: msetNX, Help: "Store a string if the key is absent."},
	{Name: "getset", Arity: 3, Flags: "write denyoom fast", Keys: command.OneKey, Run: getSet, Help: "Store a string and return the one before."},
	{Name: "mset", Arity: -3, Flags: "write denyoom", Keys: command.KeyPairs, Run: mset, Help: "Store several strings at once."},
	{Name: "msetnx", Arity: -3, Flags: "write denyoom", Keys: command.KeyPairs, Run: msetNX, Help: "Store several strings if all their keys are absent."},
})

// assignment is the options of SET.
type assignment struct {
	ifAbsent, ifPresent, returnOld bool
	expiry                         command.ExpiryOption
}

func setString(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	var a assignment
	for rest := args[2:]; len(rest) > 0; {
		switch option := command.Option(rest[0]); {
		case option == "nx" && !a.ifPresent:
			a.ifAbsent, rest = true, rest[1:]
		case option == "xx" && !a.ifAbsent:
			a.ifPresent, rest = true, rest[1:]
		case option == "get":
			a.returnOld, rest = true, rest[1:]
		default:
			var err error
			if rest, err = a.expiry.Cut(rest, "keepttl"); err != nil {
				return nil, err
			}
		}
	}
	return a.run(tx, args[0], args[1])
}

func setExpiring(option string) redisproto.Handler {
	return func(tx *op.Tx, args [][]byte) (reply.Reply, error) {
		return assignment{expiry: command.ExpiryOption{Name: option, Amount: args[1]}}.run(tx, args[0], args[2])
	}
}

func getSet(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	return assignment{returnOld: true}.run(tx, args[0], args[1])
}

func (a assignment) run(tx *op.Tx, name, value []byte) (reply.Reply, error) {
	expires, err := a.expiry.Instant(tx)
	if err != nil {
		return nil, err
	}
	db := keyspace.Selected(tx)
	key := db.Overwrite(name)
	var stored, skipped reply.Reply = reply.OK, reply.Null{}
	if a.returnOld {
		key = db.Write(name, keyspace.String)
		stored = stringOrNull(&key)
		skipped = stored
	}
	switch {
	case a.ifAbsent && key.Exists() || a.ifPresent && !key.Exists():
		return skipped, nil
	case a.expiry.Name == "keepttl":
		return stored, key.Update("set", keyspace.String, value)
	}
	err = key.Put("set", keyspace.String, value, expires)
	if err == nil && key.Expires() != op.Never {
		key.Notify("expire")
	}
	return stored, err
}

func mset(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	if len(args)%2 != 0 {
		return nil, redisproto.WrongArity(tx.Call.Row.Name)
	}
	for pair := range slices.Chunk(args, 2) {
		if _, err := (assignment{}).run(tx, pair[0], pair[1]); err != nil {
			return nil, err
		}
	}
	return reply.OK, nil
}

func msetNX(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	if len(args)%2 != 0 {
		return nil, redisproto.WrongArity(tx.Call.Row.Name)
	}
	db := keyspace.Selected(tx)
	for pair := range slices.Chunk(args, 2) {
		if key := db.Overwrite(pair[0]); key.Exists() {
			return reply.Int(0), nil
		}
	}
	_, err := mset(tx, args)
	return reply.Int(1), err
}
