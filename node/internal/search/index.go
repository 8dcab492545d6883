// Package search ranks documents by their words, their context and their vectors, and finds near-duplicates.
// An Index lives in memory and reads no store; package live keeps one in step with the log.
// docs/search.md gives the formulas.
package search

import (
	"cmp"
	"iter"
	"sync"

	"github.com/tidwall/btree"

	"folkmoot/node/internal/search/vector"
	"folkmoot/node/internal/table"
)

// Index is safe for any number of searches beside one writer.
//
// Each document has a slot, a small number that is used again once it has gone.
// Slots depend on documents that a caller may not read, so no result may depend on them.
type Index struct {
	language Language

	mu      sync.RWMutex
	records map[table.Ref]uint32 // the slot of each record's first document
	free    []uint32
	used    bitmap
	wholes  map[table.Ref]any // see Document.Whole

	// version counts the changes of slots. changedAt has that of the last one, for each word of a bitmap.
	version   uint64
	changedAt []uint64

	// These are by slot. A scan is as fast as the memory that it reads, so what it needs is apart.
	documents  []stored
	lengths    []uint32
	times      []int64 // in microseconds
	signatures []signatures
	groupOf    []*group

	terms   dictionary
	groups  map[string]*group // by the key of their readers
	threads *btree.BTreeG[uint32]
	vectors vector.Index
	// mostMerit is at least that of every document, which bounds what merit can add to a score.
	mostMerit float64

	// These are of the documents that have attributes.
	words    int // the sum of their lengths
	expiries *btree.BTreeG[expiry]
}

// noSlot ends a chain of slots. No document has it.
const noSlot = 0

// stored is what the index keeps of a document.
type stored struct {
	ref         table.Ref
	part        string
	merit       *Merit
	attributes  *storedAttributes
	fingerprint uint64
	// terms are ids. The words of the gist come first, and then those that only the detail has.
	terms                 []uint32
	gistWords, wholeWords uint32
	asks                  bool

	sibling uint32 // the next document of its record
	// thread is one more than the id of its thread's term, or zero. before and after are its neighbours there.
	thread, before, after uint32
}

// group is the documents that have the same readers.
type group struct {
	readers table.Readers
	postings
}

// NewIndex returns an empty index, whose words in the Latin script are of a language.
func NewIndex(language Language) *Index {
	x := &Index{language: language, records: map[table.Ref]uint32{}, groups: map[string]*group{}, mostMerit: noMerit.Full}
	x.expiries = newExpiries()
	x.threads = btree.NewBTreeGOptions(x.earlierInThread, btree.Options{NoLocks: true})
	x.wholes = map[table.Ref]any{}
	x.newSlot() // noSlot
	return x
}

// Language returns what NewIndex was given.
func (x *Index) Language() Language { return x.language }

// Put replaces a record's documents. With none, it forgets the record and every word that only it had.
// Analysis, which is the costly part, holds up no search, and is spared for a document whose text has not changed.
func (x *Index) Put(a *Analyzer, ref table.Ref, documents ...Document) {
	type version struct {
		part        string
		fingerprint uint64
	}
	outdated := map[version]uint32{}
	for slot := range x.slotsOf(ref) { // only the writer changes these, so it needs no lock
		outdated[version{x.documents[slot].part, x.documents[slot].fingerprint}] = slot
	}
	slots, entries := make([]uint32, len(documents)), make([]*entry, len(documents))
	for i := range documents {
		v := version{documents[i].Part, documents[i].fingerprint()}
		if slots[i] = outdated[v]; slots[i] == noSlot {
			entries[i] = a.analyze(&documents[i], x.language)
			entries[i].fingerprint = v.fingerprint
		}
		delete(outdated, v)
	}

	x.mu.Lock()
	defer x.mu.Unlock()
	for _, slot := range outdated {
		x.remove(slot)
	}
	first := uint32(noSlot)
	for i, slot := range slots {
		if slot == noSlot {
			slot = x.add(ref, &documents[i], entries[i])
		} else {
			x.detach(slot)
		}
		x.attach(slot, &documents[i])
		x.documents[slot].sibling, first = first, slot
	}
	if delete(x.records, ref); first != noSlot {
		x.records[x.documents[first].ref] = first
	}
	if delete(x.wholes, ref); first != noSlot && documents[0].Whole != nil {
		x.wholes[ref] = documents[0].Whole
	}
}

func (x *Index) slotsOf(ref table.Ref) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for slot := x.records[ref]; slot != noSlot && yield(slot); {
			slot = x.documents[slot].sibling
		}
	}
}

func (x *Index) newSlot() uint32 {
	slot := takeFree(&x.free, &x.documents)
	if int(slot) == len(x.lengths) {
		x.lengths, x.times, x.signatures = append(x.lengths, 0), append(x.times, 0), append(x.signatures, signatures{})
		x.groupOf = append(x.groupOf, nil)
	}
	if int(slot/64) == len(x.used) {
		x.used, x.changedAt = append(x.used, 0), append(x.changedAt, 0)
	}
	return slot
}

func (x *Index) add(ref table.Ref, d *Document, e *entry) uint32 {
	slot := x.newSlot()
	s := &x.documents[slot]
	*s = stored{ref: ref, part: d.Part, fingerprint: e.fingerprint, asks: e.asks, terms: make([]uint32, len(e.terms))}
	s.gistWords, s.wholeWords = uint32(e.gistWords), uint32(e.wholeWords)
	s.attributes = e.attributes
	for i, t := range e.terms {
		s.terms[i] = x.terms.add(t.term, newPosting(slot, t.weight))
	}
	x.lengths[slot], x.times[slot], x.signatures[slot] = uint32(e.length), d.At.UnixMicro(), e.signatures
	x.used.add(slot)
	if d.Thread != "" {
		x.link(slot, x.terms.ids[threadMark+d.Thread]+1)
	}
	return slot
}

func (x *Index) remove(slot uint32) {
	x.detach(slot)
	x.unlink(slot)
	for _, id := range x.documents[slot].terms {
		x.terms.remove(id, slot)
	}
	x.documents[slot], x.times[slot], x.signatures[slot] = stored{}, 0, signatures{}
	x.used.remove(slot)
	x.free = append(x.free, slot)
}

// attach gives a slot the parts of a document that need no analysis.
func (x *Index) attach(slot uint32, d *Document) {
	g := x.groups[d.Readers.Key]
	if g == nil {
		g = &group{readers: d.Readers}
		x.groups[d.Readers.Key] = g
	}
	g.add(newPosting(slot, 0))
	x.touch(slot)
	s := &x.documents[slot]
	x.groupOf[slot], s.merit = g, cmp.Or(d.Merit, &noMerit)
	x.mostMerit = max(x.mostMerit, s.merit.Common, s.merit.Full)
	x.attachAttributes(slot, d.Attributes)
	for _, v := range d.Vectors {
		if v != nil {
			x.vectors.Put(slot, v)
		}
	}
}

func (x *Index) detach(slot uint32) {
	g := x.groupOf[slot]
	x.groupOf[slot] = nil
	x.touch(slot)
	if g.remove(slot); g.size == 0 {
		delete(x.groups, g.readers.Key)
	}
	x.vectors.Remove(slot)
	x.detachAttributes(slot)
}
