package export

import (
	"github.com/dustin/go-humanize"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/custody/export/lines"
	"folkmoot/node/internal/op"
)

// minSampleBytes is the size from which a record shows what the later pieces of a large collection will take.
const minSampleBytes = 32 << 10

// room is what some records would take in the store, and what the cluster has.
type room struct {
	Needed int64 `json:"needed"`
	Used   int64 `json:"used"`
	Quota  int64 `json:"quota"`
	// Rates has, by table, the bytes stored for each byte of its last large record.
	Rates map[string]float64 `json:"rates,omitempty"`
}

// measure stores the records that a check found new, and undoes that. A record that
// cannot be stored without those of an earlier step is estimated from its length.
func (a *admission) measure() room {
	policy, _ := identity.CurrentPolicy(a.tx)
	r := room{Used: a.tx.StoredBytes(), Quota: policy.Quota, Rates: a.Rates}
	if r.Quota == 0 {
		return r
	}
	if r.Rates == nil {
		r.Rates = map[string]float64{}
	}
	a.tx.Rehearse(func() {
		for _, record := range a.fresh {
			before, length := a.tx.StoredBytes(), float64(len(record.Value))
			if !a.tryToStore(record) {
				r.Needed += int64(length * max(r.Rates[record.Table], 1))
				continue
			}
			grown := a.tx.StoredBytes() - before
			if r.Needed += grown; length >= minSampleBytes {
				r.Rates[record.Table] = float64(grown) / length
			}
		}
	})
	return r
}

func (a *admission) tryToStore(r lines.Record) (stored bool) {
	defer func() {
		cause := recover()
		if _, aborted := cause.(op.Abort); cause != nil && !aborted {
			panic(cause)
		}
	}()
	return a.of(r.Table).Restore(a.tx, string(r.Key), r.Value, op.Never) == nil
}

func (r room) refusal() error {
	if r.Quota == 0 || r.Needed <= 0 || r.Used+r.Needed < r.Quota {
		return nil
	}
	size := func(n int64) string { return humanize.IBytes(uint64(n)) }
	return op.Full("the records need about %s, and the cluster uses %s of a quota of %s; delete some, or raise it with `folkmoot policy set --quota SIZE`",
		size(r.Needed), size(r.Used), size(r.Quota))
}
