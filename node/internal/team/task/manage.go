package task

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

func mayManage(caller op.Caller, addedBy string) bool {
	return caller.Tier >= tiers.Validator || caller.Tier >= tiers.Contributor && caller.SameAuthor(addedBy)
}

// matter is the task as one who retries or cancels it judges it.
func (t task) matter() op.Matter {
	seen := op.Seen{"state": t.State, "attempts": []any{t.Attempts, t.Fence}, "description": t.Description}
	return op.Matter{ID: t.ID, Seen: seen, Status: string(t.State)}
}

type manageInput struct {
	ref
	op.Guard
}

func manage(tx *op.Tx, in manageInput) (task, error) {
	t, err := find(tx, in.ID)
	if err != nil {
		return task{}, err
	}
	if !mayManage(tx.Caller, t.AddedBy) {
		return task{}, op.Denied("only %s, who added %s, or a validator may retry or cancel it; its holder can give it up with task.fail", t.AddedBy, t.ID)
	}
	return t, in.Admit(tx, t.matter())
}

var retryOp = op.Write(op.Spec{
	Name: "task.retry",
	Help: "Give a dead task all its attempts again, as the one who added it or a validator.",
	Tier: tiers.Contributor, Resource: "task:id",
}, retry)

func retry(tx *op.Tx, in manageInput) (task, error) {
	t, err := manage(tx, in)
	if err != nil {
		return task{}, err
	}
	if t.State != dead {
		return task{}, op.Conflict("%s is %s, and only a dead task can be retried; task.add makes a new one", t.ID, t.State)
	}
	t.State, t.Attempts = pending, 0
	tasks.Put(tx, t.ID, t)
	return shown(tx, t), nil
}

var cancelOp = op.Write(op.Spec{
	Name: "task.cancel",
	Help: "Call off a task and all that depend on it, as the one who added it or a validator.",
	Tier: tiers.Contributor, WhenFull: true, Resource: "task:id",
}, cancel)

type cancelInput struct {
	manageInput
	Reason string `json:"reason,omitempty" help:"why"`
	op.About
}

func cancel(tx *op.Tx, in cancelInput) (task, error) {
	t, err := manage(tx, in.manageInput)
	if err != nil {
		return task{}, err
	}
	if t.State.final() {
		return task{}, op.Conflict("%s is already %s, so there is nothing to cancel", t.ID, t.State)
	}
	if err := t.concern(tx, in.About); err != nil {
		return task{}, err
	}
	t.cancel(tx, tx.Caller.Name, in.Reason)
	passOn(tx, t.ID, cancelled)
	return shown(tx, t), nil
}

// awaitingRescue describes a dead task to one who may retry or cancel it.
func awaitingRescue(tx *op.Tx, t task) (table.QueueItem, bool) {
	title := t.Type + " for " + t.Team + " is dead: retry or cancel it"
	return table.QueueItem{ID: t.ID, Title: title, From: t.AddedBy, About: t.About}, mayManage(tx.Caller, t.AddedBy)
}
