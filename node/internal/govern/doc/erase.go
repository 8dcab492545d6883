package doc

import (
	"slices"

	"folkmoot/node/internal/govern/markdown"
	"folkmoot/node/internal/govern/worklog"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// mending is how far an erasure has come in a document. It rewrites every version, and then traces each anew.
type mending struct {
	Done   int         `json:"done"`             // versions
	Traced int         `json:"traced,omitempty"` // versions
	Whole  bool        `json:"whole"`            // nothing of it stays
	Spots  []lastWrite `json:"spots"`            // of the versions that are done
	Last   mended      `json:"trace"`
	// Unnamed is set once a line has been kept that no other subject's tag closes, so that op.Erased must.
	Unnamed bool       `json:"unnamed,omitempty"`
	For     []op.Label `json:"for"` // its labels, which make the erasure come back until the work is done
}

// mended is the last version that is done.
type mended struct {
	Text    string `json:"text"`   // as it was written
	Dropped []bool `json:"marked"` // for each of its lines
	Trace   trace  `json:"-" cbor:"marks"`
	// Born is set if the first version was tagged with the subject.
	Born bool `json:"born"`
	// Edits are the lines that an erased agent made from another's, and that stay.
	Edits map[int]bool `json:"edits,omitempty"`

	cleaned // Text without the dropped lines
}

// One step rewrites at most this many versions, or this much text.
const (
	mendedPerStep      = 200
	mendedBytesPerStep = 512 << 10
	// mendCost is how many times a byte of that text counts against a table.Budget, so that a batch takes one full step.
	mendCost = 4
)

// isTheirs reports whether the write was tagged with the subject, or made by the agent.
func (e entry) isTheirs(erased table.Erasure) bool {
	return erased.Erases(e.Own.With(op.AuthorLabel(e.UpdatedBy))...)
}

// goesWhole reports whether an erasure leaves no version's own text.
func goesWhole(tx *op.Tx, path string, erased table.Erasure) bool {
	for _, e := range entries.ScanUnchecked(tx, table.Prefix(path+"#")) {
		if untagged := len(e.Own.Subjects) == 0 && erased.Erases(e.With()...); !untagged && !e.isTheirs(erased) {
			return false
		}
	}
	return !erased.Keep || !slices.ContainsFunc(fatesIn(tx, path, erased), fate.needsChoice)
}

// erasesPath has the path of a document that goes whole taken out of the audit trail.
func erasesPath(tx *op.Tx, path string, _ head, erased table.Erasure) []op.Label {
	if goesWhole(tx, path, erased) {
		return []op.Label{op.Label(op.Resource("doc", path))}
	}
	return nil
}

// mender returns a table's Spec.Mend. An erasure that reaches any record of a document rewrites all its versions, a step at a time.
func mender[T any](t table.Table[T]) func(*op.Tx, string, T, table.Erasure) bool {
	return func(tx *op.Tx, key string, _ T, erased table.Erasure) bool {
		if labels := slices.DeleteFunc(t.Ref(key).Labels(tx), func(l op.Label) bool { return !erased.Covers(l) }); len(labels) > 0 {
			mendDocument(tx, pathOf(key), labels, erased)
		}
		return true
	}
}

// mendDocument takes one step. The labels are those by which the erasure found the document.
func mendDocument(tx *op.Tx, path string, labels []op.Label, erased table.Erasure) {
	m, begun := mendings.GetUnchecked(tx, path)
	if !begun {
		settle(tx, path)
		m = mending{Whole: goesWhole(tx, path, erased), For: labels, Last: mended{Born: isBorn(tx, path, erased)}}
	}
	h, _ := heads.GetUnchecked(tx, path)
	if m.Whole {
		m.removeVersions(tx, path, h)
	} else {
		m.rewriteVersions(tx, path, h, erased)
	}
	h.About = m.retag(h.About, erased)
	needsTrace := !m.Whole && len(h.Subjects) > 0
	if needsTrace && m.Done == h.Version {
		var err error
		m.Traced, err = retrace(tx, path, m.Traced+1, min(m.Traced+mendedPerStep, h.Version))
		tx.Check(err)
	}

	switch {
	case m.Done < h.Version, needsTrace && m.Traced < h.Version:
		mendings.Put(tx, path, m)
		return
	case m.Whole:
		heads.Delete(tx, path)
	default:
		h.Spots = m.Spots
		heads.Put(tx, path, h)
		texts.Put(tx, path, delta{Text: m.Last.Clean, About: h.About})
	}
	if !needsTrace {
		traces.Delete(tx, path)
	}
	mendings.Delete(tx, path)
}

// retag returns the subjects of a version, and of all before it, as the erasure leaves them.
func (m *mending) retag(about op.About, erased table.Erasure) op.About {
	rest := erased.Spared(about)
	if m.Unnamed && len(rest.Subjects) < len(about.Subjects) && !erased.Covers(op.SubjectLabel(op.Erased)) {
		return rest.And(op.About{Subjects: []op.Subject{op.Erased}})
	}
	return rest
}

func (m *mending) removeVersions(tx *op.Tx, path string, h head) {
	for last := min(m.Done+mendedPerStep, h.Version); m.Done < last; m.Done++ {
		key := versionKey(path, m.Done+1)
		if e, _ := entries.GetUnchecked(tx, key); e.Run != "" {
			worklog.Forget(tx, e.Run, path)
		}
		entries.Delete(tx, key)
		deltas.Delete(tx, key)
		versionTraces.Delete(tx, key)
	}
}

func (m *mending) rewriteVersions(tx *op.Tx, path string, h head, erased table.Erasure) {
	old, needed := storedLines(m.Last.Text), goesBy(tx, path)
	for bytes, last := 0, min(m.Done+mendedPerStep, h.Version); m.Done < last && bytes < mendedBytesPerStep; m.Done++ {
		key := versionKey(path, m.Done+1)
		e, _ := entries.GetUnchecked(tx, key)
		d, _ := deltas.GetUnchecked(tx, key)
		was, next := m.Last, storedLines(d.applied(old.Text))
		reached, unnamed := m.Last.advance(compare(old, next), e, erased, needed)
		e.Leftover = m.Last.leftover(next, was.Headings, e, erased)
		tx.CountRead(mendCost * len(next.Text))
		old, bytes, m.Unnamed = next, bytes+len(next.Text), m.Unnamed || unnamed || len(e.Leftover) > 0

		differs := was.Text != was.Clean || m.Last.Text != m.Last.Clean
		if differs {
			e.Wrote = slices.DeleteFunc(e.Wrote, func(s spot) bool { return !hasHeadings(was.Headings, s) && !hasHeadings(m.Last.Headings, s) })
			for _, s := range e.Wrote {
				m.Last.rename(s.Headings, was.cleaned)
			}
			m.Last.rename(e.Leftover, was.cleaned)
		}
		if differs || erased.Covers(e.With(op.AuthorLabel(e.UpdatedBy))...) {
			if m.Done%wholeEvery == 0 {
				was.Clean = ""
			}
			e.forget(erased, reached, unnamed)
			d = between(was.Clean, m.Last.Clean)
			e.About = m.retag(e.About, erased)
			d.About = e.About
			entries.Put(tx, key, e)
			deltas.Put(tx, key, d)
		}
		versionTraces.Delete(tx, key)
		m.Spots = withWrite(m.Spots, e)
	}
}

// advance moves on to the next version. It reports whether the erasure reaches a line that
// the version added, and whether it keeps one of the subject's that is about nobody else.
// A heading that passes needed keeps its text.
func (m *mended) advance(c change, e entry, erased table.Erasure, needed func(markdown.Block) bool) (reached, unnamed bool) {
	m.Trace.markLines(c, &e, nil)
	if blank := slices.Index(m.Trace.Lines, 0); blank >= 0 && e.Version.Version == 1 {
		// The empty text's only line has no writer, and would be left behind when the first version's others go.
		m.Trace.Lines[blank] = m.Trace.intern(mark{By: e.UpdatedBy, Own: e.Own.Subjects})
	}
	fates, dropped := m.Trace.fates(erased, m.Born), make([]bool, len(c.next.lines))
	edits := map[int]bool{}
	if erased.Keep && erased.Covers(op.AuthorLabel(e.UpdatedBy)) {
		edits = c.editsOf(func(line int) bool { return !m.Dropped[line] })
	}
	for i, number := range m.Trace.Lines {
		f, origin := fates[number], c.origins[i]
		if m.Edits[origin] {
			edits[i] = true
		}
		// An erasure that an earlier release began has no marks for the lines that it had dropped by then.
		dropped[i] = f.drops(erased) && !edits[i] || origin >= 0 && origin < len(m.Dropped) && m.Dropped[origin]
		if line := m.Trace.Marks[number]; f.reached && !isBlank(c.next.lines[i].text) {
			reached = reached || origin < 0
			isNew := origin < 0 || line.Replaces && line.By == e.UpdatedBy && slices.Equal(line.Own, e.Own.Subjects) && c.added == nil
			unnamed = unnamed || isNew && !dropped[i] && len(f.others) == 0 && erased.Erases(m.Trace.subjectsOf(line).With()...)
		}
	}
	m.Text, m.Dropped, m.Edits = c.next.Text, dropped, edits
	m.cleaned = without(c.next, dropped, func(block int) bool {
		first := c.next.starts[block]
		return !erased.Keep && fates[m.Trace.Lines[first]].ofSubject && !needed(c.next.Blocks[block])
	})
	return reached, unnamed
}

// leftover returns the headings that come into the clean text with a write that has no tag to close them.
func (m *mended) leftover(text lined, before []string, e entry, erased table.Erasure) []string {
	headings := slices.DeleteFunc(e.Leftover, func(heading string) bool { return !slices.Contains(m.Headings, heading) })
	if len(erased.Spared(e.Own).Subjects) > 0 {
		return headings
	}
	for i, b := range text.Blocks[1:] {
		first, own := text.starts[i+1], spot{Headings: []string{b.Heading()}}
		about := m.Trace.subjectsOf(m.Trace.Marks[m.Trace.Lines[first]])
		if m.Dropped[first] && erased.Erases(about.With()...) && hasHeadings(m.Headings, own) && !hasHeadings(before, own) {
			headings = append(headings, b.Heading())
		}
	}
	return headings
}

// hasHeadings reports whether a spot names only headings that a text has.
func hasHeadings(sorted []string, s spot) bool {
	return !slices.ContainsFunc(s.Headings, func(heading string) bool {
		_, found := slices.BinarySearch(sorted, heading)
		return !found
	})
}

// forget takes what is erased out of a version's entry, with the reason if that may speak of it.
// If unnamed is set, op.Erased takes the subject's place.
func (e *entry) forget(erased table.Erasure, reached, unnamed bool) {
	if reached || e.isTheirs(erased) {
		e.Reason = ""
	}
	if unnamed {
		e.Own = e.Own.And(op.About{Subjects: []op.Subject{op.Erased}})
	}
	if e.Own = erased.Spared(e.Own); erased.Covers(op.AuthorLabel(e.UpdatedBy)) {
		e.UpdatedBy = op.Erased
	}
}
