package doc

import (
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// An erasure that reaches any record of a document rewrites all its versions, a step at a time.
var keepers = []*op.Keeper{
	op.Keep(heads, "documents", op.Care[head]{Mend: mendDocument[head]}),
	op.Keep(entries, "document_versions", op.Care[entry]{Mend: mendDocument[entry], Takes: takesPath}),
	op.Keep(texts, "document_texts", op.Care[delta]{Mend: mendDocument[delta]}),
	op.Keep(deltas, "document_texts", op.Care[delta]{Mend: mendDocument[delta]}),
	op.Keep(mendings, "", op.Care[mending]{Mend: mendDocument[mending]}),
}

// mending is how far an erasure has come in a document.
type mending struct {
	Done  int         `json:"done"`  // versions
	Whole bool        `json:"whole"` // nothing of it stays
	Spots []lastWrite `json:"spots"` // of the versions that are done
	Trace tracer      `json:"trace"`
	For   []op.Label  `json:"for"`
}

// Labels make the erasure come back until the work is done.
func (m mending) Labels() []op.Label { return m.For }

var mendings = table.New[mending]("doc.mending") // by path

// One step rewrites at most this many versions, or this much text.
const (
	mendedPerStep      = 200
	mendedBytesPerStep = 2 << 20
)

// headOf refuses a document that an erasure or an import has yet to finish with.
func headOf(tx *op.Tx, path string) head {
	if table.Erasing(tx) != nil && (mendings.Has(tx, path) || entries.AnyErasing(tx, table.Prefix(path+"#"))) {
		panic(op.Abort{Err: table.ErrErasing})
	}
	h, found := heads.Get(tx, path)
	if found && !deltas.Has(tx, versionKey(path, h.Version)) {
		panic(op.Abort{Err: errArriving})
	}
	return h
}

// goesWhole reports whether an erasure leaves no version's own text.
func goesWhole(tx *op.Tx, path string, gone op.Selection) bool {
	for _, e := range entries.Scan(tx, table.Prefix(path+"#")) {
		if s := e.share(gone); s != theirs && s != presumed { // the first is never presumed
			return false
		}
	}
	return true
}

// takesPath has the path of a document that goes whole taken out of the audit trail.
func takesPath(tx *op.Tx, _ string, e entry, gone op.Selection) []op.Label {
	if e.Version.Version == 1 && goesWhole(tx, e.Path, gone) {
		return []op.Label{op.Label(op.Resource("doc", e.Path))}
	}
	return nil
}

func mendDocument[T any](tx *op.Tx, key string, record T, gone op.Selection) bool {
	labels := slices.DeleteFunc(any(record).(op.Labelled).Labels(), func(l op.Label) bool { return !gone.Covers(l) })
	if len(labels) == 0 { // an earlier step has seen to it
		return true
	}
	path, _, _ := strings.Cut(key, "#")
	m, begun := mendings.Look(tx, path)
	if !begun {
		m = mending{Whole: goesWhole(tx, path, gone), For: labels}
	}
	h, _ := heads.Look(tx, path)
	if m.Whole {
		m.removeVersions(tx, path, h)
	} else {
		m.rewriteVersions(tx, path, h, gone)
	}

	switch {
	case m.Done < h.Version:
		mendings.Put(tx, path, m)
		return true
	case m.Whole:
		heads.Delete(tx, path)
		texts.Delete(tx, path)
	default:
		h.About, h.Spots = h.Without(gone), m.Spots
		heads.Put(tx, path, h)
		texts.Put(tx, path, delta{Text: m.Trace.Clean, About: h.About})
	}
	mendings.Delete(tx, path)
	return true
}

var whenErased []func(tx *op.Tx, run, path string)

// WhenErased declares, at package level, what to do for each run that wrote a document that is erased whole.
func WhenErased(forget func(tx *op.Tx, run, path string)) struct{} {
	whenErased = append(whenErased, forget)
	return struct{}{}
}

func (m *mending) removeVersions(tx *op.Tx, path string, h head) {
	for last := min(m.Done+mendedPerStep, h.Version); m.Done < last; m.Done++ {
		key := versionKey(path, m.Done+1)
		if e, _ := entries.Look(tx, key); e.Run != "" {
			for _, forget := range whenErased {
				forget(tx, e.Run, path)
			}
		}
		entries.Delete(tx, key)
		deltas.Delete(tx, key)
	}
}

func (m *mending) rewriteVersions(tx *op.Tx, path string, h head, gone op.Selection) {
	for bytes, last := 0, min(m.Done+mendedPerStep, h.Version); m.Done < last && bytes < mendedBytesPerStep; m.Done++ {
		key := versionKey(path, m.Done+1)
		e, _ := entries.Look(tx, key)
		d, _ := deltas.Look(tx, key)
		share, before, headings := e.share(gone), m.Trace.Clean, m.Trace.Headings
		wasMarked := m.Trace.Text != before
		m.Trace.advance(d.applied(m.Trace.Text), share, m.Done == 0)
		bytes += len(m.Trace.Text)

		if share != none || wasMarked || m.Trace.Text != m.Trace.Clean {
			if m.Done%wholeEvery == 0 {
				before = ""
			}
			if wasMarked || m.Trace.Text != m.Trace.Clean {
				e.Wrote = slices.DeleteFunc(e.Wrote, func(s spot) bool { return !hasHeadings(headings, s) && !hasHeadings(m.Trace.Headings, s) })
			}
			e.forget(gone, share == theirs || m.Trace.added)
			d = between(before, m.Trace.Clean)
			d.About = e.About
			entries.Put(tx, key, e)
			deltas.Put(tx, key, d)
		}
		m.Spots = withWrite(m.Spots, e)
	}
}

// hasHeadings reports whether a spot names only headings that a text has.
func hasHeadings(sorted []string, s spot) bool {
	return !slices.ContainsFunc(s.Headings, func(heading string) bool {
		_, found := slices.BinarySearch(sorted, heading)
		return !found
	})
}

// forget takes what is gone out of a version's entry, with the reason if that may speak of it.
func (e *entry) forget(gone op.Selection, reason bool) {
	if e.About, e.Own = e.Without(gone), e.Own.Without(gone); reason {
		e.Reason = ""
	}
	if gone.Covers(op.AuthorLabel(e.UpdatedBy)) {
		e.UpdatedBy = op.Erased
	}
}
