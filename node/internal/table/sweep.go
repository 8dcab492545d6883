package table

import "folkmoot/node/internal/op"

// sweep is a timer that goes through one table's records in steps.
// Its record has the table's name as its key, the cursor as its value, and a tag that is the step's own.
type sweep struct{ timers *Space }

// newSweep declares a sweep. Its step starts at a stored key, at first empty, and returns the next, which is empty at the end.
func newSweep(name string, step func(tx *op.Tx, t *base, tag uint64, from string) (next string)) sweep {
	timers := NewSpace(name)
	OnExpiry(timers, func(tx *op.Tx, r op.Record) {
		if next := step(tx, spaces[r.Name].table, r.Tag, string(tx.Value(r))); next != "" {
			timers.Put(tx, r.Name, []byte(next), r.Tag, tx.Now())
		}
	})
	return sweep{timers}
}

// set has the sweep start from the table's first record at an instant, in the place of any that is under way.
func (s sweep) set(tx *op.Tx, t *base, tag uint64, at op.Instant) {
	s.timers.Put(tx, t.space.name, nil, tag, at)
}

func (s sweep) isSet(tx *op.Tx, t *base) bool {
	_, underWay := s.timers.Lapsed(tx, t.space.name)
	return underWay || s.timers.Has(tx, t.space.name)
}

func (s sweep) cancel(tx *op.Tx, t *base) { s.timers.Delete(tx, t.space.name) }
