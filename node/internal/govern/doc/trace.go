package doc

import (
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"folkmoot/node/internal/op"
)

// share is what one version's own writing is to an erasure.
type share uint8

const (
	none     share = iota // by another agent, or from before the subject came into the document
	others                // tagged, with other subjects only
	presumed              // untagged, in a document that by then was about the subject
	theirs                // tagged with the subject, or by the agent
)

func (e entry) share(erased op.Selection) share {
	switch {
	case erased.Covers(e.Own.With(op.AuthorLabel(e.UpdatedBy))...):
		return theirs
	case !erased.Covers(e.With()...):
		return none
	case len(e.Own.Subjects) > 0:
		return others
	}
	return presumed
}

// tracer follows, from version to version, the lines that an erasure takes out.
type tracer struct {
	Text   string          `json:"text"`   // of the last version, as it was written
	Marked []bool          `json:"marked"` // for each of its lines
	Seen   map[uint64]bool `json:"seen"`   // the hashes of all lines ever marked
	// Born is set if the first version was theirs, and so the document is about the subject throughout.
	Born bool `json:"born"`

	Clean    string   `json:"clean"`    // Text without the marked lines
	Headings []string `json:"headings"` // of Clean, sorted

	added bool // the last version has marked a line
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

// advance moves on to the next version. A line keeps its mark for as long as it stays, wherever it moves.
func (t *tracer) advance(text string, s share, first bool) {
	if first {
		t.Born, t.Marked, t.Seen = s == theirs, []bool{false}, map[uint64]bool{}
	}
	old, lines := strings.Split(t.Text, "\n"), strings.Split(text, "\n")
	marked := make([]bool, len(lines))
	keep, tail := 0, 0
	for ; tail < min(len(old), len(lines)) && old[len(old)-1-tail] == lines[len(lines)-1-tail]; tail++ {
		marked[len(lines)-1-tail] = t.Marked[len(old)-1-tail]
	}
	for ; keep < min(len(old), len(lines))-tail && old[keep] == lines[keep]; keep++ {
		marked[keep] = t.Marked[keep]
	}

	left := map[string][]bool{}
	for i := keep; i < len(old)-tail; i++ {
		left[old[i]] = append(left[old[i]], t.Marked[i])
	}
	var fresh []int
	for i := keep; i < len(lines)-tail; i++ {
		if marks := left[lines[i]]; len(marks) > 0 {
			marked[i], left[lines[i]] = marks[0], marks[1:]
		} else {
			fresh = append(fresh, i)
		}
	}
	replaces := false
	for line, marks := range left {
		replaces = replaces || !isBlank(line) && slices.Contains(marks, true)
	}

	t.Text, t.Marked, t.added = text, marked, false
	sections := sectionsOf(text, lines)
	for _, i := range fresh {
		hash := xxhash.Sum64String(lines[i])
		if s == theirs || s == presumed && (t.Born || replaces || t.Seen[hash] || sections.underMarked(i, marked)) {
			if marked[i] = true; !isBlank(lines[i]) {
				t.Seen[hash], t.added = true, true
			}
		}
	}
	t.clean(lines, sections)
}

// clean leaves a marked heading where others' lines are under it, since a contract may say by it who reads those.
func (t *tracer) clean(lines []string, all sections) {
	drop := slices.Clone(t.Marked)
	t.Headings = nil
	for _, s := range all {
		stays := false
		for i := s.first; i < s.end && !stays; i++ {
			stays = !t.Marked[i] && !isBlank(lines[i])
		}
		if stays {
			clear(drop[s.first:s.body])
			t.Headings = append(t.Headings, s.heading)
		}
	}
	slices.Sort(t.Headings)

	var kept []string
	for i, line := range lines {
		// A blank line may be all that parts two paragraphs, and the last one ends the text with a newline.
		parts := isBlank(line) && len(kept) > 0 && (!isBlank(kept[len(kept)-1]) || i == len(lines)-1)
		if !drop[i] || parts {
			kept = append(kept, line)
		}
	}
	t.Clean = strings.Join(kept, "\n")
}

// section is in lines: its heading from first up to body, and with its subsections up to end.
type section struct {
	heading          string
	level            int
	first, body, end int
}

type sections []section

func sectionsOf(text string, lines []string) (all sections) {
	o, _ := parse(text) // it was parsed before it was stored
	var open []int
	line := 0
	for _, b := range o.Blocks {
		if b.Level > 0 {
			for ; len(open) > 0 && all[open[len(open)-1]].level >= b.Level; open = open[:len(open)-1] {
				all[open[len(open)-1]].end = line
			}
			body := line + 1 + strings.Count(strings.TrimSuffix(b.Text[:b.BodyAt], "\n"), "\n")
			open, all = append(open, len(all)), append(all, section{b.Heading(), b.Level, line, min(body, len(lines)), len(lines)})
		}
		line += strings.Count(b.Text, "\n")
	}
	return all
}

// underMarked reports whether a line is under a marked heading.
func (all sections) underMarked(line int, marked []bool) bool {
	return slices.ContainsFunc(all, func(s section) bool { return marked[s.first] && s.first < line && line < s.end })
}
