package redis

import (
	"bytes"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
)

var copyRows = command.Family("generic", []command.Def{
	{Name: "copy", Arity: -3, Flags: "write denyoom", Keys: command.TwoKeys, Run: copyKey, Help: "Copy a key's value and expiry to another key."},
	{Name: "move", Arity: 3, Flags: "write fast", Keys: command.OneKey, Run: move, Help: "Move a key to another database."},
	{Name: "dump", Arity: 2, Flags: "readonly", Keys: command.OneKey, Run: dump, Help: "Return a key's value as a payload for Folkmoot's RESTORE."},
	{Name: "restore", Arity: -4, Flags: "write denyoom", Keys: command.OneKey, Run: restore, Help: "Create a key from a payload of Folkmoot's DUMP."},
})

var errSameKey = op.Invalid("source and destination objects are the same")

func copyKey(tx *op.Tx, args [][]byte) (answer reply.Reply, err error) {
	from, replace := keyspace.Selected(tx), false
	to := from
	for options := args[2:]; len(options) > 0; options = options[1:] {
		switch option := command.Option(options[0]); {
		case option == "replace":
			replace = true
		case option == "db" && len(options) > 1:
			options = options[1:]
			if to, err = database(tx, options[0]); err != nil {
				return nil, err
			}
		default:
			return nil, command.ErrSyntax
		}
	}
	if to == from && bytes.Equal(args[0], args[1]) {
		return nil, errSameKey
	}
	source := from.Read(args[0], keyspace.Any)
	if !source.Exists() {
		return reply.Int(0), nil
	}
	target := to.Overwrite(args[1])
	if target.Exists() && !replace {
		return reply.Int(0), nil
	}
	contents, err := source.Contents(tx.Member().Limits.EffectBytes())
	if err != nil {
		return nil, err
	}
	return reply.Int(1), target.Fill("copy_to", contents, source.Expires())
}

func move(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	from := keyspace.Selected(tx)
	to, err := database(tx, args[1])
	if err != nil {
		return nil, err
	}
	if to == from {
		return nil, errSameKey
	}
	source := from.Write(args[0], keyspace.Any)
	if !source.Exists() {
		return reply.Int(0), nil
	}
	target := to.Overwrite(args[0])
	if target.Exists() {
		return reply.Int(0), nil
	}
	return reply.Int(1), source.Rename("move_from", "move_to", &target)
}

func dump(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	key := keyspace.Selected(tx).Read(args[0], keyspace.Any)
	if !key.Exists() {
		return reply.Null{}, nil
	}
	contents, err := key.Contents(tx.Member().Limits.ValueBytes) // so that RESTORE can take it back
	return reply.Bulk(contents.Payload()), err
}

func restore(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	replace, absolute, err := restoreOptions(args[3:])
	if err != nil {
		return nil, err
	}
	key := keyspace.Selected(tx).Overwrite(args[0])
	if key.Exists() && !replace {
		return nil, &op.Error{Kind: op.KindConflict, Code: "BUSYKEY", Message: "Target key name already exists."}
	}
	millis, err := command.Int(args[1])
	if err != nil {
		return nil, err
	}
	if millis < 0 {
		return nil, op.Invalid("Invalid TTL value, must be >= 0")
	}
	contents, err := keyspace.ParsePayload(args[2], codecs)
	if err != nil {
		return nil, err
	}
	origin := int64(tx.Now())
	if absolute {
		origin = tx.Offset()
	}
	expires, err := command.Add(origin, millis)
	if err != nil {
		return nil, op.Invalid("invalid expire time in 'restore' command")
	}
	if millis == 0 {
		expires = int64(op.Never)
	}
	return reply.OK, key.Fill("restore", contents, op.Instant(expires))
}

// restoreOptions checks IDLETIME and FREQ and then drops them: they steer eviction, and there is none.
func restoreOptions(options [][]byte) (replace, absolute bool, err error) {
	hint := ""
	for ; len(options) > 0; options = options[1:] {
		switch option := command.Option(options[0]); {
		case option == "replace":
			replace = true
		case option == "absttl":
			absolute = true
		case (option == "idletime" || option == "freq") && len(options) > 1 && (hint == "" || hint == option):
			hint, options = option, options[1:]
			switch n, err := command.Int(options[0]); {
			case err != nil:
				return false, false, err
			case option == "idletime" && n < 0:
				return false, false, op.Invalid("Invalid IDLETIME value, must be >= 0")
			case option == "freq" && (n < 0 || n > 255):
				return false, false, op.Invalid("Invalid FREQ value, must be >= 0 and <= 255")
			}
		default:
			return false, false, command.ErrSyntax
		}
	}
	return replace, absolute, nil
}
