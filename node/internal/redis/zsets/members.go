package zsets

import (
	"math"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redisproto"
)

// addition is the arguments of ZADD.
type addition struct {
	onlyNew, onlyExisting, onlyGreater, onlyLess bool
	countChanged, increment                      bool
	entries                                      []Entry
}

// Add runs ZADD.
func Add(tx *op.Tx, args [][]byte) (reply.Reply, error) { return addition{}.run(tx, args) }

func incrementBy(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	return addition{increment: true}.run(tx, args)
}

func (a addition) run(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	if err := a.parse(args[1:]); err != nil {
		return nil, err
	}
	s := write(tx, args[0])
	var (
		added, changed int
		lastScore      reply.Reply = reply.Null{}
	)
	slices.SortStableFunc(a.entries, compareMembers)
	var stored []Entry // with each member's last score
	for _, e := range a.entries {
		var old float64
		repeated := len(stored) > 0 && stored[len(stored)-1].Member == e.Member
		exists := repeated
		if repeated {
			old = stored[len(stored)-1].Score
		} else {
			old, exists = s.Score(e.Member)
		}
		if exists && a.onlyNew || !exists && a.onlyExisting {
			continue
		}
		if exists && a.increment {
			e.Score += old
		}
		switch {
		case math.IsNaN(e.Score):
			return nil, op.Invalid("resulting score is not a number (NaN)")
		case !exists:
			stored = append(stored, e)
			added++
		case a.onlyGreater && e.Score <= old || a.onlyLess && e.Score >= old:
			continue
		case e.Score != old && repeated:
			stored[len(stored)-1] = e
			changed++
		case e.Score != old:
			s.elements.Delete(Entry{e.Member, old}.name())
			stored = append(stored, e)
			changed++
		}
		lastScore = reply.Double(e.Score)
	}
	s.putAll(stored)

	result, event := reply.Reply(reply.Int(added)), keyspace.Event("zadd")
	if a.increment {
		result, event = lastScore, "zincr"
	} else if a.countChanged {
		result = reply.Int(added + changed)
	}
	if added+changed == 0 {
		return result, nil
	}
	return result, s.elements.Save(event)
}

func (a *addition) parse(args [][]byte) error {
	for len(args) > 0 && a.setFlag(args[0]) {
		args = args[1:]
	}
	switch {
	case len(args) == 0 || len(args)%2 != 0:
		return command.ErrSyntax
	case a.onlyNew && a.onlyExisting:
		return op.Invalid("XX and NX options at the same time are not compatible")
	case a.onlyNew && (a.onlyGreater || a.onlyLess) || a.onlyGreater && a.onlyLess:
		return op.Invalid("GT, LT, and/or NX options at the same time are not compatible")
	case a.increment && len(args) > 2:
		return op.Invalid("INCR option supports a single increment-element pair")
	}
	for a.entries = make([]Entry, 0, len(args)/2); len(args) > 0; args = args[2:] {
		score, err := command.Float(args[0])
		if err != nil {
			return err
		}
		a.entries = append(a.entries, Entry{string(args[1]), score})
	}
	return nil
}

// setFlag reports whether the word is a flag.
func (a *addition) setFlag(word []byte) bool {
	switch command.Option(word) {
	case "nx":
		a.onlyNew = true
	case "xx":
		a.onlyExisting = true
	case "gt":
		a.onlyGreater = true
	case "lt":
		a.onlyLess = true
	case "ch":
		a.countChanged = true
	case "incr":
		a.increment = true
	default:
		return false
	}
	return true
}

func removeMembers(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	s := write(tx, args[0])
	var removed reply.Int
	for _, member := range args[1:] {
		if score, ok := s.Score(string(member)); ok {
			s.remove(Entry{string(member), score})
			removed++
		}
	}
	if removed == 0 {
		return removed, nil
	}
	return removed, s.elements.Save("zrem")
}

func cardinality(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	return reply.Int(Read(tx, args[0]).size()), nil
}

func oneScore(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	s := Read(tx, args[0])
	return scoreOrNull(s.Score(string(args[1]))), nil
}

func manyScores(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	s := Read(tx, args[0])
	var scores reply.Array
	for _, member := range args[1:] {
		scores = append(scores, scoreOrNull(s.Score(string(member))))
	}
	return scores, nil
}

func rankFrom(from end) redisproto.Handler {
	return func(tx *op.Tx, args [][]byte) (reply.Reply, error) {
		withScore := len(args) == 3
		if len(args) > 3 {
			return nil, redisproto.WrongArity(tx.Call.Row.Name)
		}
		if withScore && command.Option(args[2]) != "withscore" {
			return nil, command.ErrSyntax
		}
		s := Read(tx, args[0])
		score, found := s.Score(string(args[1]))
		if !found && withScore {
			return reply.NullArray{}, nil
		}
		if !found {
			return reply.Null{}, nil
		}
		rank := s.before(Entry{string(args[1]), score}.name())
		if from == highest {
			rank = s.size() - 1 - rank
		}
		if withScore {
			return reply.Array{reply.Int(rank), reply.Double(score)}, nil
		}
		return reply.Int(rank), nil
	}
}
