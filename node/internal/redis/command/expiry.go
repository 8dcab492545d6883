package command

import (
	"math"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redisproto"
)

// TimeScale is one of the four ways in which clients write an expiry.
type TimeScale struct {
	UnitMillis int64
	absolute   bool
}

// The four scales, and the options that name them.
var (
	InSeconds = TimeScale{1000, false}
	InMillis  = TimeScale{1, false}
	AtSeconds = TimeScale{1000, true}
	AtMillis  = TimeScale{1, true}

	ScaleOfOption = map[string]TimeScale{"ex": InSeconds, "px": InMillis, "exat": AtSeconds, "pxat": AtMillis}
)

// With makes the handler of a command that has a form for each scale.
func (s TimeScale) With(run func(TimeScale, *op.Tx, [][]byte) (reply.Reply, error)) redisproto.Handler {
	return func(tx *op.Tx, args [][]byte) (reply.Reply, error) { return run(s, tx, args) }
}

// Zero returns the cluster time from which the scale counts.
func (s TimeScale) Zero(tx *op.Tx) int64 {
	if s.absolute {
		return tx.Offset()
	}
	return int64(tx.Now())
}

// Instant converts to cluster time. It never returns op.Never.
func (s TimeScale) Instant(tx *op.Tx, amount int64) (op.Instant, error) {
	if amount > math.MaxInt64/s.UnitMillis || amount < math.MinInt64/s.UnitMillis {
		return 0, InvalidExpiry(tx)
	}
	if amount <= 0 {
		return 1, nil // long past
	}
	at, err := Add(amount*s.UnitMillis, s.Zero(tx))
	switch {
	case err == nil:
		return op.Instant(max(at, 1)), nil
	case s.absolute:
		return math.MaxInt64, nil // only the offset made it overflow
	}
	return 0, InvalidExpiry(tx)
}

// InvalidExpiry is the error for a time that is out of range.
func InvalidExpiry(tx *op.Tx) error {
	return op.Invalid("invalid expire time in '%s' command", tx.Call.Row.Name)
}

// ExpiryCondition is the options of EXPIRE.
type ExpiryCondition struct{ ifNone, ifAny, ifLater, ifSooner bool }

// ParseExpiryCondition reads any number of NX, XX, GT and LT.
func ParseExpiryCondition(args [][]byte) (c ExpiryCondition, err error) {
	for _, word := range args {
		switch Option(word) {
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

// Allows reports whether the current expiry may be replaced by the next.
func (c ExpiryCondition) Allows(current, next op.Instant) bool {
	if current == op.Never {
		return !c.ifAny && !c.ifLater
	}
	return !c.ifNone && (!c.ifLater || next > current) && (!c.ifSooner || next < current)
}

// ExpiryOption is the EX, PX, EXAT or PXAT of SET and GETEX, or the word that each has in their place.
type ExpiryOption struct {
	Name   string
	Amount []byte
}

// Cut reads the option that args start with. It may be repeated, but not mixed with another.
func (o *ExpiryOption) Cut(args [][]byte, alternative string) (rest [][]byte, err error) {
	name := Option(args[0])
	_, timed := ScaleOfOption[name]
	switch {
	case o.Name != "" && o.Name != name:
	case name == alternative:
		o.Name = name
		return args[1:], nil
	case timed && len(args) > 1:
		o.Name, o.Amount = name, args[1]
		return args[2:], nil
	}
	return nil, ErrSyntax
}

// Instant returns op.Never unless the option gives a time.
func (o *ExpiryOption) Instant(tx *op.Tx) (op.Instant, error) {
	scale, timed := ScaleOfOption[o.Name]
	if !timed {
		return op.Never, nil
	}
	amount, err := Int(o.Amount)
	if err != nil {
		return 0, err
	}
	if amount <= 0 {
		return 0, InvalidExpiry(tx)
	}
	return scale.Instant(tx, amount)
}
