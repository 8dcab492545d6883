package format1

import (
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// suspendedExpiries has the expiry of each record that a legal hold keeps, in the tag, under the record's name in the store.
const suspendedExpiries = "fence.expiry"

func restriction(r record) {
	var old struct {
		Held, Veiled op.Selection
		Resuming     bool
	}
	r.read(&old)
	table.Restrict(r.tx, table.Restriction{Held: old.Held, Erasing: old.Veiled, Resuming: old.Resuming})
}

// suspendedExpiry moves that of a Redis key. Those of tables' records were suspended again as they were converted.
func suspendedExpiry(r record) {
	if strings.HasPrefix(r.key, "key\x00") {
		r.tx.Writer().Put("restriction.expiry\x00"+r.key, nil, r.Tag, 0)
	}
}

func hold(r record) { r.adopt(r.serialID("hold_", r.key, 16), nil) }

// removal keeps to the spellings that it began with, since a hold may be on another.
func removal(r record) {
	var labels []op.Label
	r.read(&labels)
	r.store(table.Ref{Table: "erasure.removal", Key: r.key}, op.Never, fields{"labels": op.Select(labels...), "spellings": labels})
}

// erasureJob goes through its labels from the first again, since they now sort in another order.
func erasureJob(r record) { r.adopt(r.key, fields{"emptied": 0}) }

func ledgerEntry(r record) {
	millis, number, _ := strings.Cut(r.key, "/")
	r.adopt(table.Sortable(r.number(millis, 16))+table.Sortable(r.number(number, 16)), nil)
}
