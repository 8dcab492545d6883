package table

import (
	"iter"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/ttlstore"
)

// Basis is all that a caller's verdicts rest on, besides the records judged and those that their audiences point to.
// While it stays equal, a verdict can be kept from one call to the next.
type Basis []any

// BasisOf returns nil if no verdict can be kept: in a batch, which may be undone, during an erasure, or if a guard says so.
func BasisOf(tx *op.Tx) Basis {
	if tx.InBatch() || Erasing(tx) != nil {
		return nil
	}
	c := tx.Caller
	basis := Basis{c.Subject, strings.Join(c.Roles, " "), c.Door == op.DoorServer}
	for _, g := range guards {
		part := g.Basis(tx)
		if part == nil {
			return nil
		}
		basis = append(basis, part)
	}
	return basis
}

// audienceTables are those whose Spec has IsAudience.
var audienceTables []*base

// AudiencesChanged yields the records of those tables that an entry changed.
func AudiencesChanged(effects op.Effects) iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		for _, t := range audienceTables {
			for key := range t.Changed(effects) {
				if !yield(t.Ref(key)) {
					return
				}
			}
		}
	}
}

// audiencesIn returns the entries of a header's audience that point to records.
func audiencesIn(h *ttlstore.Header) (pointers []string) {
	for i, entry := range strings.Split(h.Data, "\x00") {
		if ref, isRecord := strings.CutPrefix(entry, recordPrefix); isRecord && i >= 2 { // after the author and the resource
			if name, _, _ := strings.Cut(ref, "/"); !spaces[name].table.isAudience {
				panic("a searched record's audience points to " + name + ", which lacks IsAudience")
			}
			pointers = append(pointers, entry)
		}
	}
	return pointers
}

// AnyLapsed reports whether some record of the table has expired and is still to be removed.
// A read that meets one that has just come due is run again, as if it had asked for it.
func (t *base) AnyLapsed(tx *op.Tx) bool {
	from, to := All.within(t.space.prefix)
	view := tx.View()
	view.Meet(from, to)
	return view.Count(from, to) < view.Rank(to)-view.Rank(from)
}
