// Package erase removes data for good. It knows no feature: labels find the
// records, and each table's declaration says what goes with them.
package erase

import (
	"cmp"
	"crypto/rand"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/core/signing"
	"folkmoot/node/internal/custody/hold"
	"folkmoot/node/internal/custody/reseal"
	"folkmoot/node/internal/custody/selector"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// Feature is the erasure operations.
var Feature = op.Feature{Rows: []*op.Row{requestOp, statusOp, listOp, ledgerOp, replayOp}}

const (
	pending = "pending"
	done    = "done"

	// The choices for what is also another's.
	eraseShared = "erase"
	keepShared  = "keep"

	// maxJobs bounds the erasures that have yet to reach their resealing, since each read of the trail heeds them all.
	maxJobs = 1000
)

// erasure is what is kept for good. Nothing in it names what was erased.
type erasure struct {
	ID           string              `json:"id"`
	State        string              `json:"state" help:"pending or done"`
	Stage        string              `json:"stage,omitempty" help:"while pending: removing, redacting, sweeping or resealing"`
	Kind         string              `json:"kind" help:"subject, agent, session, pattern or prefix"`
	SelectorHash string              `json:"selector_hash" help:"under a key of the cluster's"`
	Reason       string              `json:"reason"`
	RequestedBy  string              `json:"requested_by"`
	RequestedAt  time.Time           `json:"requested_at"`
	Counts       selector.Counts     `json:"counts" help:"the records removed or changed, by kind"`
	Shared       string              `json:"shared,omitempty" help:"erase or keep, if the request chose"`
	Kept         selector.Counts     `json:"kept,omitempty" help:"the records and lines that stay because they are also another's or untagged, by kind"`
	AuditRecords int                 `json:"audit_records" help:"how many have had a text dropped"`
	Replayed     bool                `json:"replayed,omitempty" help:"it was repeated after a restore, and the counts are of all those repeated"`
	Round        uint64              `json:"round,omitempty" help:"of resealing"`
	Members      []reseal.Member     `json:"members"`
	Unreached    []cluster.Unreached `json:"unreached,omitempty" help:"removed members that never confirmed that they destroyed their copy"`
	DoneAt       time.Time           `json:"done_at,omitzero"`
	Receipt      *signing.Signed     `json:"receipt" help:"null until it is done"`
	// Countersigned is never stored.
	Countersigned *signing.Signed `json:"countersigned,omitempty" help:"the receipt under the current key, if a cluster.reissue has replaced its own"`
}

var erasures = table.New[erasure]("erasure") // by id

var requestOp = op.WithDryRun(op.Write(op.Spec{
	Name: "erase.request",
	Help: "Erase for good all that is about a subject, an agent's history, a session, a pattern, or the Redis keys under a prefix.",
	Tier: tiers.Steward, Human: true, Resource: "erasure",
}, request))

type requestInput struct {
	selector.Selector
	Reason       string `json:"reason" max:"4096" help:"why, such as a ticket's number; it is kept, so name nobody"`
	Shared       string `json:"shared,omitempty" choices:"erase,keep" help:"what to do with what is also another's, or untagged, which a dry run lists"`
	EvenIfAbsent bool   `json:"even_if_absent,omitempty" help:"go ahead although nothing here matches, for data that only backups may hold"`
	DryRun       bool   `json:"dry_run,omitempty" help:"only count what it would erase, and list what is shared"`
	op.Guard
}

type requested struct {
	ID             string          `json:"id,omitempty" help:"for erase.status; a dry run has none"`
	Counts         selector.Counts `json:"counts" help:"the records to be removed or changed, by kind"`
	Kept           selector.Counts `json:"kept,omitempty" help:"the records and lines that stay because shared is keep, by kind"`
	DryRun         bool            `json:"dry_run,omitempty"`
	HeldBy         []string        `json:"held_by,omitempty" help:"in a dry run, the holds that would refuse it"`
	Shared         []table.Share   `json:"shared,omitempty" help:"in a dry run, the first 1,000 records and lines that are also another's, or untagged"`
	SharedUnlisted int             `json:"shared_unlisted,omitempty" help:"how many more of those there are"`
	Seen           string          `json:"seen,omitempty" help:"in a dry run, for if_seen"`
}

func request(caller *op.Tx, in requestInput) (requested, error) {
	tx := caller.AsServer() // so that neither the audit record nor a request_id's inherits a name
	t, err := in.Resolve(tx)
	if err != nil {
		return requested{}, err
	}
	p := selector.NewPlan(tx, t.Labels, nil)
	if in.DryRun || in.IfSeen != "" || in.Shared != eraseShared {
		p.FindShared(in.Shared == keepShared)
	}
	if len(p.Gone.Set)+len(p.Kept) == 0 && !in.EvenIfAbsent {
		if err := checkMentioned(tx, t); err != nil {
			return requested{}, err
		}
	}
	if err := in.Admit(caller, op.Matter{ID: "what would be erased", Seen: p.Seen}); err != nil {
		return requested{}, err
	}
	out, holds := requested{Counts: p.Gone.Counts, Kept: p.KeptCounts()}, hold.Against(tx, p)
	switch {
	case in.DryRun:
		out.DryRun, out.HeldBy, out.Shared, out.SharedUnlisted = true, holds, p.Shared, p.Unlisted()
		out.Seen = p.Seen.Token()
		noteLinesShown(caller, p.Shared)
		caller.Explain("", "kind: "+t.Kind, "dry_run: true")
		return out, nil
	case holds != nil:
		return requested{}, op.Denied("a legal hold keeps some of this (%s), so nothing was erased; end it first with hold.release", strings.Join(holds, ", "))
	case len(p.Shared) > 0 && in.Shared == "":
		return requested{}, op.Conflict("some of this is also another's, or untagged (%v), so nothing was erased; "+
			"a dry run lists it under shared; then pass shared: keep to leave it, or shared: erase to destroy it too", p.SharedCounts)
	case jobs.Count(tx, table.All) >= maxJobs:
		return requested{}, op.TooLarge("%d erasures are still at work, which is the limit; wait for them with erase.status", maxJobs)
	}

	h, reason := newHasher(tx), without(in.Reason, t.Name)
	out.ID = "erase_" + strings.ToLower(rand.Text()[:12])
	e := entry{ID: out.ID, At: tx.Time(), Kind: t.Kind, marks: h.marks(slices.Concat([]op.Label{t.Label}, relatedTo(t)), in.Shared)}
	e.KeyRules = keepKeyRules(tx, h)
	e.enter(tx, erasure{Reason: reason, RequestedBy: caller.Caller.Name, Counts: out.Counts, Kept: out.Kept})
	caller.About("erasure", e.ID)
	caller.Explain(reason, "kind: "+t.Kind, "shared: "+cmp.Or(in.Shared, "none"))
	begin(tx, []string{e.ID}, p, h.marks(p.Selection, in.Shared))
	return out, nil
}

// checkMentioned refuses a target that has no records, unless the audit trail speaks of it.
func checkMentioned(tx *op.Tx, t selector.Target) error {
	found, searchedAll := audit.Mentions(tx, t.Labels)
	if found {
		return nil
	}
	where := "the audit trail"
	if !searchedAll {
		where = "the latest part of the audit trail"
	}
	return op.NotFound("no record and nothing in %s matches this %s, so nothing was erased; erase.list shows whether it was erased before, "+
		"and even_if_absent goes ahead for data that only backups may hold%s", where, t.Kind, selector.Hint(t.Near(tx)))
}

// noteLinesShown has the trail record a dry run as a read of the other people whose text it shows.
func noteLinesShown(caller *op.Tx, shares []table.Share) {
	for _, share := range shares {
		if share.Line != "" {
			caller.Inherit(op.About{Subjects: share.Subjects}.With()...)
		}
	}
}

func relatedTo(t selector.Target) []op.Label {
	return slices.DeleteFunc(slices.Clone(t.Labels), func(l op.Label) bool { return l == t.Label })
}

// without takes the name out of a reason, where it is not part of a longer word.
func without(reason, name string) string {
	reason, name = norm.NFC.String(reason), norm.NFC.String(name)
	pattern := regexp.QuoteMeta(name)
	if wordAtStart.MatchString(name) {
		pattern = `\b` + pattern
	}
	if wordAtEnd.MatchString(name) {
		pattern += `\b`
	}
	return regexp.MustCompile("(?i)"+pattern).ReplaceAllLiteralString(reason, op.Erased)
}

var wordAtStart, wordAtEnd = regexp.MustCompile(`^\w`), regexp.MustCompile(`\w$`)
