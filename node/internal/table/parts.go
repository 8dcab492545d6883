package table

import (
	"iter"

	"folkmoot/node/internal/op"
	"folkmoot/ttlstore"
)

// A record with at most this many parts loses them at once. Any more are removed in steps.
const maxPartsRemovedAtOnce = 4

// orphans has the name in the store of each removed record whose parts are still there.
var orphans *Timer

func init() { orphans = NewStepper("table.orphans", removeOrphans) }

// partsKey is the header key that the parts of a record have.
func (t *base) partsKey(stored string) string { return parentKey + t.space.prefix + stored }

// eachPart yields the parts of a record, table by table in the order of their declarations.
func (t *base) eachPart(tx *op.Tx, stored string) iter.Seq2[*base, op.Record] {
	return func(yield func(*base, op.Record) bool) {
		key := t.partsKey(stored)
		for _, table := range t.parts {
			for _, r := range table.entriesFrom(tx, ttlstore.Entry{Key: key, Name: table.space.prefix}, key+"\x00") {
				r, own := table.space.own(r, true)
				if !own {
					break
				}
				if !yield(table, r) {
					return
				}
			}
		}
	}
}

func (t *base) removeParts(tx *op.Tx, stored string) {
	if len(t.parts) == 0 {
		return
	}
	// CountEntries walks all that is due, which is too much to do for each record of a mass expiry.
	n := 0
	for range t.eachPart(tx, stored) {
		if n++; n > maxPartsRemovedAtOnce {
			break
		}
	}
	name := t.space.prefix + stored
	if n > maxPartsRemovedAtOnce || n > 0 && removeOrphans(tx.AsServer(), name) {
		orphans.Set(tx, name, tx.Now())
	}
}

func removeOrphans(tx *op.Tx, name string) (more bool) {
	space, stored := locate(name)
	budget := NewBudget(tx)
	for table, r := range space.table.eachPart(tx, stored) {
		if !budget.Spend() {
			return true
		}
		key := table.ids.key(r.Name)
		table.remove(tx, key)
		more = more || table.Has(tx, key)
	}
	return more
}

// remove deletes a record for an erasure or for its parent, in the table's own way if it has one.
func (t *base) remove(tx *op.Tx, key string) {
	if !t.ownRemoval {
		t.Delete(tx, key)
	} else if value := t.getUnchecked(tx, key); value != nil {
		t.spec.remove(tx, key, value)
	}
}
