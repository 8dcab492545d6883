package table

import "folkmoot/node/internal/op"

func (t *base) expiryOf(tx *op.Tx, value any) op.Instant {
	if lifetime := t.spec.lifetime(value); lifetime != 0 {
		return tx.Now().Add(lifetime)
	}
	return op.Never
}

func (t *base) put(tx *op.Tx, key string, value any, expires op.Instant) {
	old, existed := t.record(tx, key)
	var was any
	if existed {
		t.preserve(tx, old, value)
	} else {
		t.clearRemains(tx, t.ids.stored(key))
	}
	if existed && t.watched && !t.ignoresReplaced {
		was = t.decode(tx, old)
	}
	t.store(tx, key, old, value, expires)
	if t.watched {
		t.spec.changed(tx, was, value)
	}
}

// store writes a record and its header in the place of old, as one change.
func (t *base) store(tx *op.Tx, key string, old op.Record, value any, expires op.Instant) {
	stored, f := t.ids.stored(key), t.spec.facts(key, value)
	labels := labelsOf(value, f)
	expires = t.restrictWrite(tx, stored, old, labels, expires)
	t.beforeWrite(tx, old)
	encoded, err := encoder.Marshal(value)
	tx.Check(err)
	if h := t.headerOf(stored, value, f, labels); len(h.Keys) > 0 || h.Due != 0 || h.Data != "" {
		t.space.writer(tx).PutWithHeader(t.space.prefix+stored, encoded, 0, int64(expires), h)
	} else {
		t.space.Put(tx, stored, encoded, 0, expires)
	}
	tx.Inherit(labels...)
	t.keepVectorsInStep(tx, stored)
}

// Delete removes the record under key, if there is one, and its parts.
// If a hold keeps any of them, the call ends with ErrHeld.
func (t *base) Delete(tx *op.Tx, key string) {
	r, found := t.record(tx, key)
	if !found {
		return
	}
	if tx.Caller.Door != op.DoorServer {
		if t.heldWithParts(tx, r) {
			panic(op.Abort{Err: ErrHeld})
		}
		t.preserve(tx, r, nil)
	}
	t.drop(tx, r)
	t.removed(tx, r)
}

// DeleteMoved is Delete for a record that the call stores again, here or elsewhere. A hold allows that, and its parts stay.
func (t *base) DeleteMoved(tx *op.Tx, key string) {
	if r, found := t.record(tx, key); found {
		t.drop(tx, r)
		t.reportRemoval(tx, r)
	}
}

func (t *base) drop(tx *op.Tx, r op.Record) {
	if Erasing(tx).Covers(labelsIn(r)...) {
		panic(op.Abort{Err: ErrErasing})
	}
	t.beforeWrite(tx, r)
	t.space.Spare(tx, r.Name, false, op.Never)
	t.space.Delete(tx, r.Name)
}

// removed does what follows from a record's deletion or expiry.
func (t *base) removed(tx *op.Tx, r op.Record) {
	t.reportRemoval(tx, r)
	t.removeParts(tx, r.Name)
}

func (t *base) reportRemoval(tx *op.Tx, r op.Record) {
	t.keepVectorsInStep(tx, r.Name)
	if t.watched {
		t.spec.changed(tx, t.decode(tx, r), nil)
	}
}

// clearRemains finishes the removal of an earlier record under a key that is about to be used again.
// Otherwise the new record would adopt the old one's parts, or lose its own with them.
func (t *base) clearRemains(tx *op.Tx, stored string) {
	if !t.watched && len(t.parts) == 0 {
		return
	}
	if r, lapsed := t.space.Lapsed(tx, stored); lapsed {
		t.space.Delete(tx, stored)
		t.removed(tx, r)
	}
	orphans.Finish(tx, t.space.prefix+stored)
}

// Adopt stores a record that an older format kept in another shape. fill sets it, given a pointer to it.
// The Spec's Changed does not run, since what follows from the record is stored already.
func Adopt(tx *op.Tx, ref Ref, expires op.Instant, fill func(value any) error) {
	t := spaces[ref.Table].table
	value := t.newValue()
	tx.Check(fill(value))
	if t.bundled && !bundling.isSet(tx, t) {
		bundleAllSoon(tx)
	}
	t.store(tx, ref.Key, op.Record{}, value, expires)
}
