// Package task hands a team's work to its agents, one holder at a time, and shows who is alive to take it.
package task

import (
	"cmp"
	"encoding/json"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// Feature is the task and presence operations.
var Feature = op.Feature{
	Rows: []*op.Row{
		addOp, claimOp, renewOp, completeOp, failOp, releaseOp, retryOp, cancelOp, updateOp, commentOp,
		showOp, commentsOp, listOp, resultsOp, countOp, teamsOp, beatOp, leaveOp, presentOp, newestPendingRow,
	},
}

const (
	defaultAttempts = 3
	defaultKeep     = 30 * 24 * time.Hour
	maxSubjects     = 1000 // that a task gathers over its attempts
)

type state string

const (
	blocked   state = "blocked"
	pending   state = "pending"
	running   state = "running"
	completed state = "completed"
	dead      state = "dead"
	cancelled state = "cancelled"
)

var states = []state{blocked, pending, running, completed, dead, cancelled}

func (s state) final() bool { return s == completed || s == cancelled }

// A task is written three times or more, so its stored fields have numbers in place of names.
type task struct {
	ID          string          `json:"id" cbor:"1,keyasint,omitempty"`
	Team        string          `json:"team" cbor:"2,keyasint,omitempty"`
	Type        string          `json:"type" cbor:"3,keyasint,omitempty"`
	State       state           `json:"state" cbor:"4,keyasint,omitempty"`
	Description string          `json:"description" cbor:"5,keyasint,omitempty"`
	Priority    int64           `json:"priority" cbor:"6,keyasint,omitempty"`
	Context     json.RawMessage `json:"context,omitempty" cbor:"-"` // see contexts
	DependsOn   []string        `json:"depends_on" cbor:"7,keyasint"`
	WaitingFor  []string        `json:"waiting_for,omitempty" cbor:"8,keyasint,omitempty"` // the dependencies still to complete
	Attempts    int             `json:"attempts" cbor:"9,keyasint,omitempty"`
	MaxAttempts int             `json:"max_attempts" cbor:"10,keyasint,omitempty"`
	AddedBy     string          `json:"added_by" cbor:"11,keyasint,omitempty"`
	AddedAt     time.Time       `json:"added_at" cbor:"12,keyasint,omitzero"`
	table.Lease                 // while it runs. The fence stays that of the latest claim.
	Result      json.RawMessage `json:"result,omitempty" cbor:"13,keyasint,omitempty"`
	CompletedBy string          `json:"completed_by,omitempty" cbor:"14,keyasint,omitempty"`
	CompletedAt time.Time       `json:"completed_at,omitzero" cbor:"15,keyasint,omitzero"`
	LastFailure *setback        `json:"last_failure,omitempty" cbor:"16,keyasint,omitempty"`
	Cancelled   *setback        `json:"cancelled,omitempty" cbor:"17,keyasint,omitempty"`
	KeepSeconds float64         `json:"keep_seconds" cbor:"18,keyasint,omitempty"`
	Assignee    string          `json:"assignee,omitempty" cbor:"19,keyasint,omitempty"`
	DescribedBy string          `json:"described_by,omitempty" cbor:"20,keyasint,omitempty"` // who last replaced the description
	UpdatedAt   time.Time       `json:"updated_at,omitzero" cbor:"21,keyasint,omitzero"`     // by task.update
	op.About

	Lapses    []lapse `json:"-" cbor:"22,keyasint,omitempty"`
	Commented bool    `json:"-" cbor:"23,keyasint,omitempty"`
	Tied      bool    `json:"-" cbor:"24,keyasint,omitempty"` // see Tie

	// These are worked out for a result.
	LeaseExpiresAt time.Time `json:"lease_expires_at,omitzero" cbor:"-"`
	Seen           string    `json:"seen,omitempty" cbor:"-" help:"in task.show, and for a dead task in task.list: its version, for if_seen"`
	StuckOn        []string  `json:"stuck_on,omitempty" cbor:"-"` // the dependencies that are dead
	Comments       []comment `json:"comments,omitempty" cbor:"-" help:"the latest 20, in task.show and task.claim"`
	Notice         string    `json:"notice,omitempty" cbor:"-"`
}

// setback is who failed or cancelled a task, and why.
type setback struct {
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	Reason string    `json:"reason"`
}

// fail ends the holder's attempt. The task is pending again if it has another.
func (t *task) fail(at time.Time, reason string) {
	t.State, t.LastFailure = dead, &setback{By: t.Holder, At: at, Reason: reason}
	if t.End(); t.Attempts < t.MaxAttempts {
		t.State = pending
	}
}

// concern adds the subjects of what a later call has written into the task.
func (t *task) concern(tx *op.Tx, about op.About) error {
	retag := t.Commented && t.lacks(about)
	if t.About = t.And(about); len(t.Subjects) > maxSubjects {
		return op.TooLarge("%s would have more than %d subjects, which is the limit; name fewer", t.ID, maxSubjects)
	}
	if retag {
		tagComments(tx, *t)
	}
	return nil
}

type ref struct {
	ID string `json:"id" help:"the task's id"`
}

func find(tx *op.Tx, id string) (task, error) {
	t, ok := tasks.Get(tx, id)
	if !ok {
		return t, op.NotFound("there is no task %.80q, or it finished and is no longer kept; task.list shows a team's tasks", id)
	}
	return t, nil
}

var addOp = op.Write(op.Spec{
	Name: "task.add",
	Help: "Add a task for a team to claim.",
	Tier: tiers.Contributor, Adds: true, Resource: "task",
}, add)

type addInput struct {
	Team        op.Name         `json:"team" help:"the team that it is for; any name will do"`
	Type        string          `json:"type" max:"256" help:"what kind of work it is"`
	Description string          `json:"description,omitempty" help:"what is to be done"`
	Priority    op.Priority     `json:"priority,omitempty" help:"urgent, high, normal, low, P0 to P4, or a number (higher first)"`
	Assignee    op.Name         `json:"assignee,omitempty" help:"the one identity that may claim it"`
	Context     json.RawMessage `json:"context,omitempty" max:"1048576" help:"what the worker needs to know"`
	DependsOn   []string        `json:"depends_on,omitempty" help:"the ids of tasks that must complete first"`
	MaxAttempts int             `json:"max_attempts,omitempty" range:"1,1000" help:"how many claims may fail or lapse before it is dead (default 3)"`
	Keep        op.TTL          `json:"keep,omitempty" help:"how long it is kept once completed or cancelled (default 30d)"`
	op.About
}

func add(tx *op.Tx, in addInput) (task, error) {
	t := task{
		ID: ids.Next(tx), Team: string(in.Team), Type: in.Type, Description: in.Description,
		Priority: int64(in.Priority), Context: in.Context, MaxAttempts: in.MaxAttempts, KeepSeconds: in.Keep.Or(defaultKeep).Seconds(),
		AddedBy: tx.Caller.Name, AddedAt: tx.Time(), About: in.About,
	}
	if t.MaxAttempts == 0 {
		t.MaxAttempts = defaultAttempts
	}
	if err := cmp.Or(t.assign(tx, in.Assignee), t.depend(tx, in.DependsOn)); err != nil {
		return task{}, err
	}
	tx.About("task", t.ID)
	t.State = t.unclaimed()
	t.Notice = cmp.Or(TeamTypo(tx, t.Team), t.grantNotice())
	create(tx, t, op.Never)
	return shownWithoutContext(tx, t), nil
}
