package demo

import (
	"context"
	"fmt"
	"time"

	"folkmoot/node/internal/op"
)

type record struct {
	deed
	Seq            uint64
	At             time.Time
	Resource, Door string
}

func (r *rig) showTrail(ctx context.Context) {
	if r.out.err != nil {
		return
	}
	// Records of reads and refusals are committed a moment after their replies.
	var trail op.List[record]
	err := poll(ctx, func() (bool, error) {
		err := r.admin.call(ctx, "audit.list", fields{"limit": op.MaxListItems, "since": r.clock.began.Add(-time.Hour)}, &trail)
		return r.allRecorded(trail.Items), err
	})
	if err != nil {
		r.fail(fmt.Errorf("wait for every call to be in the audit trail: %w", err))
	}
	var rows [][]string
	for _, rec := range trail.Items {
		rows = append(rows, []string{fmt.Sprint(rec.Seq), rec.At.Format(time.TimeOnly), rec.Actor, rec.Op, rec.Resource, rec.Door, rec.Outcome})
	}
	r.out.heading("The audit trail: who did what, and none of the values")
	r.out.paragraph("A write's record commits with the write. Records of reads follow in batches, within a second.")
	r.out.table([]string{"SEQ", "UTC", "ACTOR", "OPERATION", "RESOURCE", "DOOR", "OUTCOME"}, rows)

	var chain struct {
		OK            bool
		Records       uint64
		Head, Problem string
	}
	r.read(ctx, r.admin, "audit.verify", fields{}, &chain)
	if !chain.OK {
		r.fail(fmt.Errorf("the audit trail does not verify: %s", chain.Problem))
	}
	r.out.step(r.admin, "audit.verify", "the hash chain is intact: %d records, head %.16s", chain.Records, chain.Head)
	r.out.end()
}

func (r *rig) allRecorded(trail []record) bool {
	recorded := map[deed]int{}
	for _, rec := range trail {
		recorded[rec.deed]++
	}
	for _, a := range r.team {
		for _, d := range a.deeds {
			if recorded[d]--; recorded[d] < 0 {
				return false
			}
		}
	}
	return true
}
