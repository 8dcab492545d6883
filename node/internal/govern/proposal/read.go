package proposal

import (
	"encoding/json"
	"iter"
	"time"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// summary has more than facts only for those who may read the target.
type summary struct {
	facts
	Outdated bool `json:"outdated,omitempty" help:"its target has changed since, so it can no longer be approved"`
	Version  int  `json:"version,omitempty" help:"the version of the document that its approval made"`
}

func (s standing) summary(tx *op.Tx) summary {
	if !s.reads {
		return summary{facts: s.facts}
	}
	return summary{s.facts, s.outdated(tx), s.Made}
}

type detail struct {
	summary
	Obstacle string          `json:"obstacle,omitempty" help:"why it could not be approved now"`
	Evidence json.RawMessage `json:"evidence,omitempty"`
	Content  *string         `json:"content,omitempty"`
	Diff     string          `json:"diff,omitempty" help:"in the unified format, if you may read the target"`
}

var showOp = op.Read(op.Spec{
	Name: "proposal.show",
	Help: "Show a proposal with its evidence and diff, or wait for its decision.",
	Tier: tiers.Observer, Resource: "proposal:id",
}, show)

type showInput struct {
	ref
	Wait op.Patience `json:"wait,omitempty" help:"how long to wait while it is open"`
}

func show(tx *op.Tx, in showInput) (detail, error) {
	s, err := find(tx, in.ID)
	if err != nil {
		return detail{}, err
	}
	b, _ := bodies.Get(tx, keyOf(s.ID))
	out := detail{summary: s.summary(tx), Evidence: b.Evidence, Content: &b.Content}
	if s.reads {
		out.Diff = b.Diff
	}
	if s.State != stateOpen {
		return out, nil
	}
	tx.Wait(op.Wait{Topics: []string{topic(s.ID), contracts.Topic}, For: time.Duration(in.Wait)})
	if err := s.obstacle(tx, b); err != nil && s.reads {
		out.Obstacle = err.Error()
	}
	return out, nil
}

var listOp = op.Read(op.Spec{
	Name: "proposal.list",
	Help: "List the proposals that you made, decide on, or may read the target of, oldest first.",
	Tier: tiers.Observer, Resource: "proposal",
}, list)

type listInput struct {
	State string `json:"state,omitempty" choices:"open,approved,rejected,withdrawn,expired" help:"only those in this state"`
	Path  string `json:"path,omitempty" max:"4096" help:"only those on this document or key"`
	op.Page
}

func list(tx *op.Tx, in listInput) (out op.List[summary], err error) {
	if in.After != "" && keyOf(in.After) == "" {
		return out, op.Invalid("after must be the next of an earlier page, or a proposal's id")
	}
	if in.Path != "" {
		if in.Path, _, err = (openInput{Path: in.Path}).clean(tx); err != nil {
			return out, err
		}
	}
	candidates := proposals.Scan(tx, table.All.After(keyOf(in.After)))
	if in.State == stateOpen {
		candidates = openAfter(tx, in.After)
	}
	return op.Collect(tx, in.Page, func(yield func(string, summary) bool) {
		for _, p := range candidates {
			if in.Path != "" && p.Path != in.Path {
				continue
			}
			if s := stand(tx, p); s.visible(tx) && (in.State == "" || s.State == in.State) && !yield(s.ID, s.summary(tx)) {
				return
			}
		}
	}, nil), nil
}

func openAfter(tx *op.Tx, id string) iter.Seq2[string, proposal] {
	return func(yield func(string, proposal) bool) {
		for r := range waiting.Ascend(tx, table.All.After(keyOf(id))) {
			if p, ok := proposals.Look(tx, r.Name); ok && !yield(r.Name, p) {
				return
			}
		}
	}
}

func awaitingCaller(tx *op.Tx, after string) iter.Seq[table.QueueItem] {
	return func(yield func(table.QueueItem) bool) {
		for _, p := range openAfter(tx, after) {
			s := stand(tx, p)
			if !s.decides || tx.Caller.SameAuthor(s.ProposedBy) {
				continue
			}
			title := s.name() + ": " + s.Reason
			if s.summary(tx).Outdated {
				title = "(outdated) " + title
			}
			tx.Inherit(s.With()...)
			if !yield(table.QueueItem{ID: s.ID, Title: title, From: s.ProposedBy, ExpiresAt: s.ExpiresAt, About: s.About}) {
				return
			}
		}
	}
}
