package sets

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redisproto"
	"folkmoot/node/internal/table"
)

// operand is a set that goes into a combination.
type operand struct {
	*keyspace.Collection
	size int
}

// combination yields members in order. Its work grows no faster than the sets' sizes added together.
type combination func(first operand, others []operand) iter.Seq[string]

// combine opens each of the keys after the first only once, however often it is named.
func combine(tx *op.Tx, names [][]byte, how combination) iter.Seq[string] {
	var sets []operand
	opened := map[string]bool{}
	for i, name := range names {
		if opened[string(name)] {
			continue
		}
		opened[string(name)] = i > 0
		set := read(tx, name)
		sets = append(sets, operand{set, set.Count(table.All)})
	}
	return how(sets[0], sets[1:])
}

func intersection(first operand, others []operand) iter.Seq[string] {
	sets := append([]operand{first}, others...)
	slices.SortFunc(sets, func(a, b operand) int { return cmp.Compare(a.size, b.size) })
	return func(yield func(string) bool) {
		for e := range sets[0].Ascend(table.All) {
			lacks := func(set operand) bool { return !set.Has(e.Name) }
			if !slices.ContainsFunc(sets[1:], lacks) && !yield(e.Name) {
				return
			}
		}
	}
}

func union(first operand, others []operand) iter.Seq[string] {
	all := gather(append(others, first)...)
	return slices.Values(slices.Sorted(maps.Keys(all)))
}

func difference(first operand, others []operand) iter.Seq[string] {
	left := gather(first)
	for _, other := range others {
		if other.size > first.size {
			maps.DeleteFunc(left, func(member string, _ struct{}) bool { return other.Has(member) })
			continue
		}
		for e := range other.Ascend(table.All) {
			delete(left, e.Name)
		}
	}
	return slices.Values(slices.Sorted(maps.Keys(left)))
}

func gather(sets ...operand) map[string]struct{} {
	all := map[string]struct{}{}
	for _, set := range sets {
		for e := range set.Ascend(table.All) {
			all[e.Name] = struct{}{}
		}
	}
	return all
}

func listing(how combination) redisproto.Handler {
	return func(tx *op.Tx, args [][]byte) (reply.Reply, error) {
		result := combine(tx, args, how)
		var items reply.Set
		for member := range result {
			items = append(items, reply.Text(member))
		}
		return items, nil
	}
}

func storing(how combination) redisproto.Handler {
	return func(tx *op.Tx, args [][]byte) (reply.Reply, error) {
		key := keyspace.Selected(tx).Overwrite(args[0])
		result := combine(tx, args[1:], how)
		target := key.NewCollection(keyspace.Set)
		for member := range result {
			target.Put(member, nil, 0)
		}
		return reply.Int(target.Count(table.All)), target.Save(keyspace.Event(tx.Call.Row.Name))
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
