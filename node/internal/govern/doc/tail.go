package doc

import (
	"cmp"
	"slices"

	"folkmoot/node/internal/op"
)

// tail lets an append to a long document cost what its lines do.
//
// While a document has a tail, an append stores only its version and the short records: the tail, and a head and a
// trace that have just the latest spots. The long ones stay as they were, and readers bring them up to date:
//
//	texts         the text of version Base, to which the later deltas apply
//	earlierHeads  the head's other spots
//	earlierTraces the trace's other spots, and the marks of version Base
//
// Any other write settles the document: it stores the long records afresh. So does an append, once in a while.
type tail struct {
	abridgement
	Base int `cbor:"base"`
	// BySection is set once an append may have been meant for some other place than the end.
	BySection bool `cbor:"by_section,omitempty"`
	// Inserted is set once an append has gone there, so that later lines are not always further down.
	Inserted bool `cbor:"inserted,omitempty"`
	// Prints are the latest fingerprints, which have yet to fill a page.
	Prints prints `cbor:"prints,omitempty"`
	// About has the subjects that appends have brought since Base. The stored text has the labels of the others.
	op.About
}

const (
	minTailedBytes = 2 << 10
	// A document is settled after one append for each bytesPerAppend that it has. So settling adds
	// the same to the cost of an append at any length, and a read applies few deltas for its length.
	bytesPerAppend = 256
	// A short head or trace starts with recentSpots, and is merged into the long one when it has maxShortSpots.
	recentSpots   = 8
	maxShortSpots = 24
)

// isDue reports whether the version after this one must settle the document.
func (t tail) isDue(version int) bool {
	bytes, _ := t.size()
	return version-t.Base >= bytes/bytesPerAppend
}

// mergeSpots returns all the spots, given the latest and those as of an earlier version.
func mergeSpots(latest, earlier []lastWrite, asOf int) []lastWrite {
	spots, written := []lastWrite{}, map[string]bool{}
	for _, w := range latest {
		if w.Version > asOf {
			spots, written[w.id()] = append(spots, w), true
		}
	}
	spots = append(spots, slices.DeleteFunc(earlier, func(w lastWrite) bool { return written[w.id()] })...)
	return spots[:min(len(spots), maxSpots)]
}

// whole returns a stored head with all its spots.
func (h head) whole(tx *op.Tx, path string) head {
	if earlier, ok := earlierHeads.Get(tx, path); ok {
		h.Spots = mergeSpots(h.Spots, earlier.Spots, earlier.Version)
	}
	return h
}

// whole returns a stored trace with all its spots. Its Lines may be those of an earlier version: see marksAt.
func (t trace) whole(tx *op.Tx, path string) trace {
	if earlier, ok := earlierTraces.Get(tx, path); ok {
		t.Spots = mergeSpots(t.Spots, earlier.Spots, earlier.Version)
		t.Lines, t.LinesAt, t.Removed = earlier.Lines, earlier.LinesAt, earlier.Removed
	}
	return t
}

// catchUp gives a whole trace the marks of the current text.
func (t *trace) catchUp(tx *op.Tx, path string) {
	t.Lines, t.LinesAt = t.marksAt(tx, path, t.Version), 0
}

// tailOf tells the audit trail of no subject, as storedHead does.
func tailOf(tx *op.Tx, path string) (tail, bool) { return tails.GetUnchecked(tx, path) }

// base returns the version whose text is stored whole. The tail is zero for a document that has none.
func (t tail) base(h head) int { return cmp.Or(t.Base, h.Version) }

// storeApart stores a whole head and trace, each as a long record and a short one.
func storeApart(tx *op.Tx, path string, h head, t trace) {
	earlierHeads.Put(tx, path, head{Version: h.Version, Spots: h.Spots})
	h.Spots = h.Spots[:min(len(h.Spots), recentSpots)]
	if t.Version > 0 {
		earlierTraces.Put(tx, path, trace{Version: t.Version, Spots: t.Spots, Lines: t.Lines, LinesAt: t.LinesAt, Removed: t.Removed})
		t.Spots = t.Spots[:min(len(t.Spots), recentSpots)]
	}
	storeShort(tx, path, h, t)
}

func storeShort(tx *op.Tx, path string, h head, t trace) {
	storeTogether(tx, path, h, trace{Version: t.Version, Marks: t.Marks, Spots: t.Spots})
}

func storeTogether(tx *op.Tx, path string, h head, t trace) {
	heads.Put(tx, path, h)
	if t.Version > 0 {
		traces.Put(tx, path, t)
	}
}

// dropTail leaves the caller to store the document's head, text and trace whole.
func dropTail(tx *op.Tx, path string) {
	if tails.Has(tx, path) {
		tails.DeleteMoved(tx, path)
		earlierHeads.Delete(tx, path)
		earlierTraces.Delete(tx, path)
		dropPrints(tx, path)
	}
}

// settle stores a document that has a tail as one that has none.
func settle(tx *op.Tx, path string) {
	if !tails.Has(tx, path) {
		return
	}
	h, _ := heads.GetUnchecked(tx, path)
	t, _ := traces.Get(tx, path)
	t = t.whole(tx, path)
	t.catchUp(tx, path)
	texts.Put(tx, path, delta{Text: textAt(tx, path, h, h.Version), About: h.About})
	storeTogether(tx, path, h.whole(tx, path), t)
	dropTail(tx, path)
}
