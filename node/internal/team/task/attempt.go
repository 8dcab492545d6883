package task

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// lapsesKept is how many of a task's former holders can still learn that their leases lapsed.
const lapsesKept = 16

// lapse is an attempt that ended because its lease did.
type lapse struct {
	_      struct{} `cbor:",toarray"`
	Holder string
	Fence  uint64
}

func lapseLease(tx *op.Tx, t *task) {
	t.Lapses = append(t.Lapses[max(0, len(t.Lapses)+1-lapsesKept):], lapse{Holder: t.Holder, Fence: t.Fence})
	t.fail(tx.Wall(t.Until), "the lease lapsed")
}

func (t task) lapsedUnder(fence uint64) bool {
	return slices.ContainsFunc(t.Lapses, func(l lapse) bool { return l.Fence == fence })
}

// Attempt is a task as those see it who keep something only while it runs.
type Attempt struct {
	ID string
	// Lease is that of the attempt that is running. Its Until is zero if none is.
	table.Lease
	// Lapsed reports whether the attempt under a fence ended because its lease did.
	Lapsed func(fence uint64) bool
}

var follower func(*op.Tx, Attempt)

// Follow declares what runs after each change to a task that Tie was called for, and after its removal.
func Follow(f func(*op.Tx, Attempt)) { follower = f }

// Tie returns the caller's claim on a task, and has the task's changes reported to the follower from now on.
func Tie(tx *op.Tx, id string) (Claim, error) {
	t, err := find(tx, id)
	switch {
	case err != nil:
		return Claim{}, err
	case t.Holder != tx.Caller.Name:
		if slices.ContainsFunc(t.Lapses, func(l lapse) bool { return l.Holder == tx.Caller.Name }) {
			return Claim{}, op.Conflict("your lease lapsed, so you no longer hold %s, which is %s; task.claim takes it by its id", t.ID, t.State)
		}
		return Claim{}, op.Conflict("you do not hold %s, which is %s; task.claim takes it by its id", t.ID, t.State)
	case !t.Tied:
		t.Tied = true
		tasks.Put(tx, t.ID, t)
	}
	return t.claim(), nil
}

// MayRead reports whether there is a task with the id that the caller may read.
func MayRead(tx *op.Tx, id string) bool { return tasks.MayRead(tx, id) }

// tellFollower is given the values that changed has.
func tellFollower(tx *op.Tx, was, now *task) {
	switch {
	case now != nil && now.Tied:
		follower(tx, Attempt{now.ID, now.Lease, now.lapsedUnder})
	case now == nil && was.Tied:
		follower(tx, Attempt{ID: was.ID, Lapsed: was.lapsedUnder})
	}
}
