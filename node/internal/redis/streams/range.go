package streams

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
)

func xlen(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	return reply.Int(readStream(tx, args[0]).length()), nil
}

// xrange is both XRANGE and XREVRANGE.
func xrange(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	key, start, end, options := args[0], args[1], args[2], args[3:]
	newestFirst := tx.Call.Row.Name == "xrevrange"
	if newestFirst {
		start, end = end, start
	}
	first, last, err := parseInterval(start, end)
	if err != nil {
		return nil, err
	}
	count := int64(unlimited)
	for ; len(options) > 0; options = options[2:] {
		if len(options) < 2 || command.Option(options[0]) != "count" {
			return nil, command.ErrSyntax
		}
		if count, err = command.Int(options[1]); err != nil {
			return nil, err
		}
	}
	switch s := readStream(tx, key); {
	case s.Exists() && count <= 0:
		return reply.NullArray{}, nil
	case newestFirst:
		return s.entryReplies(s.Descend(entries.between(first, last)), count), nil
	default:
		return s.entryReplies(s.Ascend(entries.between(first, last)), count), nil
	}
}
