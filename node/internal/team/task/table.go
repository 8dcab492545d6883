package task

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

var (
	ids   = table.IDs{Prefix: "task_", Counter: "task"}
	tasks = table.New[task]("task")
	// contexts are large and never change, so they are kept apart from their tasks, under the same ids.
	contexts = table.New[json.RawMessage]("task.context")

	ready      = table.NewIndex(tasks, "ready", task.readyKeys)
	returning  = table.NewIndex(tasks, "returning", task.returningKeys)
	listed     = table.NewIndex(tasks, "listed", task.listKeys)
	dependants = table.NewIndex(tasks, "waiting_for", func(t task) []string { return t.WaitingFor })
	stateOf    = table.NewIndex(tasks, "state", func(t task) []string { return []string{t.ID + "/" + string(t.State)} })
)

func init() {
	table.Declare(tasks, table.Spec[task]{
		Kind:       "tasks",
		IDs:        ids,
		Author:     func(t task) string { return t.AddedBy },
		Audience:   task.worker,
		Resource:   func(t task) string { return op.Resource("team", t.Team) },
		Labels:     task.workers,
		Text:       func(t task) []string { return []string{t.Type, t.Description, string(t.Result)} },
		Lifetime:   task.lifetime,
		Overwrites: losesFailure,
		Lease:      func(t task) table.Lease { return t.Lease },
		Lapse:      func(tx *op.Tx, t *task) { t.fail(tx.Wall(t.Until), "the lease lapsed") },
		Decision:   table.Decision[task]{Kind: "task", Open: func(t task) bool { return t.State == dead }, Item: awaitingRescue},
		Changed:    changed,
		Mend:       mend,
		Shared:     othersDependants,
		Export:     table.Export{Counters: []table.Counter{fences}},
	})
	table.Declare(contexts, table.Spec[json.RawMessage]{
		Parent:    tasks,
		ParentKey: func(id string, _ json.RawMessage) string { return id },
		Export:    table.Export{Never: "a context travels inside its task"},
	})
	table.Announce("task", table.ByKey, tasks)
}

// queue names a team's tasks of one type, or of every type if that is empty.
// A type may hold any character, so its length keeps queues apart.
func queue(team, kind string) string { return team + "/" + strconv.Itoa(len(kind)) + ":" + kind + "/" }

// queues has the task's own type first, so that a waiter who takes only that is served before one who takes anything.
func (t task) queues() []string { return []string{queue(t.Team, t.Type), queue(t.Team, "")} }

// topic wakes a queue's waiters. One that may not claim the task passes the turn on.
func topic(queue string) string { return "task/" + queue }

func (t task) inQueues(order uint64) (keys []string) {
	for _, q := range t.queues() {
		keys = append(keys, q+table.Sortable(order))
	}
	return keys
}

// readyKeys put the pending tasks in the order of claiming: the highest priority first, and then the oldest.
func (t task) readyKeys() []string {
	if t.State != pending {
		return nil
	}
	return t.inQueues(t.urgency())
}

// urgency is lowest for the highest priority.
func (t task) urgency() uint64 { return uint64(t.Priority) ^ math.MaxInt64 }

// returningKeys put the running tasks that have an attempt left in the order in which their leases end.
func (t task) returningKeys() []string {
	if t.State != running || t.Attempts >= t.MaxAttempts {
		return nil
	}
	return t.inQueues(uint64(t.Until))
}

// listKey is where a queue's tasks in one state are listed, or all of them if that is empty.
func listKey(queue string, s state) string { return queue + string(s) }

func (t task) listKeys() []string {
	keys := []string{listKey(queue(t.Team, ""), ""), listKey(queue(t.Team, ""), t.State)}
	if t.State == completed {
		keys = append(keys, listKey(queue(t.Team, t.Type), completed))
	}
	return keys
}

func (t task) lifetime() time.Duration {
	if !t.State.final() {
		return 0
	}
	return time.Duration(t.KeepSeconds * float64(time.Second)).Round(time.Millisecond)
}

// changed wakes those who wait for work. A task that is erased before it has finished cancels those that wait for it.
func changed(tx *op.Tx, was, now *task) {
	switch {
	case now == nil && !was.State.final():
		passOnLater(tx, was.ID, cancelled)
	case now != nil && now.State == pending:
		for _, q := range now.queues() {
			tx.Emit(topic(q), nil)
		}
	}
}

// create stores a new task and its context.
func create(tx *op.Tx, t task, expires op.Instant) {
	tasks.PutUntil(tx, t.ID, t, expires)
	if t.Context != nil {
		contexts.Put(tx, t.ID, t.Context)
	}
}

// stateByID returns a task's state without reading it, or "" if there is no such task.
func stateByID(tx *op.Tx, id string) state {
	for key := range stateOf.Entries(tx, table.Prefix(id+"/")) {
		return state(strings.TrimPrefix(key, id+"/"))
	}
	return ""
}
