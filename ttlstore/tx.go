package ttlstore

import (
	"bytes"
	"slices"
)

// A Tx starts with room for as much as the last one did, within these.
const maxPresizedBytes, maxPresizedSteps = 1 << 20, 1 << 12

type txSize struct{ bytes, steps int }

// Tx is a view that also shows its own changes. It changes nothing in the
// store: hand [Tx.Changes] to [Store.Apply] for that. It must be closed.
type Tx struct {
	*View
	base    *state
	changes []byte
	steps   []step // one for each change
}

// step is what one change did to the index, or else the blocks as they were before it.
type step struct {
	was, now *Record
	blocks   opaque
}

// Savepoint marks a point in a Tx to roll back to.
type Savepoint struct{ changes, steps, values int }

// Begin starts a transaction on the current state, in which records that
// expire at or before now are absent.
func (s *Store) Begin(now int64) (*Tx, error) {
	v, err := s.View(now)
	if err != nil {
		return nil, err
	}
	tx := &Tx{View: v, base: v.state}
	v.state = v.state.fork() // not under s.mu, which a restore holds while it waits for this view
	v.changed, v.cutoff = &changedNames{}, max(now, v.cutoff)
	return tx, nil
}

// Close ends the transaction. If its changes are the next to be applied, the store takes over its index and does not build another.
func (tx *Tx) Close() {
	tx.View.Close()
	if len(tx.changes) > 0 {
		tx.store.lastSize.Store(&txSize{len(tx.changes), len(tx.steps)})
		tx.store.prepared.Store(tx)
	}
}

// leadsFrom reports whether applying changes to st, at seq, gives the index that tx has.
func (tx *Tx) leadsFrom(st *state, seq uint64, changes []byte) bool {
	return tx != nil && tx.base.edition == st.edition && seq == tx.base.stamp.Seq+1 && bytes.Equal(tx.changes, changes)
}

// Put stores value under name. The caller must not modify value while tx is open.
func (tx *Tx) Put(name string, value []byte, tag uint64, expires int64) {
	tx.record(change{kind: putRecord, name: name, value: value, tag: tag, expires: expires})
}

// PutWithHeader is Put for a record that has a header. Amend keeps the header, and Put drops it.
func (tx *Tx) PutWithHeader(name string, value []byte, tag uint64, expires int64, h Header) {
	tx.record(change{kind: putWithHeader, name: name, value: value, tag: tag, expires: expires, header: h.appendTo(nil)})
}

// ClearDue sets to zero the due time of the record under name, if it has one.
func (tx *Tx) ClearDue(name string) {
	if r, ok := tx.find(name); ok && r.Due() != 0 {
		tx.record(change{kind: clearDue, name: name})
	}
}

// Amend changes the tag and expiry of the record under name, live or lapsed,
// without rewriting its value. It does nothing if there is none.
func (tx *Tx) Amend(name string, tag uint64, expires int64) {
	if _, ok := tx.find(name); ok {
		tx.record(change{kind: amendRecord, name: name, tag: tag, expires: expires})
	}
}

// Delete removes the record under name, live or lapsed.
func (tx *Tx) Delete(name string) {
	if _, ok := tx.find(name); ok {
		tx.record(change{kind: deleteRecord, name: name})
	}
}

func (tx *Tx) record(c change) {
	if tx.changes == nil {
		last := tx.store.lastSize.Load()
		tx.changes = make([]byte, 0, min(last.bytes*9/8, maxPresizedBytes))
		steps := min(last.steps*9/8, maxPresizedSteps)
		tx.steps, tx.fresh = make([]step, 0, steps), make([][]byte, 0, steps)
	}
	tx.changes = c.appendTo(tx.changes)
	var done step
	if tx.leaveLoops(); c.kind.isBlock() {
		done.blocks = blocks(tx.state).Copy()
	} else {
		tx.changed.add(tx.state.shortcuts.hash(c.name))
	}
	done.was, done.now = tx.state.apply(c, tx.state.stamp.Seq+1, tx.keep)
	tx.steps, tx.latest = append(tx.steps, done), done.now
}

// leaveLoops copies the trees before a change if a loop is open on them, so that the loop does not see it.
func (tx *Tx) leaveLoops() {
	if tx.loops > 0 {
		tx.state, tx.loops = tx.state.fork(), 0
	}
}

func (tx *Tx) keep(value []byte) (id uint64) {
	tx.fresh = append(tx.fresh, value)
	return tx.state.nextID() + uint64(len(tx.fresh)) - 1
}

// Savepoint marks the changes so far.
func (tx *Tx) Savepoint() Savepoint { return Savepoint{len(tx.changes), len(tx.steps), len(tx.fresh)} }

// Rollback undoes every change made since the savepoint. Records that were read since then must not be used.
func (tx *Tx) Rollback(to Savepoint) {
	for _, done := range slices.Backward(tx.steps[to.steps:]) {
		switch tx.leaveLoops(); {
		case done.blocks != nil:
			tx.state.blocks = done.blocks
		case done.now != nil:
			tx.state.replace(done.now.Name, done.was)
		default:
			tx.state.replace(done.was.Name, done.was)
		}
	}
	tx.changes, tx.steps, tx.fresh, tx.latest = tx.changes[:to.changes], tx.steps[:to.steps], tx.fresh[:to.values], nil
}

// Changes returns the changes so far, encoded for [Store.Apply], where they
// take the Seq after the view's. The bytes are valid until the next Rollback.
func (tx *Tx) Changes() []byte { return tx.changes }
