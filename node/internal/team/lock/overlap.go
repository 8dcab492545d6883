package lock

import (
	"iter"

	"folkmoot/node/internal/op"
	"folkmoot/tiers/pathglob"
)

// mode keeps the paths of shared locks apart, so that a request to share never has to pass over them.
type mode string

const (
	exclusive mode = "x"
	shared    mode = "s"
)

func (l Lock) mode() mode {
	if l.Shared {
		return shared
	}
	return exclusive
}

func (m mode) excludes() []mode {
	if m == shared {
		return []mode{exclusive}
	}
	return []mode{exclusive, shared}
}

// A comparison costs the product of the two globs' sizes, each taken as at least minSize.
const (
	maxComparisons = 10_000
	minSize        = 50
)

// overlap is a path that was asked for, and one of a lock's that it meets.
type overlap struct {
	wanted, held string
	id           string // of the lock
}

// overlaps yields the locked paths that meet any of the globs. It ends with an error if that takes too many comparisons.
func overlaps(tx *op.Tx, globs []pathglob.Glob, modes []mode) iter.Seq2[overlap, error] {
	return func(yield func(overlap, error) bool) {
		budget := maxComparisons * minSize * minSize
		for _, g := range globs {
			for path, id := range near(tx, g, modes) {
				other, _ := pathglob.Parse(path) // it was parsed before it was stored
				if budget -= max(g.Size(), minSize) * max(other.Size(), minSize); budget < 0 {
					yield(overlap{}, op.TooLarge("%s has to be compared with too many held paths (the limit is %d, or fewer long ones); "+
						"start it with more literal text, or ask for fewer paths", g, maxComparisons))
					return
				}
				if pathglob.Overlaps(g, other) && !yield(overlap{wanted: g.String(), held: path, id: id}, nil) {
					return
				}
			}
		}
	}
}
