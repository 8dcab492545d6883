// Package erase removes data for good. It knows no feature: labels find the
// records, and each table's declaration says what goes with them.
package erase

import (
	"crypto/rand"
	"regexp"
	"slices"
	"strings"
	"time"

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

	// maxJobs bounds the erasures that have yet to reach their resealing, since each read of the trail heeds them all.
	maxJobs = 1000
)

// erasure is what is kept for good. Nothing in it names what was erased.
type erasure struct {
	ID           string          `json:"id"`
	State        string          `json:"state" help:"pending or done"`
	Stage        string          `json:"stage,omitempty" help:"while pending: removing, redacting, sweeping or resealing"`
	Kind         string          `json:"kind" help:"subject, agent, session, pattern or prefix"`
	SelectorHash string          `json:"selector_hash" help:"under a key of the cluster's"`
	Reason       string          `json:"reason"`
	RequestedBy  string          `json:"requested_by"`
	RequestedAt  time.Time       `json:"requested_at"`
	Counts       selector.Counts `json:"counts" help:"the records removed or changed, by kind"`
	AuditRecords int             `json:"audit_records" help:"how many have had a text dropped"`
	Replayed     bool            `json:"replayed,omitempty" help:"it was repeated after a restore, and the counts are of all those repeated"`
	Round        uint64          `json:"round,omitempty" help:"of resealing"`
	Members      []reseal.Member `json:"members"`
	DoneAt       time.Time       `json:"done_at,omitzero"`
	Receipt      *signing.Signed `json:"receipt" help:"null until it is done"`
}

var erasures = table.New[erasure]("erasure") // by id

var requestOp = op.Write(op.Spec{
	Name: "erase.request",
	Help: "Erase for good all that is about a subject, an agent's history, a session, a pattern, or the Redis keys under a prefix.",
	Tier: tiers.Steward, Human: true, Resource: "erasure",
}, request)

type requestInput struct {
	selector.Selector
	Reason string `json:"reason" max:"4096" help:"why, such as a ticket's number; it is kept, so name nobody"`
	DryRun bool   `json:"dry_run,omitempty" help:"only count what it would erase"`
}

type requested struct {
	ID     string          `json:"id,omitempty" help:"for erase.status; a dry run has none"`
	Counts selector.Counts `json:"counts" help:"the records to be removed or changed, by kind"`
	DryRun bool            `json:"dry_run,omitempty"`
	HeldBy []string        `json:"held_by,omitempty" help:"in a dry run, the holds that would refuse it"`
}

func request(caller *op.Tx, in requestInput) (requested, error) {
	tx := caller.AsServer() // so that neither the audit record nor a request_id's inherits a name
	t, err := in.Resolve(tx)
	if err != nil {
		return requested{}, err
	}
	gone, tally := selector.Reach(tx, t.Labels)
	holds := hold.Against(tx, gone, tally)
	switch {
	case in.DryRun:
		return requested{Counts: tally.Counts, DryRun: true, HeldBy: holds}, nil
	case holds != nil:
		return requested{}, op.Denied("a legal hold keeps some of this (%s), so nothing was erased; end it first with hold.release", strings.Join(holds, ", "))
	case jobs.Count(tx, table.All) >= maxJobs:
		return requested{}, op.TooLarge("%d erasures are still at work, which is the limit; wait for them with erase.status", maxJobs)
	}

	h := newHasher(tx)
	e := entry{ID: "erase_" + strings.ToLower(rand.Text()[:12]), At: tx.Time(), Kind: t.Kind, marks: h.marks(slices.Concat([]op.Label{t.Label}, relatedTo(t)))}
	e.enter(tx, erasure{Reason: without(in.Reason, t.Name), RequestedBy: caller.Caller.Name, Counts: tally.Counts})
	caller.About("erasure", e.ID)
	begin(tx, []string{e.ID}, gone, h.marks(gone))
	return requested{ID: e.ID, Counts: tally.Counts}, nil
}

func relatedTo(t selector.Target) []op.Label {
	return slices.DeleteFunc(slices.Clone(t.Labels), func(l op.Label) bool { return l == t.Label })
}

// without takes the name out of a reason, where it is not part of a longer word.
func without(reason, name string) string {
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
