package lists

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/table"
)

func llen(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	return reply.Int(read(tx, args[0]).length()), nil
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
	span, count := l.between(start, stop)
	items := make(reply.Array, 0, count)
	for e := range l.Ascend(span) {
		items = append(items, reply.Bulk(l.Value(e)))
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
	if kept, count := l.between(start, stop); l.cheaperToCopy(kept, l.length()-count) {
		values := make([][]byte, 0, count)
		for e := range l.Ascend(kept) {
			values = append(values, l.Value(e))
		}
		l.Clear()
		l.add(right, values...)
	} else {
		for _, dropped := range []table.Span{{To: kept.From}, {From: kept.To}} {
			for e := range l.Ascend(dropped) {
				l.Delete(e.Name)
			}
		}
	}
	return reply.OK, l.Save("ltrim")
}

// cheaperToCopy reports whether writing the kept items again puts less in the log than deleting the others.
func (l list) cheaperToCopy(kept table.Span, dropped int) bool {
	const changeBytes = 32 // roughly, besides the value
	saved := dropped * changeBytes
	for e := range l.Ascend(kept) {
		if saved -= changeBytes + e.Size; saved <= 0 {
			return false
		}
	}
	return true
}

// between returns the span and the number of the items from start to stop, both included.
func (l list) between(start, stop int64) (table.Span, int) {
	from, to := command.Between(start, stop, int64(l.length()))
	if from == to {
		return table.Span{From: "\x00", To: "\x00"}, 0
	}
	first, _ := l.At(table.All, int(from))
	last, _ := l.At(table.All, int(to-1))
	return table.Span{From: first.Name, To: last.Name + "\x00"}, int(to - from)
}
