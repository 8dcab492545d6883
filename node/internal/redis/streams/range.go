package streams

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
)

func xlen(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	return reply.Int(readStream(tx, args[0]).length()), nil
}

func xrange(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	return entriesBetween(tx, args[0], args[1], args[2], args[3:], false)
}

func xrevrange(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	return entriesBetween(tx, args[0], args[2], args[1], args[3:], true)
}

func entriesBetween(tx *op.Tx, key, start, end []byte, options [][]byte, newestFirst bool) (reply.Reply, error) {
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
