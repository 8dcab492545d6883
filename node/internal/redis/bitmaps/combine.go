package bitmaps

import (
	"crypto/subtle"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
)

// operators each fill a result, which is zeros and as long as the longest source. Shorter sources go on in zeros.
var operators = map[string]func(result []byte, sources [][]byte){
	"or": or,
	"and": func(result []byte, sources [][]byte) {
		for _, source := range sources {
			result = result[:min(len(result), len(source))]
		}
		copy(result, sources[0])
		for _, source := range sources[1:] {
			for i := range result {
				result[i] &= source[i]
			}
		}
	},
	"xor": func(result []byte, sources [][]byte) {
		for _, source := range sources {
			subtle.XORBytes(result, result, source)
		}
	},
	"one": func(result []byte, sources [][]byte) {
		seen := make([]byte, len(result))
		for _, source := range sources {
			for i, b := range source {
				result[i], seen[i] = result[i]&^b|b&^seen[i], seen[i]|b
			}
		}
	},
	"not":   firstAgainstRest(func(first, _ byte) byte { return ^first }),
	"diff":  firstAgainstRest(func(first, rest byte) byte { return first &^ rest }),
	"diff1": firstAgainstRest(func(first, rest byte) byte { return rest &^ first }),
	"andor": firstAgainstRest(func(first, rest byte) byte { return first & rest }),
}

func or(result []byte, sources [][]byte) {
	for _, source := range sources {
		for i, b := range source {
			result[i] |= b
		}
	}
}

// firstAgainstRest makes an operator that combines the first source with the OR of the others.
func firstAgainstRest(combine func(first, rest byte) byte) func([]byte, [][]byte) {
	return func(result []byte, sources [][]byte) {
		or(result, sources[1:])
		for i, rest := range result {
			var first byte
			if i < len(sources[0]) {
				first = sources[0][i]
			}
			result[i] = combine(first, rest)
		}
	}
}

func bitOp(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	db, operator, names := keyspace.Selected(tx), command.Option(args[0]), args[2:]
	switch {
	case operators[operator] == nil:
		return nil, command.ErrSyntax
	case operator == "not" && len(names) != 1:
		return nil, op.Invalid("BITOP NOT must be called with a single source key.")
	case (operator == "diff" || operator == "diff1" || operator == "andor") && len(names) == 1:
		return nil, op.Invalid("BITOP %s must be called with at least two source keys.", strings.ToUpper(operator))
	}
	sources, longest := make([][]byte, len(names)), 0
	for i, name := range names {
		key := db.Read(name, keyspace.String)
		sources[i], longest = key.Value(), max(longest, key.Size())
	}
	destination := db.Overwrite(args[1])
	if longest == 0 {
		return reply.Int(0), destination.Delete("del")
	}
	result := make([]byte, longest)
	operators[operator](result, sources)
	return reply.Int(longest), destination.Put("set", keyspace.String, result, op.Never)
}
