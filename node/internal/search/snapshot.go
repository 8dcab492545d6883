package search

import (
	"slices"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// MaxSelectTime is how long a snapshot may be searched. The index's writer waits meanwhile.
const MaxSelectTime = 5 * time.Second

// Snapshot is an index of documents with attributes, as one caller sees it in one state of the store.
//
// The index may be behind that state or ahead of it. So the records in which they differ are
// read again, into a small index of the snapshot's own, and a search goes through both.
type Snapshot struct {
	layers   [2]*layer // the shared index, and then the snapshot's own
	readable func(table.Ref) bool
	analyzer Analyzer
	totals   *Totals // once they are counted

	spent    int // since the last look at the clock
	deadline time.Time
}

// layer is one of a snapshot's indexes.
type layer struct {
	*Index
	snapshot *Snapshot
	replaced map[uint32]bool
	shown    bitmap // nil until every document has been judged
}

// Snapshot holds up the index's writer until Close. A nil readable stands for a caller who may read every record.
func (x *Index) Snapshot(readable func(table.Ref) bool) *Snapshot {
	x.mu.RLock()
	s := &Snapshot{readable: readable, deadline: time.Now().Add(MaxSelectTime)}
	s.layers[0] = &layer{Index: x, snapshot: s, replaced: map[uint32]bool{}}
	s.layers[1] = &layer{Index: NewIndex(x.language), snapshot: s}
	return s
}

// Close ends the snapshot.
func (s *Snapshot) Close() { s.layers[0].mu.RUnlock() }

// Expired returns the records of which some part has expired since the index read them.
func (s *Snapshot) Expired(now int64) (refs []table.Ref) {
	x := s.layers[0]
	x.expiries.Scan(func(e expiry) bool {
		if e.until <= now {
			refs = append(refs, x.documents[e.slot].ref)
		}
		return e.until <= now
	})
	return refs
}

// Replace is Index.Put for this snapshot alone. Call it before any search.
func (s *Snapshot) Replace(ref table.Ref, documents ...Document) {
	for slot := range s.layers[0].slotsOf(ref) {
		s.layers[0].replaced[slot] = true
	}
	s.layers[1].Put(&s.analyzer, ref, documents...)
}

// Totals counts the readable documents. It visits them only if some may be hidden.
func (s *Snapshot) Totals() Totals {
	if s.totals != nil {
		return *s.totals
	}
	t := &Totals{}
	for _, l := range s.layers {
		if s.readable == nil {
			t.Documents, t.Unfit, t.Words = t.Documents+l.totals.Documents, t.Unfit+l.totals.Unfit, t.Words+l.totals.Words
			for slot := range l.replaced {
				t.count(l.Index, slot, -1)
			}
			continue
		}
		shown := make(bitmap, len(l.used))
		for _, slot := range l.keep(l.all(), (*layer).isReadable) {
			shown.add(slot)
			t.count(l.Index, slot, +1)
		}
		l.shown = shown
	}
	s.totals = t
	return *t
}

func (l *layer) isReadable(slot uint32) bool {
	if l.shown != nil {
		return l.shown.has(slot)
	}
	return !l.replaced[slot] && (l.snapshot.readable == nil || l.snapshot.readable(l.documents[slot].ref))
}

// shows reports whether a document may be a match.
func (l *layer) shows(slot uint32) bool {
	return !l.documents[slot].attributes.unfit && l.isReadable(slot)
}

func (l *layer) all() []uint32 {
	l.spend(len(l.documents))
	return l.used.slots()
}

func (l *layer) keep(slots []uint32, passes func(*layer, uint32) bool) []uint32 {
	return slices.DeleteFunc(slots, func(slot uint32) bool {
		l.spend(1)
		return !passes(l, slot)
	})
}

var errTooSlow = op.TooLarge("the search has run for more than %v; narrow it with a tag or a range, or use fewer patterns", MaxSelectTime)

// spend counts small steps of work, and ends the call if its time is up.
func (l *layer) spend(steps int) {
	const stepsPerLook = 1 << 12
	s := l.snapshot
	if s.spent += steps; s.spent >= stepsPerLook {
		if s.spent = 0; time.Now().After(s.deadline) {
			panic(op.Abort{Err: errTooSlow})
		}
	}
}
