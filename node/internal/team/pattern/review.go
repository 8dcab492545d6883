package pattern

import (
	"cmp"
	"iter"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// Decision is who promoted or rejected a pattern, and why.
type Decision struct {
	By       string    `json:"by"`
	At       time.Time `json:"at"`
	Reason   string    `json:"reason,omitempty"`
	Override bool      `json:"override,omitempty"` // the author decided
}

type decideInput struct {
	ID        string `json:"id" help:"the pattern's id"`
	IfVersion *int   `json:"if_version,omitempty" help:"only if this is still its version"`
	Reason    string `json:"reason,omitempty" help:"why"`
	Override  bool   `json:"override,omitempty" help:"as a human steward, decide on your own pattern"`
}

var promoteOp = op.Write(op.Spec{
	Name: "pattern.promote",
	Help: "Move another's staged pattern into the library, for good.",
	Tier: tiers.Validator, Resource: "pattern:id", Args: []string{"id"},
}, func(tx *op.Tx, in decideInput) (Pattern, error) { return decide(tx, in, Active) })

var rejectOp = op.Write(op.Spec{
	Name: "pattern.reject",
	Help: "Turn down another's staged pattern. It is kept, with the reason.",
	Tier: tiers.Validator, Resource: "pattern:id", Args: []string{"id"},
}, func(tx *op.Tx, in decideInput) (Pattern, error) { return decide(tx, in, Rejected) })

var mayOverride = tiers.Need{Tier: tiers.Steward, Human: true}

func decide(tx *op.Tx, in decideInput, verdict Status) (Pattern, error) {
	p, err := find(tx, in.ID)
	if err != nil {
		return Pattern{}, err
	}
	own := tx.Caller.SameAuthor(p.DiscoveredBy)
	switch {
	case !p.Status.undecided():
		return Pattern{}, op.Conflict("%s is already %s, by decision of %s", p.ID, p.Status, p.Decision.By)
	case in.IfVersion != nil && *in.IfVersion != p.Version:
		return Pattern{}, op.Conflict("%s is at version %d, not %d; read it again before you decide", p.ID, p.Version, *in.IfVersion)
	case own && mayOverride.Check(tx.Caller.Subject, "override") != nil:
		return Pattern{}, op.Denied("%s staged %s, so another validator must decide on it", p.DiscoveredBy, p.ID)
	case own && !in.Override:
		return Pattern{}, op.Denied("%s staged %s, so another validator must decide on it; as a human steward you may pass override", p.DiscoveredBy, p.ID)
	case verdict == Active && p.Reasoning == "" && strings.TrimSpace(in.Reason) == "":
		return Pattern{}, op.Invalid("%s came with no reasoning; give a reason, and that becomes its reasoning", p.ID)
	}

	byStatus.Delete(tx, p.statusKey())
	lastVersions.Delete(tx, p.ID)
	p.Status, p.ExpiresAt = verdict, time.Time{}
	p.Decision = &Decision{By: tx.Caller.Name, At: tx.Time(), Reason: in.Reason, Override: own}
	if verdict == Active {
		p.ValidatedBy, p.Reasoning = tx.Caller.Name, cmp.Or(p.Reasoning, in.Reason)
	}
	store(tx, p, op.Never)
	return p, nil
}

func awaitingReview(tx *op.Tx, after string) iter.Seq[op.QueueItem] {
	return func(yield func(op.QueueItem) bool) {
		if tx.Caller.Tier < tiers.Validator {
			return
		}
		for _, p := range withStatus(tx, Staged, after) {
			item := op.QueueItem{ID: p.ID, Title: p.Name, From: p.DiscoveredBy, ExpiresAt: p.ExpiresAt}
			if !tx.Caller.SameAuthor(p.DiscoveredBy) && !yield(item) {
				return
			}
		}
	}
}
