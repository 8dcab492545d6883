package lock

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/task"
)

const maxLocksOfTask = 1000

var ofTask = table.NewIndex(locks, "task", func(r record) []string {
	if r.Lost || r.Task == "" {
		return nil
	}
	return []string{r.Task}
})

func init() { task.Follow(followTask) }

// tie makes a new lock end with the caller's attempt at a task. It takes the task's subjects, since its paths may tell of them.
func (r *record) tie(tx *op.Tx, id string, follows bool) error {
	claim, err := task.Tie(tx, id)
	if err != nil {
		return err
	}
	if ofTask.Count(tx, table.Only(id)) >= maxLocksOfTask {
		return op.TooLarge("%s has %d locks, which is the limit; release some, or cover many paths with a glob", id, maxLocksOfTask)
	}
	r.Task, r.TaskFence, r.About = id, claim.Fence, r.And(claim.About)
	r.Follows, r.Lease = follows, claim.Lease
	return nil
}

// followTask ends the locks of an attempt that is over, and renews those that last as long as one that runs.
func followTask(caller *op.Tx, a task.Attempt) {
	tx := caller.AsServer()
	for _, r := range ofTask.Find(tx, a.ID, "") {
		switch {
		case r.Lost:
		case a.Until == op.Never || a.Fence != r.TaskFence:
			r.Lost, r.Finished, r.Lease.Until = true, !a.Lapsed(r.TaskFence), tx.Now()
			r.save(tx)
		case r.Follows && r.Lease.Until != a.Until:
			r.Lease.Length, r.Lease.Until = a.Length, a.Until
			r.saveUnder(tx, r.Lease)
		}
	}
}
