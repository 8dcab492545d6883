package nodetest

import (
	"reflect"

	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/ttlstore"
)

// Figures say how much a member has stored.
type Figures struct {
	Records int    // in the index, each of which takes memory
	Bytes   int64  // of those records
	Entries uint64 // of the log, ever
	Trail   uint64 // the audit trail's length
}

// Settled waits until the member has done all that is due and has committed its audit records, and returns its figures.
func (m *Member) Settled() (f Figures) {
	m.t.Helper()
	e := engineOf(m.Node)
	Eventually(m.t, "nothing is due", func() bool {
		e.Waiting() // has a leader run a batch now
		delivered := e.AuditDelivered()
		var due bool
		Must(m.t, e.Look(func(tx *op.Tx) {
			due, f = table.AnyDue(tx), Figures{tx.View().Rank("\xff"), tx.StoredBytes(), tx.Seq(), audit.Length(tx)}
		}))
		return delivered && !due
	})
	return f
}

// Checkpoint has the member write its store now, and not within some seconds. Like engineOf, it reads a private field.
func (m *Member) Checkpoint() {
	m.t.Helper()
	store := reflect.ValueOf(engineOf(m.Node)).Elem().FieldByName("store").UnsafePointer()
	Must(m.t, (*ttlstore.Store)(store).Checkpoint())
}
