package lists

import (
	"bytes"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redisproto"
)

func (s side) push(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	l := write(tx, args[0])
	l.add(s, args[1:]...)
	return reply.Int(l.Len()), l.Save(s.pushed())
}

func (s side) pushExisting(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	if !write(tx, args[0]).Exists() {
		return reply.Int(0), nil
	}
	return s.push(tx, args)
}

func (s side) pop(tx *op.Tx, args [][]byte) (_ reply.Reply, err error) {
	if len(args) > 2 {
		return nil, redisproto.WrongArity(tx.Call.Row.Name)
	}
	request, counted := popRequest{keys: args[:1], from: s, count: 1}, len(args) == 2
	if counted {
		if request.count, err = command.PopCount(args[1]); err != nil {
			return nil, err
		}
	}
	switch key, items, err := request.take(tx); {
	case key == nil && counted:
		return reply.NullArray{}, err
	case key == nil:
		return reply.Null{}, err
	case counted:
		return items, err
	default:
		return items[0], err
	}
}

func (s side) blockingPop(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	request := popRequest{keys: args[:len(args)-1], from: s, count: 1}
	key, items, err := request.takeOrWait(tx, args[len(args)-1])
	if key == nil {
		return reply.NullArray{}, err
	}
	return reply.Array{key, items[0]}, err
}

func lmpop(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	request, err := parsePopRequest(args)
	if err != nil {
		return nil, err
	}
	return keyAndItems(request.take(tx))
}

func blmpop(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	request, err := parsePopRequest(args[1:])
	if err != nil {
		return nil, err
	}
	return keyAndItems(request.takeOrWait(tx, args[0]))
}

func keyAndItems(key reply.Reply, items reply.Array, err error) (reply.Reply, error) {
	if key == nil {
		return reply.NullArray{}, err
	}
	return reply.Array{key, items}, err
}

// popRequest asks for up to count items of the first of the keys that exists.
type popRequest struct {
	keys  [][]byte
	from  side
	count int64
}

func parsePopRequest(args [][]byte) (popRequest, error) {
	keys, end, count, err := command.MultiPop(args, "left", "right")
	return popRequest{keys, side(end == 1), count}, err
}

// take returns a nil key if none of the keys exists.
func (r popRequest) take(tx *op.Tx) (key reply.Reply, items reply.Array, err error) {
	for _, name := range r.keys {
		if keyspace.Selected(tx).HoldsOther(name, keyspace.List) {
			continue
		}
		l := write(tx, name)
		if !l.Exists() {
			continue
		}
		for range min(r.count, int64(l.Len())) {
			e, _ := l.end(r.from)
			items = append(items, reply.Bulk(l.ValueOnce(e)))
			l.Delete(e.Name)
		}
		if len(items) > 0 {
			err = l.Save(r.from.popped())
		}
		return reply.Bulk(name), items, err
	}
	return nil, nil, nil
}

func (r popRequest) takeOrWait(tx *op.Tx, seconds []byte) (key reply.Reply, items reply.Array, err error) {
	timeout, err := command.Timeout(seconds)
	if err != nil {
		return nil, nil, err
	}
	if key, items, err = r.take(tx); key == nil && err == nil {
		keyspace.Selected(tx).Wait(keyspace.List, r.keys, timeout, nil)
	}
	return key, items, err
}

func lmove(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	m, err := parseMove(args)
	if err != nil {
		return nil, err
	}
	return m.run(tx)
}

func blmove(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	m, err := parseMove(args)
	if err != nil {
		return nil, err
	}
	return m.runOrWait(tx, args[4])
}

func rpoplpush(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	return move{args[0], args[1], right, left}.run(tx)
}

func brpoplpush(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	return move{args[0], args[1], right, left}.runOrWait(tx, args[2])
}

type move struct {
	source, target []byte
	from, to       side
}

func parseMove(args [][]byte) (m move, err error) {
	m.source, m.target = args[0], args[1]
	if m.from, err = parseSide(args[2]); err == nil {
		m.to, err = parseSide(args[3])
	}
	return m, err
}

func (m move) run(tx *op.Tx) (reply.Reply, error) {
	if keyspace.Selected(tx).HoldsOther(m.source, keyspace.List) {
		return reply.Null{}, nil
	}
	source := write(tx, m.source)
	if !source.Exists() {
		return reply.Null{}, nil
	}
	target := source
	if !bytes.Equal(m.source, m.target) {
		target = write(tx, m.target)
	}
	// The push comes first, so that a list of one that moves onto itself keeps its key and expiry.
	e, _ := source.end(m.from)
	value := source.ValueOnce(e)
	target.add(m.to, value)
	if err := target.Save(m.to.pushed()); err != nil {
		return nil, err
	}
	source.Delete(e.Name)
	return reply.Bulk(value), source.Save(m.from.popped())
}

func (m move) runOrWait(tx *op.Tx, seconds []byte) (reply.Reply, error) {
	timeout, err := command.Timeout(seconds)
	if err != nil {
		return nil, err
	}
	moved, err := m.run(tx)
	if _, empty := moved.(reply.Null); !empty || err != nil || tx.Nested {
		return moved, err
	}
	keyspace.Selected(tx).Wait(keyspace.List, [][]byte{m.source}, timeout, nil)
	return reply.NullArray{}, nil // Redis's null for a wait that ran out is of the other kind
}
