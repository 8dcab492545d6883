package doc

import (
	"fmt"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// These bound the search of one document's versions for shared lines.
const (
	maxSharedLines   = 10_000
	maxSearchedBytes = 1 << 30
)

// fate is what an erasure is to the lines that have one mark.
type fate struct {
	reached bool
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
		f := fate{reached: true, others: erased.Others(about.With()...)}
		switch own := erased.Covers(op.About{Subjects: m.Own}.With(op.AuthorLabel(m.By))...); {
		case !own && !erased.Covers(about.With()...) && (!born || m.tagged() || m.By == ""):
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

// sharedFates returns the fates of a document's marks, or nil if none needs a choice.
func sharedFates(tx *op.Tx, path string, erased table.Erasure) []fate {
	t, _ := traces.Get(tx, path)
	fates := t.fates(erased, isBorn(tx, path, erased))
	for _, f := range fates {
		if f.why != "" {
			return fates
		}
	}
	return nil
}

// sharedLines is the Spec.Shared of versions. The first that an erasure reaches answers for the whole document.
func sharedLines(tx *op.Tx, key string, e entry, erased table.Erasure) (shares []table.Share) {
	for earlier := range entries.KeysBackward(tx, table.Span{From: e.Path + "#", To: key}) {
		if erased.Covers(entries.Ref(earlier).Labels(tx)...) {
			return nil
		}
	}
	fates := sharedFates(tx, e.Path, erased)
	if fates == nil {
		return nil
	}
	h, _ := heads.GetUnchecked(tx, e.Path)
	text, marks, listed, searched := "", []int(nil), map[string]bool{}, 0
	for version := 1; version <= h.Version; version++ {
		if searched += len(text); searched > maxSearchedBytes || len(shares) > maxSharedLines {
			why := fmt.Sprintf("it is too long to list: the versions from %d on may have more such lines, which doc.diff shows", version)
			return append(shares, table.Share{Kind: "documents", ID: e.Path, Why: why})
		}
		d, _ := deltas.GetUnchecked(tx, versionKey(e.Path, version))
		v, _ := versionTraces.Get(tx, versionKey(e.Path, version))
		text, marks = d.applied(text), v.applied(marks)
		// The lines before and after these have the text and the marks that they had in the version before.
		from := min(v.Keep, strings.Count(text[:d.Keep], "\n"))
		to := len(marks) - min(v.Tail, strings.Count(text[len(text)-d.Tail:], "\n"))
		i := -1
		for line := range strings.SplitSeq(text, "\n") {
			if i++; i < from || i >= to || fates[marks[i]].why == "" || isBlank(line) || listed[line] {
				continue
			}
			f := fates[marks[i]]
			listed[line] = true
			shares = append(shares, table.Share{Kind: "documents", ID: e.Path, Line: strings.Clone(line), Subjects: f.others, Why: f.why})
		}
	}
	return shares
}
