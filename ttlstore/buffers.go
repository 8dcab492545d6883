package ttlstore

// buffers hold a transaction's changes. Once it has been applied, the next one reuses them.
type buffers struct {
	changes  []byte
	steps    []step         // one for each change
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
	clear(b.lastStep)
	clear(b.fresh)
	tx.steps, tx.lastStep, tx.fresh = nil, nil, nil
	tx.store.spare.Store(&buffers{changes: b.changes[:0], steps: b.steps[:0], lastStep: b.lastStep, fresh: b.fresh[:0]})
}
