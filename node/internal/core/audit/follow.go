package audit

import (
	"iter"
	"time"

	"folkmoot/node/internal/op"
)

// pruneGuard may refuse a prune, given the seq of the last record that it would remove.
var pruneGuard = func(*op.Tx, uint64) error { return nil }

// GuardPrunes sets the trail's one guard of prunes. Call it in init.
func GuardPrunes(guard func(tx *op.Tx, last uint64) error) { pruneGuard = guard }

// Kept returns the seq of the last record that was pruned, and of the last of all.
func Kept(tx *op.Tx) (pruned, length uint64) {
	pruned, _ = base(tx)
	length, _ = head(tx)
	return pruned, length
}

// CommittedAt returns the cluster time at which a record that is kept joined the trail.
func CommittedAt(tx *op.Tx, seq uint64) time.Time {
	return time.UnixMilli(int64(holding(tx, seq).Written))
}

// Entries yields the records that are kept after a seq, as an export has them.
func Entries(tx *op.Tx, after uint64) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		pruned, length := Kept(tx)
		if after = max(after, pruned); after >= length {
			return
		}
		end, pending := digestAfter(tx, after), redactor.Pending(tx)
		for seq, l := range links(tx, after+1, length, false) {
			l = l.shown(tx, pending)
			if end = l.follow(end, seq); !yield(l.entry(seq, end)) {
				return
			}
		}
	}
}

// shown leaves out what an erasure that is under way will drop.
func (l link) shown(tx *op.Tx, pending Redaction) link {
	if r, changed := pending.apply(tx, l.record()); changed {
		return l.reducedTo(r)
	}
	return l
}
