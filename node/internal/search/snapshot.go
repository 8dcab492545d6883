package search

import (
	"cmp"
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
	readable Readable
	sight    *Sight // of the shared index, or nil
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
	readable bitmap // nil until every document has been judged
}

// Readable reports whether a caller may read a document, given its Attributes.Data. A nil one stands for a caller who may read all.
type Readable func(ref table.Ref, data any) bool

// Snapshot holds up the index's writer until Close. The sight may be nil.
func (x *Index) Snapshot(readable Readable, sight *Sight) *Snapshot {
	x.mu.RLock()
	s := &Snapshot{readable: readable, sight: sight, deadline: time.Now().Add(MaxSelectTime)}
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

// Totals counts the readable documents.
func (s *Snapshot) Totals() Totals {
	if s.totals == nil {
		var t Totals
		s.layers[0].addTo(&t, s.sight)
		s.layers[1].addTo(&t, nil)
		s.totals = &t
	}
	return *s.totals
}

// addTo judges documents only if some may be hidden, and then only those that the sight has not.
func (l *layer) addTo(t *Totals, sight *Sight) {
	count, words, unfit := len(l.documents)-len(l.free)-1, l.words, l.terms.find(unfitTerm).size
	if l.snapshot.readable != nil {
		v := &view{Index: l.Index}
		cmp.Or(sight, &Sight{}).showBy(v, Rights{}, l.mayRead)
		l.readable, count, words, unfit = v.readable, v.count, v.length, v.having(l.terms.find(unfitTerm))
	}
	for slot := range l.replaced {
		if !l.mayRead(slot) {
			continue
		}
		if count, words = count-1, words-int(l.lengths[slot]); l.documents[slot].attributes.unfit {
			unfit--
		}
	}
	t.Documents, t.Unfit, t.Words = t.Documents+count-unfit, t.Unfit+unfit, t.Words+words
}

func (l *layer) mayRead(slot uint32) bool {
	if l.readable != nil {
		return l.readable.has(slot)
	}
	d := &l.documents[slot]
	l.spend(1)
	return l.snapshot.readable == nil || l.snapshot.readable(d.ref, d.attributes.data)
}

// shown returns those of some documents that may be matches. If they are a good part of all, it judges all, which the sight keeps.
func (l *layer) shown(slots []uint32) []uint32 {
	if l.snapshot.sight != nil && len(slots) > len(l.documents)/8 {
		l.snapshot.Totals()
	}
	return l.keep(slots, (*layer).shows)
}

// shows reports whether a document may be a match.
func (l *layer) shows(slot uint32) bool {
	return !l.documents[slot].attributes.unfit && !l.replaced[slot] && l.mayRead(slot)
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
