package task

import (
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// shown completes a task with what is not stored in it.
func shown(tx *op.Tx, t task) task {
	if t.State == running {
		if lease, holds := t.lease(tx); holds {
			t.LeaseExpiresAt = tx.Wall(op.Instant(lease.Expires))
		} else {
			t.State = t.lapsed(tx, lease)
		}
	}
	for _, id := range t.WaitingFor {
		if stateByID(tx, id) == dead {
			t.StuckOn = append(t.StuckOn, id)
		}
	}
	return t
}

// awaitLapses brings the indexes by state up to date for a read. Counting meets
// any lease that is due, and a read that meets one runs again after its timer.
func awaitLapses(tx *op.Tx) { leases.Count(tx, op.Span{}) }

var showOp = op.Read(op.Spec{
	Name: "task.show",
	Help: "Show a task.",
	Tier: tiers.Observer, Resource: "task:id",
}, func(tx *op.Tx, in ref) (task, error) {
	awaitLapses(tx)
	t, err := find(tx, in.ID)
	return shown(tx, t), err
})

type teamRef struct {
	Team op.Name `json:"team" help:"the team's name"`
}

func page(tx *op.Tx, lane string, wanted state, p op.Page) (op.List[task], error) {
	if p.After != "" && place(p.After) == "" {
		return op.List[task]{}, op.Invalid("after must be the next of an earlier page, or a task's id")
	}
	awaitLapses(tx)
	prefix := shelf(lane, wanted)
	return op.Collect(tx, p, func(yield func(string, task) bool) {
		for id, t := range under(tx, listed, op.Prefix(prefix).After(prefix+place(p.After))) {
			if !yield(id, shown(tx, t)) {
				return
			}
		}
	}, func(t task) bool { return wanted == "" || t.State == wanted }), nil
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
	return page(tx, lane(string(in.Team), ""), in.State, in.Page)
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
	return page(tx, lane(string(in.Team), in.Type), completed, in.Page)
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
	awaitLapses(tx)
	return countsOf(tx, string(in.Team)), nil
})

func countsOf(tx *op.Tx, team string) counts {
	count := func(s state) int { return listed.Count(tx, op.Prefix(shelf(lane(team, ""), s))) }
	return counts{count(blocked), count(pending), count(running), count(completed), count(dead), count(cancelled)}
}
