package lock

import (
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// remembered is how long a holder can still learn how its lock was lost.
const remembered = time.Hour

// record is a lock that is held, or was lately lost.
type record struct {
	Lock
	Lease table.Lease `json:"-" cbor:"lease"`
	// Lost is set once the lock has lapsed or been broken. Lease.Until then says when that was.
	Lost     bool   `json:"-" cbor:"lost,omitempty"`
	BrokenBy string `json:"broken_by,omitempty"`
	Because  string `json:"because,omitempty"`
}

var (
	// A lock's number is also its fence. An import moves the counter on, since a resource may remember the highest that it has seen.
	ids   = table.IDs{Prefix: "lock_", Counter: "lock"}
	locks = table.New[record]("lock")

	held = table.NewIndex(locks, "held", func(r record) []string {
		if r.Lost {
			return nil
		}
		return []string{""}
	})
)

// exported is a lock as an export shows it.
type exported struct {
	record
	Length time.Duration `json:"length"`
	Until  op.Instant    `json:"until"`
}

func init() {
	table.Declare(locks, table.Spec[record]{
		Kind: "locks", Transient: true,
		IDs:        ids,
		Author:     func(r record) string { return r.Holder },
		Labels:     record.breaker,
		Text:       func(r record) []string { return []string{r.Reason, r.Because} },
		Overwrites: func(was, now record) bool { return now.Lost && !was.Lost }, // since it will then expire
		Lease:      record.currentLease,
		Lapse:      func(_ *op.Tx, r *record) { r.Lost = true },
		Changed:    wakeWaiters,
		Export:     table.Export{Lapses: true},
	})
	table.ExportAs(locks, table.Form[exported]{
		Key: func(e exported) string { return e.ID },
		Get: func(tx *op.Tx, id string) (exported, bool) {
			r, found := locks.Get(tx, id)
			return exported{r, r.Lease.Length, r.Lease.Until}, found
		},
	})
	table.AnnounceWhile("lock", table.ByKey, held)
}

func (r record) breaker() []op.Label {
	if r.BrokenBy == "" {
		return nil
	}
	return []op.Label{op.AuthorLabel(r.BrokenBy)}
}

func (r record) currentLease() table.Lease {
	if r.Lost {
		return table.Lease{}
	}
	return r.Lease
}

func (r record) save(tx *op.Tx) { locks.PutUntil(tx, r.ID, r, r.Lease.Until.Add(remembered)) }
