package doc

import (
	"fmt"
	"slices"
	"strings"

	"folkmoot/node/internal/govern/markdown"
)

// abridgement is a short text that stands for a long document when lines are added to it.
//
// It has some of the document's blocks, each with its heading and its last few lines. In the place of a block's
// other lines it has a comment for each mark that the block has, so that the same readers find it closed.
// So an append parses the same, and is judged the same, in the abridgement as in the document.
type abridgement struct {
	Text  string `cbor:"text"`
	Marks []int  `cbor:"marks,omitempty"` // of each line, if the document has a trace
	Gaps  []gap  `cbor:"gaps,omitempty"`
	// Headings counts those that are left out.
	Headings int `cbor:"headings,omitempty"`
	// Partial is set if whole blocks are left out, and Absent are their marks.
	Partial bool  `cbor:"partial,omitempty"`
	Absent  []int `cbor:"absent,omitempty"`
}

// gap says how much more the document has than the abridgement, just before one of the abridgement's lines.
type gap struct {
	_            struct{} `cbor:",toarray"`
	Line         int
	Bytes, Lines int
}

// skipped adds up the gaps before the lines from one up to another.
func (a abridgement) skipped(from, to int) (sum gap, found bool) {
	for _, g := range a.Gaps {
		if from <= g.Line && g.Line < to {
			sum.Bytes, sum.Lines, found = sum.Bytes+g.Bytes, sum.Lines+g.Lines, true
		}
	}
	return sum, found
}

// size returns the document's bytes and line breaks.
func (a abridgement) size() (bytes, lines int) {
	lines = strings.Count(a.Text, "\n")
	all, _ := a.skipped(0, lines+1)
	return len(a.Text) + all.Bytes, lines + all.Lines
}

// maxAbridgedBytes bounds what each append parses and stores again.
const maxAbridgedBytes = 32 << 10

// saves reports whether the abridgement is short enough to be of use.
func (a abridgement) saves() bool {
	bytes, _ := a.size()
	return len(a.Text) <= min(maxAbridgedBytes, bytes/2)
}

// shortened abridges the text further, to the blocks that are kept. t is the document's trace, or empty.
// It reports false if the result would not parse as those blocks do.
func (a abridgement) shortened(text lined, t *trace, kept []bool) (abridgement, bool) {
	out := abridgement{Partial: a.Partial || slices.Contains(kept, false), Absent: slices.Clone(a.Absent)}
	blockMarks := t.ofBlocks(text, a.Marks)
	var short strings.Builder
	var open *gap // of the lines that have just been left out
	skip := func(bytes, lines int) {
		if open == nil {
			open = &gap{}
		}
		open.Bytes, open.Lines = open.Bytes+bytes, open.Lines+lines
	}
	add := func(line string, mark int) {
		short.WriteString(line)
		out.Marks = append(out.Marks, mark)
	}

	var start, middle markdown.Range
	at, gaps, block := 0, a.Gaps, -1
	for n, line := range strings.SplitAfter(a.Text, "\n") {
		if block != text.lines[n].block {
			block = text.lines[n].block
			if start, middle = inertLines(text.Outline, block); !kept[block] {
				out.Absent = append(out.Absent, blockMarks[block]...)
			}
		}
		if len(gaps) > 0 && gaps[0].Line == n {
			skip(gaps[0].Bytes, gaps[0].Lines)
			gaps = gaps[1:]
		}
		if kept[block] && at == start.From {
			for _, mark := range append([]int{0}, blockMarks[block]...) {
				comment := fmt.Sprintf("<!--%d-->\n", len(out.Marks)) // numbered, so that no two blocks become alike
				add(comment, mark)
				skip(-len(comment), -1)
			}
		}
		if !kept[block] || start.From <= at && at < start.To || middle.From <= at && at < middle.To {
			skip(len(line), 1)
		} else {
			if open != nil {
				out.Gaps, open = append(out.Gaps, gap{Line: len(out.Marks), Bytes: open.Bytes, Lines: open.Lines}), nil
			}
			add(line, markOf(a.Marks, n))
		}
		at += len(line)
	}

	out.Text, out.Absent = short.String(), sortedSet(out.Absent)
	if a.Marks == nil {
		out.Marks = nil
	}
	o, err := parse(out.Text)
	out.Headings = a.Headings + text.HeadingCount() - o.HeadingCount()
	return out, err == nil && !text.MayGainFrontMatter() && hasBlocks(o, text.Outline, kept)
}

// inertLines is Outline.Inert, but gives a start that no line has if there is nothing worth leaving out.
func inertLines(o markdown.Outline, block int) (start, middle markdown.Range) {
	if start, middle = o.Inert(block); middle.From == middle.To && isBlank(o.Text[start.From:start.To]) {
		start = markdown.Range{From: -1, To: -1}
	}
	return start, middle
}

func markOf(marks []int, line int) int {
	if marks == nil {
		return 0
	}
	return marks[line]
}

// hasBlocks reports whether a short text parses as the kept blocks of a whole one do.
func hasBlocks(short, whole markdown.Outline, kept []bool) bool {
	var wanted []markdown.Block
	for i, b := range whole.Blocks {
		if kept[i] {
			wanted = append(wanted, b)
		}
	}
	alike := func(a, b markdown.Block) bool {
		return a.Level == b.Level && a.Titled == b.Titled && slices.Equal(a.Headings, b.Headings)
	}
	return short.Open == whole.Open && short.FrontMatter == whole.FrontMatter && slices.EqualFunc(short.Blocks, wanted, alike)
}

// maxKeptBlocks is the most blocks that an abridgement keeps for the sake of appends to sections.
const maxKeptBlocks = 64

// blocksToKeep chooses the last block, and those that decide whether the document has a title.
// If appends go to sections, it also keeps every block or, if they are many, those that were
// written lately and their neighbours. Each brings the blocks that it is under.
func blocksToKeep(text lined, bySection bool, lately []lastWrite) []bool {
	kept := make([]bool, len(text.Blocks))
	keep := func(from, to int) {
		for i := max(from, 0); i < min(to, len(kept)); i++ {
			kept[i] = true
		}
	}
	keep(0, 2)
	keep(len(kept)-1, len(kept))
	written := map[string]bool{}
	for _, w := range lately {
		written[w.id()] = true
	}
	levels := map[int]int{}
	for i, b := range text.Blocks {
		switch levels[b.Level]++; {
		case bySection && written[text.ids[i]]:
			keep(i-1, min(text.End(i), i+maxKeptBlocks/recentSpots)+1)
			delete(written, text.ids[i])
		case bySection && len(kept) <= maxKeptBlocks, b.Level == 1 && levels[1] <= 2, b.Level == 2 && levels[2] == 1:
			kept[i] = true
		}
	}
	level := 0 // of the nearest later block that is kept
	for i, b := range slices.Backward(text.Blocks) {
		if kept[i] = kept[i] || b.Level < level; kept[i] {
			level = b.Level
		}
	}
	return kept
}

// replacement is a change to an abridgement, as the same change to its document.
type replacement struct {
	from, to int // the lines that it puts in the abridgement
	text     delta
	marks    versionTrace // only Keep, Tail and Lines
	atEnd    bool
}

// replaced returns the abridgement with another text and marks, and what that does to the document.
// It reports false if the change touches a gap.
func (a abridgement) replaced(text string, marks []int) (abridgement, replacement, bool) {
	old, next := strings.SplitAfter(a.Text, "\n"), strings.SplitAfter(text, "\n")
	from, after := 0, 0 // the lines that stay, at each end
	for from < min(len(old), len(next)) && old[from] == next[from] {
		from++
	}
	for after < min(len(old), len(next))-from && old[len(old)-1-after] == next[len(next)-1-after] {
		after++
	}
	for after > 0 && isBlank(old[len(old)-after]) { // blank lines may have swapped their marks with the new ones
		after--
	}
	to, oldTo := len(next)-after, len(old)-after

	before, _ := a.skipped(0, from)
	rest, _ := a.skipped(oldTo, len(old))
	r := replacement{from: from, to: to, atEnd: after == 0}
	r.text = between(strings.Join(old[from:oldTo], ""), strings.Join(next[from:to], ""))
	r.text.Keep += len(strings.Join(old[:from], "")) + before.Bytes
	r.text.Tail += len(strings.Join(old[oldTo:], "")) + rest.Bytes
	_, crosses := a.skipped(from, max(oldTo, from+1))
	if marks != nil {
		r.marks = versionTrace{Keep: from + before.Lines, Tail: after + rest.Lines, Lines: marks[from:to]}
		crosses = crosses || !slices.Equal(marks[:from], a.Marks[:from]) || !slices.Equal(marks[to:], a.Marks[oldTo:])
	}

	a.Text, a.Marks, a.Gaps = text, marks, slices.Clone(a.Gaps)
	for i, g := range a.Gaps {
		if g.Line >= oldTo {
			a.Gaps[i].Line += to - oldTo
		}
	}
	return a, r, !crosses
}
