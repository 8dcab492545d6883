package doc

import (
	"slices"
	"strings"
	"unicode"

	"folkmoot/node/internal/govern/markdown"
)

// line is one line of a version, without the spaces at its end. What follows the last line break counts as a line.
type line struct {
	text  string
	block int // of the outline
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// lined is a version's text, by blocks and by lines.
type lined struct {
	markdown.Outline
	lines  []line
	starts []int    // the first line of each block
	ids    []string // of each block's spot
}

func byLines(o markdown.Outline) lined {
	t := lined{Outline: o}
	for i, b := range o.Blocks {
		t.starts, t.ids = append(t.starts, len(t.lines)), append(t.ids, spotOf(b).id())
		for text := range strings.Lines(b.Text) {
			t.lines = append(t.lines, line{strings.TrimRight(text, " \t\n"), i})
		}
	}
	if o.Text == "" || strings.HasSuffix(o.Text, "\n") {
		t.lines = append(t.lines, line{"", len(o.Blocks) - 1})
	}
	return t
}

// storedLines is byLines for a text that was parsed before it was stored.
func storedLines(text string) lined {
	o, err := parse(text)
	if err != nil { // only an import can have brought it
		o = markdown.Outline{Text: text, Blocks: []markdown.Block{{Text: text}}}
	}
	return byLines(o)
}

// change is how the lines of one version became those of the next.
type change struct {
	old, next lined
	origins   []int // for each line of next, the same line in old, or -1
	added     []int // the lines of next that are new, and not blank
	removed   []int // the lines of old that have gone, and were not blank
}

// compare follows each line wherever it moves. Whole blocks are paired first, and then
// lines under the same headings, so that a copy elsewhere is never taken for the original.
func compare(old, next lined) change {
	c := change{old: old, next: next, origins: slices.Repeat([]int{-1}, len(next.lines))}
	paired := make([]bool, len(old.lines))
	pair := func(from, to int) { paired[from], c.origins[to] = true, from }

	blocks := map[string][]int{}
	for i, b := range old.Blocks {
		blocks[trimmed(b)] = append(blocks[trimmed(b)], i)
	}
	for i, b := range next.Blocks {
		if same := blocks[trimmed(b)]; len(same) > 0 && !isEmpty(b) {
			for n := range strings.Count(trimmed(b), "\n") + 1 {
				pair(old.starts[same[0]]+n, next.starts[i]+n)
			}
			blocks[trimmed(b)] = same[1:]
		}
	}
	for i := 0; i < min(len(old.lines), len(next.lines)) && old.lines[i] == next.lines[i]; i++ {
		if !paired[i] && c.origins[i] < 0 { // which is all that an append needs
			pair(i, i)
		}
	}
	pairBy := func(key func(lined, line) [2]string) {
		unpaired := map[[2]string][]int{}
		for i, l := range old.lines {
			if !paired[i] {
				unpaired[key(old, l)] = append(unpaired[key(old, l)], i)
			}
		}
		for i, l := range next.lines {
			if c.origins[i] >= 0 {
				continue
			}
			if same := unpaired[key(next, l)]; len(same) > 0 {
				pair(same[0], i)
				unpaired[key(next, l)] = same[1:]
			}
		}
	}
	pairBy(func(t lined, l line) [2]string { return [2]string{l.text, t.ids[l.block]} })
	pairBy(func(_ lined, l line) [2]string { return [2]string{l.text} })

	for i, l := range next.lines {
		if c.origins[i] < 0 && !isBlank(l.text) {
			c.added = append(c.added, i)
		}
	}
	for i, l := range old.lines {
		if !paired[i] && !isBlank(l.text) {
			c.removed = append(c.removed, i)
		}
	}
	return c
}

const (
	// minLikeness is the share of their words that two lines have in common, if one is an edit of the other.
	minLikeness = 0.4
	// maxComparisons bounds the search for edits, as the words of the removed lines times the lines added.
	maxComparisons = 1_000_000
)

// edits returns, for each of some removed lines, the added lines that are most like it, if any is like it at all.
// It reports false if there are too many to compare.
func (c change) edits(removed []int) (map[int][]int, bool) {
	edits, comparisons := map[int][]int{}, 0
	var added []map[string]bool
	for _, from := range removed {
		was, best := wordsOf(c.old.lines[from].text), minLikeness
		if comparisons += (1 + len(was)) * len(c.added); comparisons > maxComparisons {
			return nil, false
		}
		for n, to := range c.added {
			if n == len(added) {
				added = append(added, wordsOf(c.next.lines[to].text))
			}
			switch like := likeness(was, added[n]); {
			case like > best:
				edits[from], best = []int{to}, like
			case like == best:
				edits[from] = append(edits[from], to)
			}
		}
	}
	return edits, true
}

// editsOf returns the added lines that are edits of the removed lines that pass. If there are too many to compare, that is all.
func (c change) editsOf(passes func(line int) bool) map[int]bool {
	edits, compared := c.edits(slices.DeleteFunc(slices.Clone(c.removed), func(line int) bool { return !passes(line) }))
	if !compared {
		edits = map[int][]int{0: c.added}
	}
	found := map[int]bool{}
	for _, added := range edits {
		for _, line := range added {
			found[line] = true
		}
	}
	return found
}

func isWordy(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

func wordsOf(text string) map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !isWordy(r) }) {
		words[word] = true
	}
	return words
}

// likeness is the Dice coefficient.
func likeness(a, b map[string]bool) float64 {
	common := 0
	for word := range a {
		if b[word] {
			common++
		}
	}
	return float64(2*common) / float64(max(1, len(a)+len(b)))
}
