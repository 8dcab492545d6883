package task

import (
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
	Help: "Show a task.",
	Tier: tiers.Observer, Resource: "task:id",
}, func(tx *op.Tx, in ref) (task, error) {
	t, err := find(tx, in.ID)
	return shown(tx, t), err
})

type teamRef struct {
	Team op.Name `json:"team" help:"the team's name"`
}

func page(tx *op.Tx, of queue, wanted state, p op.Page) (op.List[task], error) {
	if err := ids.CheckCursor(p.After); err != nil {
		return op.List[task]{}, err
	}
	return op.CollectAs(tx, p, listed.Find(tx, of.listKey(wanted), p.After), func(t task) (task, bool) {
		return shown(tx, t), wanted == "" || t.State == wanted // its lease may only just have lapsed
	}), nil
}

type listInput struct {
	teamRef
	State state `json:"state,omitempty" choices:"blocked,pending,running,completed,dead,cancelled" help:"only tasks in this state"`
	op.Page
}

var listOp = op.Read(op.Spec{
	Name: "task.list",
	Help: "List a team's tasks, oldest first.",
	Tier: tiers.Observer, Resource: "team:team",
}, func(tx *op.Tx, in listInput) (op.List[task], error) {
	return page(tx, queue{team: string(in.Team)}, in.State, in.Page)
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
}, func(tx *op.Tx, in resultsInput) (op.List[task], error) {
	return page(tx, queue{string(in.Team), in.Type}, completed, in.Page)
})

type counts struct {
	Blocked   int `json:"blocked"`
	Pending   int `json:"pending"`
	Running   int `json:"running"`
	Completed int `json:"completed"`
	Dead      int `json:"dead"`
	Cancelled int `json:"cancelled"`
}

var countOp = op.Read(op.Spec{
	Name: "task.count",
	Help: "Count a team's tasks in each state.",
	Tier: tiers.Observer, Resource: "team:team",
}, func(tx *op.Tx, in teamRef) (counts, error) {
	return countsOf(tx, string(in.Team)), nil
})

func countsOf(tx *op.Tx, team string) counts {
	count := func(s state) int { return listed.CountReadable(tx, table.Only(queue{team: team}.listKey(s))) }
	return counts{count(blocked), count(pending), count(running), count(completed), count(dead), count(cancelled)}
}
