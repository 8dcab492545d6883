package run

import (
	"iter"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

var cargo = []*op.Cargo{
	op.CarryAs("run", op.Porter[carried]{
		Passage: op.Passage{Counters: []table.Counter{runNumbers}},
		Keys:    func(tx *op.Tx) iter.Seq[string] { return records.Keys(tx, table.All) },
		Key:     func(c carried) string { return keyOf(c.ID) },
		Get:     pack,
		Put:     unpack,
		Taken:   func(tx *op.Tx, _ string, c carried) bool { return contracts.Finished(tx, c.ID) },
	}),
	// What an erased run wrote stays approved.
	op.CarryAs("run.finished", op.Porter[op.None]{
		Keys: contracts.FinishedRuns,
		Get: func(tx *op.Tx, id string) (op.None, op.Instant, bool) {
			return op.None{}, op.Never, contracts.Finished(tx, id) && !records.Has(tx, keyOf(id))
		},
		Taken: func(tx *op.Tx, id string, _ op.None) bool { return records.Has(tx, keyOf(id)) },
		Put: func(tx *op.Tx, id string, _ op.None, _ op.Instant) error {
			contracts.NoteFinished(tx, id)
			return nil
		},
	}),
}

// carried is a run with all that is noted beside it.
type carried struct {
	record
	contracts.RunNotes
	Covered map[string]map[string]int `json:"covered,omitempty"` // by gate
}

func pack(tx *op.Tx, key string) (carried, op.Instant, bool) {
	r, found := records.Look(tx, key)
	c := carried{r, contracts.NotesOf(tx, r.ID), map[string]map[string]int{}}
	for gate, versions := range covered.Scan(tx, table.Prefix(r.ID+"/")) {
		c.Covered[gate[len(r.ID)+1:]] = versions
	}
	return c, op.Never, found
}

func unpack(tx *op.Tx, key string, c carried, _ op.Instant) error {
	restore(tx, key, c.record, op.Never)
	c.Restore(tx, c.ID)
	for gate, versions := range c.Covered {
		covered.Put(tx, c.ID+"/"+gate, versions)
	}
	return nil
}
