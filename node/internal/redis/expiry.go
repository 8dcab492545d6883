package redis

import (
	"math"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
)

var expiryRows = command.Family("generic", []command.Def{
	{Name: "expire", Arity: -3, Flags: "write fast", Keys: command.OneKey, Run: command.InSeconds.With(expire), Help: "Make a key expire in some seconds."},
	{Name: "pexpire", Arity: -3, Flags: "write fast", Keys: command.OneKey, Run: command.InMillis.With(expire), Help: "Make a key expire in some milliseconds."},
	{Name: "expireat", Arity: -3, Flags: "write fast", Keys: command.OneKey, Run: command.AtSeconds.With(expire), Help: "Make a key expire at a Unix time in seconds."},
	{Name: "pexpireat", Arity: -3, Flags: "write fast", Keys: command.OneKey, Run: command.AtMillis.With(expire), Help: "Make a key expire at a Unix time in milliseconds."},
	{Name: "ttl", Arity: 2, Flags: "readonly fast", Keys: command.OneKey, Run: command.InSeconds.With(reportExpiry), Help: "Return the seconds that a key has left."},
	{Name: "pttl", Arity: 2, Flags: "readonly fast", Keys: command.OneKey, Run: command.InMillis.With(reportExpiry), Help: "Return the milliseconds that a key has left."},
	{Name: "expiretime", Arity: 2, Flags: "readonly fast", Keys: command.OneKey, Run: command.AtSeconds.With(reportExpiry), Help: "Return when a key expires, as a Unix time in seconds."},
	{Name: "pexpiretime", Arity: 2, Flags: "readonly fast", Keys: command.OneKey, Run: command.AtMillis.With(reportExpiry), Help: "Return when a key expires, as a Unix time in milliseconds."},
	{Name: "persist", Arity: 2, Flags: "write fast", Keys: command.OneKey, Run: persist, Help: "Remove a key's expiry."},
})

func expire(s command.TimeScale, tx *op.Tx, args [][]byte) (reply.Reply, error) {
	condition, err := command.ParseExpiryCondition(args[2:])
	if err != nil {
		return nil, err
	}
	amount, err := command.Int(args[1])
	if err != nil {
		return nil, err
	}
	expires, err := s.Instant(tx, amount)
	if err != nil {
		return nil, err
	}
	key := keyspace.Selected(tx).Write(args[0], keyspace.Any)
	if !key.Exists() || !condition.Allows(key.Expires(), expires) {
		return reply.Int(0), nil
	}
	return reply.Int(1), key.SetExpiry("expire", expires)
}

func reportExpiry(s command.TimeScale, tx *op.Tx, args [][]byte) (reply.Reply, error) {
	key := keyspace.Selected(tx).Read(args[0], keyspace.Any)
	switch {
	case !key.Exists():
		return reply.Int(-2), nil
	case key.Expires() == op.Never:
		return reply.Int(-1), nil
	}
	millis, err := command.Add(int64(key.Expires()), -s.Zero(tx))
	if err != nil {
		millis = math.MaxInt64
	}
	return reply.Int(millis/s.UnitMillis + millis%s.UnitMillis*2/s.UnitMillis), nil // to the nearest
}

func persist(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	key := keyspace.Selected(tx).Write(args[0], keyspace.Any)
	if key.Expires() == op.Never {
		return reply.Int(0), nil
	}
	return reply.Int(1), key.SetExpiry("persist", op.Never)
}
