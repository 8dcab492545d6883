package ttlstore

import (
	"fmt"
	"slices"
	"unsafe"
)

// Apply makes the changes that a Tx computed on the current state. Unless there are none, at.Seq must be
// above the state's. It keeps changes, which the caller must not modify afterwards. After an error the
// store refuses all further changes.
func (s *Store) Apply(at Stamp, changes []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.failure == nil && s.pending.bytes+s.inFlight > 2*s.opts.CheckpointBytes {
		s.caughtUp.Wait()
	}
	if s.failure != nil {
		return s.failure
	}

	last := s.state.Load()
	tx, _ := s.prepared.Swap((*Tx)(nil)).(*Tx)
	if !tx.leadsFrom(last, at.Seq, changes) {
		var err error
		if tx, err = s.replay(last, at.Seq, changes); err != nil {
			s.setFailure(err)
			return err
		}
	}
	next := s.takeOver(last, tx, changes)
	tx.returnBuffers(changes)
	s.editions++
	next.stamp, next.edition, next.pin = at, s.editions, &pin{seq: at.Seq}
	next.advanceTallies()
	s.pending.bytes += int64(len(changes))
	s.state.Store(next)
	s.pins = append(s.pins, last.pin)
	s.trim()

	if s.pending.bytes >= s.opts.CheckpointBytes {
		nudge(s.hurry)
	}
	return nil
}

func nudge(loop chan<- struct{}) {
	select {
	case loop <- struct{}{}:
	default:
	}
}

// replay builds the transaction that made the changes, for a store that does not have it.
func (s *Store) replay(on *state, seq uint64, changes []byte) (*Tx, error) {
	if len(changes) > 0 && seq <= on.stamp.Seq {
		return nil, fmt.Errorf("changes at Seq %d cannot follow Seq %d", seq, on.stamp.Seq)
	}
	tx := newTx(&View{store: s, state: on, base: on}, seq)
	for d := (decoder{rest: changes}); len(d.rest) > 0; {
		tx.borrowBuffers()
		c, name := d.change()
		if err := c.check(d.short); err != nil {
			return nil, err
		}
		tx.apply(unsafe.String(unsafe.SliceData(name), len(name)), c)
	}
	return tx, nil
}

// takeOver returns the state after last, with the trees that tx has built, and gives tx's versions to their slots.
// Values and blocks are kept from changes, since tx's were only lent.
func (s *Store) takeOver(last *state, tx *Tx, changes []byte) *state {
	next := tx.state.fork()
	// A checkpoint or a reseal may have ended since tx began.
	next.firstID, next.values, next.file, next.fileTx = last.firstID, last.values, last.file, last.fileTx
	next.blocks, next.touched = last.fork().blocks, slices.Clone(tx.touches)

	keeps := s.spareKeeps
	d := decoder{rest: changes}
	for _, done := range tx.steps {
		c, _ := d.change()
		switch {
		case done.blocks != nil:
			next.putBlock(c, tx.seq)
		case done.slot == nil:
		case done.now == nil:
			next.slots.remove(done.slot, tx.seq)
		case done.was == nil:
			done.slot.push(done.now)
			next.slots.add(done.slot)
		default:
			if hidden := done.slot.push(done.now); hidden != nil {
				keeps = append(keeps, replaced{done.slot, hidden})
			}
		}
		if c.kind.isPut() {
			next.values = append(doubled(next.values), c.value) // earlier states share the slice, but never look past their own length
		}
		was, now := done.was, done.result()
		if s.pending.note(was, now); was != nil && (now == nil || now.id != was.id) {
			was.holder.forgetValue()
		}
	}
	last.pin.keeps, s.spareKeeps = keeps, nil
	return next
}
