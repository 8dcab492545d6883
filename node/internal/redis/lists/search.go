package lists

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
)

func linsert(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	where := command.Option(args[1])
	if where != "before" && where != "after" {
		return nil, command.ErrSyntax
	}
	l := write(tx, args[0])
	if !l.Exists() {
		return reply.Int(0), nil
	}
	found := search{rank: 1, count: 1}.in(l, args[2])
	if len(found) == 0 {
		return reply.Int(-1), nil
	}
	index := found[0]
	if where == "after" {
		index++
	}
	l.insert(index, args[3])
	return reply.Int(l.Len()), l.Save("linsert")
}

func lrem(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	count, err := command.SignedCount(args[1])
	if err != nil {
		return nil, err
	}
	l := write(tx, args[0])
	matches, removed := l.matcher(args[2]), int64(0)
	for e := range l.from(startOf(count)) {
		if matches(e) {
			l.Delete(e.Name)
			if removed++; removed == max(count, -count) {
				break
			}
		}
	}
	if removed == 0 {
		return reply.Int(0), nil
	}
	return reply.Int(removed), l.Save("lrem")
}

// startOf returns the end from which a count or a rank is taken.
func startOf(n int64) side {
	if n < 0 {
		return right
	}
	return left
}

func lpos(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	s, counted, err := parseSearch(args[2:])
	if err != nil {
		return nil, err
	}
	l := read(tx, args[0])
	var indexes reply.Array
	for _, index := range s.in(l, args[1]) {
		indexes = append(indexes, reply.Int(index))
	}
	switch {
	case counted:
		return indexes, nil
	case len(indexes) == 0:
		return reply.Null{}, nil
	}
	return indexes[0], nil
}

// search holds the options of LPOS. A count or maxLen of zero is no limit.
type search struct{ rank, count, maxLen int64 }

func parseSearch(args [][]byte) (s search, counted bool, err error) {
	s = search{rank: 1, count: 1}
	for option := range slices.Chunk(args, 2) {
		switch name := command.Option(option[0]); {
		case len(option) < 2:
			err = command.ErrSyntax
		case name == "rank":
			if s.rank, err = command.SignedCount(option[1]); err == nil && s.rank == 0 {
				err = op.Invalid("RANK can't be zero: use 1 to start from the first match, 2 from the second ... or use negative to start from the end of the list")
			}
		case name == "count":
			s.count, err = command.IntAtLeast(option[1], 0, "COUNT can't be negative")
			counted = true
		case name == "maxlen":
			s.maxLen, err = command.IntAtLeast(option[1], 0, "MAXLEN can't be negative")
		default:
			err = command.ErrSyntax
		}
		if err != nil {
			break
		}
	}
	return s, counted, err
}

// in returns the indexes at which the search finds the value.
func (s search) in(l list, value []byte) (indexes []int) {
	index, step := 0, 1
	if s.rank < 0 {
		index, step = l.Len()-1, -1
	}
	matches, skip, visited := l.matcher(value), max(s.rank, -s.rank)-1, int64(0)
	for e := range l.from(startOf(s.rank)) {
		if matches(e) {
			if skip--; skip < 0 {
				indexes = append(indexes, index)
			}
		}
		if index, visited = index+step, visited+1; visited == s.maxLen || s.count > 0 && int64(len(indexes)) == s.count {
			break
		}
	}
	return indexes
}
