// Package proposal carries a change across a contract's boundary: one identity proposes it, and the target's decider settles it.
package proposal

import (
	"encoding/json"
	"time"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/govern/doc"
	"folkmoot/node/internal/op"
	"folkmoot/tiers/contract"
)

// Feature is the proposal operations.
var Feature = op.Feature{Rows: []*op.Row{openOp, approveOp, rejectOp, withdrawOp, showOp, listOp}}

const (
	lifetime     = 30 * 24 * time.Hour
	maxOpenOfOne = 100
)

// The states of a proposal.
const (
	stateOpen      = "open"
	stateApproved  = "approved"
	stateRejected  = "rejected"
	stateWithdrawn = "withdrawn"
	stateExpired   = "expired"
)

// facts are what everyone who sees a proposal may know of it.
type facts struct {
	ID         string    `json:"id"`
	State      string    `json:"state"`
	Path       string    `json:"path"`
	Section    string    `json:"section,omitempty"`
	Reason     string    `json:"reason"`
	ProposedBy string    `json:"proposed_by"`
	ProposedAt time.Time `json:"proposed_at"`
	Decider    string    `json:"decider" help:"the role that settles it"`
	ExpiresAt  time.Time `json:"expires_at,omitzero"`
	DecidedBy  string    `json:"decided_by,omitempty"`
	DecidedAt  time.Time `json:"decided_at,omitzero"`
	Answer     string    `json:"answer,omitempty" help:"the reason given for the decision"`
	op.About
}

type proposal struct {
	facts
	Extent doc.Extent `json:"extent"`
	// Base is the target's version when it was proposed, and Made the one that approval made.
	Base uint64 `json:"base"`
	Made int    `json:"made,omitempty"`
	// Target is whom the target is about. The diff may be, too.
	Target op.About `json:"target"`
	// Until is when it expires, or op.Never once it is no longer open.
	Until op.Instant `json:"-" cbor:"until,omitempty"`
}

// body is kept apart, so that lists need not read it.
type body struct {
	Content  string          `json:"content"`
	Evidence json.RawMessage `json:"evidence,omitempty"`
	Diff     string          `json:"diff"`
	// Digest is of the texts that Diff compares. It is empty if the content did not fit the target.
	Digest    []byte     `json:"digest,omitempty"`
	Inherited []op.Label `json:"inherited"` // its proposal's labels
}

// view is a proposal as the contract in force sees it, for one caller.
type view struct {
	proposal
	target
	owner          string // the role that writes the target
	reads, decides bool   // of the caller
	// withheld is set if the content may quote its target's text on a person whom the caller has no need to know.
	withheld bool
}

func viewOf(tx *op.Tx, p proposal) view {
	proposer, _ := contracts.ActorNamed(tx, p.ProposedBy) // one that has gone has no rights
	v := view{proposal: p, target: targetOf(p, proposer)}
	c := contracts.Current(tx)
	v.owner, v.reads = v.writer(tx), v.readable(tx)
	own := tx.Caller.SameAuthor(p.ProposedBy)
	v.reads = v.reads && (own && !p.Extent.Blind || access.Knows(tx, p.Target.Subjects...))
	v.withheld = !own && !access.Knows(tx, p.Target.Without(op.Select(p.With()...)).Subjects...)
	v.decides = c.Decides(contracts.Actor(tx, tx.Caller), v.owner)
	if v.State != stateOpen {
		return v
	}
	v.Decider = new(contract.Role).Deciders()
	if role := c.Role(v.owner); role != nil {
		v.Decider = role.Deciders()
	}
	v.ExpiresAt = tx.Wall(p.Until)
	return v
}

func (v view) visible(tx *op.Tx) bool {
	return v.reads || v.decides || tx.Caller.SameAuthor(v.ProposedBy)
}

type ref struct {
	ID string `json:"id" max:"128" help:"the proposal's id"`
}

func find(tx *op.Tx, id string) (view, error) {
	var v view
	_, found := proposals.GetIf(tx, id, func(p proposal) bool {
		v = viewOf(tx, p)
		return v.visible(tx)
	})
	if !found {
		return view{}, op.NotFound("there is no proposal %q that you may see; proposal.list shows them", id)
	}
	v.touch(tx)
	return v, nil
}
