package doc

import (
	"fmt"
	"slices"
	"strings"

	"folkmoot/node/internal/govern/markdown"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// These bound the search of one document's versions for shared lines.
const (
	maxSharedLines   = 10_000
	maxSearchedBytes = 1 << 30
	// parseCost is how many times a byte counts if its version has to be parsed.
	parseCost = 16
)

// fate is what an erasure is to the lines that have one mark.
type fate struct {
	reached bool
	// ofSubject is set if they are about a subject that is erased.
	ofSubject bool
	// why is set if they are also another's, or untagged, so that a person must choose whether they go.
	why    string
	others []op.Subject
}

func (f fate) drops(erased table.Erasure) bool { return f.reached && (f.why == "" || !erased.Keep) }

// fates returns the fate of each mark. born says that the document's first version was tagged with the subject.
func (t *trace) fates(erased table.Erasure, born bool) []fate {
	fates := make([]fate, len(t.Marks))
	for i, m := range t.Marks {
		about := t.subjectsOf(m).And(op.About{})
		f := fate{reached: true, ofSubject: erased.Covers(about.With()...), others: erased.Others(about.With()...)}
		switch own := erased.Covers(op.About{Subjects: m.Own}.With(op.AuthorLabel(m.By))...); {
		case !own && !f.ofSubject && (!born || m.tagged() || m.By == ""):
			f.reached = false
		case len(f.others) > 0:
			f.why = "it is also about someone else"
		case own && m.Replaces:
			f.why = "it replaced a line that was untagged, or about someone else"
		case !own && m.tagged():
			f.why = "it is untagged, and replaced, repeats or is under a line of the subject's"
		case !own:
			f.why = "it is untagged, in a document that was begun about the subject"
		}
		fates[i] = f
	}
	return fates
}

func isBorn(tx *op.Tx, path string, erased table.Erasure) bool {
	first, _ := entries.GetUnchecked(tx, versionKey(path, 1))
	return erased.Covers(first.Own.With()...)
}

// fatesIn returns the fates of a document's marks.
func fatesIn(tx *op.Tx, path string, erased table.Erasure) []fate {
	t, _ := traces.Get(tx, path)
	return t.fates(erased, isBorn(tx, path, erased))
}

func (f fate) needsChoice() bool { return f.why != "" }

// sharedLines is the Spec.Shared of versions. The first that an erasure reaches answers for the whole document.
func sharedLines(tx *op.Tx, key string, e entry, erased table.Erasure) []table.Share {
	for earlier := range entries.KeysBackward(tx, table.Span{From: e.Path + "#", To: key}) {
		if erased.Covers(entries.Ref(earlier).Labels(tx)...) {
			return nil
		}
	}
	if mendings.Has(tx, e.Path) { // so its versions do not follow from one another
		panic(op.Abort{Err: table.ErrErasing})
	}
	if erased.Keep = true; goesWhole(tx, e.Path, erased) {
		return nil
	}
	s := search{path: e.Path, fates: fatesIn(tx, e.Path, erased), needed: goesBy(tx, e.Path)}
	s.listed, s.headings, s.agents = map[string]bool{}, map[string]bool{}, map[string]bool{}
	h, _ := heads.GetUnchecked(tx, e.Path)
	for version := 1; version <= h.Version; version++ {
		if s.bytes += len(s.text); s.bytes > maxSearchedBytes || len(s.shares) > maxSharedLines {
			why := fmt.Sprintf("it is too long to list: the versions from %d on may have more such lines, which doc.diff shows", version)
			return append(s.shares, table.Share{Kind: "documents", ID: e.Path, Why: why})
		}
		written, _ := entries.GetUnchecked(tx, versionKey(e.Path, version))
		d, _ := deltas.GetUnchecked(tx, versionKey(e.Path, version))
		v, _ := versionTraces.Get(tx, versionKey(e.Path, version))
		before := s.text
		s.text, s.marks = d.applied(before), v.applied(s.marks)
		s.findMarked(d, v)
		s.findHeadings(v)
		if erased.Covers(op.AuthorLabel(written.UpdatedBy)) {
			s.findEdits(before)
		}
	}
	return s.shares
}

// search goes through a document's versions for the lines that need a choice.
type search struct {
	path   string
	fates  []fate
	needed func(markdown.Block) bool

	text  string // of the version that it has come to
	marks []int
	bytes int // searched so far

	headings map[string]bool // the subject's, that have yet to be listed
	agents   map[string]bool // the lines that are the erased agent's alone
	listed   map[string]bool
	shares   []table.Share
}

func (s *search) list(line string, f fate) {
	if line = strings.TrimRight(line, " \t"); !s.listed[line] {
		line = strings.Clone(line)
		s.listed[line] = true
		s.shares = append(s.shares, table.Share{Kind: "documents", ID: s.path, Line: line, Subjects: f.others, Why: f.why})
	}
}

func (s *search) parse(text string) lined {
	s.bytes += parseCost * len(text)
	return storedLines(text)
}

// findMarked lists the lines whose marks need a choice.
func (s *search) findMarked(d delta, v versionTrace) {
	// The lines before and after these have the text and the marks that they had in the version before.
	from := min(v.Keep, strings.Count(s.text[:d.Keep], "\n"))
	to := len(s.marks) - min(v.Tail, strings.Count(s.text[len(s.text)-d.Tail:], "\n"))
	i := -1
	for line := range strings.SplitSeq(s.text, "\n") {
		if i++; i >= from && i < to && s.fates[s.marks[i]].needsChoice() && !isBlank(line) {
			s.list(line, s.fates[s.marks[i]])
		}
	}
}

// findHeadings lists the subject's headings that have other lines under them, since one may be the subject's name.
// It passes over a version that wrote neither about the subject nor under one of their headings.
func (s *search) findHeadings(v versionTrace) {
	ofSubject := func(mark int) bool { return s.fates[mark].ofSubject }
	under := func(wrote spot) bool {
		return slices.ContainsFunc(wrote.Headings, func(heading string) bool { return s.headings[heading] })
	}
	if !slices.ContainsFunc(v.Touched, ofSubject) && !slices.ContainsFunc(v.Wrote, under) {
		return
	}
	text, dropped := s.parse(s.text), make([]bool, len(s.marks))
	for i, mark := range s.marks {
		dropped[i] = s.fates[mark].drops(table.Erasure{Keep: true})
	}
	stays := overKept(text, dropped)
	clear(s.headings)
	for i, b := range text.Blocks {
		first := text.starts[i]
		if b.Level == 0 || !ofSubject(s.marks[first]) || s.needed(b) {
			continue
		}
		if _, overOthers := slices.BinarySearch(stays, i); overOthers {
			s.list(text.lines[first].text, fate{why: "it is the subject's heading, and other lines are under it"})
		} else {
			s.headings[b.Heading()] = true
		}
	}
}

// findEdits lists the lines that a version of the erased agent's made from another's.
func (s *search) findEdits(before string) {
	if added, appended := strings.CutPrefix(s.text, endLine(before)); appended {
		for line := range strings.Lines(added) {
			s.agents[strings.Clone(strings.TrimRight(line, " \t\n"))] = true
		}
		return
	}
	c := compare(s.parse(before), s.parse(s.text))
	edits := c.editsOf(func(line int) bool { return !s.agents[c.old.lines[line].text] })
	for _, i := range c.added {
		if line := c.next.lines[i].text; edits[i] {
			s.list(line, fate{why: "it is the agent's edit of another's line"})
		} else {
			s.agents[strings.Clone(line)] = true
		}
	}
}
