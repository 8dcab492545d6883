package doc

import (
	"slices"
	"strings"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/govern/markdown"
	"folkmoot/node/internal/op"
	"folkmoot/tiers/contract"
)

// lens is one document as one actor may see and change it.
type lens struct {
	path  string
	who   contract.Actor
	scope contract.Scope
	// proposing puts what the actor may propose in place of what it may write.
	proposing bool
	// blind is set for a proposal on a place that the actor may not read.
	blind    bool
	verdicts map[asked]contract.Verdict
}

type asked struct {
	action contract.Action
	spot   string
}

func newLens(tx *op.Tx, who contract.Actor, path string) *lens {
	scope := contracts.Current(tx).Scope(contract.Target{Name: path})
	return &lens{path: path, who: who, scope: scope, verdicts: map[asked]contract.Verdict{}}
}

func callersLens(tx *op.Tx, path string) *lens {
	return newLens(tx, contracts.Actor(tx, tx.Caller), path)
}

func spotOf(b markdown.Block) spot { return spot{b.Headings, b.Titled} }

func (p Place) spot() spot { return spot{Headings: p.Target().Headings} }

func (s spot) isUnder(section string) bool {
	starts := func(heading string) bool { return contract.Fold(heading) == contract.Fold(section) }
	return section == "" || slices.ContainsFunc(s.Headings, starts)
}

func (l *lens) target(s spot) contract.Target {
	return contract.Target{Name: l.path, Headings: s.Headings, Titled: s.Titled}
}

func (l *lens) check(action contract.Action, s spot) contract.Verdict {
	if !l.scope.Sectioned() {
		s = spot{}
	}
	question := asked{action, s.id()}
	v, known := l.verdicts[question]
	if !known {
		v = l.scope.Check(l.who, action, l.target(s))
		l.verdicts[question] = v
	}
	return v
}

func (l *lens) reads(s spot) bool { return l.check(contract.Read, s).Allowed }

// sees reports whether a block is part of the text that the actor's change applies to.
func (l *lens) sees(s spot) bool {
	if l.blind {
		return l.check(contract.Propose, s).Allowed
	}
	return l.reads(s)
}

// owner returns the heading that decides who writes a block, folded, or nothing.
func (l *lens) owner(s spot) string {
	if at := l.scope.Section(l.target(s)); at >= 0 {
		return contract.Fold(s.Headings[at])
	}
	return ""
}

// view returns the blocks that the actor sees, as text.
func (l *lens) view(blocks []markdown.Block) string {
	var text strings.Builder
	for _, b := range blocks {
		if l.sees(spotOf(b)) {
			text.WriteString(b.Text)
		}
	}
	return text.String()
}

// locate returns the index of the block that starts a section, or -1. It passes over what
// the actor does not see, and a section that has an owner comes before a namesake.
func (l *lens) locate(o markdown.Outline, section string) (int, error) {
	name := contract.Fold(section)
	owned := l.owner(spot{Headings: []string{section}}) != ""
	var own, namesakes []int
	for i, b := range o.Blocks {
		switch s := spotOf(b); {
		case b.Level == 0 || contract.Fold(b.Heading()) != name || !l.sees(s):
		case !owned || l.scope.Section(l.target(s)) == len(s.Headings)-1:
			own = append(own, i)
		case l.changes(s).Allowed: // a subheading of the actor's own
			namesakes = append(namesakes, i)
		}
	}
	if own == nil {
		own = namesakes
	}
	switch len(own) {
	case 0:
		return -1, nil
	case 1:
		return own[0], nil
	}
	return -1, op.Invalid("%s has %d headings %.200q; use the whole document, and rename all but one", l.path, len(own), section)
}

// body returns what the actor sees of a section, without its heading.
func (l *lens) body(o markdown.Outline, at int) string {
	return asLines(l.view(o.Blocks[at:o.End(at)])[o.Blocks[at].BodyAt:])
}

// asLines drops the blank lines around a text, and ends it with a line break.
func asLines(text string) string {
	if text = strings.TrimLeft(strings.TrimRight(text, " \t\n"), "\n"); text == "" {
		return ""
	}
	return text + "\n"
}

func parse(text string) (markdown.Outline, error) {
	o, err := markdown.Parse(text)
	if err != nil {
		return o, op.TooLarge("%v", err)
	}
	return o, nil
}
