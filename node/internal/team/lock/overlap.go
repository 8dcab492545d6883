package lock

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/tiers/pathglob"
)

// mode keeps the paths of shared locks apart, so that a request to share never has to pass over them.
type mode string

const (
	exclusive mode = "x"
	shared    mode = "s"
)

func modeOf(isShared bool) mode {
	if isShared {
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

// parseAreas reads the paths of an input, and leaves out those that repeat.
func parseAreas(paths []string) (areas []pathglob.Area, _ error) {
	for _, path := range paths {
		a, err := pathglob.ParseArea(path)
		if err != nil {
			return nil, op.Invalid("the path %v", err)
		}
		if !slices.ContainsFunc(areas, func(other pathglob.Area) bool { return other.String() == a.String() }) {
			areas = append(areas, a)
		}
	}
	return areas, nil
}

// absolutePath matches a file's path on one machine. It does not match a single name such as /deploy.
var absolutePath = regexp.MustCompile(`^(?i:~|[a-z]:|file:)?[/\\]+[^/\\]+[/\\]+[^/\\]`)

// parseRequested is parseAreas for paths that are to be compared with those of others. Over MCP it refuses an absolute path:
// models mix the two forms, and the server cannot tell that /home/ann/app/a.go is a.go. A runner's file tools lock both.
func parseRequested(tx *op.Tx, paths []string) ([]pathglob.Area, error) {
	if at := slices.IndexFunc(paths, absolutePath.MatchString); at >= 0 && tx.Caller.Door == op.DoorMCP {
		return nil, op.Invalid("%.200q is an absolute path, and others may lock that file by another; "+
			"give it from the project's root, with no slash in front, as in src/auth/login.ts", paths[at])
	}
	return parseAreas(paths)
}

// classesMark goes before a path in which every bracket is a class. No path has a control character of its own.
const classesMark = "\x01"

// storedArea reads a path that was parsed before it was stored.
func storedArea(path string) pathglob.Area {
	if text, marked := strings.CutPrefix(path, classesMark); marked {
		g, _ := pathglob.Parse(text)
		return g.Area()
	}
	a, _ := pathglob.ParseArea(path)
	return a
}

// A comparison costs the product of the two globs' sizes, each taken as at least minSize.
const (
	maxComparisons = 10_000
	minSize        = 50
)

// comparer bounds the comparisons of one call. Once they pass the bound, it has an error, and finds no more.
type comparer struct {
	tx    *op.Tx
	spent int
	err   error
	// earliest has what mayPass has found, since many waiters often want the same paths.
	earliest map[string]uint64
}

// overlap is a path that was asked for, and one of a lock's or a waiter's that it meets.
type overlap struct {
	wanted, held string
	id           string // of the lock or the waiter
}

func anyRecord(string) bool { return true }

// overlaps yields the paths that exclude a request for the areas, of the records whose ids pass.
func (c *comparer) overlaps(in pathIndexes, areas []pathglob.Area, m mode, passes func(id string) bool) iter.Seq[overlap] {
	return func(yield func(overlap) bool) {
		for _, a := range areas {
			for path, id := range in.near(c.tx, a, m.excludes()) {
				if c.spent += minSize; passes(id) { // passing over one costs a little too
					other := storedArea(path)
					c.spent += max(a.Size(), minSize)*max(other.Size(), minSize) - minSize
					if a.Overlaps(other) && !yield(overlap{wanted: a.String(), held: other.String(), id: id}) {
						return
					}
				}
				if c.spent > maxComparisons*minSize*minSize {
					c.err = op.TooLarge("%s has to be compared with too many held paths (the limit is %d, or fewer long ones); "+
						"start it with more literal text, or ask for fewer paths", a, maxComparisons)
					return
				}
			}
		}
	}
}

// locksOver is overlaps for the locks that are held. They include those that the caller may not read.
func (c *comparer) locksOver(areas []pathglob.Area, m mode, holderPasses func(string) bool) iter.Seq2[overlap, record] {
	return func(yield func(overlap, record) bool) {
		for o := range c.overlaps(lockPaths, areas, m, func(id string) bool { return holderPasses(holderOf(c.tx, id)) }) {
			// One that has only just lapsed is still in the index.
			if r, _ := locks.GetUnchecked(c.tx, o.id); !r.Lost && !yield(o, r) {
				return
			}
		}
	}
}
