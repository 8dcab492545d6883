package task

import (
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// maxAncestors bounds the search for a cycle.
const maxAncestors = 10_000

// depend makes the task wait for these others, and for no more. One that it names again stays as it was, even if it has expired since.
func (t *task) depend(tx *op.Tx, ids []string) error {
	had, waitedFor := t.DependsOn, t.WaitingFor
	t.DependsOn, t.WaitingFor = []string{}, nil
	seen := map[string]bool{}
	for _, id := range ids {
		if seen[id] {
			continue
		}
		seen[id], t.DependsOn = true, append(t.DependsOn, id)
		if slices.Contains(had, id) {
			if slices.Contains(waitedFor, id) {
				t.WaitingFor = append(t.WaitingFor, id)
			}
			continue
		}
		tasks.MustRead(tx, id)
		switch stateByID(tx, id) {
		case "":
			return op.NotFound("depends_on names %.80q, and there is no such task; add it first, or leave it out if it finished and is no longer kept", id)
		case cancelled:
			return op.Precondition("depends_on names %s, which was cancelled and will never complete; leave it out, or add it again", id)
		case completed:
		default:
			t.WaitingFor = append(t.WaitingFor, id)
		}
	}
	return nil
}

// dependAnew is depend for a task that others may already wait for.
func (t *task) dependAnew(tx *op.Tx, ids []string) error {
	if t.State != pending && t.State != blocked {
		return op.Conflict("%s is %s, and only a pending or blocked task can change what it depends on", t.ID, t.State)
	}
	if err := t.depend(tx, ids); err != nil {
		return err
	}
	t.State = t.unclaimed()
	seen := map[string]bool{}
	for _, first := range t.WaitingFor {
		for left := []string{first}; len(left) > 0; left = left[1:] {
			switch id := left[0]; {
			case id == t.ID:
				return op.Conflict("%s cannot depend on %s, since that makes a cycle in which each waits for the other", t.ID, first)
			case len(seen) == maxAncestors:
				return op.TooLarge("%s would wait for more than %d tasks, too many to check for a cycle; add it anew instead", t.ID, maxAncestors)
			case !seen[id]:
				seen[id], left = true, slices.AppendSeq(left, dependants.KeysOf(tx, id))
			}
		}
	}
	return nil
}

// unclaimed is the state of a task that has yet to run.
func (t task) unclaimed() state {
	if len(t.WaitingFor) > 0 {
		return blocked
	}
	return pending
}

// untold is by state/id: the finished tasks with dependants still to hear of it. The key has the state,
// since the task itself may have expired by then. Each is due at once, so a step runs in every batch.
var untold = table.NewSpace("task.untold")

func init() {
	table.OnExpiry(untold, func(tx *op.Tx, r op.Record) {
		outcome, id, _ := strings.Cut(r.Name, "/")
		passOn(tx, id, state(outcome))
	})
}

func passOnLater(tx *op.Tx, id string, outcome state) {
	untold.Put(tx, string(outcome)+"/"+id, nil, 0, tx.Now())
}

// passOn takes one step in telling a finished task's dependants, which for most tasks is the only one.
// It works as the server, since the caller may not be able to read them.
func passOn(caller *op.Tx, id string, outcome state) {
	tx := caller.AsServer()
	budget := table.NewBudget(tx)
	for _, t := range dependants.Find(tx, id, "") {
		switch {
		case !budget.Spend():
			passOnLater(tx, id, outcome)
			return
		case outcome == cancelled:
			t.cancel(tx, op.ServerName, "it depends on "+id+", which was cancelled")
			passOnLater(tx, t.ID, cancelled)
		default:
			t.stopWaiting(tx, id)
		}
	}
}

func (t *task) stopWaiting(tx *op.Tx, id string) {
	t.WaitingFor = slices.DeleteFunc(t.WaitingFor, func(other string) bool { return other == id })
	t.State = t.unclaimed()
	tasks.Put(tx, t.ID, *t)
}

func (t *task) cancel(tx *op.Tx, by, reason string) {
	t.End()
	t.State, t.Cancelled, t.WaitingFor = cancelled, &setback{By: by, At: tx.Time(), Reason: reason}, nil
	tasks.Put(tx, t.ID, *t)
}
