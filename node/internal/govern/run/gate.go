package run

import (
	"slices"
	"time"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/govern/doc"
	"folkmoot/node/internal/govern/worklog"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// The states of a gate.
const (
	unrequested = "unrequested"
	pending     = "pending"
	approved    = "approved"
	rejected    = "rejected"
	outdated    = "outdated" // the last gate, when the run has written since its approval
)

// Gate is the state of one gate of a run.
type Gate struct {
	Run         string    `json:"run"`
	Gate        string    `json:"gate"`
	State       string    `json:"state" help:"pending, approved or rejected; in run.show also unrequested or outdated"`
	Request     int       `json:"request,omitempty" help:"the number of the request, within its run"`
	Decider     string    `json:"decider"`
	RequestedAt time.Time `json:"requested_at,omitzero"`
	DecidedBy   string    `json:"decided_by,omitempty"`
	DecidedAt   time.Time `json:"decided_at,omitzero"`
	Reason      string    `json:"reason,omitempty"`
}

type request struct {
	Gate
	Writes uint64     `json:"writes"` // how many the run had made
	Until  op.Instant `json:"until"`  // how long it keeps the run open
}

// position returns where a gate comes among the role's, or -1.
func (r record) position(tx *op.Tx, gate string) int { return slices.Index(r.role(tx).Gates, gate) }

func (r record) gateState(tx *op.Tx, gate string) string {
	switch q, asked := r.Requests[gate]; {
	case !asked, q.State == pending && r.State == open && r.WaitsAt != gate: // a new contract has put it aside
		return unrequested
	case q.State == approved && r.position(tx, gate) == len(r.role(tx).Gates)-1 && q.Writes != contracts.Writes(tx, r.ID):
		return outdated
	default:
		return q.State
	}
}

func (r record) gate(tx *op.Tx, name string) Gate {
	g := r.Requests[name].Gate
	g.Run, g.Gate, g.State, g.Decider = r.ID, name, r.gateState(tx, name), r.role(tx).Deciders()
	return g
}

// changedSince reports whether any document is past the version that a request covers.
// It also returns the paths of those in which the caller may read what has changed.
func (r record) changedSince(tx *op.Tx, gate string) (changed bool, visible []string) {
	for path, c := range worklog.ChangesUnchecked(tx, r.ID) {
		last := doc.LastVersionUnchecked(tx, path)
		if version, covered := c.Covered[gate]; covered && last != version {
			changed = true
			if doc.VersionSeen(tx, caller(tx), path, last) > version {
				visible = append(visible, path)
			}
		}
	}
	return changed, visible
}

type gateRef struct {
	Run  string `json:"run" max:"128" help:"the run"`
	Gate string `json:"gate" max:"128" help:"one of its role's gates"`
}

func (r record) hasGate(tx *op.Tx, gate string) error {
	if r.position(tx, gate) < 0 {
		return op.NotFound("the role %s has no gate %q; run.show lists its gates", r.Role, gate)
	}
	return nil
}

var requestOp = op.Write(op.Spec{
	Name: "gate.request",
	Help: "Ask a person to approve what your run has changed, and wait for the decision. Asking again is harmless.",
	Tier: tiers.Contributor, Adds: true, Resource: "run:run",
}, requestGate)

type requestInput struct {
	gateRef
	Again int         `json:"again,omitempty" range:"1,1000000000" help:"the number of a rejected request, to ask anew though nothing has changed"`
	Wait  op.Patience `json:"wait,omitempty" help:"how long to wait for the decision"`
}

// onlyWaiting follows the input of a call that has asked already, so that waking it never asks anew.
var onlyWaiting = []byte("waiting")

func requestGate(tx *op.Tx, in requestInput) (Gate, error) {
	resumed := len(tx.Call.Args) > 1
	if resumed {
		tx.Trace.Op = "gate.wait"
	}
	r, err := findOwn(tx, in.Run)
	if err == nil {
		err = r.hasGate(tx, in.Gate)
	}
	if err != nil {
		return Gate{}, err
	}
	for _, earlier := range r.role(tx).Gates[:r.position(tx, in.Gate)] {
		if state := r.gateState(tx, earlier); state != approved {
			return Gate{}, op.Precondition("gates go in order, and before %s the gate %s %s", in.Gate, earlier, notPassed[state])
		}
	}

	switch {
	case resumed || !r.isNewQuestion(tx, in):
	case in.Wait == 0 || tx.Nested:
		if err := r.ask(tx, in.Gate); err != nil {
			return Gate{}, err
		}
	default:
		call := op.NewCall(askOp, in.gateRef)
		if _, err := tx.Invoke(&call); err != nil {
			return Gate{}, err
		}
		r, _ = runs.Get(tx, r.ID)
	}
	g := r.gate(tx, in.Gate)
	if g.State == pending {
		args := [][]byte{tx.Call.Args[0], onlyWaiting}
		tx.Wait(op.Wait{Topics: []string{topicOf(r.ID), contracts.Topic}, For: time.Duration(in.Wait), Args: args})
	}
	return g, nil
}

// askOp is the asking of a call that goes on to wait. The trail records such
// a call only when it ends, which may be days later, or never.
var askOp = op.Write(op.Spec{Name: "gate.ask", Tier: tiers.Contributor, Resource: "run:run", Unlisted: true},
	func(tx *op.Tx, in gateRef) (op.None, error) {
		tx.Trace.Op = "gate.request"
		r, err := find(tx, in.Run)
		if err == nil {
			err = r.ask(tx, in.Gate)
		}
		return op.None{}, err
	})

func (r record) isNewQuestion(tx *op.Tx, in requestInput) bool {
	switch q := r.Requests[in.Gate]; r.gateState(tx, in.Gate) {
	case approved:
		return false
	case pending:
		changed, _ := r.changedSince(tx, in.Gate)
		return changed
	case rejected:
		_, visible := r.changedSince(tx, in.Gate)
		return in.Again == q.Request || q.Writes != contracts.Writes(tx, r.ID) || len(visible) > 0
	}
	return true
}

func (r *record) ask(tx *op.Tx, gate string) error {
	if last := r.Requests[gate].Gate; last.DecidedBy != "" && runs.Ref(r.ID).Held(tx) {
		if len(r.Earlier) >= maxEarlier {
			return table.ErrHeld
		}
		last.Gate = gate
		r.Earlier = append(r.Earlier, last)
	}
	for path, c := range worklog.ChangesUnchecked(tx, r.ID) {
		c.Cover(gate, doc.LastVersionUnchecked(tx, path))
		worklog.Put(tx, r.ID, path, c)
	}
	if r.Requests == nil {
		r.Requests = map[string]request{}
	}
	r.Asked, r.WaitsAt = r.Asked+1, gate
	asked := Gate{State: pending, Request: r.Asked, RequestedAt: tx.Time()}
	r.Requests[gate] = request{asked, contracts.Writes(tx, r.ID), tx.Now().Add(gatePatience)}
	r.extend(tx, 0)
	return nil
}
