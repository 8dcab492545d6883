package table

import (
	"slices"
	"time"

	"folkmoot/node/internal/op"
)

// A record outlives its retention by at most a tenth of that, and a day.
const (
	sweepsPerRetention = 10
	sweepAtLeastEvery  = 24 * time.Hour
	sweepAtMostEvery   = time.Second
)

// retaining has a sweep for each table with a retention, which is its tag.
var retaining sweep

func init() { retaining = newSweep("table.retention", removeOutlived) }

var reportOutlived = func(*op.Tx, string, int) {}

// OnOutlived sets the function that hears how many records of a kind each step of retention has removed. Call it in init.
func OnOutlived(report func(tx *op.Tx, kind string, removed int)) { reportOutlived = report }

// RetainableKinds returns the kinds of the tables whose Spec has Ended, sorted.
func RetainableKinds() (kinds []string) {
	for _, t := range tables {
		if t.ends {
			kinds = append(kinds, t.kind)
		}
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// Retain has the records of a kind removed once they have been ended for so long, starting at once. Zero keeps them.
func Retain(tx *op.Tx, kind string, keep time.Duration) {
	for _, t := range tables {
		switch {
		case !t.ends || t.kind != kind:
		case keep == 0:
			retaining.cancel(tx, t)
		default:
			retaining.set(tx, t, uint64(keep), tx.Now())
		}
	}
}

// CountOutlived returns how many records Retain would remove now, and how many more a hold keeps. It reads every record of the kind.
func CountOutlived(tx *op.Tx, kind string, keep time.Duration) (removed, held int) {
	for _, t := range tables {
		if !t.ends || t.kind != kind {
			continue
		}
		for r := range t.ascend(tx, All) {
			switch outlived, isHeld := t.outlived(tx, r, keep); {
			case isHeld:
				held++
			case outlived:
				removed++
			}
		}
	}
	return removed, held
}

// outlived leaves to an erasure the records that it has yet to reach.
func (t *base) outlived(tx *op.Tx, r op.Record, keep time.Duration) (outlived, held bool) {
	ended := t.spec.ended(t.current(tx, r))
	// While a restore has paused cluster time, the offset is negative, and records grow no older.
	now := tx.Time().Add(time.Duration(min(tx.Offset(), 0)) * time.Millisecond)
	if ended.IsZero() || now.Sub(ended) < keep || Restricted(tx).Erasing.Covers(labelsIn(r)...) {
		return false, false
	}
	return true, t.heldWithParts(tx, r)
}

func removeOutlived(tx *op.Tx, t *base, tag uint64, from string) (next string) {
	keep, budget, removed := time.Duration(tag), NewBudget(tx), 0
	for r := range t.ascend(tx, Span{From: from}) {
		if !budget.Spend() {
			next = r.Name
			break
		}
		if outlived, held := t.outlived(tx, r, keep); outlived && !held {
			t.remove(tx, t.ids.key(r.Name))
			removed++
		}
	}
	if removed > 0 {
		reportOutlived(tx, t.kind, removed)
	}
	if next == "" {
		retaining.set(tx, t, tag, tx.Now().Add(min(max(keep/sweepsPerRetention, sweepAtMostEvery), sweepAtLeastEvery)))
	}
	return next
}
