package proposal

import (
	"bytes"
	"time"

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

func approve(tx *op.Tx, in decisionInput) (summary, error) {
	s, err := toDecide(tx, in.ID)
	if err != nil {
		return summary{}, err
	}
	b, _ := bodies.Get(tx, s.ID)
	if err := s.obstacle(tx, b); err != nil {
		return summary{}, err
	}
	if s.Made, err = s.apply(tx, b.Content); err != nil {
		return summary{}, err
	}
	return s.settle(tx, stateApproved, in.Reason), nil
}

func reject(tx *op.Tx, in decisionInput) (summary, error) {
	s, err := toDecide(tx, in.ID)
	if err != nil {
		return summary{}, err
	}
	return s.settle(tx, stateRejected, in.Reason), nil
}

func withdraw(tx *op.Tx, in decisionInput) (summary, error) {
	s, err := find(tx, in.ID)
	switch {
	case err != nil:
		return summary{}, err
	case !tx.Caller.SameAuthor(s.ProposedBy):
		return summary{}, op.Denied("only %s, who proposed %s, withdraws it; its decider can use proposal.reject", s.ProposedBy, s.ID)
	case s.State != stateOpen:
		return summary{}, s.closed()
	}
	return s.settle(tx, stateWithdrawn, in.Reason), nil
}

func toDecide(tx *op.Tx, id string) (view, error) {
	s, err := find(tx, id)
	switch {
	case err != nil:
		return s, err
	case tx.Caller.SameAuthor(s.ProposedBy):
		return s, op.Denied("%s proposed %s, and nobody decides on their own proposal; leave it to %s, or use proposal.withdraw", s.ProposedBy, s.ID, s.Decider)
	case !s.decides:
		return s, op.Denied("%s may not decide on %s: its decider is %s; ask them", tx.Caller.Name, s.ID, s.Decider)
	case s.State != stateOpen:
		return s, s.closed()
	}
	return s, nil
}

func (s view) closed() error {
	return op.Conflict("%s is already %s; a further change takes a new proposal", s.ID, s.State)
}

func (s view) outdated(tx *op.Tx) bool { return s.State == stateOpen && s.version(tx) != s.Base }

// obstacle returns why approval would not do exactly what the diff showed.
func (s view) obstacle(tx *op.Tx, b body) error {
	const wayOn = "reject it, and ask for a new proposal"
	if !s.proposable(tx) {
		return op.Denied("%s may no longer propose a change to %s; reject %s", s.ProposedBy, s.name(), s.ID)
	}
	if s.outdated(tx) {
		return op.Conflict("%s has changed since %s was opened; %s", s.name(), s.ID, wayOn)
	}
	switch v, err := s.preview(tx, b.Content); {
	case err != nil && s.reads:
		return op.Conflict("%s does not fit %s (%v); %s", s.ID, s.name(), err, wayOn)
	case err != nil:
		return op.Conflict("%s does not fit %s; %s", s.ID, s.name(), wayOn)
	case v.Owner != s.owner:
		return op.Conflict("%s would change a part of %s that has another writer; %s on one section", s.ID, s.name(), wayOn)
	case !bytes.Equal(digest(v), b.Digest):
		return op.Conflict("%s would no longer do what its diff shows, since %s or the rules for it have changed; %s", s.ID, s.name(), wayOn)
	}
	return nil
}

func (s view) settle(tx *op.Tx, state, answer string) summary {
	s.State, s.Answer, s.DecidedBy, s.DecidedAt = state, answer, tx.Caller.Name, tx.Time()
	s.Until, s.ExpiresAt = op.Never, time.Time{}
	proposals.Put(tx, s.ID, s.proposal)
	return s.summary(tx)
}
