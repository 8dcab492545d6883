package command

import (
	"math"
	"slices"

	"folkmoot/node/internal/op"
)

// IntAtLeast reads an integer, and makes one complaint of whatever is wrong with it.
func IntAtLeast(word []byte, least int64, complaint string) (int64, error) {
	n, err := Int(word)
	if err != nil || n < least {
		return 0, op.Invalid("%s", complaint)
	}
	return n, nil
}

// PopCount reads how many elements to take, which may be none.
func PopCount(word []byte) (int64, error) {
	return IntAtLeast(word, 0, "value is out of range, must be positive")
}

// SignedCount reads a count whose sign has a meaning of its own, so that it must have an opposite.
func SignedCount(word []byte) (int64, error) {
	n, err := Int(word)
	if n == math.MinInt64 {
		return 0, op.Invalid("value is out of range, value must between %d and %d", int64(-math.MaxInt64), int64(math.MaxInt64))
	}
	return n, err
}

// RandomCount reads the count of HRANDFIELD or ZRANDMEMBER, and whether the command's one option follows it.
func RandomCount(words [][]byte, option string) (count int64, hasOption bool, err error) {
	count, err = SignedCount(words[0])
	switch hasOption = len(words) > 1; {
	case err != nil:
	case len(words) > 2 || hasOption && Option(words[1]) != option:
		err = ErrSyntax
	case hasOption && max(count, -count) > math.MaxInt64/2:
		err = op.Invalid("value is out of range")
	}
	return count, hasOption, err
}

// MultiPop reads the arguments of LMPOP or ZMPOP. It returns the end to pop from as an index into ends.
func MultiPop(args [][]byte, ends ...string) (keys [][]byte, end int, count int64, err error) {
	n, err := IntAtLeast(args[0], 1, "numkeys should be greater than 0")
	if err != nil {
		return nil, 0, 0, err
	}
	if n >= int64(len(args)-1) || !slices.Contains(ends, Option(args[1+n])) {
		return nil, 0, 0, ErrSyntax
	}
	count, options := 1, args[2+n:]
	if len(options) >= 2 && Option(options[0]) == "count" {
		count, err = IntAtLeast(options[1], 1, "count should be greater than 0")
		options = options[2:]
	}
	if err == nil && len(options) > 0 {
		err = ErrSyntax
	}
	return args[1 : 1+n], slices.Index(ends, Option(args[1+n])), count, err
}

// Ints reads two integers, such as the ends of a range.
func Ints(first, second []byte) (a, b int64, err error) {
	if a, err = Int(first); err == nil {
		b, err = Int(second)
	}
	return a, b, err
}

// Between returns the indexes from <= i < to that a range covers among size items.
// The range includes both its ends, and a negative one counts back from the last item.
func Between(start, stop, size int64) (from, to int64) {
	if start < 0 {
		start = max(start+size, 0)
	}
	if stop < 0 {
		stop += size
	}
	if stop = min(stop, size-1); start > stop {
		return 0, 0
	}
	return start, stop + 1
}
