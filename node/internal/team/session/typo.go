package session

import (
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/spelling"
	"folkmoot/node/internal/table"
)

const maxNamesCompared = 1000

// meant returns the session that a name is probably a slip for, or "". A name may tell whom its
// session is about, so it offers none that has subjects, or that the caller could not list.
func meant(tx *op.Tx, typed string) string {
	names := func(yield func(string) bool) {
		compared := 0
		for name := range byName.Entries(tx, table.All) {
			if compared++; compared > maxNamesCompared || !yield(name) {
				return
			}
		}
	}
	return spelling.Meant(typed, names, func(name string) bool {
		id, _ := byName.Lookup(tx, name)
		return sessions.Test(tx, id, func(s Session) bool { return len(s.Subjects) == 0 && s.visibleTo(tx.Caller) })
	})
}
