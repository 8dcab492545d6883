package task

import (
	"time"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

const defaultLease = 5 * time.Minute

var fences = table.Counter("task.fence")

var claimOp = op.Write(op.Spec{
	Name: "task.claim",
	Help: "Take a team's most urgent pending task, or one by its id, under a lease and a fence.",
	Tier: tiers.Contributor, WhenFull: true, Adds: true, Resource: "team:team",
}, claim)

type claimInput struct {
	Team  op.Name     `json:"team,omitempty" help:"the team whose task to take"`
	ID    string      `json:"id,omitempty" max:"128" help:"take this task and no other"`
	Type  string      `json:"type,omitempty" max:"256" help:"only this kind of work"`
	Lease op.TTL      `json:"lease,omitempty" help:"how long it is yours unless you renew it (default 5m)"`
	Wait  op.Patience `json:"wait,omitempty" help:"how long to wait if there is none yet"`
}

type claimed struct {
	Task   *task  `json:"task"`
	Fence  uint64 `json:"fence"` // zero with no task
	Notice string `json:"notice,omitempty" help:"says that the team or type is probably mistyped"`
}

func claim(tx *op.Tx, in claimInput) (claimed, error) {
	switch {
	case in.ID != "":
		return claimByID(tx, in)
	case in.Team == "":
		return claimed{}, op.Invalid("task.claim needs team, the team whose task to take, or the id of a task")
	}
	from := queue{team: string(in.Team), kind: in.Type}
	recoverLapsed(tx.AsServer(), from)
	if t := next(tx, from); t != nil {
		return in.take(tx, t), nil
	}
	// One who has probably mistyped hears so at once. If it asks again, it means the name, and may wait.
	notice := from.typo(tx)
	if askedBefore := standBy(tx, from.team, time.Duration(in.Wait)); askedBefore || notice == "" {
		tx.Wait(op.Wait{For: time.Duration(in.Wait), Topics: from.topics(tx), PassOn: from.anyPending(tx)})
	}
	tx.Routine()
	return claimed{Notice: notice}, nil
}

func (in claimInput) take(tx *op.Tx, t *task) claimed {
	t.State, t.Attempts, t.Lease = running, t.Attempts+1, table.Grant(tx, fences, in.Lease.Or(defaultLease))
	tasks.Put(tx, t.ID, *t)
	tx.About("task", t.ID)
	*t = withComments(tx, shown(tx, *t))
	return claimed{Task: t, Fence: t.Fence}
}

// mayClaim asks for more than the right to read: a worker whose grant has ended can read the attempt that it gave up.
func mayClaim(tx *op.Tx, t *task) bool {
	return tx.Caller.SameAuthor(t.AddedBy) || access.Knows(tx, t.Subjects...)
}

func claimByID(tx *op.Tx, in claimInput) (claimed, error) {
	tx.About("task", in.ID)
	t, err := find(tx, in.ID)
	switch {
	case err != nil:
		return claimed{}, err
	case !mayClaim(tx, &t):
		return claimed{}, access.Refusal(tx)
	case in.Team != "" && string(in.Team) != t.Team || in.Type != "" && in.Type != t.Type:
		return claimed{}, op.Conflict("%s is of the team %s and the type %q; leave out team and type", t.ID, t.Team, t.Type)
	case t.State.final():
		return claimed{}, op.Conflict("%s is already %s", t.ID, t.State)
	case t.Assignee != "" && t.Assignee != tx.Caller.Name:
		return claimed{}, op.Conflict("%s is assigned to %s; task.update assigns it to another", t.ID, t.Assignee)
	case t.State == pending:
		return in.take(tx, &t), nil
	}
	tx.Wait(op.Wait{For: time.Duration(in.Wait), Topics: t.queue().topics(tx), PassOn: true})
	switch t.State {
	case running:
		return claimed{}, op.Conflict("%s is running, and %s holds it under fence %d; claim another, or `wait` in case it returns", t.ID, t.Holder, t.Fence)
	case dead:
		return claimed{}, op.Conflict("%s is dead; task.retry gives it its attempts again", t.ID)
	}
	return claimed{}, op.Conflict("%s is blocked until the tasks that it depends on complete; `wait` for that", t.ID)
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
