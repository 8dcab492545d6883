package redis

import (
	"math"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
)

var expiryRows = command.Family("generic", []command.Def{
	{Name: "expire", Arity: -3, Flags: "write fast", Keys: command.OneKey, Run: inSeconds.expire, Help: "Make a key expire in some seconds."},
	{Name: "pexpire", Arity: -3, Flags: "write fast", Keys: command.OneKey, Run: inMillis.expire, Help: "Make a key expire in some milliseconds."},
	{Name: "expireat", Arity: -3, Flags: "write fast", Keys: command.OneKey, Run: atSeconds.expire, Help: "Make a key expire at a Unix time in seconds."},
	{Name: "pexpireat", Arity: -3, Flags: "write fast", Keys: command.OneKey, Run: atMillis.expire, Help: "Make a key expire at a Unix time in milliseconds."},
	{Name: "ttl", Arity: 2, Flags: "readonly fast", Keys: command.OneKey, Run: inSeconds.report, Help: "Return the seconds that a key has left."},
	{Name: "pttl", Arity: 2, Flags: "readonly fast", Keys: command.OneKey, Run: inMillis.report, Help: "Return the milliseconds that a key has left."},
	{Name: "expiretime", Arity: 2, Flags: "readonly fast", Keys: command.OneKey, Run: atSeconds.report, Help: "Return when a key expires, as a Unix time in seconds."},
	{Name: "pexpiretime", Arity: 2, Flags: "readonly fast", Keys: command.OneKey, Run: atMillis.report, Help: "Return when a key expires, as a Unix time in milliseconds."},
	{Name: "persist", Arity: 2, Flags: "write fast", Keys: command.OneKey, Run: persist, Help: "Remove a key's expiry."},
})

// timeScale is one of the four ways in which clients write an expiry.
type timeScale struct {
	unitMillis int64
	absolute   bool
}

var (
	inSeconds = timeScale{1000, false}
	inMillis  = timeScale{1, false}
	atSeconds = timeScale{1000, true}
	atMillis  = timeScale{1, true}

	scaleOfOption = map[string]timeScale{"ex": inSeconds, "px": inMillis, "exat": atSeconds, "pxat": atMillis}
)

// zero returns the cluster time from which the scale counts.
func (s timeScale) zero(tx *op.Tx) int64 {
	if s.absolute {
		return tx.Offset()
	}
	return int64(tx.Now())
}

// instant converts to cluster time. It never returns op.Never.
func (s timeScale) instant(tx *op.Tx, amount int64) (op.Instant, error) {
	if amount > math.MaxInt64/s.unitMillis || amount < math.MinInt64/s.unitMillis {
		return 0, invalidExpiry(tx)
	}
	if amount <= 0 {
		return 1, nil // long past
	}
	at, err := command.Add(amount*s.unitMillis, s.zero(tx))
	switch {
	case err == nil:
		return op.Instant(max(at, 1)), nil
	case s.absolute:
		return math.MaxInt64, nil // only the offset made it overflow
	}
	return 0, invalidExpiry(tx)
}

func invalidExpiry(tx *op.Tx) error {
	return op.Invalid("invalid expire time in '%s' command", tx.Call.Row.Name)
}

func (s timeScale) expire(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	condition, err := parseExpiryCondition(args[2:])
	if err != nil {
		return nil, err
	}
	amount, err := command.Int(args[1])
	if err != nil {
		return nil, err
	}
	expires, err := s.instant(tx, amount)
	if err != nil {
		return nil, err
	}
	key := keyspace.Selected(tx).Write(args[0], keyspace.Any)
	if !key.Exists() || !condition.allows(key.Expires(), expires) {
		return reply.Int(0), nil
	}
	return reply.Int(1), key.SetExpiry("expire", expires)
}

func (s timeScale) report(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	key := keyspace.Selected(tx).Read(args[0], keyspace.Any)
	switch {
	case !key.Exists():
		return reply.Int(-2), nil
	case key.Expires() == op.Never:
		return reply.Int(-1), nil
	}
	millis, err := command.Add(int64(key.Expires()), -s.zero(tx))
	if err != nil {
		millis = math.MaxInt64
	}
	return reply.Int(millis/s.unitMillis + millis%s.unitMillis*2/s.unitMillis), nil // to the nearest
}

func persist(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	key := keyspace.Selected(tx).Write(args[0], keyspace.Any)
	if key.Expires() == op.Never {
		return reply.Int(0), nil
	}
	return reply.Int(1), key.SetExpiry("persist", op.Never)
}

// expiryCondition is the options of EXPIRE.
type expiryCondition struct{ ifNone, ifAny, ifLater, ifSooner bool }

func parseExpiryCondition(args [][]byte) (c expiryCondition, err error) {
	for _, word := range args {
		switch command.Option(word) {
		case "nx":
			c.ifNone = true
		case "xx":
			c.ifAny = true
		case "gt":
			c.ifLater = true
		case "lt":
			c.ifSooner = true
		default:
			return c, op.Invalid("Unsupported option %.128s", word)
		}
	}
	switch {
	case c.ifNone && (c.ifAny || c.ifLater || c.ifSooner):
		return c, op.Invalid("NX and XX, GT or LT options at the same time are not compatible")
	case c.ifLater && c.ifSooner:
		return c, op.Invalid("GT and LT options at the same time are not compatible")
	}
	return c, nil
}

func (c expiryCondition) allows(current, next op.Instant) bool {
	if current == op.Never {
		return !c.ifAny && !c.ifLater
	}
	return !c.ifNone && (!c.ifLater || next > current) && (!c.ifSooner || next < current)
}

// expiryOption is the EX, PX, EXAT or PXAT of SET and GETEX, or the word that each has in their place.
type expiryOption struct {
	name   string
	amount []byte
}

// cut reads the option that args start with. It may be repeated, but not mixed with another.
func (o *expiryOption) cut(args [][]byte, alternative string) (rest [][]byte, err error) {
	name := command.Option(args[0])
	_, timed := scaleOfOption[name]
	switch {
	case o.name != "" && o.name != name:
	case name == alternative:
		o.name = name
		return args[1:], nil
	case timed && len(args) > 1:
		o.name, o.amount = name, args[1]
		return args[2:], nil
	}
	return nil, command.ErrSyntax
}

// instant returns op.Never unless the option gives a time.
func (o *expiryOption) instant(tx *op.Tx) (op.Instant, error) {
	scale, timed := scaleOfOption[o.name]
	if !timed {
		return op.Never, nil
	}
	amount, err := command.Int(o.amount)
	if err != nil {
		return 0, err
	}
	if amount <= 0 {
		return 0, invalidExpiry(tx)
	}
	return scale.instant(tx, amount)
}
