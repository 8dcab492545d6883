package zsets

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redisproto"
)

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
