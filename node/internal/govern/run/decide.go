package run

import (
	"cmp"
	"fmt"
	"strings"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/govern/worklog"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

var approveOp = op.Write(op.Spec{
	Name: "gate.approve",
	Help: "Let a run pass a gate, as a decider who can read all its changes. The approval covers the versions that run.show lists.",
	Tier: tiers.Observer, Human: true, Resource: "run:run",
}, func(tx *op.Tx, in decideInput) (Gate, error) { return decide(tx, in, approved) })

var rejectOp = op.Write(op.Spec{
	Name: "gate.reject",
	Help: "Send a run back from a gate, as its decider. It may write and ask again.",
	Tier: tiers.Observer, Human: true, Resource: "run:run",
}, func(tx *op.Tx, in decideInput) (Gate, error) { return decide(tx, in, rejected) })

type decideInput struct {
	gateRef
	IfRequest int    `json:"if_request,omitempty" range:"1,1000000000" help:"only if this is still the request, as run.show numbered it"`
	Reason    string `json:"reason,omitempty" max:"4096" help:"why, for the runner"`
	op.About
	op.Guard
}

func decide(tx *op.Tx, in decideInput, state string) (Gate, error) {
	r, err := find(tx, in.Run)
	if err != nil {
		return Gate{}, err
	}
	m := r.matter(tx)
	if in.IfSeen != "" {
		m.Seen = r.shown(tx).seen()
	}
	if err := cmp.Or(in.Admit(tx, m), r.mayDecide(tx), r.stillOpen(), r.hasGate(tx, in.Gate), r.awaits(tx, in)); err != nil {
		return Gate{}, err
	}
	if state == approved {
		if err := r.mayPass(tx, in.Gate); err != nil {
			return Gate{}, err
		}
	}
	if err := runs.Ref(r.ID).CheckWidening(tx, in.About); err != nil {
		return Gate{}, err
	}
	if r.About = r.And(in.About); len(r.Subjects) > maxSubjects {
		return Gate{}, op.TooLarge("a run is about at most %d subjects over all its decisions; leave out the reason and its subjects",
			maxSubjects)
	}
	q := r.Requests[in.Gate]
	q.State, q.DecidedBy, q.DecidedAt, q.Reason = state, tx.Caller.Name, tx.Time(), in.Reason
	r.Requests[in.Gate], r.WaitsAt, r.SentBack = q, "", nil
	if state == rejected {
		r.noteSentBack(tx, in.Gate)
	}
	r.extend(tx, 0)
	return r.gate(tx, in.Gate), nil
}

// noteSentBack keeps a rejection and what it covered, so that the next decider can see what has changed since.
func (r *record) noteSentBack(tx *op.Tx, gate string) {
	r.SentBack = new(r.gate(tx, gate))
	for path, c := range worklog.ChangesUnchecked(tx, r.ID) {
		c.SentBack = c.Covered[gate]
		worklog.Put(tx, r.ID, path, c)
	}
	contracts.NoteSentBack(tx, r.ID, maxKeysShown)
}

// matter leaves out what is seen of the run, which is slow to gather.
func (r record) matter(tx *op.Tx) op.Matter {
	m := op.Matter{
		ID: r.ID, Authors: []string{r.Runner},
		IfOwn: fmt.Sprintf("%s is %s's own, and nobody grades their own run; another person decides, as %s",
			r.ID, r.Runner, r.role(tx).Deciders()),
	}
	if r.State != open {
		m.Status = r.State
	} else if q := r.Requests[r.latestGate()]; q.DecidedBy != "" {
		m.Status = q.State + ", by " + q.DecidedBy
	}
	return m
}

func (r record) mayDecide(tx *op.Tx) error {
	who := caller(tx)
	if decides := who.Human && contracts.Current(tx).Decides(who, r.Role); !decides && (!tx.Caller.IsHumanSteward() || !r.needsSteward(tx)) {
		return op.Denied("%s may not decide on %s: the decider of %s is %s; ask them", who.Name, r.ID, r.Role, r.role(tx).Deciders())
	}
	return r.checkRoles(tx)
}

func (r record) checkRoles(tx *op.Tx) error {
	if who, role := caller(tx), r.role(tx); contracts.Current(tx).Holds(who, r.Role) && role.Decider != r.Role {
		return op.Denied("%s holds the role %s, and no role grades its own run; another person decides, as %s",
			who.Name, r.Role, role.Deciders())
	}
	return nil
}

func (r record) awaits(tx *op.Tx, in decideInput) error {
	switch g := r.gate(tx, in.Gate); {
	case g.State == unrequested || g.State == outdated:
		return op.Precondition("%s has not asked to pass the gate %s as it stands; its runner does that with gate.request", r.ID, in.Gate)
	case g.State != pending:
		return op.Conflict("%s has already %s %s at the gate %s; queue.list shows what still waits", g.DecidedBy, g.State, r.ID, in.Gate)
	case in.IfRequest != 0 && in.IfRequest != g.Request:
		return op.Conflict("%s is at request %d, not %d; look again with run.show", r.ID, g.Request, in.IfRequest)
	}
	return nil
}

func (r record) mayPass(tx *op.Tx, gate string) error {
	if r.orphaned(tx) {
		return op.Precondition("%s has lost the role %s, so %s cannot go on; use run.abandon", r.Runner, r.Role, r.ID)
	}
	changed, visible := r.changedSince(tx, gate)
	if !changed {
		return r.mayReadAll(tx)
	}
	return op.Conflict("%s changed after %s asked, and an approval covers only the versions that were shown; have %s use gate.request again, or use gate.reject",
		cmp.Or(strings.Join(visible, ", "), "a document"), r.ID, r.Runner)
}

func awaitingCaller(tx *op.Tx, r record) (table.QueueItem, bool) {
	if r.position(tx, r.WaitsAt) < 0 || r.matter(tx).IsWorkOf(tx.Caller) || r.mayDecide(tx) != nil || r.orphaned(tx) {
		return table.QueueItem{}, false
	}
	title := fmt.Sprintf("%s waits at the gate %s", r.Role, r.WaitsAt)
	return table.QueueItem{ID: r.ID, Title: title, From: r.Runner, ExpiresAt: r.ExpiresAt, About: r.About}, true
}
