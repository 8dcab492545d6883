package selector

import (
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// A plan lists at most this many shares, and this much of each line.
const (
	maxListed    = 1000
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
}

// NewPlan plans the erasure of what has the labels, and of all that cannot outlive that.
func NewPlan(tx *op.Tx, labels op.Selection, keep bool) *Plan {
	p := &Plan{Gone: NewTally(), Kept: Set{}, SharedCounts: Counts{}}
	asked := table.Erasure{Selection: labels, Own: ownSubjects(tx, labels)}
	var reached []table.Ref
	p.Erasure = reach(tx, asked, func(ref table.Ref) bool {
		if p.Gone.Add(ref) {
			reached = append(reached, ref)
		}
		return true
	})
	wholes := p.findShares(tx, reached)
	if p.Keep = keep; !keep || len(p.SharedCounts) == 0 {
		return p
	}

	// What is kept takes nothing along, so the erasure may now reach less.
	p.Gone, asked.Keep = NewTally(), true
	p.Erasure = reach(tx, asked, func(ref table.Ref) bool {
		if staysWith(tx, ref, wholes) {
			p.Kept.Add(ref)
			return false
		}
		p.Gone.Add(ref)
		return true
	})
	return p
}

// KeptCounts returns how many records and lines the erasure leaves because they are shared.
func (p *Plan) KeptCounts() Counts {
	if p.Keep {
		return p.SharedCounts
	}
	return nil
}

// reach visits each record of an erasure, some more than once, and adds the labels of what it takes along if visit reports that it goes.
func reach(tx *op.Tx, e table.Erasure, visit func(table.Ref) (goes bool)) table.Erasure {
	for wave := e.Selection; len(wave) > 0; {
		var taken []op.Label
		for _, label := range wave {
			for ref := range table.Covered(tx, label) {
				if !visit(ref) {
					continue
				}
				for _, other := range ref.AlsoErases(tx, e) {
					if !e.Covers(other) {
						taken = append(taken, other)
					}
				}
			}
		}
		wave, e.Selection = op.Select(taken...), op.Select(append(taken, e.Selection...)...)
	}
	return e
}

// findShares lists what needs a choice, and returns the records that would be kept whole.
func (p *Plan) findShares(tx *op.Tx, reached []table.Ref) (wholes Set) {
	wholes = Set{}
	var queue []table.Ref
	keep := func(ref table.Ref, share table.Share) {
		wholes.Add(ref)
		p.list(share)
		queue = append(queue, ref)
	}
	listed := map[[2]string]bool{} // since several records can lead to one, as to a task that waits for them all
	for _, ref := range reached {
		for _, share := range ref.SharedParts(tx, p.Erasure) {
			if whole := [2]string{share.Kind, share.ID}; share.Line != "" || !listed[whole] {
				listed[whole] = true
				p.list(share)
			}
		}
		if share, shared := ref.SharedWhole(tx, p.Erasure); shared {
			keep(ref, share)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, ref := range queue[0].Needs(tx) {
			if p.Gone.Has(ref) && !wholes.Has(ref) && ref.GoesWhole(tx, p.Erasure) {
				keep(ref, table.Share{Kind: ref.Kind(), ID: ref.Key, Why: "something shared is part of it"})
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
	if len(p.Shared) < maxListed {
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
