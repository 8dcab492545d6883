package run

import (
	"cmp"
	"fmt"
	"strings"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/govern/worklog"
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

type runRef struct {
	ID string `json:"id" max:"128" help:"the run"`
}

var renewOp = op.Write(op.Spec{
	Name: "run.renew",
	Help: "Keep a run of yours open for longer.",
	Tier: tiers.Contributor, WhenFull: true, Resource: "run:id",
}, renew)

type renewInput struct {
	runRef
	Lease op.TTL `json:"lease,omitempty" help:"how long it lasts from now (default as long as before)"`
}

func renew(tx *op.Tx, in renewInput) (Run, error) {
	r, err := findOwn(tx, in.ID)
	if err != nil {
		return Run{}, err
	}
	if err := checkLease(in.Lease); err != nil {
		return Run{}, err
	}
	r.extend(tx, in.Lease.Or(0))
	return r.Run, nil
}

var finishOp = op.Write(op.Spec{
	Name: "run.finish",
	Help: "Finish a run of yours, if it has produced what it owes and passed every gate.",
	Tier: tiers.Contributor, WhenFull: true, Resource: "run:id",
}, finish)

func finish(tx *op.Tx, in runRef) (Run, error) {
	r, err := findOwn(tx, in.ID)
	if err != nil {
		return Run{}, err
	}
	var faults []string
	for _, owed := range r.owed(tx) {
		faults = append(faults, owed+" was not written in this run (use doc.write)")
	}
	for _, gate := range r.role(tx).Gates {
		if state := r.gateState(tx, gate); state != approved {
			faults = append(faults, fmt.Sprintf("the gate %s %s", gate, notPassed[state]))
		}
	}
	if faults != nil {
		return Run{}, op.Precondition("%s cannot finish: %s", r.ID, strings.Join(faults, "; "))
	}
	r.end(tx, finished, "")
	return r.Run, nil
}

var notPassed = map[string]string{
	unrequested: "was not passed (use gate.request)",
	pending:     "waits for a decision (wait with gate.request)",
	rejected:    "was rejected (write, then use gate.request)",
	outdated:    "was approved before the run's last write (use gate.request again)",
}

// owed returns what the role produces and the run has not written.
func (r record) owed(tx *op.Tx) []string {
	owed := []string{}
	for _, product := range r.role(tx).Produces {
		if t := product.Target(r.Runner); !worklog.ProducedUnchecked(tx, r.ID, t) {
			owed = append(owed, t.String())
		}
	}
	return owed
}

var abandonOp = op.Write(op.Spec{
	Name: "run.abandon",
	Help: "End a run without finishing it, as its runner, its decider or a human steward. What it wrote stays unapproved.",
	Tier: tiers.Observer, WhenFull: true, Resource: "run:id",
}, abandon)

type abandonInput struct {
	runRef
	Reason string `json:"reason,omitempty" max:"4096" help:"why"`
	op.About
}

func abandon(tx *op.Tx, in abandonInput) (Run, error) {
	r, err := find(tx, in.ID)
	if err != nil {
		return Run{}, err
	}
	if !r.involves(tx) {
		return Run{}, op.Denied("%s is %s's, and only its runner, its decider or a human steward abandons it; wait for it to lapse, or ask with mail.send",
			r.ID, r.Runner)
	}
	if err := cmp.Or(r.stillOpen(), runs.Ref(r.ID).CheckWidening(tx, in.About)); err != nil {
		return Run{}, err
	}
	r.About = r.And(in.About)
	r.end(tx, abandoned, in.Reason)
	return r.Run, nil
}

// involves reports whether the caller is the runner, or answers for the run.
func (r record) involves(tx *op.Tx) bool {
	who := caller(tx)
	return who.Name == r.Runner || tx.Caller.IsHumanSteward() || who.Human && contracts.Current(tx).Decides(who, r.Role)
}
