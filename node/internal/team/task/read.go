package task

import (
	"cmp"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// shown completes a task with what is not stored in it.
func shown(tx *op.Tx, t task) task {
	t.Context, _ = contexts.Get(tx, t.ID)
	return shownWithoutContext(tx, t)
}

func shownWithoutContext(tx *op.Tx, t task) task {
	t.LeaseExpiresAt = tx.WallOrZero(t.Until)
	for _, id := range t.WaitingFor {
		if stateByID(tx, id) == dead && tasks.MayRead(tx, id) {
			t.StuckOn = append(t.StuckOn, id)
		}
	}
	return t
}

var showOp = op.Read(op.Spec{
	Name: "task.show",
	Help: "Show a task, with its latest comments.",
	Tier: tiers.Observer, Resource: "task:id",
}, func(tx *op.Tx, in ref) (task, error) {
	t, err := find(tx, in.ID)
	t.Seen = t.matter().Seen.Token()
	return withComments(tx, shown(tx, t)), err
})

type teamRef struct {
	Team op.Name `json:"team" help:"the team's name"`
}

type listing struct {
	op.List[task]
	Notice string `json:"notice,omitempty"`
}

func page(tx *op.Tx, of queue, wanted state, p op.Page) (listing, error) {
	if err := ids.CheckCursor(p.After); err != nil {
		return listing{}, err
	}
	index := listed
	if of.assignee != "" {
		index = assigned
	}
	list := op.CollectAs(tx, p, index.Find(tx, of.listKey(wanted), p.After), func(t task) (task, bool) {
		if t.State == dead {
			t.Seen = t.matter().Seen.Token()
		}
		return shown(tx, t), wanted == "" || t.State == wanted // its lease may only just have lapsed
	})
	return listing{list, cmp.Or(TeamTypo(tx, of.team), identity.Notice(tx, of.assignee))}, nil
}

type listInput struct {
	teamRef
	State    state   `json:"state,omitempty" choices:"blocked,pending,running,completed,dead,cancelled" help:"only tasks in this state"`
	Assignee op.Name `json:"assignee,omitempty" help:"only tasks that are assigned to this identity"`
	op.Page
}

var listOp = op.Read(op.Spec{
	Name: "task.list",
	Help: "List a team's tasks, oldest first.",
	Tier: tiers.Observer, Resource: "team:team",
}, func(tx *op.Tx, in listInput) (listing, error) {
	return page(tx, queue{team: string(in.Team), assignee: string(in.Assignee)}, in.State, in.Page)
})

type resultsInput struct {
	teamRef
	Type string `json:"type,omitempty" max:"256" help:"only this kind of work"`
	op.Page
}

var resultsOp = op.Read(op.Spec{
	Name: "task.results",
	Help: "List a team's completed tasks with their results, oldest first.",
	Tier: tiers.Observer, Resource: "team:team",
}, func(tx *op.Tx, in resultsInput) (listing, error) {
	return page(tx, queue{team: string(in.Team), kind: in.Type}, completed, in.Page)
})

type counts struct {
	Blocked   int `json:"blocked"`
	Pending   int `json:"pending"`
	Running   int `json:"running"`
	Completed int `json:"completed"`
	Dead      int `json:"dead"`
	Cancelled int `json:"cancelled"`
}

type counted struct {
	counts
	Notice string `json:"notice,omitempty"`
}

var countOp = op.Read(op.Spec{
	Name: "task.count",
	Help: "Count a team's tasks in each state.",
	Tier: tiers.Observer, Resource: "team:team",
}, func(tx *op.Tx, in teamRef) (counted, error) {
	return counted{countsOf(tx, string(in.Team)), TeamTypo(tx, string(in.Team))}, nil
})

func countsOf(tx *op.Tx, team string) counts {
	count := func(s state) int { return listed.CountReadable(tx, table.Only(queue{team: team}.listKey(s))) }
	return counts{count(blocked), count(pending), count(running), count(completed), count(dead), count(cancelled)}
}
