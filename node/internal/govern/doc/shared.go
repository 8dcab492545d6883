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
		about := t.subjectsOf(m)
		f := fate{reached: true, ofSubject: erased.Erases(about.With()...), others: erased.Others(about.And(op.About{}).With()...)}
		switch own := erased.Erases(op.About{Subjects: m.Own}.With(op.AuthorLabel(m.By))...); {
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
	return erased.Erases(first.Own.With()...)
}

// fatesIn returns the fates of a document's marks.
func fatesIn(tx *op.Tx, path string, erased table.Erasure) []fate {
	t, _ := traces.Get(tx, path)
	return t.fates(erased, isBorn(tx, path, erased))
}

func (f fate) needsChoice() bool { return f.why != "" }

// sharedLines is the Spec.Shared of documents.
func sharedLines(tx *op.Tx, path string, h head, erased table.Erasure) []table.Share {
	if mendings.Has(tx, path) { // so its versions do not follow from one another
		panic(op.Abort{Err: table.ErrErasing})
	}
	if erased.Keep = true; goesWhole(tx, path, erased) {
		return nil
	}
	s := search{walk: walk{tx: tx, path: path}, fates: fatesIn(tx, path, erased), needed: goesBy(tx, path)}
	s.listed, s.headings, s.agents = map[string]bool{}, map[string]bool{}, map[string]bool{}
	ofAgent := slices.ContainsFunc(erased.Selection, func(l op.Label) bool { return l == op.AuthorLabel(l.Name()) })
	for s.version < h.Version {
		if s.bytes > maxSearchedBytes || len(s.shares) > maxSharedLines {
			why := fmt.Sprintf("it is too long to list: the versions from %d on may have more such lines, which doc.diff shows", s.version+1)
			return append(s.shares, table.Share{Kind: "documents", ID: path, Why: why})
		}
		s.next()
		s.findHeadings(s.findMarked())
		if !ofAgent {
			continue
		}
		if e, _ := entries.GetUnchecked(tx, versionKey(path, s.version)); erased.Covers(op.AuthorLabel(e.UpdatedBy)) {
			s.findEdits()
		}
	}
	return s.shares
}

// search goes through a document's versions for the lines that need a choice.
type search struct {
	walk
	fates  []fate
	needed func(markdown.Block) bool
	bytes  int // searched so far

	blocks   map[string]bool // the ids of those in the last version that was parsed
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

// effect is what the lines that a version changed may do to the subject's headings.
type effect struct {
	reshapes bool // one may be, or may have been, a heading or what hides one
	stays    bool // one would stay if what is shared were kept
}

// findMarked lists the changed lines whose marks need a choice.
func (s *search) findMarked() (e effect) {
	for line, mark := range s.changed() {
		s.bytes += len(line)
		if isBlank(line) {
			continue
		}
		f := s.fates[mark]
		if f.needsChoice() {
			s.list(line, f)
		}
		e.reshapes, e.stays = e.reshapes || mayShape(line), e.stays || !f.drops(table.Erasure{Keep: true})
	}
	for line := range strings.Lines(s.replaced) {
		e.reshapes = e.reshapes || mayShape(line)
	}
	return e
}

// mayShape reports whether a line may be a heading, its underline, a code fence or the start of HTML.
func mayShape(line string) bool {
	line = strings.TrimSpace(line)
	return line != "" && (strings.ContainsAny(line[:1], "#=`~<") || strings.Trim(line, "-") == "")
}

// findHeadings lists the subject's headings that have other lines under them, since one may be the subject's name.
// Parsing is slow, so it passes over a version that can neither have made such a heading nor have put a line that stays under one.
func (s *search) findHeadings(e effect) {
	ofSubject := func(mark int) bool { return s.fates[mark].ofSubject }
	under := slices.ContainsFunc(s.trace.Wrote, func(wrote spot) bool {
		return slices.ContainsFunc(wrote.Headings, func(heading string) bool { return s.headings[heading] })
	})
	reshapes := e.reshapes || slices.ContainsFunc(s.trace.Wrote, func(wrote spot) bool { return !s.blocks[wrote.id()] })
	mayMake, mayCover := reshapes && slices.ContainsFunc(s.trace.Touched, ofSubject), under && (reshapes || e.stays)
	if !mayMake && !mayCover {
		return
	}
	text, dropped := s.parse(string(s.text)), make([]bool, len(s.marks))
	s.blocks = setOf(text.ids)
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
func (s *search) findEdits() {
	if added, only := s.inserted(); only {
		for line := range strings.Lines(added) {
			s.agents[strings.Clone(strings.TrimRight(line, " \t\n"))] = true
		}
		return
	}
	c := compare(s.parse(s.before()), s.parse(string(s.text)))
	edits := c.editsOf(func(line int) bool { return !s.agents[c.old.lines[line].text] })
	for _, i := range c.added {
		if line := c.next.lines[i].text; edits[i] {
			s.list(line, fate{why: "it is the agent's edit of another's line"})
		} else {
			s.agents[strings.Clone(line)] = true
		}
	}
}
