package audit

import (
	"strconv"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

// maxActors bounds the identities on one page of audit.actors.
const maxActors = 1000

// exportTaken is the record of an export. That is a write only so that the record is durable before any data leaves.
const exportTaken = "export.take"

// actorsOp is not for agents. The trail hides from them whom some records are about, so their sums would be wrong.
var actorsOp = op.Read(op.Spec{
	Name: "audit.actors",
	Help: "Sum up the audit trail of a person's data by who read it, changed it or was refused, the latest first.",
	Tier: tiers.Steward, Human: true, OpenTo: op.Auditors, Resource: "audit", Here: true,
}, actors)

type actorsInput struct {
	Subject op.Subject `json:"subject" help:"the person"`
	After   string     `json:"after,omitempty" max:"32" help:"go on into the older records, from the next of an earlier page"`
}

type activity struct {
	Actor    string            `json:"actor"`
	Reads    map[string]uint64 `json:"reads,omitempty" help:"how often, by operation"`
	Changes  map[string]uint64 `json:"changes,omitempty"`
	Refusals map[string]uint64 `json:"refusals,omitempty" help:"with calls that failed in other ways"`
	FirstAt  time.Time         `json:"first_at"`
	LastAt   time.Time         `json:"last_at"`
}

type activities struct {
	Items []activity `json:"items"`
	Since time.Time  `json:"since,omitzero" help:"how far back the page has looked"`
	Next  string     `json:"next" help:"empty if that is the start of the trail"`

	Pruned bool `json:"pruned,omitempty" help:"the page has reached the start of the trail, and older records have been pruned"`
	Gaps   int  `json:"gaps,omitempty" help:"the audit.gap and audit.folded records that it passed, which may stand for more reads"`
}

func actors(tx *op.Tx, in actorsInput) (activities, error) {
	wanted := listInput{Subject: in.Subject, Newest: true, Page: op.Page{After: in.After}}
	first, last, err := wanted.span(tx)
	if err != nil {
		return activities{}, err
	}
	out, places := activities{Items: []activity{}}, map[string]int{}
	left, screened := maxSearched, screen(tx)
	for seq, l := range links(tx, first, last, true) {
		if left--; left < 0 || len(out.Items) == maxActors {
			out.Next = strconv.FormatUint(seq+1, 10)
			break
		}
		out.Since = time.UnixMilli(l.AtMillis).UTC()
		if l.Op == OpGap || l.Op == OpFolded {
			out.Gaps++
		}
		r := screened(l.record())
		if !wanted.matches(tx, r) {
			continue
		}
		if _, known := places[r.Actor]; !known {
			places[r.Actor] = len(out.Items)
			out.Items = append(out.Items, activity{r.Actor, map[string]uint64{}, map[string]uint64{}, map[string]uint64{}, out.Since, out.Since})
		}
		out.Items[places[r.Actor]].add(tx, r)
	}
	out.Pruned = out.Next == "" && first > 1
	return out, nil
}

func (a *activity) add(tx *op.Tx, r Record) {
	counts := a.Changes
	if r.Outcome != OK {
		counts = a.Refusals
	} else if allowedRead(tx, r) || r.Op == exportTaken {
		counts = a.Reads
	}
	counts[r.Op] += max(r.Count, 1)
	// A read is recorded a little after it was served, so the trail is not quite in order of time.
	if at := time.UnixMilli(r.AtMillis).UTC(); at.Before(a.FirstAt) {
		a.FirstAt = at
	} else if at.After(a.LastAt) {
		a.LastAt = at
	}
}
