package keyspace

import "folkmoot/node/internal/op"

// maxTallied is the most people whom a count is still about. A count of more is a statistic.
const maxTallied = 100

// Tally is the people whose keys go into a count. A count of few can tell what their keys hold, though it opens none.
type Tally struct {
	db       DB
	subjects map[op.Label]bool
}

// Tally starts an empty one.
func (db DB) Tally() Tally { return Tally{db, map[op.Label]bool{}} }

// Add notes that a key is counted.
func (t Tally) Add(name string) {
	if len(t.subjects) <= maxTallied {
		for _, subject := range t.db.rules.About(name).With() {
			t.subjects[subject] = true
		}
	}
}

// Audit has the call's audit record found under those people, unless they are too many.
func (t Tally) Audit() {
	if len(t.subjects) <= maxTallied {
		for subject := range t.subjects {
			t.db.tx.Inherit(subject)
		}
	}
}
