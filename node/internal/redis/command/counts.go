package command

import (
	"math"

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
