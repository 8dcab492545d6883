// Package lease renews, or gives back, an agent's tasks and locks together.
package lease

import (
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/keeper"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/lock"
	"folkmoot/node/internal/team/task"
	"folkmoot/tiers"
)

// Feature is the lease operations.
var Feature = op.Feature{Rows: []*op.Row{renewOp, releaseOp}}

// longestPause bounds the renew_in of a result, so that a keeper learns in the end that a long lease has gone.
const longestPause = time.Hour

// kind is a table whose records are held under a lease.
type kind struct {
	name     string
	setLease func(tx *op.Tx, id string, lease table.Lease)
	release  func(tx *op.Tx, id string)
}

var (
	locks = &kind{"lock", lock.SetLease, lock.Release}
	tasks = &kind{"task", task.SetLease, task.Release}
)

// holding is a task or a lock that someone holds.
type holding struct {
	*kind
	id    string
	lease table.Lease
}

// heldBy returns the locks before the tasks, since the end of a task may end a lock.
func heldBy(tx *op.Tx, holder string) (all []holding) {
	for c := range lock.LeasedTo(tx, holder, "") {
		all = append(all, holding{locks, c.ID, c.Lease})
	}
	for c := range task.LeasedTo(tx, holder, "") {
		all = append(all, holding{tasks, c.ID, c.Lease})
	}
	return all
}

// find parts the named leases into those that the caller holds, and the rest.
func find(tx *op.Tx, named []keeper.Lease) (held []holding, lost []keeper.Lease) {
	missing := map[keeper.Lease]bool{}
	for _, l := range named {
		missing[l] = true
	}
	for _, h := range heldBy(tx, tx.Caller.Name) {
		if l := (keeper.Lease{ID: h.id, Fence: h.lease.Fence}); missing[l] {
			held, missing[l] = append(held, h), false
		}
	}
	lost = []keeper.Lease{}
	for _, l := range named {
		if missing[l] {
			lost = append(lost, l)
		}
	}
	return held, lost
}

// renew makes the lease last at least until an instant, and returns when it will have used a third of its length.
// It leaves alone one that has used less than a sixth, so that frequent calls write little.
func (h holding) renew(tx *op.Tx, atLeast op.Instant) (due op.Instant) {
	l := h.lease
	if l.Until < max(tx.Now().Add(l.Length-l.Length/6), atLeast) {
		l.Renew(tx, 0)
		l.Until = max(l.Until, atLeast)
		h.setLease(tx, h.id, l)
	}
	return l.Until.Add(l.Length/3 - l.Length)
}

type renewInput struct {
	Leases  []keeper.Lease `json:"leases" items:"20000" help:"your tasks and locks"`
	AtLeast op.TTL         `json:"at_least,omitempty" help:"make each last this long from now, if its own length is less"`
}

var renewOp = op.Write(op.Spec{
	Name: "lease.renew",
	Help: "Renew several of your tasks and locks at once, and learn which you have lost.",
	Tier: tiers.Contributor, WhenFull: true, Adds: true, Resource: "lease",
}, func(tx *op.Tx, in renewInput) (keeper.Renewed, error) {
	held, lost := find(tx, in.Leases)
	due, before := tx.Now().Add(longestPause), tx.Pending().Bytes
	for _, h := range held {
		due = min(due, h.renew(tx, tx.Now().Add(time.Duration(in.AtLeast))))
	}
	if tx.Pending().Bytes == before {
		tx.Routine()
	}
	return keeper.Renewed{Lost: lost, RenewIn: (time.Duration(due-tx.Now()) * time.Millisecond).Seconds()}, nil
})

type released struct {
	Lost []keeper.Lease `json:"lost" help:"those that you no longer held"`
}

var releaseOp = op.Write(op.Spec{
	Name: "lease.release",
	Help: "Give back several of your tasks and locks at once, at no cost to the tasks' attempts.",
	Tier: tiers.Contributor, WhenFull: true, Adds: true, Resource: "lease",
}, func(tx *op.Tx, in keeper.Leases) (released, error) {
	held, lost := find(tx, in.Leases)
	for _, h := range held {
		h.release(tx, h.id)
		tx.Touch(h.name, h.id)
	}
	return released{lost}, nil
})

// RenewAll is lease.renew for all that an identity holds, each until at least the instant given.
func RenewAll(tx *op.Tx, holder string, atLeast op.Instant) {
	for _, h := range heldBy(tx, holder) {
		h.renew(tx, atLeast)
	}
}

// ReleaseAll is lease.release for all that an identity holds.
func ReleaseAll(tx *op.Tx, holder string) {
	for _, h := range heldBy(tx, holder) {
		h.release(tx, h.id)
	}
}
