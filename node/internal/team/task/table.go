package task

import (
	"encoding/json"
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

	returning  = table.NewIndex(tasks, "returning", task.returningKeys)
	listed     = table.NewIndex(tasks, "listed", task.listKeys)
	assigned   = table.NewIndex(tasks, "assigned", task.assignedKeys)
	dependants = table.NewIndex(tasks, "waiting_for", func(t task) []string { return t.WaitingFor })
)

func init() {
	table.Declare(tasks, table.Spec[task]{
		Kind:       "tasks",
		IDs:        ids,
		Author:     func(t task) string { return t.AddedBy },
		Audience:   task.worker,
		Resource:   func(t task) string { return op.Resource("team", t.Team) },
		Labels:     task.workers,
		Recall:     table.Recall[task]{Kind: "task", Show: "task.show", Passages: passages},
		Lifetime:   task.lifetime,
		Ended:      task.ended,
		Overwrites: losesWords,
		Lease:      func(t task) table.Lease { return t.Lease },
		Lapse:      lapseLease,
		Decision:   table.Decision[task]{Kind: "task", Open: func(t task) bool { return t.State == dead }, Item: awaitingRescue},
		Changed:    changed,
		Mend:       mend,
		Shared:     othersDependants,
		Export:     table.Export{Counters: []table.Counter{fences}},

		IgnoresReplaced: true,
	})
	table.Declare(contexts, table.Spec[json.RawMessage]{
		Parent:    tasks,
		ParentKey: func(id string, _ json.RawMessage) string { return id },
		Export:    table.Export{Never: "a context travels inside its task"},
	})
	table.Announce("task", table.ByKey, tasks)
}

// passages credit a completed task to its worker, since the result is what a reader wants of it.
func passages(_ *op.Tx, id string, t task) []table.Passage {
	p := table.Passage{
		ID: id, Title: t.Type, Text: table.Paragraphs(t.Description, table.TextOf(t.Result)), Keywords: t.Team,
		Status: string(t.State), Agent: t.AddedBy, At: t.AddedAt, About: t.About,
	}
	if t.State == completed {
		p.Agent, p.Others, p.At = t.CompletedBy, []string{t.AddedBy}, t.CompletedAt
	}
	return []table.Passage{p}
}

// queue is a team's tasks of one type, or of every type if kind is empty. Each assignee has queues of its own.
type queue struct{ team, kind, assignee string }

// key starts the queue's keys in an index. A type may hold any character, so its length keeps queues apart.
func (q queue) key() string {
	key := q.team + "/" + strconv.Itoa(len(q.kind)) + ":" + q.kind + "/"
	if q.assignee != "" {
		return key + assigneeGroups + q.assignee + "/"
	}
	return key
}

// of returns the queue of the same tasks that are assigned to an identity, or to nobody.
func (q queue) of(assignee string) queue { return queue{q.team, q.kind, assignee} }

// anyType returns the queue of every type that this one is part of.
func (q queue) anyType() queue { return queue{q.team, "", q.assignee} }

// queue returns where the task is listed, whoever it is assigned to.
func (t task) queue() queue { return queue{team: t.Team, kind: t.Type} }

// queues returns the keys of the task's two queues. Its own type is first, so that
// a waiter who takes only that is served before one who takes anything.
func (t task) queues() [2]string {
	q := t.queue().of(t.Assignee)
	return [...]string{q.key(), q.anyType().key()}
}

// topic wakes the waiters of the queue that has a key. One that may not claim the task passes the turn on.
func topic(queueKey string) string { return "task/" + queueKey }

// topics are those of the tasks in the queue that are open to the caller.
func (q queue) topics(tx *op.Tx) []string {
	return []string{topic(q.key()), topic(q.of(tx.Caller.Name).key())}
}

// returningKeys put each type's running tasks that have an attempt left in the order in which their leases end.
func (t task) returningKeys() []string {
	if t.State != running || t.Attempts >= t.MaxAttempts {
		return nil
	}
	return []string{t.queue().key() + table.Sortable(uint64(t.Until))}
}

// listKey is where a queue's tasks in one state are listed, or all of them if that is empty.
func (q queue) listKey(s state) string { return q.key() + string(s) }

func (t task) listKeys() []string {
	team := queue{team: t.Team}
	keys := append(make([]string, 0, 3), team.listKey(""), team.listKey(t.State))
	if t.State == completed {
		keys = append(keys, t.queue().listKey(completed))
	}
	return keys
}

func (t task) assignedKeys() []string {
	if t.Assignee == "" {
		return nil
	}
	own := queue{team: t.Team, assignee: t.Assignee}
	return []string{own.listKey(""), own.listKey(t.State)}
}

func (t task) ended() time.Time {
	if t.State == cancelled && t.Cancelled != nil {
		return t.Cancelled.At
	}
	return t.CompletedAt
}

func (t task) lifetime() time.Duration {
	if !t.State.final() {
		return 0
	}
	return time.Duration(t.KeepSeconds * float64(time.Second)).Round(time.Millisecond)
}

// changed wakes those who wait for work. A task that is erased before it has finished cancels those that wait for it.
func changed(tx *op.Tx, was, now *task) {
	tellFollower(tx, was, now)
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
	for key := range listed.KeysOf(tx, id) {
		if s := key[strings.LastIndexByte(key, '/')+1:]; s != "" {
			return state(s)
		}
	}
	return ""
}
