package sets

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redis/unordered"
)

func spop(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	count, err := optionalCount(args, command.PopCount)
	if err != nil {
		return nil, err
	}
	set := write(tx, args[0])
	picked, err := unordered.Pick(tx, set, count)
	if len(picked) > 0 {
		for _, e := range picked {
			set.Delete(e.Name)
		}
		err = set.Save("spop")
	}
	if len(args) == 1 {
		return unordered.FirstName(picked), err
	}
	return reply.Set(members(picked)), err
}

func srandmember(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	count, err := optionalCount(args, command.SignedCount)
	if err != nil {
		return nil, err
	}
	set := read(tx, args[0])
	picked, err := unordered.Pick(tx, set, count)
	if len(args) == 1 {
		return unordered.FirstName(picked), err
	}
	return members(picked), err
}

func optionalCount(args [][]byte, parse func([]byte) (int64, error)) (int64, error) {
	switch len(args) {
	case 1:
		return 1, nil
	case 2:
		return parse(args[1])
	}
	return 0, command.ErrSyntax
}

func members(picked []keyspace.Element) reply.Array {
	items := make(reply.Array, len(picked))
	for i, e := range picked {
		items[i] = reply.Text(e.Name)
	}
	return items
}
