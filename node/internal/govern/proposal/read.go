package proposal

import (
	"encoding/json"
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

func (v view) summary(tx *op.Tx) summary {
	if !v.reads {
		return summary{facts: v.facts}
	}
	return summary{v.facts, v.outdated(tx), v.Made}
}

type detail struct {
	summary
	Obstacle string          `json:"obstacle,omitempty" help:"why it could not be approved now"`
	Evidence json.RawMessage `json:"evidence,omitempty"`
	Content  *string         `json:"content,omitempty"`
	Diff     string          `json:"diff,omitempty" help:"in the unified format, if you may read the target"`
	Seen     string          `json:"seen" help:"its version, for if_seen"`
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
	v, err := find(tx, in.ID)
	if err != nil {
		return detail{}, err
	}
	b, _ := bodies.Get(tx, v.ID)
	out := detail{summary: v.summary(tx), Evidence: b.Evidence, Content: &b.Content, Seen: v.matter(tx).Seen.Token()}
	if v.reads {
		out.Diff = b.Diff
	}
	if v.withheld {
		out.Content = nil
	}
	if v.State != stateOpen {
		return out, nil
	}
	tx.Wait(op.Wait{Topics: []string{topic(v.ID), contracts.Topic}, For: time.Duration(in.Wait)})
	if err := v.obstacle(tx, b); err != nil && (v.reads || v.withheld) {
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
	if ids.CheckCursor(in.After) != nil {
		return out, op.Invalid("after must be the next of an earlier page, or a proposal's id")
	}
	if in.Path != "" {
		if in.Path, _, err = (openInput{Path: in.Path}).clean(tx); err != nil {
			return out, err
		}
	}
	candidates := proposals.Scan(tx, table.All.After(in.After))
	if in.State == stateOpen {
		candidates = table.Undecided(tx, proposals, in.After)
	}
	return op.CollectAs(tx, in.Page, candidates, func(p proposal) (summary, bool) {
		if in.Path != "" && p.Path != in.Path || in.State != "" && p.State != in.State {
			return summary{}, false
		}
		if v := viewOf(tx, p); v.visible(tx) {
			return v.summary(tx), true
		}
		return summary{}, false
	}), nil
}

func awaitingCaller(tx *op.Tx, p proposal) (table.QueueItem, bool) {
	v := viewOf(tx, p)
	if !v.decides || tx.Caller.SameAuthor(v.ProposedBy) {
		return table.QueueItem{}, false
	}
	title := v.name() + ": " + v.Reason
	if v.summary(tx).Outdated {
		title = "(outdated) " + title
	}
	return table.QueueItem{ID: v.ID, Title: title, From: v.ProposedBy, ExpiresAt: v.ExpiresAt, About: v.About}, true
}
