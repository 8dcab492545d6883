package export

import (
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/core/quota"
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
	// Disk is the leader's.
	Disk quota.Free `json:"disk"`
	// Rates has, by table, the bytes stored for each byte of its last large record.
	Rates map[string]float64 `json:"rates,omitempty"`
}

// measure stores the records that a check found new, and undoes that. A record that
// cannot be stored without those of an earlier step is estimated from its length.
func (a *admission) measure() room {
	policy, _ := identity.CurrentPolicy(a.tx)
	r := room{Used: a.tx.StoredBytes(), Quota: policy.Quota, Disk: quota.FreeDisk(a.tx), Rates: a.Rates}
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
	if r.Needed <= 0 {
		return nil
	}
	return quota.RefusalOfMore(r.Needed, r.Used, r.Quota, r.Disk)
}
