package task

import (
	"slices"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

var updateOp = op.Write(op.Spec{
	Name: "task.update",
	Help: "Change an unfinished task, as its author, assignee or holder, or a validator.",
	Tier: tiers.Contributor, Resource: "task:id",
}, update)

type updateInput struct {
	ref
	Description *string      `json:"description,omitempty" help:"replaces what is to be done"`
	Priority    *op.Priority `json:"priority,omitempty" help:"urgent, high, normal, low, P0 to P4, or a number (higher first)"`
	Assignee    *op.Name     `json:"assignee,omitempty" help:"the one identity that may claim it; empty for anyone"`
	DependsOn   []string     `json:"depends_on,omitempty" help:"replaces the tasks that must complete first"`
	op.About
}

func update(tx *op.Tx, in updateInput) (task, error) {
	t, err := in.target(tx)
	if err != nil {
		return task{}, err
	}
	was := t
	if err := in.apply(tx, &t); err != nil {
		return task{}, err
	}
	tasks.Put(tx, t.ID, t)
	if t.Assignee != was.Assignee { // those who wait for it by its id must look again
		tx.EmitToAll(topic(was.queues()[0]))
	}
	if in.Assignee != nil {
		t.Notice = t.grantNotice()
	}
	return shownWithoutContext(tx, t), nil
}

// target returns the task, if the caller may change it.
func (in updateInput) target(tx *op.Tx) (task, error) {
	if in.Description == nil && in.Priority == nil && in.Assignee == nil && in.DependsOn == nil && len(in.Subjects) == 0 {
		return task{}, op.Invalid("task.update needs something to change: description, priority, assignee, depends_on or subjects")
	}
	t, err := find(tx, in.ID)
	switch me := tx.Caller.Name; {
	case err != nil:
		return t, err
	case !mayManage(tx.Caller, t.AddedBy) && me != t.Assignee && me != t.Holder:
		return t, op.Denied("only %s, who added %s, its assignee, its holder or a validator may change it; ask with task.comment", t.AddedBy, t.ID)
	case t.State.final():
		return t, op.Conflict("%s is %s, so it cannot be changed; task.comment still adds to it", t.ID, t.State)
	}
	return t, nil
}

func (in updateInput) apply(tx *op.Tx, t *task) error {
	if in.Description != nil {
		// The holder reads its task with no grant. Since its claim, the task may have gained a subject, or its grant may have ended.
		if t.State == running && t.Holder != tx.Caller.Name && len(t.Subjects)+len(in.Subjects) > 0 {
			return op.Conflict("%s is running, and its holder may have no grant for its subjects; use task.comment", t.ID)
		}
		t.Description, t.DescribedBy = *in.Description, tx.Caller.Name
	}
	if in.Priority != nil {
		t.Priority = int64(*in.Priority)
	}
	if in.Assignee != nil {
		if err := t.assign(tx, *in.Assignee); err != nil {
			return err
		}
	}
	if in.DependsOn != nil {
		if err := t.dependAnew(tx, in.DependsOn); err != nil {
			return err
		}
	}
	t.UpdatedAt = tx.Time()
	return t.concern(tx, in.About)
}

// lacks reports whether any of the subjects is not the task's.
func (t task) lacks(about op.About) bool {
	own := op.Select(t.With()...)
	return slices.ContainsFunc(about.With(), func(l op.Label) bool { return !own.Covers(l) })
}

// assign keeps the task for one identity, or for nobody if the name is empty.
func (t *task) assign(tx *op.Tx, name op.Name) error {
	if t.Assignee = string(name); name == "" {
		return nil
	}
	who, err := identity.Lookup(tx, t.Assignee)
	if err == nil && (who.Disabled || who.Tier < tiers.Contributor) {
		return op.Precondition("%s cannot claim tasks; assign it to a contributor who is not disabled", name)
	}
	return err
}

// grantNotice does not say whether the assignee has the grants, since others' grants are not the caller's to know.
func (t task) grantNotice() string {
	if t.Assignee == "" || len(t.Subjects) == 0 || op.Author(t.Assignee) == op.Author(t.AddedBy) {
		return ""
	}
	return t.Assignee + " can read and claim it only with a grant for each of its subjects"
}
