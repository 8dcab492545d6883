package task

import (
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

var releaseOp = op.Write(op.Spec{
	Name: "task.release",
	Help: "Hand back a task that you hold, without using up an attempt. With a reason, free another's, as the one who added it or a validator.",
	Tier: tiers.Contributor, WhenFull: true, Adds: true, Resource: "task:id",
}, handBack)

type releaseInput struct {
	claimRef
	Reason string `json:"reason,omitempty" max:"1024" help:"why you take it from another, such as a worker that has died"`
}

func handBack(tx *op.Tx, in releaseInput) (task, error) {
	t, err := find(tx, in.ID)
	if err != nil {
		return task{}, err
	}
	if t.State != running || t.Fence != in.Fence || t.Holder == tx.Caller.Name {
		t, err = in.held(tx)
	} else {
		err = t.takeFromHolder(tx, in.Reason)
	}
	if err != nil {
		return task{}, err
	}
	t.release(tx)
	return shownWithoutContext(tx, t), nil
}

// takeFromHolder checks that the caller may free another's task, and has the audit trail say why.
func (t task) takeFromHolder(tx *op.Tx, reason string) error {
	switch {
	case !mayManage(tx.Caller, t.AddedBy):
		return op.Denied("%s holds %s, and only the holder, %s who added it, or a validator may release it", t.Holder, t.ID, t.AddedBy)
	case strings.TrimSpace(reason) == "":
		return op.Denied("%s holds %s; to take it away, give a reason", t.Holder, t.ID)
	}
	tx.Inherit(op.AuthorLabel(t.Holder))
	tx.Explain(reason, "taken from "+t.Holder)
	return nil
}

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
