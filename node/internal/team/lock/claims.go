package lock

import (
	"iter"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers/pathglob"
)

// claim is one path of a lock that is held. Its key says all: the lock's mode,
// the path's literal prefix, NUL, the lock's key, NUL, the path.
type claim struct {
	Inherited []op.Label `json:"inherited"`
}

func (c claim) Labels() []op.Label { return c.Inherited }

var claims = table.New[claim]("lock.claim")

// mode keeps shared claims apart, so that a request to share never has to pass over them.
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

func (l Lock) claimKey(g pathglob.Glob) string {
	prefix, _ := g.Prefix()
	return string(l.mode()) + prefix + "\x00" + keyOf(l.Fence) + "\x00" + g.String()
}

// near yields the lock's key and the path of each claim whose prefix does not rule out an overlap with g.
func near(tx *op.Tx, g pathglob.Glob, modes []mode) iter.Seq2[string, string] {
	prefix, complete := g.Prefix()
	var starts []string
	for _, m := range modes {
		for n := range len(prefix) {
			starts = append(starts, string(m)+prefix[:n]+"\x00")
		}
		if complete { // a single path is not touched by what is below it
			starts = append(starts, string(m)+prefix+"\x00")
		} else {
			starts = append(starts, string(m)+prefix)
		}
	}
	return func(yield func(key, path string) bool) {
		for _, start := range starts {
			for name := range claims.Keys(tx, table.Prefix(start)) {
				if parts := strings.Split(name, "\x00"); !yield(parts[1], parts[2]) {
					return
				}
			}
		}
	}
}

// A comparison costs the product of the two globs' sizes, each taken as at least minSize.
const (
	maxComparisons = 10_000
	minSize        = 50
)

// overlap is a path that was asked for, and one of a lock's that it meets.
type overlap struct {
	wanted, held string
	key          string // of the lock
}

// overlaps visits the claims that meet any of the globs, for as long as visit returns true.
func overlaps(tx *op.Tx, globs []pathglob.Glob, modes []mode, visit func(overlap) bool) error {
	budget := maxComparisons * minSize * minSize
	for _, g := range globs {
		for key, path := range near(tx, g, modes) {
			other, _ := pathglob.Parse(path) // it was parsed before it was stored
			if budget -= max(g.Size(), minSize) * max(other.Size(), minSize); budget < 0 {
				return op.TooLarge("%s has to be compared with too many held paths (the limit is %d, or fewer long ones); start it with more literal text, or ask for fewer paths", g, maxComparisons)
			}
			if pathglob.Overlaps(g, other) && !visit(overlap{wanted: g.String(), held: path, key: key}) {
				return nil
			}
		}
	}
	return nil
}
