package doc

import (
	"slices"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/tiers/contract"
)

// Proposed is new content for a place, from one who may only propose it.
type Proposed struct {
	ID      string
	By      contract.Actor
	At      time.Time // when it was proposed
	Place   Place     // cleaned
	Content string
}

// Extent is the parts of a document that a proposal concerns, kept so that any later contract can be asked about them.
type Extent struct {
	Shown   []spot `json:"shown,omitempty"`
	Changed []spot `json:"changed,omitempty"`
	// Blind is set if the contract let the proposer propose on the place, but not read it.
	Blind bool `json:"blind,omitempty"`
}

// Readable reports whether the actor may read all that the proposal shows.
func (e Extent) Readable(tx *op.Tx, who contract.Actor, path string) bool {
	l := newLens(tx, who, path)
	return !slices.ContainsFunc(slices.Concat(e.Shown, e.Changed), func(s spot) bool { return !l.reads(s) })
}

// Proposable reports whether the actor may propose on all that the proposal changes.
func (e Extent) Proposable(tx *op.Tx, who contract.Actor, path string) bool {
	l := newLens(tx, who, path)
	return !slices.ContainsFunc(e.Changed, func(s spot) bool { return !l.check(contract.Propose, s).Allowed })
}

// Owner returns the role that writes all that the proposal changes, or nothing if no one role does.
func (e Extent) Owner(tx *op.Tx, proposer contract.Actor, path string) (owner string) {
	l := newLens(tx, proposer, path)
	for i, s := range e.Changed {
		role := l.check(contract.Read, s).Owner
		if i > 0 && role != owner {
			return ""
		}
		owner = role
	}
	return owner
}

// Preview is what approving a proposal would do now.
type Preview struct {
	Before, After string // the text of the place
	Owner         string // the role that writes what it changes
	op.About             // of that text
}

func (p Proposed) lens(tx *op.Tx) *lens {
	l := newLens(tx, p.By, p.Place.Path)
	l.proposing, l.blind = true, l.check(contract.Propose, p.Place.spot()).Allowed && !l.reads(p.Place.spot())
	if l.blind { // it replaces all that is there, which only its decider is shown
		l.reader = op.ServerCaller
	}
	return l
}

func (p Proposed) change(tx *op.Tx, d draft, ifVersion *int, approved time.Time) (draft, error) {
	d, err := d.changed(tx, ifVersion, replacing(p.Content), stamp{p.At, p.ID, approved})
	if err == nil && len(d.owners) != 1 {
		err = op.Invalid("this changes what several roles write; propose one section at a time")
	}
	return d, err
}

// Admit returns why the proposal cannot be opened, as far as its proposer may know: where
// that may not read the place, it is tried on an empty document in place of the real one.
func (p Proposed) Admit(tx *op.Tx, ifVersion *int) (Extent, error) {
	l := p.lens(tx)
	current := l.current(tx, p.Place)
	start, shown := current, []spot{}
	if l.blind {
		start, shown = draft{opened: opened{Place: p.Place, lens: l.onEmpty()}}, []spot{p.Place.spot()}
	}
	for _, w := range l.writes(current.head) {
		if current.proposedOn(w.spot) {
			shown = append(shown, spot{Headings: w.Headings, Titled: w.Titled})
		}
	}
	d, err := p.change(tx, start, ifVersion, p.At)
	return Extent{shown, d.wrote, l.blind}, err
}

// onEmpty returns the lens for an empty document at the same path.
func (l lens) onEmpty() *lens {
	l.useTrace(&trace{})
	return &l
}

func (d opened) proposedOn(s spot) bool { return s.isUnder(d.Section) && d.sees(s) }

// VersionUnchecked returns the last version that wrote to the place, or zero.
func (p Proposed) VersionUnchecked(tx *op.Tx) int {
	h, _ := heads.GetUnchecked(tx, p.Place.Path)
	d := opened{Place: p.Place, lens: p.lens(tx)}
	return d.lastVersion(h.whole(tx, d.Path), d.proposedOn)
}

// Preview judges the proposal by its proposer's present rights, and changes nothing.
// Neither its result nor its error is for anyone who may not read the place.
func (p Proposed) Preview(tx *op.Tx) (Preview, error) {
	d, err := p.change(tx, p.lens(tx).current(tx, p.Place), nil, p.At)
	if err != nil {
		return Preview{}, err
	}
	out := Preview{Owner: d.owners[0], About: d.subjectsSeen()}
	if out.Before, _, err = d.content(d.old, d.Section); err == nil {
		out.After, _, err = d.content(d.next, d.Section)
	}
	return out, err
}

// subjectsSeen returns whom the text that the actor sees of the place is about.
func (d draft) subjectsSeen() (about op.About) {
	t, marks := d.trace(), []int{}
	for i, ofBlock := range t.ofBlocks(byLines(d.old), t.Lines) {
		if b := d.old.Blocks[i]; !d.hides(b) && spotOf(b).isUnder(d.Section) {
			marks = append(marks, ofBlock...)
		}
	}
	for _, number := range sortedSet(marks) {
		about.Subjects = append(about.Subjects, t.subjectsOf(t.Marks[number]).Subjects...)
	}
	return about.And(op.About{})
}

// Apply makes the next version, in the proposer's name and approved by the caller, who has been found to decide on it.
func (p Proposed) Apply(tx *op.Tx, reason string, about op.About) (version int, err error) {
	d, err := p.change(tx, p.lens(tx).current(tx, p.Place), nil, tx.Time())
	if err != nil {
		return 0, err
	}
	d, err = d.versioned(tx, Version{
		UpdatedBy: p.By.Name, Role: d.roles[0], Proposal: p.ID, ApprovedBy: tx.Caller.Name, Reason: reason, About: about,
	})
	if err != nil {
		return 0, err
	}
	return d.save(tx).Version, nil
}
