package doc

import (
	"fmt"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
)

// maxRemoved bounds trace.Removed.
const maxRemoved = 2000

type removedLine struct {
	_    struct{} `cbor:",toarray"`
	Hash uint64
	Mark int
}

// inheritance is what a new line takes on from older text.
type inheritance struct {
	from     []int
	replaces bool
}

// marking is the work of giving marks to the lines that one write has added.
//
// A line is about the subjects of its write, and those of a line that it edits. A write that names
// no subject says nothing of whom its lines are about, so they also take on the subjects of the
// lines that they displace or repeat, and of the headings that they are under.
type marking struct {
	*trace
	change
	own     mark
	byLine  map[int]inheritance    // by line of the new text
	byBlock map[string]inheritance // by the block's id, or "" for each block that is new
}

// markLines sets t.Lines to the marks of the new text. readable reports whether
// the writer may read what has a mark. It is nil for a version that is stored already.
func (t *trace) markLines(c change, e *entry, readable func(mark int) bool) {
	if t.Lines == nil {
		t.Marks, t.Lines = []mark{{}}, make([]int, len(c.old.lines))
	}
	m := marking{t, c, mark{By: e.UpdatedBy, Own: e.Own.Subjects}, map[int]inheritance{}, map[string]inheritance{}}
	m.followRemoved()
	if !m.own.tagged() {
		m.followRepeats(e, readable)
	}
	marks := m.marks(e.Leftover)
	if m.own.tagged() && c.added == nil && c.removed == nil {
		m.tagAgain(marks, e.Wrote)
	}
	for _, i := range c.removed {
		if t.Marks[t.Lines[i]].tagged() {
			t.Removed = append(t.Removed, removedLine{Hash: linePrint(c.old.lines[i].text), Mark: t.Lines[i]})
		}
	}
	t.Lines, t.Removed = marks, t.Removed[max(0, len(t.Removed)-maxRemoved):]
}

// foreign returns the tagged writes behind a mark that are about someone whom this write does not name.
func (m marking) foreign(number int) []int {
	source := m.Marks[number]
	writes := slices.Clone(source.From)
	if len(source.Own) > 0 {
		writes = append(writes, m.intern(mark{By: source.By, Own: source.Own}))
	}
	named := op.Select(op.About{Subjects: m.own.Own}.With()...)
	return slices.DeleteFunc(writes, func(write int) bool {
		return len(op.About{Subjects: m.Marks[write].Own}.Without(named).Subjects) == 0
	})
}

// followRemoved passes each removed line's subjects to its edits or, if it has none, to the new lines of its block.
func (m marking) followRemoved() {
	removed := slices.DeleteFunc(slices.Clone(m.removed), func(i int) bool { return !m.own.tagged() && !m.Marks[m.Lines[i]].tagged() })
	edits, compared := m.edits(removed)
	stays := setOf(m.next.ids)
	type displacement struct {
		block string
		mark  int
	}
	done := map[displacement]bool{}
	for _, i := range removed {
		number, block := m.Lines[i], m.old.ids[m.old.lines[i].block]
		source := m.Marks[number]
		for _, to := range edits[i] {
			from, l := m.foreign(number), m.byLine[to]
			m.byLine[to] = inheritance{append(l.from, from...), l.replaces || len(from) > 0 || source.Replaces || !source.tagged()}
		}
		if !stays[block] {
			block = ""
		}
		if edits[i] != nil && m.own.tagged() || done[displacement{block, number}] {
			continue
		}
		done[displacement{block, number}] = true
		from, l := m.foreign(number), m.byBlock[block]
		l.replaces = l.replaces || len(from) > 0 || source.Replaces || !compared && !source.tagged()
		if !m.own.tagged() || !compared {
			l.from = append(l.from, from...)
		}
		m.byBlock[block] = l
	}
}

func setOf(names []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

// repeatable returns, by its fingerprint, the mark of each tagged line that a text has or lately had.
func (t *trace) repeatable(text lined) map[uint64]int {
	if t.sources != nil {
		return t.sources
	}
	sources := map[uint64]int{}
	for _, r := range t.Removed {
		sources[r.Hash] = r.Mark
	}
	for i, number := range t.Lines {
		if t.Marks[number].tagged() {
			sources[linePrint(text.lines[i].text)] = number
		}
	}
	return sources
}

// followRepeats passes on the subjects of a line that is copied, or brought back.
// A writer who could not read that line has not copied it, and must not learn that it guessed right.
func (m marking) followRepeats(e *entry, readable func(mark int) bool) {
	sources := m.repeatable(m.old)
	repeats := map[int]int{}
	for _, i := range m.added {
		text := m.next.lines[i].text
		if source, repeated := sources[linePrint(text)]; repeated && strings.ContainsFunc(text, isWordy) {
			repeats[i], e.Coincides = source, e.Coincides || readable != nil && !readable(source)
		}
	}
	for _, i := range m.added {
		if source, repeated := repeats[i]; repeated && !e.Coincides {
			m.byLine[i] = inheritance{from: append(m.byLine[i].from, m.foreign(source)...)}
		}
	}
}

// marks returns the mark of each line of the new text. A leftover heading stays closed, as it was before the erasure.
func (m marking) marks(leftover []string) []int {
	marks, existed := make([]int, len(m.next.lines)), setOf(m.old.ids)
	numbers := map[string]int{}
	number := func(parts ...inheritance) int {
		line := m.own
		for _, l := range parts {
			line.From, line.Replaces = append(line.From, l.from...), line.Replaces || l.replaces && m.own.tagged()
		}
		line.From = sortedSet(line.From)
		key := fmt.Sprint(line.From, line.Replaces)
		if _, known := numbers[key]; !known {
			numbers[key] = m.intern(line)
		}
		return numbers[key]
	}

	var above []int // the first line of each heading that the block is under, and of its own
	var inBlock inheritance
	usual := -1 // the mark of the block's new lines that have no inheritance of their own, once that is known
	for i, l := range m.next.lines {
		b, starts := m.next.Blocks[l.block], i == m.next.starts[l.block]
		if starts {
			above, usual = above[:max(0, len(b.Headings)-1)], -1
		}
		if m.origins[i] < 0 && usual < 0 {
			inBlock = m.ofBlock(l.block, existed, marks, above)
			usual = number(inBlock)
		}
		switch ofLine, has := m.byLine[i]; {
		case m.origins[i] >= 0:
			marks[i] = m.Lines[m.origins[i]]
		case starts && b.Level > 0 && slices.Contains(leftover, b.Heading()):
			marks[i] = m.intern(mark{By: op.Erased, Own: []op.Subject{op.Erased}})
		case has:
			marks[i] = number(inBlock, ofLine)
		default:
			marks[i] = usual
		}
		if starts && b.Level > 0 {
			above, usual = append(above, i), -1
		}
	}
	return marks
}

// ofBlock returns what each new line of a block takes on. A title says nothing of whom the sections are about.
func (m marking) ofBlock(block int, existed map[string]bool, marks, headings []int) inheritance {
	l := m.byBlock[m.next.ids[block]]
	if !existed[m.next.ids[block]] {
		l = m.byBlock[""]
	}
	l.from = slices.Clone(l.from)
	for depth, heading := range headings {
		if !m.own.tagged() && (depth > 0 || !m.next.Blocks[block].Titled) {
			l.from = append(l.from, m.foreign(marks[heading])...)
		}
	}
	return l
}

// tagAgain tags the untagged lines that a write has only repeated, which is how a forgotten tag is put right.
func (m marking) tagAgain(marks []int, wrote []spot) {
	written := map[string]bool{}
	for _, s := range wrote {
		written[s.id()] = true
	}
	for i, number := range marks { // whose block may not be the writer's to see
		if m.Marks[number].tagged() {
			delete(written, m.next.ids[m.next.lines[i].block])
		}
	}
	number := -1
	for i, l := range m.next.lines {
		if written[m.next.ids[l.block]] && !isBlank(l.text) {
			if number < 0 {
				number = m.intern(mark{By: m.own.By, Own: m.own.Own, Replaces: true})
			}
			marks[i] = number
		}
	}
}
