package table

import (
	"slices"
	"strings"

	"folkmoot/node/internal/op"
)

// Outline is all of one record's passages, whoever may read them. It never changes, so calls can share it.
type Outline struct {
	ref     Ref
	byPart  map[string]*Passage
	byTitle map[string][]*Passage
}

// NewOutline is given what PassagesUnchecked returned for the record.
func NewOutline(ref Ref, passages []Passage) *Outline {
	o := &Outline{ref, make(map[string]*Passage, len(passages)), map[string][]*Passage{}}
	for i := range passages {
		p := &passages[i]
		o.byPart[p.Part], o.byTitle[p.caselessTitle()] = p, append(o.byTitle[p.caselessTitle()], p)
	}
	return o
}

// Outline reads and parses the record. One that has gone has no passages.
func (r Ref) Outline(tx *op.Tx) *Outline { return NewOutline(r, r.PassagesUnchecked(tx)) }

// Passage returns a passage if the caller may read it. The audit trail does not hear of it until Passage.Disclose.
func (o *Outline) Passage(tx *op.Tx, part string) (Passage, bool) {
	if p := o.byPart[part]; p != nil && o.ref.space().table.Has(tx, o.ref.Key) && p.Readers.Include(tx) {
		return *p, true
	}
	return Passage{}, false
}

// More returns the call that shows one of the passages in full. A title that two readable
// texts share names neither, and the call then shows the whole record.
func (o *Outline) More(tx *op.Tx, p Passage) (operation string, input map[string]string) {
	isNamesake := func(other *Passage) bool { return other.wholePart() != p.wholePart() && other.Readers.Include(tx) }
	if slices.ContainsFunc(o.byTitle[p.caselessTitle()], isNamesake) {
		p.Title = ""
	}
	offer := o.ref.space().table.recall
	if offer.input == nil {
		return offer.show, map[string]string{"id": p.ID}
	}
	return offer.show, offer.input(p)
}

func (p *Passage) caselessTitle() string { return strings.ToLower(strings.ToUpper(p.Title)) }

// wholePart is the same for the pieces of one text.
func (p *Passage) wholePart() string {
	part, _, _ := strings.Cut(p.Part, "+")
	return part
}
