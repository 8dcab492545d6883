package selector

import (
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// A plan lists at most this many shares, and this much of each line.
const (
	MaxListed    = 1000
	maxLineBytes = 1000
)

// Plan is what an erasure would do. Making one changes nothing.
type Plan struct {
	table.Erasure
	// Gone are the records that it removes or mends, and Kept those that it leaves because they are also another's.
	Gone *Tally
	Kept Set
	// Shared are the first records and lines that are also another's, or untagged. SharedCounts counts them all.
	Shared       []table.Share
	SharedCounts Counts
	// Held are the labels by which legal holds keep any of Gone.
	Held []op.Label
	// Seen says which records it reaches, which are shared, and at what versions those are, whatever the choice for them.
	// The subject's own may be rewritten meanwhile, or one whose pulse is stored each second could never be erased.
	// FindShared sets it.
	Seen op.Seen

	tx      *op.Tx
	survey  table.Survey
	asked   table.Erasure
	reached []table.Ref // each once, and a divisible record in the place of its parts

	sharedVersions uint64 // the sum of those of the records that are shared whole
}

// NewPlan plans the erasure of what has the labels, and of all that cannot outlive that.
// Spellings are as in table.Erasure. The plan destroys what is shared, and does not look for it.
func NewPlan(tx *op.Tx, labels op.Selection, spellings []op.Label) *Plan {
	p := &Plan{Kept: Set{}, SharedCounts: Counts{}, tx: tx, survey: table.NewSurvey(tx)}
	p.asked = table.Erasure{Selection: labels, Own: ownSubjects(tx, labels), Spellings: spellings}
	p.reach(nil)
	return p
}

// FindShared lists what is also another's, or untagged. If keep is set, the plan then leaves it.
func (p *Plan) FindShared(keep bool) {
	wholes := p.findShares()
	p.Seen = op.Seen{"records": p.Gone.sum, "sharing": []any{p.Shared, p.SharedCounts}, "contents": p.sharedVersions}
	p.Keep, p.asked.Keep = keep, keep
	if keep && len(p.SharedCounts) > 0 { // what is kept takes nothing along, so the erasure may now reach less
		p.reach(wholes)
	}
}

// Unlisted returns how many shares there are besides those in Shared.
func (p *Plan) Unlisted() int { return p.SharedCounts.Total() - len(p.Shared) }

// KeptCounts returns how many records and lines the erasure leaves because they are shared.
func (p *Plan) KeptCounts() Counts {
	if p.Keep {
		return p.SharedCounts
	}
	return nil
}

// reach finds the records that go, and adds the labels of what they take along. It leaves the wholes that are kept.
func (p *Plan) reach(kept Set) {
	p.Erasure, p.Gone, p.Held, p.reached = p.asked, NewTally(), nil, nil
	listed := Set{}
	for wave := p.Selection; len(wave) > 0; {
		var taken []op.Label
		asked := Set{} // in this wave only, since a wider selection may take more of a record
		for _, label := range wave {
			for ref := range p.Reached(p.tx, label) {
				if !p.take(ref, kept) {
					continue
				}
				whole := p.survey.Whole(ref)
				if listed.Add(whole) {
					p.reached = append(p.reached, whole)
				}
				if asked.Add(whole) {
					taken = append(taken, p.survey.AlsoErases(whole, p.Erasure)...)
				}
			}
		}
		wave = op.Select(slices.DeleteFunc(taken, func(l op.Label) bool { return p.Covers(l) })...)
		p.Selection = op.Select(slices.Concat(wave, p.Selection)...)
	}
}

// take adds a record to those that are kept or to those that go, and reports whether it goes.
func (p *Plan) take(ref table.Ref, kept Set) (goes bool) {
	if len(kept) > 0 && staysWith(p.tx, ref, kept) {
		p.Kept.Add(ref)
		return false
	}
	if held := table.Restricted(p.tx).Held; p.Gone.Add(ref) && len(held) > 0 && ref.Holdable() {
		for _, label := range ref.Labels(p.tx) {
			if held.Covers(label) {
				p.Held = append(p.Held, label)
			}
		}
	}
	return true
}

// findShares lists what needs a choice, and returns the records that would be kept whole.
func (p *Plan) findShares() (wholes Set) {
	wholes = Set{}
	var queue []table.Ref
	keep := func(ref table.Ref, share table.Share) {
		wholes.Add(ref)
		p.sharedVersions += ref.Version(p.tx)
		p.list(share)
		queue = append(queue, ref)
	}
	listed := map[[2]string]bool{} // since several records can lead to one, as to a task that waits for them all
	for _, ref := range p.reached {
		for _, share := range p.survey.SharedParts(ref, p.Erasure) {
			if whole := [2]string{share.Kind, share.ID}; share.Line != "" || !listed[whole] {
				listed[whole] = true
				p.list(share)
			}
		}
		if share, shared := p.survey.SharedWhole(ref, p.Erasure); shared {
			keep(ref, share)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, ref := range p.survey.Needs(queue[0]) {
			if p.Gone.Has(ref) && !wholes.Has(ref) && p.survey.GoesWhole(ref, p.Erasure) {
				keep(ref, table.Share{Kind: ref.Kind(), ID: ref.ID(p.tx), Why: "something shared is part of it"})
			}
		}
	}
	return wholes
}

func (p *Plan) list(share table.Share) {
	if share.Line == "" {
		p.SharedCounts[share.Kind]++
	} else {
		p.SharedCounts["lines"]++
	}
	if len(share.Line) > maxLineBytes {
		share.Line = strings.ToValidUTF8(share.Line[:maxLineBytes], "") + "…"
	}
	if len(p.Shared) < MaxListed {
		p.Shared = append(p.Shared, share)
	}
}

// staysWith reports whether a record is one of the wholes, or an inseparable part of one.
func staysWith(tx *op.Tx, ref table.Ref, wholes Set) bool {
	parent, inseparable := ref.Parent(tx)
	return wholes.Has(ref) || inseparable && parent != table.Ref{} && staysWith(tx, parent, wholes)
}

// ownSubjects returns the people whom the steward meant: a subject, those that a session or
// a pattern is itself tagged with, or those that every tagged key of a prefix is about.
// An agent writes about anyone, so naming it names none of them.
func ownSubjects(tx *op.Tx, labels op.Selection) op.Selection {
	var own []op.Label
	for _, label := range labels {
		_, isPrefix := label.Key()
		switch id := label.Name(); {
		case label.IsSubject():
			own = append(own, label)
		case isPrefix:
			own = append(own, commonSubjects(tx, label)...)
		case label != op.AuthorLabel(id):
			for ref := range table.Labelled(tx, label) {
				if ref.Key == id {
					own = append(own, subjectsOf(tx, ref)...)
				}
			}
		}
	}
	return op.Select(own...)
}

func commonSubjects(tx *op.Tx, label op.Label) (common op.Selection) {
	for ref := range table.Covered(tx, label) {
		switch subjects := subjectsOf(tx, ref); {
		case len(subjects) == 0:
		case common == nil:
			common = subjects
		default:
			if common = slices.DeleteFunc(common, func(l op.Label) bool { return !subjects.Covers(l) }); len(common) == 0 {
				return nil
			}
		}
	}
	return common
}

func subjectsOf(tx *op.Tx, ref table.Ref) op.Selection {
	return op.Select(slices.DeleteFunc(ref.Labels(tx), func(l op.Label) bool { return !l.IsSubject() })...)
}
