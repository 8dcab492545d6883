// Package run keeps the runs of roles: what each needs to begin, what it owes, and the gates at which a person decides.
package run

import (
	"time"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
	"folkmoot/tiers/contract"
)

// Feature is the run and gate operations.
var Feature = op.Feature{Rows: []*op.Row{beginOp, renewOp, finishOp, abandonOp, showOp, listOp, requestOp, askOp, approveOp, rejectOp}}

const (
	defaultLease = time.Hour
	maxLease     = 30 * 24 * time.Hour
	maxSubjects  = 1000
	maxEarlier   = 1000
	// gatePatience is how long a request keeps its run open for a person.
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
	Lease    table.Lease        `json:"-" cbor:"lease"`
	Inputs   []input            `json:"inputs"`
	Requests map[string]request `json:"requests,omitempty"` // the latest at each gate
	Asked    int                `json:"asked,omitempty"`    // requests so far
	// Decider is the role that decided for the run's own when its lease was last renewed.
	Decider string `json:"decider,omitempty"`
	// Earlier are the decisions that later requests have replaced while a legal hold kept the run.
	Earlier []Gate `json:"earlier,omitempty"`
	// SentBack is the last rejection, until a gate is approved.
	SentBack *Gate `json:"sent_back,omitempty"`
}

func find(tx *op.Tx, id string) (record, error) {
	r, ok := runs.Get(tx, id)
	if !ok {
		return r, op.NotFound("there is no run %.80q; run.list shows them", id)
	}
	return r.underContract(tx), nil
}

// underContract stops the run waiting at a gate that the contract has dropped.
func (r record) underContract(tx *op.Tx) record {
	if r.position(tx, r.WaitsAt) < 0 {
		r.WaitsAt = ""
	}
	return r
}

// extend stores the run with its lease renewed, for at least as long as a gate may wait. A length of zero is as long as before.
func (r *record) extend(tx *op.Tx, length time.Duration) {
	r.Lease.Renew(tx, length)
	if r.WaitsAt != "" {
		r.Lease.Until = max(r.Lease.Until, r.Requests[r.WaitsAt].Until)
	}
	r.ExpiresAt, r.Decider = tx.Wall(r.Lease.Until), r.role(tx).Decider
	runs.Put(tx, r.ID, *r)
}

func (r *record) close(state string, at time.Time) {
	r.State, r.EndedAt, r.WaitsAt, r.ExpiresAt = state, at, "", time.Time{}
}

// end stores the run as the caller has ended it.
func (r *record) end(tx *op.Tx, state, reason string) {
	r.close(state, tx.Time())
	r.Reason, r.EndedBy = reason, tx.Caller.Name
	runs.Put(tx, r.ID, *r)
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
		return r, op.Denied("%s no longer holds the role %s, so %s cannot go on; use run.abandon, or ask a human steward for the role",
			r.Runner, r.Role, r.ID)
	}
	return r, r.stillOpen()
}

func caller(tx *op.Tx) contract.Actor { return contracts.Actor(tx, tx.Caller) }
