package run

import (
	"strconv"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/govern/doc"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

var keepers = []*op.Keeper{op.Keep(records, "runs", op.Care[record]{Remove: remove, Restore: restore}), contracts.KeyChanges}

func remove(tx *op.Tx, key string, r record) {
	r.end(tx, abandoned, "")
	records.Delete(tx, key)
	for gate := range covered.Keys(tx, table.Prefix(r.ID+"/")) {
		covered.Delete(tx, gate)
	}
	contracts.ForgetRun(tx, r.ID)
}

// restore brings an open run back as lapsed, since what it had changed is not kept with it.
func restore(tx *op.Tx, key string, r record, _ op.Instant) {
	number, _ := strconv.ParseUint(key, 16, 64)
	runNumbers.SkipTo(tx, number)
	if r.State == open && r.Until > tx.Now() {
		r.Until, r.ExpiresAt = tx.Now(), tx.Time()
	}
	if r = r.current(tx); r.State == finished {
		contracts.NoteFinished(tx, r.ID)
	}
	records.Put(tx, key, r)
}

// A document's path may name the person that it was about.
var _ = doc.WhenErased(func(tx *op.Tx, run, path string) {
	contracts.ForgetChange(tx, run, path)
	for gate, versions := range covered.Scan(tx, table.Prefix(run+"/")) {
		if _, covers := versions[path]; covers {
			delete(versions, path)
			covered.Put(tx, gate, versions)
		}
	}
})
