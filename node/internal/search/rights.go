package search

import (
	"slices"

	"folkmoot/node/internal/table"
)

// Rights say which documents a caller may read. The zero value reads them all.
type Rights struct {
	// Among reports whether the caller is among some readers. It is asked at most once for each key.
	Among func(table.Readers) bool
	// Hidden are records that the caller may not read, whoever their readers are.
	Hidden []table.Ref

	// Sight, if set, keeps Among's verdicts for the caller's next search.
	Sight *Sight
	// Doubts, if set, is called as a search consults the sight, by one search at a time. It returns
	// nil, or a test for the readers about which Among may have changed its mind since the last call.
	Doubts func() func(table.Readers) bool
}

func (r *Rights) admit(g *group) bool { return r.Among == nil || r.Among(g.readers) }

// judge applies rights to one document at a time. It suits work that needs no
// count of what is readable, since it asks only about the groups that it meets.
type judge struct {
	index        *Index
	rights       Rights
	admitted     map[*group]bool
	lastAdmitted *group
}

func (x *Index) judgeFor(r Rights) *judge {
	return &judge{index: x, rights: r, admitted: map[*group]bool{}}
}

// mayRead is given a document's slot and group.
func (j *judge) mayRead(slot uint32, g *group) bool {
	if g != j.lastAdmitted {
		admitted, judged := j.admitted[g]
		if !judged {
			admitted = j.rights.admit(g)
			j.admitted[g] = admitted
		}
		if !admitted {
			return false
		}
		j.lastAdmitted = g
	}
	return j.rights.Hidden == nil || !slices.Contains(j.rights.Hidden, j.index.documents[slot].ref)
}
