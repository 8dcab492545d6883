package task

import (
	"encoding/json"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

const defaultLease = 5 * time.Minute

var fences = op.Counter("task.fence")

var claimOp = op.Write(op.Spec{
	Name: "task.claim",
	Help: "Take a team's most urgent pending task, under a lease and a fence.",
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
	from := lane(string(in.Team), in.Type)
	recoverLapsed(tx, from)
	t, found := mostUrgent(tx, from)
	if !found {
		tx.Wait(op.Wait{For: time.Duration(in.Wait), Topics: []string{topic(from)}})
		return claimed{}, nil
	}
	t.Holder, t.Fence, t.Attempts = tx.Caller.Name, fences.Next(tx), t.Attempts+1
	t.moveTo(tx, running)
	t.grantLease(tx, in.Lease.Or(defaultLease))
	tx.About("task", t.ID)
	return claimed{new(shown(tx, t)), t.Fence}, nil
}

func mostUrgent(tx *op.Tx, lane string) (task, bool) {
	for _, t := range under(tx, ready, op.Prefix(lane)) {
		return t, true
	}
	return task{}, false
}

// claimRef names a claim in an input.
type claimRef struct {
	ref
	Fence uint64 `json:"fence" help:"the fence that task.claim gave you"`
}

// end ends the lease of the claim, if it is the current one and the caller's own.
func (c claimRef) end(tx *op.Tx) (t task, length time.Duration, err error) {
	switch t, err = findSettled(tx, c.ID); {
	case err != nil:
		return t, 0, err
	case t.State != running:
		return t, 0, op.Conflict("fence %d does not hold %s, which is %s; stop work on it, and use task.claim for more", c.Fence, t.ID, t.State)
	case t.Fence != c.Fence:
		return t, 0, op.Conflict("fence %d does not hold %s, which %s has under fence %d; stop work on it, and use task.claim for more", c.Fence, t.ID, t.Holder, t.Fence)
	case t.Holder != tx.Caller.Name:
		return t, 0, op.Denied("%s holds %s, and only the holder may renew, complete or fail it; it can be claimed if the lease lapses", t.Holder, t.ID)
	}
	lease, _ := t.lease(tx)
	t.dropLease(tx, lease)
	return t, lengthOf(lease), nil
}

var renewOp = op.Write(op.Spec{
	Name: "task.renew",
	Help: "Start your lease on a task afresh.",
	Tier: tiers.Contributor, WhenFull: true, Resource: "task:id",
}, renew)

type renewInput struct {
	claimRef
	Lease op.TTL `json:"lease,omitempty" help:"how long from now (default: as long as the last)"`
}

func renew(tx *op.Tx, in renewInput) (task, error) {
	t, length, err := in.end(tx)
	if err != nil {
		return task{}, err
	}
	t.grantLease(tx, in.Lease.Or(length))
	return shown(tx, t), nil
}

var completeOp = op.Write(op.Spec{
	Name: "task.complete",
	Help: "Finish a task that you hold, with its result.",
	Tier: tiers.Contributor, WhenFull: true, Resource: "task:id",
}, complete)

type completeInput struct {
	claimRef
	Result json.RawMessage `json:"result,omitempty" max:"1048576" help:"what came of it"`
	op.About
}

func complete(tx *op.Tx, in completeInput) (task, error) {
	t, _, err := in.end(tx)
	if err != nil {
		return task{}, err
	}
	if err := t.concern(in.About); err != nil {
		return task{}, err
	}
	t.Result, t.CompletedBy, t.CompletedAt, t.Holder = in.Result, t.Holder, tx.Time(), ""
	t.moveTo(tx, completed)
	passOn(tx, t.ID, completed)
	return t, nil
}

var failOp = op.Write(op.Spec{
	Name: "task.fail",
	Help: "Give up a task that you hold. It can be claimed again if it has an attempt left.",
	Tier: tiers.Contributor, WhenFull: true, Resource: "task:id",
}, fail)

type failInput struct {
	claimRef
	Reason    string `json:"reason,omitempty" help:"what went wrong"`
	Permanent bool   `json:"permanent,omitempty" help:"another attempt would not help, so it is dead at once"`
	op.About
}

func fail(tx *op.Tx, in failInput) (task, error) {
	t, _, err := in.end(tx)
	if err != nil {
		return task{}, err
	}
	if err := t.concern(in.About); err != nil {
		return task{}, err
	}
	next := t.failed(tx.Time(), in.Reason)
	if in.Permanent {
		next = dead
	}
	t.moveTo(tx, next)
	return t, nil
}
