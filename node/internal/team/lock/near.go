package lock

import (
	"iter"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers/pathglob"
)

// pathIndexes find the records of a table whose paths may overlap an area.
type pathIndexes struct{ byStart, byEnd pathIndex }

// pathIndex finds paths by the literal text at one of their ends.
// Two globs overlap only if the text of one starts with that of the other.
type pathIndex interface {
	Entries(tx *op.Tx, span table.Span) iter.Seq2[string, string]
	Count(tx *op.Tx, span table.Span) int
}

// indexed is what pathIndexes have of one record. The paths are as storedArea reads them.
type indexed struct {
	mode   mode
	number uint64
	paths  []string
}

func indexPaths[T any](t table.Table[T], of func(T) indexed) pathIndexes {
	return pathIndexes{
		byStart: table.NewIndex(t, "path", func(r T) []string { return of(r).keys(pathglob.Area.Prefix) }),
		byEnd:   table.NewIndex(t, "end", func(r T) []string { return of(r).keys(backwardSuffix) }),
	}
}

func backwardSuffix(a pathglob.Area) (text string, complete bool) {
	suffix, complete := a.Suffix()
	backward := []byte(suffix)
	slices.Reverse(backward)
	return string(backward), complete
}

// keys has one for each path: the mode, the literal text, NUL, the number, and the path.
func (r indexed) keys(literal func(pathglob.Area) (string, bool)) (keys []string) {
	for _, path := range r.paths {
		text, _ := literal(storedArea(path))
		keys = append(keys, string(r.mode)+text+"\x00"+table.Sortable(r.number)+path)
	}
	return keys
}

// candidates are the spans of an index whose paths may overlap an area.
type candidates struct {
	index pathIndex
	spans []table.Span
}

// newCandidates has the paths whose literal text is a start of this one that passes. If longer is set, it also has those that go on from it.
func newCandidates(index pathIndex, modes []mode, text string, longer bool, passes func(start string) bool) candidates {
	c := candidates{index: index}
	for _, m := range modes {
		for n := range len(text) + 1 {
			if n == len(text) && longer {
				c.spans = append(c.spans, table.Prefix(string(m)+text))
			} else if passes(text[:n]) {
				c.spans = append(c.spans, table.Prefix(string(m)+text[:n]+"\x00"))
			}
		}
	}
	return c
}

func anyStart(string) bool { return true }

// mayBeFile reports whether a start of a prefix could be the whole prefix of a file's path.
func mayBeFile(start string) bool {
	names, whole := strings.CutSuffix(start, "/")
	return whole && pathglob.IsFileName(names[strings.LastIndexByte(names, '/')+1:])
}

func (c candidates) count(tx *op.Tx) (n int) {
	for _, span := range c.spans {
		n += c.index.Count(tx, span)
	}
	return n
}

// each visits every path with its record's id, until visit returns false. It reports whether it came to the end.
func (c candidates) each(tx *op.Tx, visit func(path, id string) bool) bool {
	for _, span := range c.spans {
		for key, id := range c.index.Entries(tx, span) {
			if _, rest, _ := strings.Cut(key, "\x00"); !visit(rest[table.SortableBytes:], id) {
				return false
			}
		}
	}
	return true
}

// fewPaths is about as many as can be compared in the time that it takes to count the candidates.
const fewPaths = 32

// near yields each path that may overlap an area, perhaps twice, with its record's id. It goes by
// how the paths start. If that leaves more than a few, and how they end leaves fewer, it goes by that.
func (x pathIndexes) near(tx *op.Tx, a pathglob.Area, modes []mode) iter.Seq2[string, string] {
	return func(yield func(path, id string) bool) {
		prefix, single := a.Prefix()
		starting, seen := newCandidates(x.byStart, modes, prefix, true, anyStart), 0
		starting.each(tx, func(path, id string) bool {
			if seen++; seen != fewPaths+1 {
				return yield(path, id)
			}
			suffix, complete := backwardSuffix(a)
			ending := newCandidates(x.byEnd, modes, suffix, !complete, anyStart)
			// A path ends in its own way if it is below a folder that is named like a file, such as chart.js.
			nested := newCandidates(x.byStart, modes, prefix, single, mayBeFile)
			if ending.count(tx)+nested.count(tx) >= starting.count(tx)-fewPaths {
				return yield(path, id)
			}
			if ending.each(tx, yield) {
				nested.each(tx, yield)
			}
			return false
		})
	}
}
