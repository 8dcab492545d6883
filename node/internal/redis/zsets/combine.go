package zsets

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/redis/unordered"
	"folkmoot/node/internal/table"
)

// operator is a way to combine sets.
type operator struct {
	// apply yields members in order of name, with their scores.
	apply func(inputs []input, merge aggregate) iter.Seq2[string, float64]
	// weighs is whether it takes WEIGHTS and AGGREGATE.
	weighs bool
}

var (
	union        = operator{unite, true}
	intersection = operator{intersect, true}
	difference   = operator{subtract, false}
)

// aggregate merges one more of a member's scores into its total.
type aggregate func(total, score float64) float64

var aggregates = map[string]aggregate{"sum": sum, "min": least, "max": greatest}

func sum(total, score float64) float64 { return zeroIfNaN(total + score) }

// least and greatest pass over NaN, which min and max would not.
func least(total, score float64) float64 {
	if score < total {
		return score
	}
	return total
}

func greatest(total, score float64) float64 { return -least(-total, -score) }

func zeroIfNaN(f float64) float64 {
	if math.IsNaN(f) {
		return 0
	}
	return f
}

func (o operator) list(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	entries, withScores, err := o.run(tx, args, false)
	sortByScore(entries)
	return listing(entries, withScores), err
}

func (o operator) store(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	entries, _, err := o.run(tx, args[1:], true)
	if err != nil {
		return nil, err
	}
	return Store(tx, args[0], ownEvent(tx), entries)
}

func (o operator) run(tx *op.Tx, args [][]byte, stores bool) (entries []Entry, withScores bool, err error) {
	inputs, options, err := openInputs(tx, args)
	if err != nil {
		return nil, false, err
	}
	merge := aggregate(sum)
	for ; len(options) > 0; options = options[1:] {
		switch option := command.Option(options[0]); {
		case option == "weights" && o.weighs && len(options) > len(inputs):
			for i := range inputs {
				options = options[1:]
				if inputs[i].weight, err = command.Float(options[0]); err != nil {
					return nil, false, op.Invalid("weight value is not a float")
				}
			}
		case option == "aggregate" && o.weighs && len(options) > 1:
			options = options[1:]
			if merge = aggregates[command.Option(options[0])]; merge == nil {
				return nil, false, command.ErrSyntax
			}
		case option == "withscores" && !stores:
			withScores = true
		default:
			return nil, false, command.ErrSyntax
		}
	}
	if err := checkRepeats(inputs); err != nil {
		return nil, false, err
	}
	for member, score := range o.apply(inputs, merge) {
		entries = append(entries, Entry{member, score})
	}
	return entries, withScores, nil
}

func countIntersection(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	inputs, options, err := openInputs(tx, args)
	if err != nil {
		return nil, err
	}
	var count, limit int64
	for ; len(options) > 0; options = options[2:] {
		if len(options) < 2 || command.Option(options[0]) != "limit" {
			return nil, command.ErrSyntax
		}
		if limit, err = command.IntAtLeast(options[1], 0, "LIMIT can't be negative"); err != nil {
			return nil, err
		}
	}
	if err := checkRepeats(inputs); err != nil {
		return nil, err
	}
	for range intersect(inputs, sum) {
		if count++; count == limit {
			break
		}
	}
	return reply.Int(count), nil
}

// checkRepeats keeps the work in proportion to what is stored, however often a key is named.
func checkRepeats(inputs []input) error {
	seen, again := map[string]bool{}, 0
	for _, in := range inputs {
		if seen[in.key] {
			again += in.Len()
		}
		seen[in.key] = true
	}
	if again > maxRepeats {
		return op.TooLarge("the repeated keys hold %d members, and the limit is %d; name each key once", again, maxRepeats)
	}
	return nil
}

// smallestFirst is the order in which Redis adds scores up, and the cheapest in which to intersect.
func smallestFirst(inputs []input) []input {
	return slices.SortedStableFunc(slices.Values(inputs), func(a, b input) int { return cmp.Compare(a.Len(), b.Len()) })
}

func unite(inputs []input, merge aggregate) iter.Seq2[string, float64] {
	return func(yield func(string, float64) bool) {
		for all := unordered.Merge(smallestFirst(inputs)); len(all) > 0; {
			member, total := all[0].Name, all[0].Score
			for all = all[1:]; len(all) > 0 && all[0].Name == member; all = all[1:] {
				total = merge(total, all[0].Score)
			}
			if !yield(member, total) {
				return
			}
		}
	}
}

func intersect(inputs []input, merge aggregate) iter.Seq2[string, float64] {
	inputs = smallestFirst(inputs)
	return func(yield func(string, float64) bool) {
	members:
		for m := range inputs[0].Members() {
			member, total := m.Name, m.Score
			for _, in := range inputs[1:] {
				score, found := in.score(member)
				if !found {
					continue members
				}
				total = merge(total, score*in.weight)
			}
			if !yield(member, total) {
				return
			}
		}
	}
}

func subtract(inputs []input, _ aggregate) iter.Seq2[string, float64] {
	return func(yield func(string, float64) bool) {
		for _, m := range unordered.Subtract(inputs) {
			if !yield(m.Name, m.Score) {
				return
			}
		}
	}
}

// input is one operand of a union, intersection or difference:
// a sorted set, or a plain set, whose members all score 1.
type input struct {
	key      string
	elements *keyspace.Collection
	plain    bool
	weight   float64
}

// openInputs reads a number and that many keys, and returns the words after them.
func openInputs(tx *op.Tx, args [][]byte) (inputs []input, options [][]byte, err error) {
	count, err := command.Int(args[0])
	switch args = args[1:]; {
	case err != nil:
		return nil, nil, err
	case count < 1:
		return nil, nil, op.Invalid("at least 1 input key is needed for '%s' command", tx.Call.Row.Name)
	case count > int64(len(args)):
		return nil, nil, command.ErrSyntax
	}
	inputs = make([]input, count)
	for i := range inputs {
		if inputs[i], err = openInput(tx, args[i]); err != nil {
			return nil, nil, err
		}
	}
	return inputs, args[count:], nil
}

func openInput(tx *op.Tx, name []byte) (input, error) {
	key := keyspace.Selected(tx).Read(name, keyspace.Any)
	in := input{key: string(name), weight: 1}
	switch key.Type() {
	case keyspace.Set:
		in.elements, in.plain = key.Collection(keyspace.Set), true
	case keyspace.SortedSet, keyspace.None:
		in.elements = key.Collection(keyspace.SortedSet)
	default:
		return input{}, keyspace.ErrWrongType
	}
	return in, nil
}

func (in input) score(member string) (float64, bool) {
	if !in.plain {
		return Set{in.elements}.Score(member)
	}
	return 1, in.elements.Has(member)
}

// Len implements unordered.Operand.
func (in input) Len() int { return in.elements.Len() }

// Has implements unordered.Operand.
func (in input) Has(member string) bool {
	_, found := in.score(member)
	return found
}

// Members implements unordered.Operand. The scores are weighted.
func (in input) Members() iter.Seq[unordered.Member] {
	return func(yield func(unordered.Member) bool) {
		names := table.Prefix(byMember)
		if in.plain {
			names = table.All
		}
		for e := range in.elements.Ascend(names) {
			member, score := e.Name, 1.0
			if !in.plain {
				member, score = e.Name[len(byMember):], math.Float64frombits(e.Tag)
			}
			if !yield(unordered.Member{Name: member, Score: zeroIfNaN(score * in.weight)}) {
				return
			}
		}
	}
}
