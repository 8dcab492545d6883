package proposal

import (
	"cmp"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers/contract"
)

var (
	ids       = table.IDs{Prefix: "prop_", Counter: "proposal"}
	proposals = table.New[proposal]("proposal")
	bodies    = table.New[body]("proposal.body") // under the same ids
	openBy    = table.NewIndex(proposals, "open_by", proposal.proposerIfOpen)
)

func init() {
	table.Declare(proposals, table.Spec[proposal]{
		Kind:     "proposals",
		IDs:      ids,
		Author:   func(p proposal) string { return p.ProposedBy },
		Audience: func(p proposal) []string { return []string{table.RoleAudience(p.Decider), p.DecidedBy} },
		Labels:   proposal.targetLabels,
		Text:     func(p proposal) []string { return []string{p.Reason, p.Answer} },
		Deadline: func(p proposal) op.Instant { return p.Until },
		Lapse:    func(_ *op.Tx, p *proposal) { p.State, p.Until = stateExpired, op.Never },
		Decision: table.Decision[proposal]{Kind: "proposal", Open: proposal.isOpen, Item: awaitingCaller},
		Ended:    proposal.ended,
		Changed:  func(tx *op.Tx, was, now *proposal) { tx.Emit(topic(cmp.Or(now, was).ID), nil) },
	})
	table.Declare(bodies, table.Spec[body]{
		Kind:       "proposal_texts",
		Parent:     proposals,
		ParentKey:  func(id string, _ body) string { return id },
		SelfJudged: true, // it is read only through its proposal
		Labels:     func(b body) []op.Label { return b.Inherited },
		Text:       func(b body) []string { return []string{b.Content, string(b.Evidence)} },
		Export:     table.Export{Never: "a body travels inside its proposal", Inner: true},
	})
	table.ExportAs(proposals, table.Form[exported]{
		Key:    func(e exported) string { return e.ID },
		Labels: exported.labels,
		Get:    gather,
		Put:    restore,
	})
	table.Announce("proposal", announced, proposals)
}

func topic(id string) string { return "proposal/" + id }

func (p proposal) isOpen() bool { return p.State == stateOpen }

func (p proposal) ended() time.Time {
	switch {
	case p.isOpen():
		return time.Time{}
	case p.DecidedAt.IsZero():
		return p.ProposedAt.Add(lifetime)
	}
	return p.DecidedAt
}

func (p proposal) proposerIfOpen() []string {
	if !p.isOpen() {
		return nil
	}
	return []string{p.ProposedBy}
}

func (p proposal) targetLabels() []op.Label {
	if t, _ := contract.ParseTarget(p.Path); t.Kind == contract.Key {
		return p.Target.With(op.KeyLabel(t.Name))
	}
	return p.Target.With()
}

func announced(tx *op.Tx, id string) (name string, visible bool) {
	return id, proposals.Test(tx, id, func(p proposal) bool { return viewOf(tx, p).visible(tx) })
}

// exported has a proposal's body with it, so that nobody decides on one whose text is still to come.
type exported struct {
	proposal
	Body *body `json:"body"`
}

func (e exported) labels() []op.Label {
	if e.Body == nil {
		return proposals.Labels(e.proposal)
	}
	return append(proposals.Labels(e.proposal), e.Body.Inherited...)
}

func gather(tx *op.Tx, id string) (e exported, found bool) {
	e.proposal, found = proposals.Get(tx, id)
	if b, kept := bodies.Get(tx, id); kept {
		e.Body = &b
	}
	return e, found
}

func restore(tx *op.Tx, id string, e exported, _ op.Instant) error {
	if e.isOpen() {
		e.Until = max(tx.Instant(e.ProposedAt.Add(lifetime)), tx.Now())
	}
	proposals.Put(tx, id, e.proposal)
	if e.Body != nil {
		bodies.Put(tx, id, *e.Body)
	}
	return nil
}
