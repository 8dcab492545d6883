package ttlstore

import "slices"

// buffers hold a transaction's changes. Once it has been applied, the next one reuses them.
type buffers struct {
	changes  []byte
	steps    []step         // one for each change
	touches  []Touch        // one for each change to a record
	lastStep map[string]int // of each name that has one
	fresh    [][]byte       // values put, with ids from state.nextID()
	header   []byte         // the last one, encoded
}

// Buffers are not reused past these sizes, so that a quiet store holds little. Nor are they after
// a transaction that filled little of them, since emptying a map takes as long as the map is large.
const (
	maxSpareBytes, maxSpareSteps = 1 << 20, 1 << 13
	smallSteps                   = 256
)

// borrowBuffers gets a transaction ready for its first change.
func (tx *Tx) borrowBuffers() {
	if tx.lastStep != nil {
		return
	}
	if spare := tx.store.spare.Swap(nil); spare != nil {
		tx.buffers = *spare
	} else {
		tx.lastStep = map[string]int{}
	}
}

// returnBuffers follows the Apply of tx's changes, which the store keeps in applied.
func (tx *Tx) returnBuffers(applied []byte) {
	b := tx.buffers
	if b.lastStep == nil || cap(b.steps) > min(max(32*len(b.steps), smallSteps), maxSpareSteps) {
		return
	}
	if cap(b.changes) > maxSpareBytes || len(b.changes) > 0 && &b.changes[0] == &applied[0] {
		b.changes = nil
	}
	clear(b.steps)
	clear(b.touches)
	clear(b.lastStep)
	clear(b.fresh)
	tx.steps, tx.touches, tx.lastStep, tx.fresh = nil, nil, nil, nil
	tx.store.spare.Store(&buffers{changes: b.changes[:0], steps: b.steps[:0], touches: b.touches[:0], lastStep: b.lastStep, fresh: b.fresh[:0]})
}

// doubled returns a list with room for one more. append would grow a long one by a quarter, and so leave four times its size in garbage.
func doubled[T any](list []T) []T {
	if len(list) < cap(list) {
		return list
	}
	return slices.Grow(list, len(list))
}
