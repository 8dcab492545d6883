package lock

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// The fences go on from the export's, since a resource may remember the highest that it has seen.
var cargo = []*op.Cargo{op.Carry(records, op.Porter[record]{Passage: op.Passage{Lapses: true, Counters: []table.Counter{fences}}})}
