package doc

import (
	"cmp"
	"slices"

	"folkmoot/node/internal/op"
)

// maxTraceSize bounds the marks of a document, each of which counts with its subjects and sources.
const maxTraceSize = 100_000

// mark says who wrote a line, and whom it is about. A line keeps its mark for as long as it stays, wherever it moves.
type mark struct {
	By  string       `cbor:"by,omitempty"`
	Own []op.Subject `cbor:"own,omitempty"` // the subjects that its write named
	// From are the marks of the tagged writes whose text it carries on. Those have no From of their own.
	From []int `cbor:"from,omitempty"`
	// Replaces is set if a tagged write put it in the place of text that was not about its own subjects alone.
	Replaces bool `cbor:"replaces,omitempty"`
}

func (m mark) tagged() bool { return len(m.Own)+len(m.From) > 0 }

// trace says whom each line of a document is about, so that no read has to go through its history.
// Only a document with subjects has one. It follows from the versions alone, so an import works it out again.
type trace struct {
	Version int    `cbor:"version"`
	Marks   []mark `cbor:"marks"` // the first is for the lines from before the document had a subject
	Lines   []int  `cbor:"lines"` // the mark of each line of the current text
	// LinesAt is set if Lines are those of an earlier version, as they are while the document has a tail.
	LinesAt int `cbor:"lines_at,omitempty"`
	// Spots take the place of the head's. Each has its marks.
	Spots []lastWrite `cbor:"spots"`
	// Removed are the latest tagged lines to have gone, in case a write without tags brings one back.
	Removed []removedLine `cbor:"removed,omitempty"`

	sources map[uint64]int // if set, what repeatable returns, since Lines are those of an abridgement
}

// versionTrace is the part of a trace that is about one version.
type versionTrace struct {
	// Lines are the marks between the first Keep and the last Tail lines of the version before, as in a delta.
	Keep  int   `cbor:"keep,omitempty"`
	Tail  int   `cbor:"tail,omitempty"`
	Lines []int `cbor:"lines,omitempty"`
	// Wrote takes the place of the entry's. Each has its marks.
	Wrote []spot `cbor:"wrote"`
	// Touched are the marks of the write itself and of all that it changed, which its reason may speak of.
	Touched []int `cbor:"touched,omitempty"`
}

func marksBetween(before, after []int) (v versionTrace) {
	most := min(len(before), len(after))
	for v.Keep < most && before[v.Keep] == after[v.Keep] {
		v.Keep++
	}
	for v.Tail < most-v.Keep && before[len(before)-1-v.Tail] == after[len(after)-1-v.Tail] {
		v.Tail++
	}
	v.Lines = after[v.Keep : len(after)-v.Tail]
	return v
}

// marksAt returns the mark of each line of a version, or nil if the document had no subject then.
func (t *trace) marksAt(tx *op.Tx, path string, version int) []int {
	base := cmp.Or(t.LinesAt, t.Version)
	if version == base || t.Version == 0 {
		return t.Lines
	}
	return replay(version, base, func() []int { return slices.Clone(t.Lines) }, func(version int) (keep, tail int, marks []int) {
		part, _ := versionTraces.Get(tx, versionKey(path, version))
		return part.Keep, part.Tail, part.Lines
	})
}

// subjectsOf returns whom a line is about.
func (t *trace) subjectsOf(m mark) op.About {
	subjects := slices.Clone(m.Own)
	for _, source := range m.From {
		subjects = append(subjects, t.Marks[source].Own...)
	}
	return op.About{Subjects: subjects}
}

func (t *trace) size() (size int) {
	for _, m := range t.Marks {
		size += 1 + len(m.Own) + len(m.From)
	}
	return size
}

// intern returns the number of a mark, which it adds if it is new.
func (t *trace) intern(m mark) int {
	i := slices.IndexFunc(t.Marks, func(other mark) bool {
		return other.By == m.By && other.Replaces == m.Replaces && slices.Equal(other.Own, m.Own) && slices.Equal(other.From, m.From)
	})
	if i < 0 {
		i, t.Marks = len(t.Marks), append(t.Marks, m)
	}
	return i
}

// ofBlocks returns, for each block of a text, the marks of its lines that are about somebody.
func (t *trace) ofBlocks(text lined, marks []int) [][]int {
	blocks := make([][]int, len(text.Blocks))
	for i, number := range marks {
		if l := text.lines[i]; t.Marks[number].tagged() && !isBlank(l.text) {
			blocks[l.block] = append(blocks[l.block], number)
		}
	}
	for i := range blocks {
		blocks[i] = sortedSet(blocks[i])
	}
	return blocks
}

func sortedSet(numbers []int) []int {
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// advance moves the trace on to the next version. readable is as in markLines.
func (t *trace) advance(old, next lined, e *entry, readable func(mark int) bool) versionTrace {
	before := t.Lines
	t.markLines(compare(old, next), e, readable)
	was, now := t.ofBlocks(old, before), t.ofBlocks(next, t.Lines)
	if t.Version = e.Version.Version; t.Version%wholeEvery == 1 {
		before = nil
	}
	v := marksBetween(before, t.Lines)

	own := t.intern(mark{By: e.UpdatedBy, Own: e.Own.Subjects})
	added, removed, present := spotsLacking(next, now, old), spotsLacking(old, was, next), spotsLacking(next, now, lined{})
	v.Touched = []int{own}
	for _, s := range e.Wrote {
		// A block that has gone is known by what it had. One that is in neither list was written again as it was.
		for _, candidates := range [][]spot{added[s.id()], removed[s.id()], present[s.id()]} {
			if v.Wrote = append(v.Wrote, candidates...); candidates != nil {
				break
			}
		}
		for _, changed := range slices.Concat(added[s.id()], removed[s.id()]) {
			v.Touched = append(v.Touched, changed.Marks...)
		}
	}
	if v.Touched = sortedSet(v.Touched); v.Wrote == nil { // it wrote nothing but blank lines
		for _, s := range e.Wrote {
			v.Wrote = append(v.Wrote, spot{s.Headings, s.Titled, []int{own}})
		}
	}
	t.noteWrites(v.Wrote, present)
	return v
}

// spotsLacking returns, by id, the spots of the blocks that another text has no copy of, each with its marks.
func spotsLacking(text lined, marks [][]int, other lined) map[string][]spot {
	lacks := map[int]bool{}
	for _, b := range lacking(text.Blocks, other.Blocks) {
		lacks[b.Start] = true
	}
	spots, seen := map[string][]spot{}, map[string]bool{}
	for i, b := range text.Blocks {
		if s := (spot{b.Headings, b.Titled, marks[i]}); lacks[b.Start] && !isEmpty(b) && !seen[s.markedID()] {
			spots[text.ids[i]], seen[s.markedID()] = append(spots[text.ids[i]], s), true
		}
	}
	return spots
}

// noteWrites puts the latest writes first. An earlier write under the same headings
// stays only while a block has its marks, since blocks may share their headings.
func (t *trace) noteWrites(wrote []spot, present map[string][]spot) {
	spots, written, stays := []lastWrite{}, map[string]bool{}, map[string]bool{}
	for _, s := range wrote {
		if !written[s.id()] {
			for _, namesake := range present[s.id()] {
				stays[namesake.markedID()] = true
			}
		}
		spots, written[s.id()], stays[s.markedID()] = append(spots, lastWrite{s, t.Version}), true, false
	}
	spots = append(spots, slices.DeleteFunc(t.Spots, func(w lastWrite) bool { return written[w.id()] && !stays[w.markedID()] })...)
	t.Spots = spots[:min(len(spots), maxSpots)]
}

// retrace works out a document's trace for its stored versions from one on. It stops after
// the last that is given, or sooner if they are long, and returns the last that it has done.
func retrace(tx *op.Tx, path string, from, last int) (done int, err error) {
	t, _ := traces.Get(tx, path)
	if from == 1 {
		t = trace{}
	}
	if t.Version != from-1 {
		return 0, errMisfit
	}
	old := storedLines(replayed(tx, path, t.Version, 0, nil))
	for bytes := 0; t.Version < last && bytes < mendedBytesPerStep; bytes += len(old.Text) {
		key := versionKey(path, t.Version+1)
		e, _ := entries.GetUnchecked(tx, key)
		d, _ := deltas.GetUnchecked(tx, key)
		if e.Version.Version != t.Version+1 || !d.fits(old.Text) {
			return 0, errMisfit
		}
		next := storedLines(d.applied(old.Text))
		versionTraces.Put(tx, key, t.advance(old, next, &e, nil))
		tx.CountRead(mendCost * len(next.Text))
		old = next
	}
	traces.Put(tx, path, t)
	return t.Version, nil
}

var errMisfit = op.Invalid("a version of a document does not follow from the one before it; use the export as it was written")

// TraceVersion brings a document's trace up to a version that an import or a migration
// has just stored, under the key given. Its head and its earlier versions must be there.
func TraceVersion(tx *op.Tx, key string) error {
	e, _ := entries.GetUnchecked(tx, key)
	h, _ := heads.GetUnchecked(tx, pathOf(key))
	if len(h.Subjects) == 0 || mendings.Has(tx, pathOf(key)) { // an erasure ends by tracing every version
		return nil
	}
	_, err := retrace(tx, pathOf(key), e.Version.Version, e.Version.Version)
	return err
}
