// Package run keeps the runs of roles: what each needs to begin, what it owes, and the gates at which a person decides.
package run

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
	"folkmoot/tiers/contract"
)

// Feature is the run and gate operations.
var Feature = op.Feature{
	Rows:    []*op.Row{beginOp, renewOp, finishOp, abandonOp, showOp, listOp, requestOp, askOp, approveOp, rejectOp},
	Timers:  []*table.Timer{lapsing, forgetting},
	Queues:  []op.Queue{{Kind: "gate", Waiting: waiting}},
	Feeds:   []*op.Feed{op.NewFeed("run", announced, records)},
	Keepers: keepers,
	Cargo:   cargo,
}

const (
	defaultLease = time.Hour
	maxLease     = 30 * 24 * time.Hour
	maxSubjects  = 1000
	// gatePatience is how long a request holds its run open for a person.
	gatePatience = 7 * 24 * time.Hour
)

// The states of a run.
const (
	open      = "open"
	finished  = "finished"
	abandoned = "abandoned"
	lapsed    = "lapsed"
)

// Run is one turn of work in a role, as callers see it.
type Run struct {
	ID        string    `json:"id"`
	Role      string    `json:"role"`
	Runner    string    `json:"runner"`
	State     string    `json:"state" help:"open, finished, abandoned or lapsed"`
	WaitsAt   string    `json:"waits_at,omitempty" help:"the gate that waits for a decision"`
	BeganAt   time.Time `json:"began_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero" help:"when it lapses, unless it is renewed"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	EndedBy   string    `json:"ended_by,omitempty"`
	Reason    string    `json:"reason,omitempty" help:"why it was abandoned"`
	op.About
}

type record struct {
	Run
	Lease    time.Duration      `json:"lease"`
	Until    op.Instant         `json:"until"`
	Inputs   []input            `json:"inputs"`
	Requests map[string]request `json:"requests,omitempty"` // the latest at each gate
	Asked    int                `json:"asked,omitempty"`    // requests so far
}

func (r record) Labels() []op.Label { return r.With(op.AuthorLabel(r.Runner)) }

const runNumbers table.Counter = "run"

var (
	records = table.New[record]("run")
	// atGates has the runs that wait for a decision, and expires with their leases.
	atGates = table.NewSpace("run.waiting")

	forgetting = table.NewStepper("run.forget", contracts.ForgetKeys)
	lapsing    = table.NewTimer("run.lapse", func(tx *op.Tx, id string) {
		if r, err := find(tx, id); err == nil {
			r.store(tx)
		}
	})
)

// keyOf puts ids in the order of their numbers.
func keyOf(id string) string {
	n, _ := strconv.ParseUint(strings.TrimPrefix(id, "run_"), 10, 64)
	return fmt.Sprintf("%016x", n)
}

func announced(_ *op.Tx, key string) (id string, visible bool) {
	n, err := strconv.ParseUint(key, 16, 64)
	return "run_" + strconv.FormatUint(n, 10), err == nil
}

func topicOf(id string) string { return "run/" + id }

func find(tx *op.Tx, id string) (record, error) {
	r, ok := records.Get(tx, keyOf(id))
	if !ok || r.ID != id {
		return record{}, op.NotFound("there is no run %.80q; run.list shows them", id)
	}
	return r.current(tx), nil
}

// current allows for a lease that has run out before its timer has fired, and for a gate that the contract has dropped.
func (r record) current(tx *op.Tx) record {
	if r.State == open && r.Until <= tx.Now() {
		r.State, r.EndedAt = lapsed, r.ExpiresAt
	}
	if r.State != open {
		r.WaitsAt, r.ExpiresAt = "", time.Time{}
	} else if r.position(tx, r.WaitsAt) < 0 {
		r.WaitsAt = ""
	}
	return r
}

// store also keeps in step all that follows a run's state, and wakes those who wait for it.
func (r record) store(tx *op.Tx) {
	key, shiftKey := keyOf(r.ID), contracts.ShiftKey(r.Role, r.Runner)
	records.Put(tx, key, r)
	if r.WaitsAt != "" {
		atGates.Put(tx, key, nil, 0, r.Until)
	} else {
		atGates.Delete(tx, key)
	}
	tx.EmitToAll(topicOf(r.ID))
	if r.State == open {
		contracts.Shifts().PutUntil(tx, shiftKey, contracts.Shift{Run: r.ID, Gate: r.WaitsAt}, r.Until)
		return
	}
	if shift, _ := contracts.Shifts().Look(tx, shiftKey); shift.Run == r.ID { // a late timer may find the next run there
		contracts.Shifts().Delete(tx, shiftKey)
	}
	forgetting.Set(tx, r.ID, tx.Now())
}

// hold keeps the run open for its lease from now, and for as long as a gate may wait.
func (r *record) hold(tx *op.Tx) {
	r.Until = tx.Now().Add(r.Lease)
	if r.WaitsAt != "" {
		r.Until = max(r.Until, r.Requests[r.WaitsAt].Until)
	}
	r.ExpiresAt = tx.Wall(r.Until)
	lapsing.Set(tx, r.ID, r.Until)
	r.store(tx)
}

func (r *record) end(tx *op.Tx, state, reason string) {
	r.State, r.Reason, r.EndedAt, r.EndedBy = state, reason, tx.Time(), tx.Caller.Name
	*r = r.current(tx)
	lapsing.Cancel(tx, r.ID)
	r.store(tx)
}

// role returns the run's role in the contract in force, or one that owes nothing if it is gone.
func (r record) role(tx *op.Tx) *contract.Role {
	if role := contracts.Current(tx).Role(r.Role); role != nil {
		return role
	}
	return &contract.Role{Name: r.Role}
}

func (r record) stillOpen() error {
	const route = "what it wrote stays unapproved until a run that finishes writes it again; use run.begin"
	switch r.State {
	case finished:
		return op.Conflict("%s has finished; for more work, use run.begin", r.ID)
	case abandoned:
		return op.Conflict("%s was abandoned by %s; %s", r.ID, r.EndedBy, route)
	case lapsed:
		return op.Conflict("%s lapsed at %s; %s", r.ID, r.EndedAt.Format(time.RFC3339), route)
	}
	return nil
}

// orphaned reports whether the runner has lost the role, or been disabled.
func (r record) orphaned(tx *op.Tx) bool {
	runner, err := contracts.ActorNamed(tx, r.Runner)
	return err != nil || runner.Tier < tiers.Contributor || !contracts.Current(tx).Holds(runner, r.Role)
}

// findOwn returns an open run in which the caller may act.
func findOwn(tx *op.Tx, id string) (record, error) {
	r, err := find(tx, id)
	switch {
	case err != nil:
		return r, err
	case r.Runner != tx.Caller.Name:
		return r, op.Denied("%s is %s's, and only its runner may use %s; ask with mail.send", r.ID, r.Runner, tx.Call.Row.Name)
	case r.State == open && !contracts.Current(tx).Holds(caller(tx), r.Role):
		return r, op.Denied("%s no longer holds the role %s, so %s cannot go on; use run.abandon, or ask a human steward for the role", r.Runner, r.Role, r.ID)
	}
	return r, r.stillOpen()
}

func caller(tx *op.Tx) contract.Actor { return contracts.Actor(tx, tx.Caller) }
