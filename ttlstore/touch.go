package ttlstore

import "cmp"

// Touch is one change to a record. Was is nil for a new record, and Now for a deleted one. Neither may be modified.
type Touch struct{ Was, Now *Record }

// Touched returns the changes of the last [Store.Apply], in order.
func (v *View) Touched() []Touch { return v.state.touched }

// Touched returns the transaction's changes so far, in order. They are valid until its next Rollback or Close.
func (tx *Tx) Touched() []Touch { return tx.touches }

// Name returns the name of the record.
func (t Touch) Name() string { return cmp.Or(t.Now, t.Was).Name }

// Headed returns the last version of the record that has a header, or nil.
func (t Touch) Headed() *Record {
	for _, r := range [...]*Record{t.Now, t.Was} {
		if r != nil && r.Header != nil {
			return r
		}
	}
	return nil
}

// Reindexed returns the entries that the change added or removed.
func (t Touch) Reindexed() (changed []Entry) {
	diffEntries(t.Was, t.Now, func(e Entry, _ bool) { changed = append(changed, e) })
	return changed
}
