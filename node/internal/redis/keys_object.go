package redis

import (
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redisproto"
	"folkmoot/tiers"
)

var objectRows = command.Family("generic", []command.Def{
	{Name: "object|encoding", Arity: 3, Flags: "readonly", Keys: command.SubcommandKey, Run: describeKey(encoding), Help: "Say how a key is stored: raw for a string or JSON, btree for a collection."},
	{Name: "object|refcount", Arity: 3, Flags: "readonly", Keys: command.SubcommandKey, Run: describeKey(refCount), Help: "Return 1, since keys share no values."},
	{Name: "object|idletime", Arity: 3, Flags: "readonly", Keys: command.SubcommandKey, Run: describeKey(untracked), Help: "Refused: reads leave no mark on a key."},
	{Name: "object|freq", Arity: 3, Flags: "readonly", Keys: command.SubcommandKey, Run: describeKey(untracked), Help: "Refused: reads leave no mark on a key."},
	command.HelpFor("object"),
	{Name: "keyowner", Arity: -2, Flags: "write", Keys: command.OneKey, Tier: tiers.Observer, Run: keyOwner, Help: "Return the identity that created a key or, as a human steward, hand the key to another. Folkmoot's own."},
})

func describeKey(describe func(keyspace.Key) (reply.Reply, error)) redisproto.Handler {
	return func(tx *op.Tx, args [][]byte) (reply.Reply, error) {
		key := keyspace.Selected(tx).Read(args[0], keyspace.Any)
		if !key.Exists() {
			return reply.Null{}, nil
		}
		return describe(key)
	}
}

func encoding(key keyspace.Key) (reply.Reply, error) {
	if !key.Type().IsCollection() {
		return reply.Text("raw"), nil
	}
	return reply.Text("btree"), nil
}

func refCount(keyspace.Key) (reply.Reply, error) { return reply.Int(1), nil }

func untracked(keyspace.Key) (reply.Reply, error) {
	return nil, op.Invalid("idle time and access frequency are not tracked, since Folkmoot evicts nothing; audit.list shows who read a key that a key rule covers")
}

func keyOwner(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	if len(args) > 2 {
		return nil, redisproto.WrongArity("keyowner")
	}
	if len(args) == 1 {
		return describeKey(func(key keyspace.Key) (reply.Reply, error) {
			return reply.Text(identity.NameOf(tx, key.Creator())), nil
		})(tx, args)
	}
	tx.Touch("key", string(args[0]))
	if err := (tiers.Need{Tier: tiers.Steward, Human: true}).Check(tx.Caller.Subject, "handing a key to another"); err != nil {
		return nil, op.Denied("%v", err)
	}
	number, err := identity.NumberOf(tx, string(args[1]))
	if err != nil {
		return nil, err
	}
	key := keyspace.Selected(tx).Read(args[0], keyspace.Any)
	if !key.Exists() {
		return nil, command.ErrNoSuchKey
	}
	key.SetCreator(number)
	return reply.OK, nil
}
