package task

import (
	"encoding/json"
	"fmt"
	"iter"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// claimRef names a claim in an input.
type claimRef struct {
	ref
	Fence uint64 `json:"fence" help:"the fence that task.claim gave you"`
}

// held returns the task, if the claim is the current one and the caller's own.
func (c claimRef) held(tx *op.Tx) (task, error) {
	const route = "stop work on it, and use task.claim for more"
	switch t, err := find(tx, c.ID); {
	case err != nil || t.HeldUnder(tx, c.Fence):
		return t, err
	case t.lapsedUnder(c.Fence):
		return t, t.refusalAfterLapse(c.Fence)
	case t.State != running:
		return t, op.Conflict("fence %d does not hold %s, which is %s; %s", c.Fence, t.ID, t.State, route)
	case t.Fence != c.Fence:
		return t, op.Conflict("fence %d does not hold %s, which %s has under fence %d; %s", c.Fence, t.ID, t.Holder, t.Fence, route)
	default:
		return t, op.Denied("%s holds %s, and only the holder may renew, complete or fail it; it can be claimed if the lease lapses", t.Holder, t.ID)
	}
}

func (t task) refusalAfterLapse(fence uint64) error {
	now, route := "is "+string(t.State), "stop work on it, and use task.claim for more"
	switch t.State {
	case running:
		now = fmt.Sprintf("%s has under fence %d", t.Holder, t.Fence)
	case pending:
		route = "to go on, take it again with task.claim and its id"
	}
	return op.Conflict("the lease lapsed, so fence %d does not hold %s, which %s; %s", fence, t.ID, now, route)
}

var renewOp = op.Write(op.Spec{
	Name: "task.renew",
	Help: "Start your lease on a task afresh. The result leaves out its context.",
	Tier: tiers.Contributor, WhenFull: true, Adds: true, Resource: "task:id",
}, renew)

type renewInput struct {
	claimRef
	Lease op.TTL `json:"lease,omitempty" help:"how long from now (default: as long as the last)"`
}

func renew(tx *op.Tx, in renewInput) (task, error) {
	t, err := in.held(tx)
	if err != nil {
		return task{}, err
	}
	t.Renew(tx, time.Duration(in.Lease))
	tasks.Put(tx, t.ID, t)
	return shownWithoutContext(tx, t), nil
}

var completeOp = op.Write(op.Spec{
	Name: "task.complete",
	Help: "Finish a task that you hold, with its result.",
	Tier: tiers.Contributor, WhenFull: true, Adds: true, Resource: "task:id",
}, complete)

type completeInput struct {
	claimRef
	Result json.RawMessage `json:"result,omitempty" max:"1048576" help:"what came of it"`
	op.About
}

func complete(tx *op.Tx, in completeInput) (task, error) {
	t, err := in.held(tx)
	if err != nil {
		return task{}, err
	}
	if err := t.concern(tx, in.About); err != nil {
		return task{}, err
	}
	t.State, t.Result, t.CompletedBy, t.CompletedAt = completed, in.Result, t.Holder, tx.Time()
	t.End()
	tasks.Put(tx, t.ID, t)
	passOn(tx, t.ID, completed)
	return shown(tx, t), nil
}

var failOp = op.Write(op.Spec{
	Name: "task.fail",
	Help: "Give up a task that you hold. It can be claimed again if it has an attempt left.",
	Tier: tiers.Contributor, WhenFull: true, Adds: true, Resource: "task:id",
}, fail)

type failInput struct {
	claimRef
	Reason    string `json:"reason,omitempty" help:"what went wrong"`
	Permanent bool   `json:"permanent,omitempty" help:"another attempt would not help, so it is dead at once"`
	op.About
}

func fail(tx *op.Tx, in failInput) (task, error) {
	t, err := in.held(tx)
	if err != nil {
		return task{}, err
	}
	if err := t.concern(tx, in.About); err != nil {
		return task{}, err
	}
	if t.fail(tx.Time(), in.Reason); in.Permanent {
		t.State = dead
	}
	tasks.Put(tx, t.ID, t)
	return shown(tx, t), nil
}

// Holders yields those who hold any task, whether or not the caller may read it.
func Holders(tx *op.Tx) iter.Seq[string] { return tasks.Holders(tx) }

// LeasedTo yields the tasks that an agent is working on, oldest first, after the one given.
func LeasedTo(tx *op.Tx, agent, after string) iter.Seq[Claim] {
	return func(yield func(Claim) bool) {
		for _, t := range table.LeasedTo(tx, tasks, agent, after) {
			if t.Active(tx) && !yield(t.claim()) {
				return
			}
		}
	}
}

// Claim is a task that is running.
type Claim struct {
	ID, Team, Type string
	table.Lease
	op.About
}

func (t task) claim() Claim { return Claim{t.ID, t.Team, t.Type, t.Lease, t.About} }
