package task

import (
	"encoding/json"
	"iter"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

const defaultLease = 5 * time.Minute

var fences = table.Counter("task.fence")

var claimOp = op.Write(op.Spec{
	Name: "task.claim",
	Help: "Take a team's most urgent pending task that you may read, under a lease and a fence.",
	Tier: tiers.Contributor, WhenFull: true, Adds: true, Resource: "team:team",
}, claim)

type claimInput struct {
	Team  op.Name     `json:"team" help:"the team whose task to take"`
	Type  string      `json:"type,omitempty" max:"256" help:"only this kind of work"`
	Lease op.TTL      `json:"lease,omitempty" help:"how long it is yours unless you renew it (default 5m)"`
	Wait  op.Patience `json:"wait,omitempty" help:"how long to wait if there is none yet"`
}

type claimed struct {
	Task  *task  `json:"task"`
	Fence uint64 `json:"fence"` // zero with no task
}

func claim(tx *op.Tx, in claimInput) (claimed, error) {
	from := queue{string(in.Team), in.Type}
	recoverLapsed(tx.AsServer(), from)
	t := next(tx, from)
	if t == nil {
		tx.Wait(op.Wait{For: time.Duration(in.Wait), Topics: []string{topic(from.key())}, PassOn: from.anyPending(tx)})
		return claimed{}, nil
	}
	t.State, t.Attempts, t.Lease = running, t.Attempts+1, table.Grant(tx, fences, in.Lease.Or(defaultLease))
	tasks.Put(tx, t.ID, *t)
	tx.About("task", t.ID)
	*t = shown(tx, *t)
	return claimed{t, t.Fence}, nil
}

// recoverLapsed stores a queue's lapsed tasks as pending. The leader does that too, but can fall behind when many lapse at once.
func recoverLapsed(tx *op.Tx, from queue) {
	if !table.AnyDue(tx) {
		return
	}
	types := table.Prefix(from.key())
	if from.kind == "" {
		types = table.Prefix(from.team + "/")
	}
	budget := table.NewBudget(tx)
	for {
		key, found := returning.FirstKey(tx, types)
		if !found {
			return
		}
		ofType := key[:len(key)-table.SortableBytes]
		for _, t := range returning.Scan(tx, table.Span{From: ofType, To: ofType + table.Sortable(uint64(tx.Now())+1)}) {
			if tasks.Put(tx, t.ID, t); !budget.Spend() {
				return
			}
		}
		types.From = table.Prefix(ofType).To
	}
}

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
	case t.State != running:
		return t, op.Conflict("fence %d does not hold %s, which is %s; %s", c.Fence, t.ID, t.State, route)
	case t.Fence != c.Fence:
		return t, op.Conflict("fence %d does not hold %s, which %s has under fence %d; %s", c.Fence, t.ID, t.Holder, t.Fence, route)
	default:
		return t, op.Denied("%s holds %s, and only the holder may renew, complete or fail it; it can be claimed if the lease lapses", t.Holder, t.ID)
	}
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
	if err := t.concern(in.About); err != nil {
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
	if err := t.concern(in.About); err != nil {
		return task{}, err
	}
	if t.fail(tx.Time(), in.Reason); in.Permanent {
		t.State = dead
	}
	tasks.Put(tx, t.ID, t)
	return shown(tx, t), nil
}

// LeasedTo yields the tasks that an agent is working on, oldest first, after the one given.
func LeasedTo(tx *op.Tx, agent, after string) iter.Seq[Claim] {
	return func(yield func(Claim) bool) {
		for _, t := range table.LeasedTo(tx, tasks, agent, after) {
			if t.Active(tx) && !yield(Claim{t.ID, t.Team, t.Lease, t.About}) {
				return
			}
		}
	}
}

// Claim is a task that is running.
type Claim struct {
	ID, Team string
	table.Lease
	op.About
}
