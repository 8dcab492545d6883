package lists

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
)

func llen(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	return reply.Int(read(tx, args[0]).Len()), nil
}

func lindex(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	l := read(tx, args[0])
	if !l.Exists() {
		return reply.Null{}, nil
	}
	index, err := command.Int(args[1])
	if err != nil {
		return nil, err
	}
	if e, ok := l.at(index); ok {
		return reply.Bulk(l.Value(e)), nil
	}
	return reply.Null{}, nil
}

func lset(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	l := write(tx, args[0])
	if !l.Exists() {
		return nil, command.ErrNoSuchKey
	}
	index, err := command.Int(args[1])
	if err != nil {
		return nil, err
	}
	e, ok := l.at(index)
	if !ok {
		return nil, op.Invalid("index out of range")
	}
	l.set(e.Name, args[2])
	return reply.OK, l.Save("lset")
}

func lrange(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	start, stop, err := command.Ints(args[1], args[2])
	if err != nil {
		return nil, err
	}
	l := read(tx, args[0])
	from, count := l.between(start, stop)
	items := make(reply.Bulks, 0, count)
	for e := range l.Items(from, count) {
		items = append(items, l.Value(e))
	}
	return items, nil
}

func ltrim(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	start, stop, err := command.Ints(args[1], args[2])
	if err != nil {
		return nil, err
	}
	l := write(tx, args[0])
	if !l.Exists() {
		return reply.OK, nil
	}
	from, kept := l.between(start, stop)
	l.RemoveItems(from+kept, l.Len()-from-kept)
	l.RemoveItems(0, from)
	return reply.OK, l.Save("ltrim")
}

// between returns the first index and the number of the items from start to stop, both included.
func (l list) between(start, stop int64) (first, count int) {
	from, to := command.Between(start, stop, int64(l.Len()))
	return int(from), int(to - from)
}
