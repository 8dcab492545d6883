package lists

import (
	"bytes"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
)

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
	value := source.Value(e)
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
