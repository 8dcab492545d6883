package unordered

import (
	"iter"
	"slices"

	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/table"
)

// Member is a member of a set or sorted set that is being combined with others.
type Member struct {
	Name  string
	Score float64
}

// Operand is a set or sorted set that goes into a combination.
type Operand interface {
	Len() int
	Has(name string) bool
	// Members yields them in order of name. A result in that order is the cheapest to store.
	Members() iter.Seq[Member]
}

func collect(set Operand) []Member {
	return slices.AppendSeq(make([]Member, 0, set.Len()), set.Members())
}

// Merge returns every member of each set, in order of name. Those of one name are in the order of their sets.
func Merge[Set Operand](sets []Set) []Member {
	if len(sets) == 1 {
		return collect(sets[0])
	}
	a, b := Merge(sets[:len(sets)/2]), Merge(sets[len(sets)/2:])
	merged := make([]Member, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if b[0].Name < a[0].Name {
			merged, b = append(merged, b[0]), b[1:]
		} else {
			merged, a = append(merged, a[0]), a[1:]
		}
	}
	return append(append(merged, a...), b...)
}

// Subtract returns the members that only the first set has, in order of name.
// It visits the smaller side of each pair, so that many small sets cost no more than a few large ones.
func Subtract[Set Operand](sets []Set) []Member {
	left, gone := collect(sets[0]), map[string]bool{}
	for _, other := range sets[1:] {
		if other.Len() >= len(left) {
			left = slices.DeleteFunc(left, func(m Member) bool { return other.Has(m.Name) })
			continue
		}
		for m := range other.Members() {
			gone[m.Name] = true
		}
	}
	return slices.DeleteFunc(left, func(m Member) bool { return gone[m.Name] })
}

// Plain is a set as an Operand. Its members all score 1.
type Plain struct{ *keyspace.Collection }

// Members implements Operand.
func (s Plain) Members() iter.Seq[Member] {
	return func(yield func(Member) bool) {
		s.Ascend(table.All)(func(e keyspace.Element) bool { return yield(Member{e.Name, 1}) })
	}
}
