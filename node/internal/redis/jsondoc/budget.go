package jsondoc

import (
	"regexp"

	"folkmoot/node/internal/op"
)

// A path as short as $..*..*..* can take hours, so work is counted, in steps. A step is about the time to pass one byte.
const (
	baseSteps    = 64 << 20
	stepsPerByte = 16  // are allowed on top, for each document
	nodeSteps    = 16  // are spent on visiting a value, besides its bytes
	slowSteps    = 128 // are spent on a comparison, or on a member of an object that is taken apart

	// maxAllowedSteps is the most that several documents add together.
	maxAllowedSteps = 256 << 20

	// MaxMatches is the most values that a path, or a part of one, may select.
	MaxMatches = 1_000_000
)

var (
	errTooMuchWork = op.TooLarge("the command takes too much work on this JSON document; use a narrower path, with fewer of .., * and =~")
	errTooMany     = op.TooLarge("the path matches more than %d values; use a narrower one, such as a slice", MaxMatches)
)

// Budget bounds the work of one command. The zero value is ready for use.
type Budget struct {
	spent, allowed int
	err            error // ends the command
	patterns       map[string]pattern
}

// pattern is a compiled regular expression, or the reason why there is none.
type pattern struct {
	*regexp.Regexp
	size int
	err  error
}

// Allow adds what a document's size calls for.
func (b *Budget) Allow(doc Value) {
	own := stepsPerByte * len(doc)
	b.allowed = max(min(b.allowed+own, maxAllowedSteps), b.allowed, own)
}

// spend reports whether the work may go on.
func (b *Budget) spend(steps int) bool {
	if b.spent += steps; b.spent > baseSteps+b.allowed && b.err == nil {
		b.err = errTooMuchWork
	}
	return b.err == nil
}

// Err returns why the work was stopped, or nil. What was computed since is worthless.
func (b *Budget) Err() error { return b.err }

// Spend counts the work of visiting a value, and reports whether the work may go on.
func (b *Budget) Spend(v Value) bool { return b.spend(nodeSteps + len(v)) }
