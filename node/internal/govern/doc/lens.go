package doc

import (
	"cmp"
	"slices"
	"strings"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/govern/markdown"
	"folkmoot/node/internal/op"
	"folkmoot/tiers/contract"
)

// lens is one document as one actor may see and change it.
type lens struct {
	need
	who   contract.Actor
	scope contract.Scope
	// proposing puts what the actor may propose in place of what it may write.
	proposing bool
	// appending lets the actor add to the end of a block that it has no need to know.
	appending bool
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
	reader := op.Caller{Subject: who.Subject, Roles: who.Roles}
	return &lens{need: need{tx: tx, path: path, reader: reader}, who: who, scope: scope, verdicts: map[asked]contract.Verdict{}}
}

func callersLens(tx *op.Tx, path string) *lens {
	return newLens(tx, contracts.Actor(tx, tx.Caller), path)
}

func spotOf(b markdown.Block) spot { return spot{Headings: b.Headings, Titled: b.Titled} }

func (p Place) spot() spot { return spot{Headings: p.Target().Headings} }

func (s spot) isUnder(section string) bool {
	starts := func(heading string) bool { return contract.Covers(section, heading) }
	return section == "" || slices.ContainsFunc(s.Headings, starts)
}

func (s spot) in(path string) contract.Target {
	return contract.Target{Name: path, Headings: s.Headings, Titled: s.Titled}
}

func (l *lens) target(s spot) contract.Target { return s.in(l.path) }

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

func (l *lens) reads(s spot) bool { return l.check(contract.Read, s).Allowed && l.opensAll(s.Marks) }

// sees reports whether a block is part of the text that the actor's change applies to.
func (l *lens) sees(s spot) bool {
	if l.blind {
		return l.check(contract.Propose, s).Allowed && l.opensAll(s.Marks)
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
		if !l.hides(b) {
			text.WriteString(b.Text)
		}
	}
	return text.String()
}

// locate returns the index of the block that starts a section, or -1. It passes over what
// the actor does not see, and a section that has an owner comes before a namesake.
func (l *lens) locate(o markdown.Outline, section string) (int, error) {
	name := contract.Fold(l.headingFor(o, section))
	owned := l.owner(spot{Headings: []string{section}}) != ""
	var own, namesakes []int
	for i, b := range o.Blocks {
		switch s := spotOf(b); {
		case b.Level == 0 || contract.Fold(b.Heading()) != name || l.hides(b):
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

// headingFor returns the section, or if the document lacks that heading, the first that a rule takes for it.
func (l *lens) headingFor(o markdown.Outline, section string) string {
	name, joined := contract.Fold(section), ""
	for _, b := range o.Blocks {
		switch {
		case b.Level == 0 || !l.sees(spotOf(b)):
		case contract.Fold(b.Heading()) == name:
			return section
		case joined == "" && l.scope.Joins(section, b.Heading()):
			joined = b.Heading()
		}
	}
	return cmp.Or(joined, section)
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

func parse(text string) (markdown.Outline, error) { return withinLimits(markdown.Parse(text)) }

// parsePart is parse for the text of a place, which is the whole document if section is empty.
func parsePart(text, section string) (markdown.Outline, error) {
	if section == "" {
		return parse(text)
	}
	return withinLimits(markdown.ParseSection(text))
}

func withinLimits(o markdown.Outline, err error) (markdown.Outline, error) {
	if err != nil {
		return o, op.TooLarge("%v", err)
	}
	return o, nil
}
