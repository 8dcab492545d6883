package fuzz_test

import (
	"bytes"
	"testing"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/ft/expr"
)

// An expression of FT.AGGREGATE, with one value for all its properties. Parentheses around it change nothing.
func FuzzExpressions(f *testing.F) {
	f.Add(`!(@a >= -1.5e3 || $b != 'it\'s') && 2 ^ @a % 3 - abs(inf) / NULL`, "7")
	f.Add(`format("%s%% %s", substr(upper(@a), -2, 1), case(exists(@a), split(@a, ';', ' '), 0))`, "a; b")
	f.Add(`parsetime(timefmt(month(1e9), @a), @a) + geodistance(@a, 1, 2)`, "%F %-5j")
	f.Fuzz(func(t *testing.T, source, property string) {
		defer func() {
			if failure := recover(); failure != nil {
				if _, pastLimit := failure.(op.Abort); !pastLimit {
					panic(failure)
				}
			}
		}()
		var replies [2][]byte
		for i, spelling := range []string{source, "(" + source + ")"} {
			e, err := expr.Parse(spelling)
			if err != nil {
				return
			}
			inputs := make([]expr.Value, len(e.Inputs))
			for i := range inputs {
				inputs[i] = expr.Text(property)
			}
			replies[i] = e.Eval(inputs, new(expr.Budget)).Reply().AppendTo(nil, reply.RESP2)
		}
		if !bytes.Equal(replies[0], replies[1]) {
			t.Fatalf("it gives %q, and in parentheses %q", replies[0], replies[1])
		}
	})
}
