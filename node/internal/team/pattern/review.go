package pattern

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// Decision is who promoted or rejected a version, and why.
type Decision struct {
	By       string    `json:"by"`
	At       time.Time `json:"at"`
	Reason   string    `json:"reason,omitempty"`
	Override bool      `json:"override,omitempty"` // an author decided
}

type decideInput struct {
	Ref
	IfVersion *int   `json:"if_version,omitempty" help:"only if this is the version that waits"`
	IfDigest  string `json:"if_digest,omitempty" help:"only if this is the digest of what waits"`
	Reason    string `json:"reason,omitempty" help:"why"`
	Override  bool   `json:"override,omitempty" help:"as a human steward, decide on your own pattern"`
	op.Guard
}

var promoteOp = op.Write(op.Spec{
	Name: "pattern.promote",
	Help: "Move another's staged pattern or revision into the library, for good.",
	Tier: tiers.Validator, Resource: "pattern:id",
}, func(tx *op.Tx, in decideInput) (Pattern, error) { return decide(tx, in, Active) })

var rejectOp = op.Write(op.Spec{
	Name: "pattern.reject",
	Help: "Turn down another's staged pattern or revision. It is kept, with the reason.",
	Tier: tiers.Validator, WhenFull: true, Resource: "pattern:id",
}, func(tx *op.Tx, in decideInput) (Pattern, error) { return decide(tx, in, Rejected) })

// MayOverride reports whether the caller may set aside a rule of review, such as that on their own work.
func MayOverride(caller op.Caller) bool { return caller.IsHumanSteward() }

func (p Pattern) isWorkOf(caller op.Caller) bool {
	return slices.ContainsFunc(p.authors(), caller.SameAuthor)
}

// matter is the version as a validator or a steward judges it.
func (p Pattern) matter(tx *op.Tx) op.Matter {
	seen := op.Seen{"content": []any{p.Version, p.Digest}, "status": p.Status, "owner": p.OwnedBy}
	if p.Status.inLibrary() { // to deprecate or delete it ends a revision that waits
		revision, _ := revisions.Get(tx, p.ID)
		seen["revision"] = revision.Digest
	}
	return op.Matter{ID: p.ID, Seen: seen, Status: string(p.Status)}
}

func decide(tx *op.Tx, in decideInput, verdict Status) (Pattern, error) {
	p, err := find(tx, in.ID)
	if err != nil {
		return Pattern{}, err
	}
	if revision, waits := revisions.Get(tx, p.ID); waits {
		p = revision
	}
	if !p.Status.undecided() {
		return Pattern{}, op.Conflict("%s is already %s, and no revision of it waits; pattern.history shows who decided", p.ID, p.Status)
	}
	m := p.matter(tx)
	if !MayOverride(tx.Caller) || !in.Override {
		m.Authors, m.IfOwn = p.authors(), p.needsAnother(tx.Caller)
	}
	switch err := in.Admit(tx, m); {
	case err != nil:
		return Pattern{}, err
	case in.IfVersion != nil && *in.IfVersion != p.Version:
		return Pattern{}, op.Conflict("what waits is version %d of %s, not %d; read it again before you decide",
			p.Version, p.ID, *in.IfVersion)
	case in.IfDigest != "" && in.IfDigest != p.Digest:
		return Pattern{}, op.Conflict("version %d of %s was staged again with other content; read it again before you decide",
			p.Version, p.ID)
	case verdict == Active && p.Reasoning == "" && strings.TrimSpace(in.Reason) == "":
		return Pattern{}, op.Invalid("%s came with no reasoning; give a reason, and that becomes its reasoning", p.ID)
	}
	return shown(tx, settle(tx, p, verdict, Decision{Reason: in.Reason, Override: p.isWorkOf(tx.Caller)})), nil
}

func (p Pattern) needsAnother(caller op.Caller) string {
	rule := "so another validator must decide on it"
	if MayOverride(caller) {
		rule += "; as a human steward you may pass override"
	}
	if caller.SameAuthor(p.ChangedBy) {
		return fmt.Sprintf("%s staged %s, %s", p.ChangedBy, p.ID, rule)
	}
	return fmt.Sprintf("%s credits %s, %s", p.ID, caller.Name, rule)
}

// settle records the caller's verdict on what was staged.
func settle(tx *op.Tx, p Pattern, verdict Status, decision Decision) Pattern {
	isRevision := p.Revises != 0
	revisions.DeleteMoved(tx, p.ID)
	lastVersions.Delete(tx, p.ID)
	decision.By, decision.At = tx.Caller.Name, tx.Time()
	p.Status, p.ExpiresAt, p.Decision = verdict, time.Time{}, &decision
	if verdict == Active {
		p.ValidatedBy, p.Reasoning = decision.By, cmp.Or(p.Reasoning, decision.Reason)
	}

	switch {
	case isRevision && verdict == Rejected:
		keepPast(tx, p)
		return p
	case isRevision:
		current, _ := patterns.Get(tx, p.ID)
		current.Status, p.OwnedBy = Superseded, current.OwnedBy
		keepPast(tx, current)
		discountOutcome(tx, p.ID, p.ChangedBy)
	}
	patterns.Put(tx, p.ID, p)
	return p
}

func reviewItem(tx *op.Tx, p Pattern) (table.QueueItem, bool) {
	if p.isWorkOf(tx.Caller) {
		return table.QueueItem{}, false
	}
	item := table.QueueItem{ID: p.ID, Title: p.Name, From: p.ChangedBy, ExpiresAt: p.ExpiresAt, About: p.About}
	if p.Revises != 0 {
		item.Title = fmt.Sprintf("Version %d of %s", p.Version, p.Name)
	}
	item.FindTwins = func() any {
		if twins := withTwins(tx, p).Twins; twins != nil {
			return twins
		}
		return nil
	}
	return item, true
}
