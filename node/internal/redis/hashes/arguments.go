package hashes

import (
	"maps"
	"math"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redisproto"
)

// Redis has three grammars for FIELDS, each with its own errors.

var (
	errFieldsTwice = op.Invalid("FIELDS keyword specified multiple times")
	errNoFields    = op.Invalid("missing FIELDS argument")
	errFewFields   = op.Invalid("wrong number of arguments")
)

func unknownArgument(word []byte) error {
	shown, _, _ := strings.Cut(string(word[:min(len(word), 128)]), "\x00")
	return op.Invalid("unknown argument: %s", shown)
}

// parseDeadline reads when fields are to expire. It never returns op.Never.
func parseDeadline(tx *op.Tx, scale command.TimeScale, word []byte) (op.Instant, error) {
	amount, err := command.Int(word)
	if err != nil {
		return 0, err
	}
	if amount < 0 {
		return 0, op.Invalid("invalid expire time, must be >= 0")
	}
	if amount > (keyspace.LastFieldExpiry+tx.Offset()-scale.Zero(tx))/scale.UnitMillis {
		return 0, command.InvalidExpiry(tx)
	}
	return op.Instant(max(scale.Zero(tx)+amount*scale.UnitMillis, 1)), nil
}

// parsePlain reads FIELDS, a count and the fields, with no option.
func parsePlain(args [][]byte) (fields [][]byte, err error) {
	if command.Option(args[0]) != "fields" {
		return nil, op.Invalid("Mandatory argument FIELDS is missing or not at the right position")
	}
	count, err := command.IntAtLeast(args[1], 1, "Number of fields must be a positive integer")
	if err != nil {
		return nil, err
	}
	if count != int64(len(args)-2) {
		return nil, op.Invalid("The `numfields` parameter must match the number of arguments")
	}
	return args[2:], nil
}

// cutFields reads a count, and so many fields of width words each.
func cutFields(args [][]byte, width int, complaint string) (fields, rest [][]byte, err error) {
	count, err := command.Int(args[0])
	if err != nil || count < 1 || count > math.MaxInt32 {
		return nil, nil, op.Invalid("%s", complaint)
	}
	if count > int64((len(args)-1)/width) {
		return nil, nil, errFewFields
	}
	end := 1 + int(count)*width
	return args[1:end], args[end:], nil
}

// parseConditional reads what follows the time of HEXPIRE.
func parseConditional(args [][]byte) (fields [][]byte, condition command.ExpiryCondition, err error) {
	conditions := map[string][]byte{}
	for len(args) > 0 && err == nil {
		word := args[0]
		switch args = args[1:]; command.Option(word) {
		case "nx", "xx", "gt", "lt":
			conditions[command.Option(word)] = word
		case "fields":
			if fields != nil {
				return nil, condition, errFieldsTwice
			}
			if len(args) < 2 {
				return nil, condition, op.Invalid("FIELDS requires at least numfields and one field argument")
			}
			fields, args, err = cutFields(args, 1, "Parameter `numFields` should be greater than 0")
		default:
			err = unknownArgument(word)
		}
	}
	switch {
	case err != nil:
	case fields == nil:
		err = errNoFields
	case len(conditions) > 1:
		err = op.Invalid("Multiple condition flags specified")
	default:
		condition, err = command.ParseExpiryCondition(slices.Collect(maps.Values(conditions)))
	}
	return fields, condition, err
}

// options are those of HGETEX and HSETEX.
type options struct {
	fields    [][]byte // for HSETEX, each with its value
	condition string   // "fnx", "fxx" or empty
	expiry    string   // the name of the option, if any
	expires   op.Instant
}

func parseOptions(tx *op.Tx, args [][]byte, setting bool) (o options, err error) {
	width, untimed := 1, "persist"
	if setting {
		width, untimed = 2, "keepttl"
	}
	for len(args) > 0 && err == nil {
		word, option := args[0], command.Option(args[0])
		scale, timed := command.ScaleOfOption[option]
		switch args = args[1:]; {
		case option == "fields" && o.fields != nil:
			err = errFieldsTwice
		case option == "fields" && len(args) < 2:
			err = redisproto.WrongArity(tx.Call.Row.Name)
		case option == "fields":
			o.fields, args, err = cutFields(args, width, "invalid number of fields")
		case (timed || option == untimed) && o.expiry != "":
			err = op.Invalid("Only one of EX, PX, EXAT, PXAT or %s arguments can be specified", strings.ToUpper(untimed))
		case timed && len(args) == 0:
			err = op.Invalid("missing expire time")
		case timed:
			o.expires, err = parseDeadline(tx, scale, args[0])
			o.expiry, args = option, args[1:]
		case option == untimed:
			o.expiry = option
		case !setting || option != "fnx" && option != "fxx":
			err = unknownArgument(word)
		case o.condition != "":
			err = op.Invalid("Only one of FXX or FNX arguments can be specified")
		default:
			o.condition = option
		}
	}
	if err == nil && o.fields == nil {
		err = errNoFields
	}
	return o, err
}
