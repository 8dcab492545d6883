package ttlstore

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Tx is a view that also shows its own changes. It changes nothing in the
// store: hand [Tx.Changes] to [Store.Apply] for that. It must be closed.
//
// It inserts and deletes names in its own copy of the trees. Its new versions
// wait in its steps, and reach their slots only when it is applied.
type Tx struct {
	*View
	seq uint64 // the Version of what it changes
}

// step is what one change did to a slot, or else to the journal.
type step struct {
	slot    *slot
	was     *Record  // nil if the change made the slot
	now     *version // nil if it deleted the slot
	earlier int      // the last step before it that changed the same name, or -1

	blocks opaque // as they were before a change to the journal
}

func (s *step) result() *Record {
	if s.now == nil {
		return nil
	}
	return &s.now.Record
}

// Savepoint marks a point in a Tx to roll back to.
type Savepoint struct{ changes, steps, touches, values int }

// Begin starts a transaction on the current state, in which records that
// expire at or before now are absent.
func (s *Store) Begin(now int64) (*Tx, error) {
	v, err := s.View(now)
	if err != nil {
		return nil, err
	}
	v.cutoff = max(now, v.cutoff)
	return newTx(v, v.state.stamp.Seq+1), nil
}

func newTx(v *View, seq uint64) *Tx {
	tx := &Tx{View: v, seq: seq}
	v.state = v.state.fork() // not under Store.mu, which a restore holds while it waits for this view
	return tx
}

// Close ends the transaction. If its changes are the next to be applied, the store takes over its index and does not build another.
func (tx *Tx) Close() {
	tx.View.Close()
	if len(tx.changes) > 0 {
		tx.store.prepared.Store(tx)
	}
}

// leadsFrom reports whether applying changes to st, at seq, gives the index that tx has.
func (tx *Tx) leadsFrom(st *state, seq uint64, changes []byte) bool {
	return tx != nil && tx.base.edition == st.edition && seq == tx.seq && bytes.Equal(tx.changes, changes)
}

// Put stores value under name, and reports whether no record was there, live or lapsed.
// The caller must not modify value while tx is open.
func (tx *Tx) Put(name string, value []byte, tag uint64, expires int64) (added bool) {
	tx.record(name, change{kind: putRecord, value: value, tag: tag, expires: expires})
	return tx.steps[len(tx.steps)-1].was == nil
}

// PutWithHeader is Put for a record that has a header. Amend keeps the header, and Put drops it.
func (tx *Tx) PutWithHeader(name string, value []byte, tag uint64, expires int64, h Header) {
	tx.borrowBuffers()
	tx.header = h.appendTo(tx.header[:0])
	tx.record(name, change{kind: putWithHeader, value: value, tag: tag, expires: expires, header: tx.header})
}

// ClearDue sets to zero the due time of the record under name, if it has one.
func (tx *Tx) ClearDue(name string) {
	if _, r := tx.find(name); r != nil && r.Due() != 0 {
		tx.record(name, change{kind: clearDue})
	}
}

// Amend changes the tag and expiry of the record under name, live or lapsed,
// without rewriting its value. It does nothing if there is none.
func (tx *Tx) Amend(name string, tag uint64, expires int64) {
	if _, r := tx.find(name); r != nil {
		tx.record(name, change{kind: amendRecord, tag: tag, expires: expires})
	}
}

// Delete removes the record under name, live or lapsed, and reports whether there was one.
func (tx *Tx) Delete(name string) (found bool) {
	_, r := tx.find(name)
	if r != nil {
		tx.record(name, change{kind: deleteRecord})
	}
	return r != nil
}

// record encodes a change, and makes it.
func (tx *Tx) record(name string, c change) {
	tx.borrowBuffers()
	tx.changes = c.appendTo(tx.changes, name)
	tx.apply(name, c)
}

// apply makes one change, and adds one step. It keeps no reference to name.
func (tx *Tx) apply(name string, c change) {
	tx.leaveLoops()
	if c.kind.isBlock() {
		tx.steps = append(tx.steps, step{blocks: blocks(tx.state).Copy()})
		tx.state.putBlock(c, tx.seq)
		return
	}

	done := step{earlier: -1}
	done.slot, done.was = tx.find(name)
	var kept string
	switch {
	case done.was != nil:
		kept = done.was.Name
	case c.kind.isPut():
		done.slot, kept = newSlot(name)
	default: // there is nothing to amend or delete
		tx.steps = append(tx.steps, done)
		return
	}
	if done.now = tx.versionAfter(c, done.was); done.now != nil {
		done.now.Name, done.now.Version = kept, tx.seq
	}
	if earlier, changed := tx.lastStep[kept]; changed {
		done.earlier = earlier
	}
	tx.state.replace(kept, done.slot, done.was, done.result())
	tx.lastStep[kept], tx.steps = len(tx.steps), append(tx.steps, done)
	tx.touches = append(tx.touches, Touch{done.was, done.result()})
	tx.found.slot, tx.found.record = done.slot, done.result()
}

// versionAfter returns what a change makes of a record, but for its name and Version, or nil if it deletes it.
func (tx *Tx) versionAfter(c change, was *Record) *version {
	if c.kind == deleteRecord {
		return nil
	}
	now := new(version)
	switch c.kind {
	case amendRecord:
		now.Record = *was
		now.Tag, now.Expires = c.tag, c.expires
	case clearDue:
		if now.Record = *was; was.Header != nil {
			now.Header = &Header{Keys: was.Header.Keys, Data: was.Header.Data}
		}
	default:
		now.holder = now
		now.Tag, now.Expires, now.Size, now.valueHash = c.tag, c.expires, len(c.value), xxhash.Sum64(c.value)
		now.id, tx.fresh = tx.state.nextID()+uint64(len(tx.fresh)), append(tx.fresh, c.value)
		if c.kind == putWithHeader {
			now.Header = (&decoder{rest: c.header}).header()
		}
	}
	return now
}

// replace changes the trees for a slot whose record goes from was to now. Either may be nil.
func (st *state) replace(name string, s *slot, was, now *Record) {
	if was == nil {
		names(st).Set(name, s)
	} else if now == nil {
		names(st).Delete(name)
	}
	st.account(was, now)
}

// leaveLoops copies the trees before a change if a loop is open on them, so that the loop does not see it.
func (tx *Tx) leaveLoops() {
	if tx.loops > 0 {
		tx.state, tx.loops = tx.state.fork(), 0
	}
}

// Savepoint marks the changes so far.
func (tx *Tx) Savepoint() Savepoint {
	return Savepoint{len(tx.changes), len(tx.steps), len(tx.touches), len(tx.fresh)}
}

// Rollback undoes every change made since the savepoint. Records that were read since then must not be used.
func (tx *Tx) Rollback(to Savepoint) {
	for _, done := range slices.Backward(tx.steps[to.steps:]) {
		if tx.leaveLoops(); done.blocks != nil {
			tx.state.blocks = done.blocks
			continue
		}
		name := cmp.Or(done.was, done.result()).Name
		tx.state.replace(name, done.slot, done.result(), done.was)
		if tx.lastStep[name] = done.earlier; done.earlier < 0 {
			delete(tx.lastStep, name)
		}
	}
	clear(tx.steps[to.steps:]) // the next transaction may reuse them
	clear(tx.touches[to.touches:])
	clear(tx.fresh[to.values:])
	tx.changes, tx.steps, tx.touches = tx.changes[:to.changes], tx.steps[:to.steps], tx.touches[:to.touches]
	tx.fresh, tx.found.record = tx.fresh[:to.values], nil
}

// Changes returns the changes so far, encoded for [Store.Apply], where they
// take the Seq after the view's. The bytes are valid until the next Rollback, or until a copy of them is applied.
func (tx *Tx) Changes() []byte { return tx.changes }
