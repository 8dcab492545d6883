package redis

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redisproto"
)

var compareRows = command.Family("string", []command.Def{
	{Name: "digest", Arity: 2, Flags: "readonly fast", Keys: command.OneKey, Run: digest, Help: "Return the XXH3 hash of a string."},
	{Name: "delex", Arity: -2, Flags: "write fast", Keys: command.OneKey, Run: delEx, Help: "Delete a key if its string passes a comparison."},
})

// comparison is the IFEQ, IFNE, IFDEQ or IFDNE of SET and DELEX.
type comparison struct {
	option string // empty if there is none
	with   []byte
}

func isComparison(option string) bool {
	return option == "ifeq" || option == "ifne" || option == "ifdeq" || option == "ifdne"
}

// passes judges a key that was opened as a string. An absent one equals nothing.
func (c comparison) passes(key *keyspace.Key) (bool, error) {
	const digestLength = 16
	var equal bool
	switch {
	case !key.Exists():
	case c.option == "ifeq" || c.option == "ifne":
		equal = key.Size() == len(c.with) && bytes.Equal(key.Value(), c.with)
	case len(c.with) != digestLength:
		return false, op.Invalid("must be exactly %d hexadecimal characters", digestLength)
	default:
		equal = strings.EqualFold(digestOf(key), string(c.with))
	}
	return equal == strings.HasSuffix(c.option, "eq"), nil
}

func digestOf(key *keyspace.Key) string { return fmt.Sprintf("%016x", xxh3.Hash(key.Value())) }

func digest(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	key := keyspace.Selected(tx).Read(args[0], keyspace.String)
	if !key.Exists() {
		return reply.Null{}, nil
	}
	return reply.Text(digestOf(&key)), nil
}

func delEx(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	if len(args) == 1 {
		return del(tx, args)
	}
	if len(args) != 3 {
		return nil, redisproto.WrongArity("delex")
	}
	key, c := keyspace.Selected(tx).Write(args[0], keyspace.Any), comparison{command.Option(args[1]), args[2]}
	switch {
	case !key.Exists():
		return reply.Int(0), nil
	case key.Type() != keyspace.String:
		return nil, op.Invalid("Key should be of string type if conditions are specified")
	case !isComparison(c.option):
		return nil, op.Invalid("Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE")
	}
	if passed, err := c.passes(&key); !passed {
		return reply.Int(0), err
	}
	return reply.Int(1), key.Delete("del")
}
