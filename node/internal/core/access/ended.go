package access

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// NarrowedTopic has an event when a grant is revoked.
const NarrowedTopic = "access.narrowed"

// Ended has the numbers of the grants that were given and are gone, as the first and last of each run, in order.
// It names nobody.
type Ended [][2]uint64

// EndedGrants returns the grants that have been revoked, have expired or were erased.
func EndedGrants(tx *op.Tx) (ended Ended) {
	next := uint64(1)
	skipTo := func(n uint64) {
		if n > next {
			ended = append(ended, [2]uint64{next, n - 1})
		}
		next = n + 1
	}
	for id := range grants.Keys(tx, table.All) {
		n, _ := grantIDs.Parse(id)
		skipTo(n)
	}
	skipTo(grantIDs.Counter.Last(tx) + 1)
	return ended
}

// Revoke takes one step in ending those of the grants that an older state still has, and returns how many it ended.
func (ended Ended) Revoke(tx *op.Tx) (count int) {
	budget := table.NewBudget(tx)
	for _, run := range ended {
		span := table.All
		if run[0] > 1 {
			span = span.After(grantIDs.Format(run[0] - 1))
		}
		for id := range grants.Keys(tx, span) {
			if n, _ := grantIDs.Parse(id); n > run[1] {
				break
			}
			if !budget.Spend() {
				return count
			}
			grants.Delete(tx, id)
			tx.Touch("grant", id)
			count++
		}
	}
	return count
}
