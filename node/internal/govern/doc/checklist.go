package doc

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/govern/markdown"
)

// The states of a goal.
const (
	goalOpen       = "open"
	goalDone       = "done"
	goalSuperseded = "superseded"
)

// goal is the first line of an item of a checklist.
type goal struct {
	ID       string `json:"id"` // follows from the text, so that one written by hand has an id too
	State    string `json:"state"`
	Text     string `json:"text"`
	Date     string `json:"date,omitempty"`     // on which it was done or superseded
	Proposal string `json:"proposal,omitempty"` // that superseded it

	line, start, end int // where its line starts, and where it is in that
	block            int // of the outline
}

var (
	checkbox        = regexp.MustCompile(`^\[([ xX])\][ \t]+(\S.*?)[ \t]*$`)
	doneSuffix      = regexp.MustCompile(`^(.+) \(done (\d{4}-\d\d-\d\d)\)$`)
	supersededMarks = regexp.MustCompile(`^~~(.+)~~(?: \(superseded (\d{4}-\d\d-\d\d) by (\S+)\))?$`)
)

func goalsOf(o markdown.Outline) (goals []goal) {
	counts, block := map[string]int{}, 0
	for _, start := range o.Items {
		line := strings.TrimSuffix(o.Text[start:markdown.LineEnd(o.Text, start)], "\n")
		parts := checkbox.FindStringSubmatch(line)
		if parts == nil {
			continue
		}
		for startOf(o, block+1) <= start {
			block++
		}
		lineStart := strings.LastIndexByte(o.Text[:start], '\n') + 1
		g := goal{block: block, State: goalOpen, Text: parts[2], line: lineStart, start: start, end: start + len(line)}
		if marks := supersededMarks.FindStringSubmatch(g.Text); marks != nil {
			g.State, g.Text, g.Date, g.Proposal = goalSuperseded, marks[1], marks[2], marks[3]
		} else if parts[1] != " " {
			g.State = goalDone
			if suffix := doneSuffix.FindStringSubmatch(g.Text); suffix != nil {
				g.Text, g.Date = suffix[1], suffix[2]
			}
		}
		sum := sha256.Sum256([]byte(g.Text))
		g.ID = fmt.Sprintf("goal_%x", sum[:5])
		if counts[g.ID]++; counts[g.ID] > 1 {
			g.ID += fmt.Sprint("_", counts[g.ID])
		}
		goals = append(goals, g)
	}
	return goals
}

func (g goal) markdown() string {
	switch {
	case g.State == goalSuperseded && g.Date != "":
		return fmt.Sprintf("[ ] ~~%s~~ (superseded %s by %s)", g.Text, g.Date, g.Proposal)
	case g.State == goalSuperseded:
		return "[ ] ~~" + g.Text + "~~"
	case g.State == goalDone && g.Date != "":
		return fmt.Sprintf("[x] %s (done %s)", g.Text, g.Date)
	case g.State == goalDone:
		return "[x] " + g.Text
	}
	return "[ ] " + g.Text
}

// stamp is when a change is made, and by which approved proposal, if any.
type stamp struct {
	at       time.Time
	proposal string
	approved time.Time
}

func (g goal) became(state string, s stamp) goal {
	g.State, g.Date, g.Proposal = state, s.at.Format(time.DateOnly), s.proposal
	if state == goalSuperseded {
		g.Date = s.approved.Format(time.DateOnly)
	}
	return g
}

// patch puts text in place of a range of a document.
type patch struct {
	start, end int
	text       string
}

func patched(text string, patches []patch) string {
	slices.SortStableFunc(patches, func(a, b patch) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	at := 0
	for _, p := range patches {
		out.WriteString(text[at:p.start] + p.text)
		at = p.end
	}
	return out.String() + text[at:]
}
