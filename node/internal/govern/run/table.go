package run

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/govern/worklog"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

var (
	ids  = table.IDs{Prefix: "run_", Counter: "run"}
	runs = table.New[record]("run")
)

func init() {
	table.Declare(runs, table.Spec[record]{
		Kind:     "runs",
		IDs:      ids,
		Author:   func(r record) string { return r.Runner },
		Audience: record.audience,
		Text:     func(r record) []string { return []string{r.Reason} },
		Lease:    record.activeLease,
		Lapse:    func(_ *op.Tx, r *record) { r.close(lapsed, r.ExpiresAt) },
		Decision: table.Decision[record]{Kind: "gate", Open: func(r record) bool { return r.WaitsAt != "" }, Item: awaitingCaller},
		Changed:  changed,
		Ended:    record.finishedAt,
	})
	worklog.BelongTo(runs)
	table.Announce("run", table.ByKey, runs)
}

// audience is who decides at the run's gates, and who has.
func (r record) audience() (audience []string) {
	if r.Decider != "" {
		audience = append(audience, table.RoleAudience(r.Decider))
	}
	for _, gate := range slices.Sorted(maps.Keys(r.Requests)) {
		audience = append(audience, r.Requests[gate].DecidedBy)
	}
	return audience
}

// activeLease is zero for a run that has ended, which keeps its last lease only for exports to show.
func (r record) activeLease() table.Lease {
	if r.State != open {
		return table.Lease{}
	}
	return r.Lease
}

// finishedAt is zero for a run that ended in any other way, since a later run must answer for what it left unapproved.
func (r record) finishedAt() time.Time {
	if r.State != finished {
		return time.Time{}
	}
	return r.EndedAt
}

func topicOf(id string) string { return "run/" + id }

// changed tells the contract's checks whether the run is open, and wakes those who wait for it.
func changed(tx *op.Tx, was, now *record) {
	id := cmp.Or(now, was).ID
	tx.EmitToAll(topicOf(id))
	switch {
	case now == nil:
		contracts.SetWrites(tx, id, 0)
	case now.State == finished:
		worklog.NoteFinished(tx, id)
	case now.State == open:
		contracts.KeepRunOpen(tx, contracts.OpenRun{ID: id, Role: now.Role, Runner: now.Runner, Gate: now.WaitsAt}, now.Lease.Until)
		return
	}
	contracts.CloseRun(tx, id)
}
