package doc

import (
	"slices"

	"folkmoot/node/internal/govern/worklog"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// mending is how far an erasure has come in a document.
type mending struct {
	Done  int         `json:"done"`  // versions
	Whole bool        `json:"whole"` // nothing of it stays
	Spots []lastWrite `json:"spots"` // of the versions that are done
	Trace tracer      `json:"trace"`
	For   []op.Label  `json:"for"` // its labels, which make the erasure come back until the work is done
}

// One step rewrites at most this many versions, or this much text.
const (
	mendedPerStep      = 200
	mendedBytesPerStep = 2 << 20
)

// goesWhole reports whether an erasure leaves no version's own text.
func goesWhole(tx *op.Tx, path string, erased op.Selection) bool {
	for _, e := range entries.ScanUnchecked(tx, table.Prefix(path+"#")) {
		if s := e.share(erased); s != theirs && s != presumed { // the first is never presumed
			return false
		}
	}
	return true
}

// erasesPath has the path of a document that goes whole taken out of the audit trail.
func erasesPath(tx *op.Tx, _ string, e entry, erased op.Selection) []op.Label {
	if e.Version.Version == 1 && goesWhole(tx, e.Path, erased) {
		return []op.Label{op.Label(op.Resource("doc", e.Path))}
	}
	return nil
}

// mender returns a table's Spec.Mend. An erasure that reaches any record of a document rewrites all its versions, a step at a time.
func mender[T any](t table.Table[T]) func(*op.Tx, string, T, op.Selection) bool {
	return func(tx *op.Tx, key string, _ T, erased op.Selection) bool {
		if labels := slices.DeleteFunc(t.Ref(key).Labels(tx), func(l op.Label) bool { return !erased.Covers(l) }); len(labels) > 0 {
			mendDocument(tx, pathOf(key), labels, erased)
		}
		return true
	}
}

// mendDocument takes one step. The labels are those by which the erasure found the document.
func mendDocument(tx *op.Tx, path string, labels []op.Label, erased op.Selection) {
	m, begun := mendings.GetUnchecked(tx, path)
	if !begun {
		m = mending{Whole: goesWhole(tx, path, erased), For: labels}
	}
	h, _ := heads.GetUnchecked(tx, path)
	if m.Whole {
		m.removeVersions(tx, path, h)
	} else {
		m.rewriteVersions(tx, path, h, erased)
	}

	switch {
	case m.Done < h.Version:
		mendings.Put(tx, path, m)
		return
	case m.Whole:
		heads.Delete(tx, path)
	default:
		h.About, h.Spots = h.Without(erased), m.Spots
		heads.Put(tx, path, h)
		texts.Put(tx, path, delta{Text: m.Trace.Clean, About: h.About})
	}
	mendings.Delete(tx, path)
}

func (m *mending) removeVersions(tx *op.Tx, path string, h head) {
	for last := min(m.Done+mendedPerStep, h.Version); m.Done < last; m.Done++ {
		key := versionKey(path, m.Done+1)
		if e, _ := entries.GetUnchecked(tx, key); e.Run != "" {
			worklog.Forget(tx, e.Run, path)
		}
		entries.Delete(tx, key)
		deltas.Delete(tx, key)
	}
}

func (m *mending) rewriteVersions(tx *op.Tx, path string, h head, erased op.Selection) {
	for bytes, last := 0, min(m.Done+mendedPerStep, h.Version); m.Done < last && bytes < mendedBytesPerStep; m.Done++ {
		key := versionKey(path, m.Done+1)
		e, _ := entries.GetUnchecked(tx, key)
		d, _ := deltas.GetUnchecked(tx, key)
		share, before, headings := e.share(erased), m.Trace.Clean, m.Trace.Headings
		wasMarked := m.Trace.Text != before
		m.Trace.advance(d.applied(m.Trace.Text), share, m.Done == 0)
		bytes += len(m.Trace.Text)

		if share != none || wasMarked || m.Trace.Text != m.Trace.Clean {
			if m.Done%wholeEvery == 0 {
				before = ""
			}
			if wasMarked || m.Trace.Text != m.Trace.Clean {
				e.Wrote = slices.DeleteFunc(e.Wrote, func(s spot) bool {
					return !hasHeadings(headings, s) && !hasHeadings(m.Trace.Headings, s)
				})
			}
			e.forget(erased, share == theirs || m.Trace.added)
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

// forget takes what is erased out of a version's entry, with the reason if that may speak of it.
func (e *entry) forget(erased op.Selection, reason bool) {
	if e.About, e.Own = e.Without(erased), e.Own.Without(erased); reason {
		e.Reason = ""
	}
	if erased.Covers(op.AuthorLabel(e.UpdatedBy)) {
		e.UpdatedBy = op.Erased
	}
}
