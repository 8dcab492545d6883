package redis

import (
	"cmp"
	"math"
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
	{Name: "msetex", Arity: -4, Flags: "write denyoom movablekeys", Keys: command.Keys{Find: msetExKeys}, Run: msetEx,
		Help: "Store several strings with one expiry."},
})

// assignment is the options of SET.
type assignment struct {
	ifAbsent, ifPresent, returnOld bool
	expiry                         command.ExpiryOption
	comparison                     comparison
}

// parseAssignment reads the options of SET, or those of them that concern several keys at once.
func parseAssignment(rest [][]byte, oneKey bool) (a assignment, err error) {
	for len(rest) > 0 && err == nil {
		switch option := command.Option(rest[0]); {
		case option == "nx" && !a.ifPresent:
			a.ifAbsent, rest = true, rest[1:]
		case option == "xx" && !a.ifAbsent:
			a.ifPresent, rest = true, rest[1:]
		case option == "get" && oneKey:
			a.returnOld, rest = true, rest[1:]
		case isComparison(option) && oneKey && len(rest) > 1 && !a.ifAbsent && !a.ifPresent && cmp.Or(a.comparison.option, option) == option:
			a.comparison, rest = comparison{option, rest[1]}, rest[2:]
		default:
			rest, err = a.expiry.Cut(rest, "keepttl")
		}
	}
	return a, err
}

func setString(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	a, err := parseAssignment(args[2:], true)
	if err != nil {
		return nil, err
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
	if a.returnOld || a.comparison.option != "" {
		key = db.Write(name, keyspace.String)
	}
	if a.returnOld {
		stored = stringOrNull(&key)
		skipped = stored
	}
	if a.skips(&key) {
		return skipped, nil
	}
	if a.comparison.option != "" {
		if passed, err := a.comparison.passes(&key); !passed {
			return skipped, err
		}
	}
	if a.expiry.Name == "keepttl" {
		return stored, key.Update("set", keyspace.String, value)
	}
	err = key.Put("set", keyspace.String, value, expires)
	if err == nil && key.Expires() != op.Never {
		key.Notify("expire")
	}
	return stored, err
}

func (a assignment) skips(key *keyspace.Key) bool {
	return a.ifAbsent && key.Exists() || a.ifPresent && !key.Exists()
}

// runAll stores every pair of a name and a value, or none if it would skip any.
func (a assignment) runAll(tx *op.Tx, pairs [][]byte) (stored reply.Int, err error) {
	if len(pairs)%2 != 0 {
		return 0, redisproto.WrongArity(tx.Call.Row.Name)
	}
	if a.ifAbsent || a.ifPresent {
		for pair := range slices.Chunk(pairs, 2) {
			if key := keyspace.Selected(tx).Overwrite(pair[0]); a.skips(&key) {
				return 0, nil
			}
		}
	}
	for pair := range slices.Chunk(pairs, 2) {
		if _, err := (assignment{expiry: a.expiry}).run(tx, pair[0], pair[1]); err != nil {
			return 0, err
		}
	}
	return 1, nil
}

func mset(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	_, err := assignment{}.runAll(tx, args)
	return reply.OK, err
}

func msetNX(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	return assignment{ifAbsent: true}.runAll(tx, args)
}

// cutPairs reads the count that MSETEX starts with, and so many pairs.
func cutPairs(args [][]byte) (pairs, rest [][]byte, err error) {
	count, err := command.Int(args[0])
	if err != nil || count < 1 || count > math.MaxInt32 {
		return nil, nil, op.Invalid("invalid numkeys value")
	}
	if 2*count >= int64(len(args)) {
		return nil, nil, op.Invalid("wrong number of key-value pairs")
	}
	return args[1 : 1+2*count], args[1+2*count:], nil
}

func msetExKeys(args [][]byte) (keys [][]byte) {
	if len(args) > 0 {
		pairs, _, _ := cutPairs(args)
		for pair := range slices.Chunk(pairs, 2) {
			keys = append(keys, pair[0])
		}
	}
	return keys
}

func msetEx(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	pairs, options, err := cutPairs(args)
	if err != nil {
		return nil, err
	}
	a, err := parseAssignment(options, false)
	if err != nil {
		return nil, err
	}
	if _, err := a.expiry.Instant(tx); err != nil { // even if nothing is stored
		return nil, err
	}
	return a.runAll(tx, pairs)
}
