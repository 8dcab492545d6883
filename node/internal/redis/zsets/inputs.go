package zsets

import (
	"iter"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/table"
)

// input is one operand of a union, intersection or difference:
// a sorted set, or a plain set, whose members all score 1.
type input struct {
	key      string
	elements *keyspace.Collection
	plain    bool
	size     int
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
		in.size = in.elements.Count(table.All)
	case keyspace.SortedSet, keyspace.None:
		in.elements = key.Collection(keyspace.SortedSet)
		in.size = Set{in.elements}.size()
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

func (in input) members() iter.Seq2[string, float64] {
	if !in.plain {
		return Members(in.elements)
	}
	return func(yield func(string, float64) bool) {
		for e := range in.elements.Ascend(table.All) {
			if !yield(e.Name, 1) {
				return
			}
		}
	}
}
