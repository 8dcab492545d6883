package sets

import (
	"cmp"
	"iter"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redis/unordered"
	"folkmoot/node/internal/redisproto"
)

// combination yields members in order. Its work grows no faster than the sets' sizes added together.
type combination func(sets []unordered.Plain) iter.Seq[unordered.Member]

// combine opens each of the keys after the first only once, however often it is named.
func combine(tx *op.Tx, names [][]byte, how combination) iter.Seq[unordered.Member] {
	var sets []unordered.Plain
	opened := map[string]bool{}
	for i, name := range names {
		if opened[string(name)] {
			continue
		}
		opened[string(name)] = i > 0
		sets = append(sets, unordered.Plain{Collection: read(tx, name)})
	}
	return how(sets)
}

func intersection(sets []unordered.Plain) iter.Seq[unordered.Member] {
	slices.SortFunc(sets, func(a, b unordered.Plain) int { return cmp.Compare(a.Len(), b.Len()) })
	return func(yield func(unordered.Member) bool) {
		for m := range sets[0].Members() {
			lacks := func(set unordered.Plain) bool { return !set.Has(m.Name) }
			if !slices.ContainsFunc(sets[1:], lacks) && !yield(m) {
				return
			}
		}
	}
}

func union(sets []unordered.Plain) iter.Seq[unordered.Member] {
	return slices.Values(slices.Compact(unordered.Merge(sets)))
}

func difference(sets []unordered.Plain) iter.Seq[unordered.Member] {
	return slices.Values(unordered.Subtract(sets))
}

func listing(how combination) redisproto.Handler {
	return func(tx *op.Tx, args [][]byte) (reply.Reply, error) {
		result := combine(tx, args, how)
		var items reply.Set
		for member := range result {
			items = append(items, reply.Text(member.Name))
		}
		return items, nil
	}
}

func storing(how combination) redisproto.Handler {
	return func(tx *op.Tx, args [][]byte) (reply.Reply, error) {
		key := keyspace.Selected(tx).Overwrite(args[0])
		result := combine(tx, args[1:], how)
		var members []string
		for member := range result {
			members = append(members, member.Name)
		}
		target := key.NewCollection(keyspace.Set)
		putAll(target, members)
		return reply.Int(target.Len()), target.Save(keyspace.Event(tx.Call.Row.Name))
	}
}

func sintercard(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	keys, err := command.IntAtLeast(args[0], 1, "numkeys should be greater than 0")
	if err != nil {
		return nil, err
	}
	if keys >= int64(len(args)) {
		return nil, op.Invalid("Number of keys can't be greater than number of args")
	}
	var limit, count int64
	for option := range slices.Chunk(args[1+keys:], 2) {
		if len(option) < 2 || command.Option(option[0]) != "limit" {
			return nil, command.ErrSyntax
		}
		if limit, err = command.IntAtLeast(option[1], 0, "LIMIT can't be negative"); err != nil {
			return nil, err
		}
	}
	shared := combine(tx, args[1:1+keys], intersection)
	for range shared {
		if count++; count == limit {
			break
		}
	}
	return reply.Int(count), nil
}
