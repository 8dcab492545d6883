package run

import (
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/govern/worklog"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// exported is a run with all that is noted beside it.
type exported struct {
	record
	Length   time.Duration             `json:"lease"`
	Until    op.Instant                `json:"until"`
	Writes   uint64                    `json:"writes,omitempty"`
	Changes  map[string]worklog.Change `json:"changes,omitempty"` // by path
	Products []string                  `json:"products,omitempty"`
	Covered  map[string]map[string]int `json:"covered,omitempty"` // by gate, and then by path
}

func init() {
	table.ExportAs(runs, table.Form[exported]{
		Key:    func(e exported) string { return e.ID },
		Labels: func(e exported) []op.Label { return runs.Labels(e.record) },
		Get:    gather,
		Put:    restore,
		Taken:  func(tx *op.Tx, id string, _ exported) bool { return worklog.Finished(tx, id) },
	})
	// What an erased run wrote stays approved.
	table.AddExport("run.finished", table.Export{}, table.Form[op.None]{
		Keys: worklog.FinishedRuns,
		Get: func(tx *op.Tx, id string) (op.None, bool) {
			return op.None{}, worklog.Finished(tx, id) && !runs.Has(tx, id)
		},
		Taken: func(tx *op.Tx, id string, _ op.None) bool { return runs.Has(tx, id) },
		Put: func(tx *op.Tx, id string, _ op.None, _ op.Instant) error {
			worklog.NoteFinished(tx, id)
			return nil
		},
	})
}

func gather(tx *op.Tx, id string) (exported, bool) {
	r, found := runs.Get(tx, id)
	e := exported{record: r, Length: r.Lease.Length, Until: r.Lease.Until, Writes: contracts.Writes(tx, id)}
	e.Changes, e.Covered = map[string]worklog.Change{}, map[string]map[string]int{}
	for gate := range r.Requests {
		e.Covered[gate] = map[string]int{}
	}
	for path, c := range worklog.ChangesUnchecked(tx, id) {
		e.Changes[path], e.Products = c, append(e.Products, c.Products...)
		for gate, versions := range e.Covered {
			if version, covered := c.Covered[gate]; covered {
				versions[path] = version
			}
		}
	}
	slices.Sort(e.Products)
	return e, found
}

// restore brings an open run back as lapsed, since the keys that it had changed are not exported with it.
func restore(tx *op.Tx, id string, e exported, _ op.Instant) error {
	r := e.record
	r.Lease = table.Lease{Holder: r.Runner, Length: e.Length, Until: e.Until}
	if r.State == open {
		if r.Lease.Active(tx) {
			r.Lease.Until, r.ExpiresAt = tx.Now(), tx.Time()
		}
		r.close(lapsed, r.ExpiresAt)
	}
	runs.Put(tx, id, r)
	contracts.SetWrites(tx, id, e.Writes)
	for path, c := range e.Changes {
		c.Products = slices.DeleteFunc(slices.Clone(e.Products), func(p string) bool { return !strings.HasPrefix(p, path+"#") })
		for gate, versions := range e.Covered {
			if version, covered := versions[path]; covered {
				c.Cover(gate, version)
			}
		}
		worklog.Put(tx, id, path, c)
	}
	return nil
}
