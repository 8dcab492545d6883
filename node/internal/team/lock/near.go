package lock

import (
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers/pathglob"
)

// pathIndex finds held paths by the literal text at one of their ends.
// Two globs overlap only if the text of one starts with that of the other.
type pathIndex struct {
	table.Index[record]
	literal func(pathglob.Glob) (text string, complete bool)
}

var (
	byStart = newPathIndex("path", pathglob.Glob.Prefix)
	byEnd   = newPathIndex("end", func(g pathglob.Glob) (string, bool) {
		suffix, complete := g.Suffix()
		backward := []byte(suffix)
		slices.Reverse(backward)
		return string(backward), complete
	})
)

// newPathIndex has a key for each path of a lock that is held: the lock's mode, the literal text, NUL, the fence, and the path.
func newPathIndex(name string, literal func(pathglob.Glob) (string, bool)) pathIndex {
	return pathIndex{table.NewIndex(locks, name, func(r record) (keys []string) {
		if r.Lost {
			return nil
		}
		for _, g := range r.globs() {
			text, _ := literal(g)
			keys = append(keys, string(r.mode())+text+"\x00"+table.Sortable(r.Fence)+g.String())
		}
		return keys
	}), literal}
}

// candidates are the spans of an index whose paths may overlap a glob.
type candidates struct {
	index pathIndex
	spans []table.Span
}

func (x pathIndex) candidates(g pathglob.Glob, modes []mode) candidates {
	c := candidates{index: x}
	text, complete := x.literal(g)
	for _, m := range modes {
		for n := range len(text) {
			c.spans = append(c.spans, table.Prefix(string(m)+text[:n]+"\x00"))
		}
		if complete { // a single path is not touched by a longer one
			c.spans = append(c.spans, table.Prefix(string(m)+text+"\x00"))
		} else {
			c.spans = append(c.spans, table.Prefix(string(m)+text))
		}
	}
	return c
}

func (c candidates) count(tx *op.Tx) (n int) {
	for _, span := range c.spans {
		n += c.index.Count(tx, span)
	}
	return n
}

// each visits every path with its lock's id, until visit returns false.
func (c candidates) each(tx *op.Tx, visit func(path, id string) bool) {
	for _, span := range c.spans {
		for key, id := range c.index.Entries(tx, span) {
			if _, rest, _ := strings.Cut(key, "\x00"); !visit(rest[table.SortableBytes:], id) {
				return
			}
		}
	}
}

// fewPaths is about as many as can be compared in the time that it takes to count the candidates.
const fewPaths = 32

// near yields each held path that may overlap g, perhaps twice, with its lock's id. It goes by
// how the paths start. If that leaves more than a few, and how they end leaves fewer, it goes by that.
func near(tx *op.Tx, g pathglob.Glob, modes []mode) iter.Seq2[string, string] {
	return func(yield func(path, id string) bool) {
		starting, seen := byStart.candidates(g, modes), 0
		starting.each(tx, func(path, id string) bool {
			if seen++; seen == fewPaths+1 {
				if ending := byEnd.candidates(g, modes); ending.count(tx) < starting.count(tx)-fewPaths {
					ending.each(tx, yield)
					return false
				}
			}
			return yield(path, id)
		})
	}
}
