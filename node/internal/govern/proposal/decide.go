package proposal

import (
	"bytes"
	"fmt"
	"time"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

var approveOp = op.Write(op.Spec{
	Name: "proposal.approve",
	Help: "Apply a proposal, as the decider of its target.",
	Tier: tiers.Observer, Resource: "proposal:id",
}, approve)

var rejectOp = op.Write(op.Spec{
	Name: "proposal.reject",
	Help: "Turn a proposal down, as the decider of its target.",
	Tier: tiers.Observer, WhenFull: true, Resource: "proposal:id",
}, reject)

var withdrawOp = op.Write(op.Spec{
	Name: "proposal.withdraw",
	Help: "Take back a proposal of your own.",
	Tier: tiers.Observer, WhenFull: true, Resource: "proposal:id",
}, withdraw)

type decisionInput struct {
	ref
	Reason string `json:"reason,omitempty" max:"4096" help:"why; all who see the proposal read it"`
}

type verdictInput struct {
	decisionInput
	op.Guard
}

func approve(tx *op.Tx, in verdictInput) (summary, error) {
	v, err := toDecide(tx, in)
	if err != nil {
		return summary{}, err
	}
	b, _ := bodies.Get(tx, v.ID)
	if err := v.obstacle(tx, b); err != nil {
		return summary{}, err
	}
	if v.Made, err = v.apply(tx, b.Content); err != nil {
		return summary{}, err
	}
	return v.settle(tx, stateApproved, in.Reason), nil
}

func reject(tx *op.Tx, in verdictInput) (summary, error) {
	v, err := toDecide(tx, in)
	if err != nil {
		return summary{}, err
	}
	return v.settle(tx, stateRejected, in.Reason), nil
}

func withdraw(tx *op.Tx, in decisionInput) (summary, error) {
	v, err := find(tx, in.ID)
	switch {
	case err != nil:
		return summary{}, err
	case !tx.Caller.SameAuthor(v.ProposedBy):
		return summary{}, op.Denied("only %s, who proposed %s, withdraws it; its decider can use proposal.reject", v.ProposedBy, v.ID)
	case v.State != stateOpen:
		return summary{}, v.closed()
	}
	return v.settle(tx, stateWithdrawn, in.Reason), nil
}

// matter is the proposal as its decider judges it. Its content never changes.
func (v view) matter(tx *op.Tx) op.Matter {
	m := op.Matter{
		ID: v.ID, Seen: op.Seen{"state": v.State, "target": v.summary(tx).Outdated}, Status: v.State,
		Authors: []string{v.ProposedBy},
		IfOwn: fmt.Sprintf("%s proposed %s, and nobody decides on their own proposal; leave it to %s, or use proposal.withdraw",
			v.ProposedBy, v.ID, v.Decider),
	}
	if v.DecidedBy != "" {
		m.Status += ", by " + v.DecidedBy
	}
	return m
}

func toDecide(tx *op.Tx, in verdictInput) (view, error) {
	v, err := find(tx, in.ID)
	if err == nil {
		err = in.Admit(tx, v.matter(tx))
	}
	switch {
	case err != nil:
		return v, err
	case !v.decides:
		return v, op.Denied("%s may not decide on %s: its decider is %s; ask them", tx.Caller.Name, v.ID, v.Decider)
	case v.State != stateOpen:
		return v, v.closed()
	}
	return v, nil
}

func (v view) closed() error {
	return op.Conflict("%s is already %s; a further change takes a new proposal", v.ID, v.State)
}

func (v view) outdated(tx *op.Tx) bool { return v.State == stateOpen && v.version(tx) != v.Base }

// obstacle returns why approval would not do exactly what the diff showed.
func (v view) obstacle(tx *op.Tx, b body) error {
	const advice = "reject it, and ask for a new proposal"
	if v.withheld {
		return access.Refusal(tx)
	}
	if !v.proposable(tx) {
		return op.Denied("%s may no longer propose a change to %s; reject %s", v.ProposedBy, v.name(), v.ID)
	}
	if v.outdated(tx) {
		return op.Conflict("%s has changed since %s was opened; %s", v.name(), v.ID, advice)
	}
	switch preview, err := v.preview(tx, b.Content); {
	case err != nil && v.reads:
		return op.Conflict("%s does not fit %s (%v); %s", v.ID, v.name(), err, advice)
	case err != nil:
		return op.Conflict("%s does not fit %s; %s", v.ID, v.name(), advice)
	case preview.Owner != v.owner:
		return op.Conflict("%s would change a part of %s that has another writer; %s on one section", v.ID, v.name(), advice)
	case !bytes.Equal(digest(preview), b.Digest):
		return op.Conflict("%s would no longer do what its diff shows, since %s or the rules for it have changed; %s",
			v.ID, v.name(), advice)
	}
	return nil
}

func (v view) settle(tx *op.Tx, state, answer string) summary {
	v.State, v.Answer, v.DecidedBy, v.DecidedAt = state, answer, tx.Caller.Name, tx.Time()
	v.Until, v.ExpiresAt = op.Never, time.Time{}
	proposals.Put(tx, v.ID, v.proposal)
	return v.summary(tx)
}
