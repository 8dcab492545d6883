package hold

import (
	"iter"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// Holds travel with a full export, since what they keep may be past its expiry. Their keys there are their labels.
func init() {
	const notice = "The export's legal holds are now in force here; `folkmoot hold list` shows them."
	table.AddExport("hold", table.Export{First: true, OnlyInFull: true, Notice: notice}, table.Form[record]{
		Keys: labels,
		Key:  func(r record) string { return string(r.Label) },
		Get:  func(tx *op.Tx, label string) (record, bool) { return find(tx, op.Label(label)) },
		Same: func(_, _ record) bool { return true }, // it covers the same
		Put:  restore,
	})
}

func labels(tx *op.Tx) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, r := range holds.Scan(tx, table.All) {
			if !yield(string(r.Label)) {
				return
			}
		}
	}
}

func restore(tx *op.Tx, _ string, r record, _ op.Instant) error {
	if holds.Count(tx, table.All) >= maxHolds {
		return errTooMany
	}
	r.Covers = op.Select(r.Covers...)
	return enforce(tx, r.withFreeID(tx), surveyOf(tx, r.Covers))
}

// withFreeID gives a hold from elsewhere another id if its own has been used, since nothing else refers to it.
func (r record) withFreeID(tx *op.Tx) record {
	if n, ok := ids.Parse(r.Hold.ID); !ok || n <= ids.Counter.Last(tx) || n > table.MaxSerial {
		r.Hold.ID = ids.Next(tx)
	}
	ids.Reserve(tx, r.Hold.ID)
	return r
}
