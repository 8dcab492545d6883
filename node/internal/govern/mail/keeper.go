package mail

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

var keepers = []*op.Keeper{
	letters.keeper("mail", letter.shelves, nil),
	flags.keeper("flags", Flag.shelves, flags.forgetAnswer),
	escalations.keeper("escalations", Flag.shelves, escalations.forgetAnswer),
}

func (a archive[T]) keeper(kind string, shelves func(T) []string, mend func(*op.Tx, string, T, op.Selection) bool) *op.Keeper {
	return op.Keep(a.Table, kind, op.Care[T]{
		Remove: func(tx *op.Tx, id string, record T) {
			a.Delete(tx, id)
			a.unshelve(tx, id, shelves(record)...)
			tx.Emit(id, nil)
		},
		Restore: func(tx *op.Tx, id string, record T, _ op.Instant) {
			table.Counter(a.name).SkipTo(tx, a.number(id))
			a.Put(tx, id, record)
			a.shelve(tx, id, shelves(record)...)
		},
		Mend: mend,
	})
}

func (l letter) shelves() []string {
	shelves := []string{sentShelf(l.From, l.State)}
	for _, name := range l.WaitingFor {
		shelves = append(shelves, inboxShelf(name, open), pairShelf(l.From, name))
	}
	for _, r := range l.Acknowledged {
		shelves = append(shelves, inboxShelf(r.By, acknowledged))
	}
	return shelves
}

// forgetAnswer keeps what another raised when only the one who answered it is erased.
func (b board) forgetAnswer(tx *op.Tx, id string, f Flag, gone op.Selection) bool {
	if gone.Covers(f.With(op.AuthorLabel(f.From))...) {
		return false
	}
	f.Answer, f.AnsweredBy = "", op.Erased
	b.Put(tx, id, f)
	return true
}
