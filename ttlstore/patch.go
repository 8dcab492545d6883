package ttlstore

import (
	"cmp"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// patch lists the records of one pack that have died or been amended since it was written. Patches are
// small and lie side by side in a bucket of their own, so scattered changes rewrite few pages and no value.
type patch struct {
	deadBytes int
	entries   []packEntry // in order of id; they point into plain
	plain     []byte
}

// read takes a missing patch as empty. If one was lost, the count of records shows it.
func (p *patch) read(f *file, tx *bolt.Tx, last uint64) (err error) {
	p.plain = p.plain[:0]
	if sealed := tx.Bucket(patchesBucket).Get(numberKey(last)); sealed != nil {
		p.plain, err = f.open(p.plain, patchesBucket, last, sealed)
	}
	d := decoder{rest: p.plain}
	p.deadBytes = int(d.number())
	p.entries = d.packEntries(p.entries[:0])
	return err
}

// About what a record takes in a pack beyond its name and header, and a value beyond its bytes.
const entryOverheadBytes, sealOverheadBytes = 32, 40

// edit is the death or the amendment of a record that is in the file.
type edit struct {
	id        uint64
	amended   *Record // nil for a death
	deadBytes int32   // what the record leaves unused in its pack
	large     bool
}

func deathOf(r *Record) edit {
	e := edit{id: r.id, large: r.Size > maxPackedValueBytes}
	e.deadBytes = int32(len(r.Name) + r.Header.footprint() + entryOverheadBytes)
	if r.Size > 0 && !e.large {
		e.deadBytes += int32(r.Size + sealOverheadBytes)
	}
	return e
}

// edits returns the backlog's deaths and amendments, in order of id.
func (b *backlog) edits() []edit {
	edits := b.died
	for id, r := range b.amended {
		edits = append(edits, edit{id: id, amended: r})
	}
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(a.id, b.id) })
	return edits
}

// putEdits adds edits to the patches, and removes each pack that has no record left.
func (w *writer) putEdits(edits []edit) error {
	var old patch
	var added, merged []packEntry
	for len(edits) > 0 {
		p := w.packFrom(edits[0].id)
		if p == nil || edits[0].id < p.first { // a reseal has yet to copy the record
			edits = edits[1:]
			continue
		}
		for added = added[:0]; len(edits) > 0 && edits[0].id <= p.last; edits = edits[1:] {
			added = append(added, w.countEdit(p, edits[0]))
		}
		if p.records == 0 {
			w.removePack(p)
			continue
		}
		if err := old.read(w.file, w.tx, p.last); err != nil {
			return err
		}
		merged = overlay(merged[:0], old.entries, added)
		w.putPatch(p, merged)
	}
	return nil
}

// countEdit updates p, frees a large value, and returns the entry for the patch.
func (w *writer) countEdit(p *pack, e edit) packEntry {
	if e.amended != nil {
		return packEntry{e.id, e.amended.appendTo(nil)}
	}
	p.records--
	p.deadBytes += int(e.deadBytes)
	if e.large {
		w.removeLarge(e.id)
	}
	return packEntry{id: e.id}
}

func (w *writer) putPatch(p *pack, entries []packEntry) {
	w.scratch = appendNumbers(w.scratch[:0], uint64(p.deadBytes))
	previous := uint64(0)
	for _, e := range entries {
		w.scratch, previous = e.appendTo(w.scratch, previous), e.id
	}
	p.patchBytes = len(w.scratch)
	w.put(patchesBucket, p.last, w.scratch)
}
