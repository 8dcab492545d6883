package mail

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

var cargo = []*op.Cargo{
	letters.cargo(func(l letter) string { return l.ID }, letter.shelves),
	flags.cargo(func(f Flag) string { return f.ID }, Flag.shelves),
	escalations.cargo(func(f Flag) string { return f.ID }, Flag.shelves),
}

func (a archive[T]) cargo(id func(T) string, shelves func(T) []string) *op.Cargo {
	return op.Carry(a.Table, op.Porter[T]{
		Passage: op.Passage{Counters: []table.Counter{table.Counter(a.name)}},
		Key:     id,
		Put: func(tx *op.Tx, id string, record T, expires op.Instant) error {
			for _, shelf := range shelves(record) {
				tx.Emit(shelf, nil)
			}
			return a.Restore(tx, id, record, expires)
		},
	})
}
