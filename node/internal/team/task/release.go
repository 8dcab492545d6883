package task

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

var releaseOp = op.Write(op.Spec{
	Name: "task.release",
	Help: "Hand back a task that you hold, without using up an attempt.",
	Tier: tiers.Contributor, WhenFull: true, Adds: true, Resource: "task:id",
}, func(tx *op.Tx, in claimRef) (task, error) {
	t, err := in.held(tx)
	if err != nil {
		return task{}, err
	}
	t.release(tx)
	return shownWithoutContext(tx, t), nil
})

// release returns a running task to its queue, as if it had not been claimed.
func (t *task) release(tx *op.Tx) {
	t.State, t.Attempts = pending, t.Attempts-1
	t.End()
	tasks.Put(tx, t.ID, *t)
}

// Release is task.release for a task that LeasedTo has yielded.
func Release(tx *op.Tx, id string) {
	t, _ := tasks.Get(tx, id)
	t.release(tx)
}

// SetLease replaces the lease of a task that LeasedTo has yielded.
func SetLease(tx *op.Tx, id string, lease table.Lease) {
	t, _ := tasks.Get(tx, id)
	t.Lease = lease
	tasks.Put(tx, id, t)
}
