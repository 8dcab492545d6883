// Package proposal carries a change across a contract's boundary: one identity proposes it, and the target's decider settles it.
package proposal

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/govern/doc"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers/contract"
)

// Feature is the proposal operations.
var Feature = op.Feature{
	Rows:    []*op.Row{openOp, approveOp, rejectOp, withdrawOp, showOp, listOp},
	Timers:  []*table.Timer{table.OnExpiry(waiting, expire)},
	Queues:  []op.Queue{{Kind: "proposal", Waiting: awaitingCaller}},
	Feeds:   []*op.Feed{op.NewFeed("proposal", announced, proposals, waiting)},
	Keepers: keepers,
	Cargo:   cargo,
}

const (
	lifetime     = 30 * 24 * time.Hour
	maxOpenOfOne = 100
	idPrefix     = "prop_"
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
}

func (p proposal) Labels() []op.Label {
	labels := p.And(p.Target).With(op.AuthorLabel(p.ProposedBy))
	if t, _ := contract.ParseTarget(p.Path); t.Key {
		labels = append(labels, op.KeyLabel(t.Name))
	}
	return labels
}

// body is kept apart, so that lists need not read it.
type body struct {
	Content  string          `json:"content"`
	Evidence json.RawMessage `json:"evidence,omitempty"`
	Diff     string          `json:"diff"`
	// Digest is of the texts that Diff compares. It is empty if the content did not fit the target.
	Digest    []byte     `json:"digest,omitempty"`
	Inherited []op.Label `json:"inherited"`
}

func (b body) Labels() []op.Label { return b.Inherited }

var (
	proposals = table.New[proposal]("proposal")
	bodies    = table.New[body]("proposal.body")
	// These hold the open ones, and expire with them.
	waiting = table.NewSpace("proposal.open")
	openOf  = table.New[op.None]("proposal.of") // by proposer/id
)

const numbers = table.Counter("proposal")

// keyOf sorts ids by their number. It is empty for what is no id.
func keyOf(id string) string {
	digits, ok := strings.CutPrefix(id, idPrefix)
	n, err := strconv.ParseUint(digits, 10, 64)
	if !ok || err != nil {
		return ""
	}
	return fmt.Sprintf("%020d", n)
}

func topic(id string) string { return "proposal/" + id }

// standing is a proposal as the contract in force sees it, for one caller.
type standing struct {
	proposal
	target
	owner          string // the role that writes the target
	reads, decides bool   // of the caller
}

func stand(tx *op.Tx, p proposal) standing {
	proposer, _ := contracts.ActorNamed(tx, p.ProposedBy) // one that has gone has no rights
	s := standing{proposal: p, target: targetOf(p, proposer)}
	c := contracts.Current(tx)
	s.owner, s.reads = s.writer(tx), s.readable(tx)
	s.decides = c.Decides(contracts.Actor(tx, tx.Caller), s.owner)
	if s.State != stateOpen {
		return s
	}
	s.Decider = new(contract.Role).Deciders()
	if role := c.Role(s.owner); role != nil {
		s.Decider = role.Deciders()
	}
	if r, open := waiting.Get(tx, keyOf(p.ID)); open {
		s.ExpiresAt = tx.Wall(op.Instant(r.Expires))
	} else {
		s.State = stateExpired // its timer is about to say so
	}
	return s
}

func (s standing) visible(tx *op.Tx) bool {
	return s.reads || s.decides || tx.Caller.SameAuthor(s.ProposedBy)
}

func announced(tx *op.Tx, key string) (id string, visible bool) {
	p, exists := proposals.Look(tx, key)
	return p.ID, exists && stand(tx, p).visible(tx)
}

type ref struct {
	ID string `json:"id" max:"128" help:"the proposal's id"`
}

func find(tx *op.Tx, id string) (standing, error) {
	if p, ok := proposals.Look(tx, keyOf(id)); ok {
		if s := stand(tx, p); s.visible(tx) {
			tx.Inherit(p.Labels()...)
			s.touch(tx)
			return s, nil
		}
	}
	return standing{}, op.NotFound("there is no proposal %q that you may see; proposal.list shows them", id)
}

// end stores a proposal that is no longer open, and wakes those who wait for it.
func end(tx *op.Tx, p proposal) {
	proposals.Put(tx, keyOf(p.ID), p)
	waiting.Delete(tx, keyOf(p.ID))
	openOf.Delete(tx, p.ProposedBy+"/"+p.ID)
	tx.Emit(topic(p.ID), nil)
}

func expire(tx *op.Tx, r op.Record) {
	if p, ok := proposals.Get(tx, r.Name); ok {
		p.State = stateExpired
		end(tx, p)
	}
}
