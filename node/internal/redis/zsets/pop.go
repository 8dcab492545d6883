package zsets

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redisproto"
)

var popEvents = [...]keyspace.Event{lowest: "zpopmin", highest: "zpopmax"}

// pop takes up to count members from one end of the first of the keys that has any.
type pop struct {
	keys  [][]byte
	from  end
	count int64
}

func (p pop) run(tx *op.Tx) (key []byte, taken []Entry, err error) {
	for _, key := range p.keys {
		if keyspace.Selected(tx).HoldsOther(key, keyspace.SortedSet) {
			continue
		}
		s := write(tx, key)
		if s.size() > 0 {
			taken, err = s.take(ranks{0, s.size()}.limit(p.from, 0, p.count), p.from, popEvents[p.from])
			return key, taken, err
		}
	}
	return nil, nil, nil
}

// runOrWait is run that blocks the command if there is nothing to take.
func (p pop) runOrWait(tx *op.Tx, seconds []byte) (key []byte, taken []Entry, err error) {
	timeout, err := command.Timeout(seconds)
	if err != nil {
		return nil, nil, err
	}
	if key, taken, err = p.run(tx); err == nil && len(taken) == 0 {
		keyspace.Selected(tx).Wait(keyspace.SortedSet, p.keys, timeout, nil)
	}
	return key, taken, err
}

func popFrom(from end) redisproto.Handler {
	return func(tx *op.Tx, args [][]byte) (reply.Reply, error) {
		if len(args) > 2 {
			return nil, command.ErrSyntax
		}
		if len(args) == 1 {
			_, taken, err := pop{args, from, 1}.run(tx)
			return flat(taken), err
		}
		count, err := command.PopCount(args[1])
		if err != nil {
			return nil, err
		}
		_, taken, err := pop{args[:1], from, count}.run(tx)
		return pairs(taken), err
	}
}

func waitAndPopFrom(from end) redisproto.Handler {
	return func(tx *op.Tx, args [][]byte) (reply.Reply, error) {
		last := len(args) - 1
		key, taken, err := pop{args[:last], from, 1}.runOrWait(tx, args[last])
		if len(taken) == 0 {
			return reply.NullArray{}, err
		}
		return append(reply.Array{reply.Bulk(key)}, flat(taken)...), err
	}
}

func popMany(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	p, err := parsePop(args)
	if err != nil {
		return nil, err
	}
	key, taken, err := p.run(tx)
	return keyAndEntries(key, taken), err
}

func waitAndPopMany(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	p, err := parsePop(args[1:])
	if err != nil {
		return nil, err
	}
	key, taken, err := p.runOrWait(tx, args[0])
	return keyAndEntries(key, taken), err
}

func keyAndEntries(key []byte, taken []Entry) reply.Reply {
	if len(taken) == 0 {
		return reply.NullArray{}
	}
	return reply.Array{reply.Bulk(key), nested(taken)}
}

// parsePop reads the arguments of ZMPOP.
func parsePop(args [][]byte) (pop, error) {
	keys, from, count, err := command.MultiPop(args, "min", "max")
	return pop{keys, end(from), count}, err
}
