package zsets

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redisproto"
)

// query is the arguments of ZRANGE, some of which its other forms fix.
type query struct {
	open   bool // options choose the axis and the end
	stores bool

	axis          axis
	from          end
	offset, count int64
	withScores    bool
}

func listRange(form query) redisproto.Handler {
	return func(tx *op.Tx, args [][]byte) (reply.Reply, error) {
		q := form
		entries, err := q.run(tx, args)
		return listing(entries, q.withScores), err
	}
}

func storeRange(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	q := query{open: true, stores: true}
	entries, err := q.run(tx, args[1:])
	if err != nil {
		return nil, err
	}
	return Store(tx, args[0], "zrangestore", entries)
}

// run takes a key, two bounds and options.
func (q *query) run(tx *op.Tx, args [][]byte) ([]Entry, error) {
	if err := q.parseOptions(args[3:]); err != nil {
		return nil, err
	}
	low, high := args[1], args[2]
	if q.from == highest && q.axis != rankAxis {
		low, high = high, low
	}
	between, err := q.axis.parse(low, high)
	if err != nil {
		return nil, err
	}
	s := Read(tx, args[0])
	r := between.locate(s, q.from)
	if q.axis != rankAxis {
		r = r.limit(q.from, q.offset, q.count)
	}
	return s.slice(r, q.from), nil
}

func (q *query) parseOptions(args [][]byte) error {
	const all = -1
	for q.count = all; len(args) > 0; args = args[1:] {
		switch option := command.Option(args[0]); {
		case option == "withscores" && !q.stores:
			q.withScores = true
		case option == "limit" && len(args) > 2:
			offset, count, err := command.Ints(args[1], args[2])
			if err != nil {
				return err
			}
			q.offset, q.count, args = offset, count, args[2:]
		case option == "rev" && q.open && q.from == lowest:
			q.from = highest
		case option == "byscore" && q.open && q.axis == rankAxis:
			q.axis = scoreAxis
		case option == "bylex" && q.open && q.axis == rankAxis:
			q.axis = lexAxis
		default:
			return command.ErrSyntax
		}
	}
	switch {
	case q.count != all && q.axis == rankAxis:
		return op.Invalid("syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX")
	case q.withScores && q.axis == lexAxis:
		return op.Invalid("syntax error, WITHSCORES not supported in combination with BYLEX")
	}
	return nil
}

func countRange(along axis) redisproto.Handler {
	return func(tx *op.Tx, args [][]byte) (reply.Reply, error) {
		between, err := along.parse(args[1], args[2])
		if err != nil {
			return nil, err
		}
		s := Read(tx, args[0])
		return reply.Int(between.locate(s, lowest).size()), nil
	}
}

func removeRange(along axis) redisproto.Handler {
	return func(tx *op.Tx, args [][]byte) (reply.Reply, error) {
		between, err := along.parse(args[1], args[2])
		if err != nil {
			return nil, err
		}
		s := write(tx, args[0])
		r := between.locate(s, lowest)
		if r.size() == 0 {
			return reply.Int(0), nil
		}
		s.elements.RemoveItems(r.from, r.size())
		return reply.Int(r.size()), s.elements.Save(ownEvent(tx))
	}
}

// take removes what slice returns.
func (s Set) take(r ranks, from end, event keyspace.Event) ([]Entry, error) {
	entries := s.slice(r, from)
	if len(entries) == 0 {
		return nil, nil
	}
	s.remove(entries...)
	return entries, s.elements.Save(event)
}

// ownEvent is for the commands whose notification is their name.
func ownEvent(tx *op.Tx) keyspace.Event { return keyspace.Event(tx.Call.Row.Name) }
