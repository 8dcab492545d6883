package redis

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/redis/keyspace"
)

var lcsRows = command.Family("string", []command.Def{
	{Name: "lcs", Arity: -3, Flags: "readonly", Keys: command.TwoKeys, Run: lcs, Help: "Find the longest common subsequence of two strings."},
})

// maxLCSCells bounds the product of the two lengths, so a subsequence's length fits 16 bits.
const maxLCSCells = 8192 * 8192

type lcsOptions struct {
	lengthOnly, indexes, withLengths bool
	minLength                        int64
}

// commonRun is a part of the subsequence that is unbroken in both strings.
type commonRun struct{ inA, inB, length int }

func lcs(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	var texts [2][]byte
	for i := range texts {
		key := keyspace.Selected(tx).Read(args[i], keyspace.Any)
		if key.Exists() && key.Type() != keyspace.String {
			return nil, op.Invalid("The specified keys must contain string values")
		}
		texts[i] = key.Value()
	}
	options, err := parseLCSOptions(args[2:])
	if err != nil {
		return nil, err
	}
	a, b := texts[0], texts[1]
	if int64(len(a))*int64(len(b)) > maxLCSCells {
		return nil, op.TooLarge("LCS takes strings whose lengths multiply to at most %d, and these have %d and %d bytes; compare shorter parts", maxLCSCells, len(a), len(b))
	}
	runs := commonRuns(a, b)
	var common []byte
	for _, run := range slices.Backward(runs) {
		common = append(common, a[run.inA:run.inA+run.length]...)
	}
	switch {
	case options.indexes:
		return reply.Map{reply.Text("matches"), options.describe(runs), reply.Text("len"), reply.Int(len(common))}, nil
	case options.lengthOnly:
		return reply.Int(len(common)), nil
	}
	return reply.Bulk(common), nil
}

func parseLCSOptions(args [][]byte) (o lcsOptions, err error) {
	for ; len(args) > 0; args = args[1:] {
		switch option := command.Option(args[0]); {
		case option == "len":
			o.lengthOnly = true
		case option == "idx":
			o.indexes = true
		case option == "withmatchlen":
			o.withLengths = true
		case option == "minmatchlen" && len(args) > 1:
			args = args[1:]
			if o.minLength, err = command.Int(args[0]); err != nil {
				return o, err
			}
		default:
			return o, command.ErrSyntax
		}
	}
	if o.lengthOnly && o.indexes {
		return o, op.Invalid("If you want both the length and indexes, please just use IDX.")
	}
	return o, nil
}

func (o lcsOptions) describe(runs []commonRun) (matches reply.Array) {
	for _, run := range runs {
		if int64(run.length) < o.minLength {
			continue
		}
		match := reply.Array{
			reply.Array{reply.Int(run.inA), reply.Int(run.inA + run.length - 1)},
			reply.Array{reply.Int(run.inB), reply.Int(run.inB + run.length - 1)},
		}
		if o.withLengths {
			match = append(match, reply.Int(run.length))
		}
		matches = append(matches, match)
	}
	return matches
}

// commonRuns returns the subsequence's runs, last first, breaking ties as Redis does.
// It keeps one row of lengths, and a bit for each cell to find the way back.
func commonRuns(a, b []byte) (runs []commonRun) {
	lengths := make([]uint16, len(b))
	dropsA := make([]byte, len(a)*len(b)/8+1)
	for i := range a {
		var diagonal, left uint16
		for j, above := range lengths {
			if cell := i*len(b) + j; a[i] == b[j] {
				left = diagonal + 1
			} else if above > left {
				left = above
				dropsA[cell/8] |= 1 << (cell % 8)
			}
			lengths[j], diagonal = left, above
		}
	}
	for i, j := len(a)-1, len(b)-1; i >= 0 && j >= 0; {
		switch cell := i*len(b) + j; {
		case a[i] == b[j]:
			length := 0
			for ; i >= 0 && j >= 0 && a[i] == b[j]; i, j = i-1, j-1 {
				length++
			}
			runs = append(runs, commonRun{i + 1, j + 1, length})
		case dropsA[cell/8]&(1<<(cell%8)) != 0:
			i--
		default:
			j--
		}
	}
	return runs
}
