package hold

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// Holds is what a ledger carries of the holds, so that a restore neither drops a later one nor brings back one that ended.
type Holds []record

// Current returns the holds in force.
func Current(tx *op.Tx) (all Holds) {
	for _, r := range holds.Scan(tx, table.All) {
		all = append(all, r)
	}
	return all
}

// Changed reports whether an entry has placed or released a hold.
func Changed(effects op.Effects) bool { return holds.AnyChanged(effects) }

// Without returns the holds whose labels do not pass the test.
func (h Holds) Without(drop func(op.Label) bool) Holds {
	return slices.DeleteFunc(slices.Clone(h), func(r record) bool { return drop(r.Label) })
}

// Has reports whether one of the holds is on exactly this.
func (h Holds) Has(label op.Label) bool {
	return slices.ContainsFunc(h, func(r record) bool { return r.Label.Compare(label) == 0 })
}

// PlaceAgain places the holds in an older state that lacks them. No limit applies, since they were within it when they were placed.
func (h Holds) PlaceAgain(tx *op.Tx) error {
	for _, r := range h {
		r = r.withFreeID(tx)
		r.explainAgain(tx)
		if err := enforce(tx, r, survey{}); err != nil {
			return err
		}
	}
	return nil
}

// ReleaseAgain ends the holds in an older state that still has them.
func (h Holds) ReleaseAgain(tx *op.Tx) {
	for _, r := range h {
		r.explainAgain(tx)
		end(tx, r.Hold.ID)
	}
}

// explainAgain labels the audit record, so that a later erasure takes the name out of it.
func (r record) explainAgain(tx *op.Tx) {
	tx.Inherit(r.Label)
	tx.About("hold", r.Hold.ID)
	tx.Explain("", r.Hold.Kind+": "+r.Hold.Name)
}
