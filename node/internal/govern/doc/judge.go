package doc

import (
	"slices"
	"strings"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/govern/markdown"
	"folkmoot/node/internal/op"
	"folkmoot/tiers/contract"
)

// judgement is what a change that is allowed has written, and in which roles.
type judgement struct {
	wrote  []spot
	roles  []string
	owners []string // of what it wrote
}

// replaces says whether the actor may change a block in any way.
func (l *lens) replaces(s spot) contract.Verdict {
	if !l.proposing {
		return l.check(contract.Write, s)
	}
	v := l.check(contract.Propose, s)
	if v.Allowed && !l.sees(s) { // that takes a proposal of its own, which shows no diff
		return l.check(contract.Read, s)
	}
	return v
}

// changes says whether the actor may at least add to a block.
func (l *lens) changes(s spot) contract.Verdict {
	if v := l.check(contract.Append, s); v.Allowed && !l.proposing {
		return v
	}
	return l.replaces(s)
}

// judge compares two whole documents as they parse, so it holds however the new one was put together.
func (l *lens) judge(tx *op.Tx, old, next markdown.Outline, place Place) (judgement, error) {
	if err := l.keepsOthers(old.Blocks, next.Blocks); err != nil {
		return judgement{}, err
	}
	if l.scope.Sectioned() && next.Open && !old.Open {
		return judgement{}, op.Denied(leftOpen)
	}
	if err := l.refuseLookAlikes(tx, old, next); err != nil {
		return judgement{}, err
	}

	var j judgement
	seen := map[string]bool{}
	note := func(blocks []markdown.Block) {
		for _, b := range blocks {
			s := spotOf(b)
			if v := l.changes(s); v.Allowed && !seen[s.id()] {
				j.wrote, j.roles, j.owners, seen[s.id()] = append(j.wrote, s), append(j.roles, v.Role), append(j.owners, v.Owner), true
			}
		}
	}
	note(lacking(next.Blocks, old.Blocks))
	note(lacking(old.Blocks, next.Blocks))
	if j.wrote == nil { // nothing differs, so it counts as writing the same text again
		anyClosed := slices.ContainsFunc(old.Blocks, isClosed)
		note(slices.DeleteFunc(slices.Clone(next.Blocks), func(b markdown.Block) bool {
			return !spotOf(b).isUnder(place.Section) || b.Closed || isEmpty(b) && (l.scope.Sectioned() || anyClosed)
		}))
		if j.wrote == nil && anyClosed {
			return j, l.refusal()
		}
	}
	if j.wrote == nil {
		if v := l.changes(place.spot()); !v.Allowed {
			return j, contracts.Refusal(v)
		}
		return j, op.Invalid("the content has no section that you may write; name one with section")
	}
	j.roles, j.owners = distinct(j.roles), distinct(j.owners)
	return j, nil
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// Blank lines at the end of a block belong to nobody.
func trimmed(b markdown.Block) string { return strings.TrimRight(b.Text, " \t\n") }

func isEmpty(b markdown.Block) bool { return trimmed(b) == "" }

// lacking returns the blocks that others has no copy of.
func lacking(blocks, others []markdown.Block) (lack []markdown.Block) {
	identify := func(b markdown.Block) [2]string { return [2]string{strings.Join(b.Headings, "\n"), trimmed(b)} }
	copies := map[[2]string]int{}
	for _, b := range others {
		copies[identify(b)]++
	}
	for _, b := range blocks {
		if copies[identify(b)]--; copies[identify(b)] < 0 && !isEmpty(b) {
			lack = append(lack, b)
		}
	}
	return lack
}

// keepsOthers checks that the blocks which the actor may not replace are all there, in
// order and under the same owner, that it has added only to those that it may append
// to, and that it has made none.
func (l *lens) keepsOthers(old, next []markdown.Block) error {
	kept := slices.DeleteFunc(slices.Clone(old), l.isFree)
	for _, b := range slices.DeleteFunc(slices.Clone(next), l.isFree) {
		switch {
		case len(kept) > 0 && l.continues(kept[0], b):
			kept = kept[1:]
		case l.changes(spotOf(b)).Allowed:
		case slices.ContainsFunc(kept, func(k markdown.Block) bool { return trimmed(k) == trimmed(b) }) && !l.hides(kept[0]):
			return l.refuseChange(kept[0]) // b is unharmed, and came early
		default:
			return l.refuseChange(b)
		}
	}
	if len(kept) > 0 {
		return l.refuseChange(kept[0])
	}
	return nil
}

// continues reports whether a block is an old one under the same owner, with at most lines added that the actor may add.
func (l *lens) continues(old, b markdown.Block) bool {
	if l.owner(spotOf(old)) != l.owner(spotOf(b)) {
		return false
	}
	mayAdd := l.changes(spotOf(b)).Allowed && l.changes(spotOf(old)).Allowed
	return trimmed(b) == trimmed(old) || mayAdd && startsWithLines(b, old)
}

func startsWithLines(b, old markdown.Block) bool {
	rest, starts := strings.CutPrefix(b.Text, trimmed(old))
	return starts && strings.HasPrefix(strings.TrimLeft(rest, " \t"), "\n")
}

func (l *lens) isFree(b markdown.Block) bool { return isEmpty(b) || l.replaces(spotOf(b)).Allowed }

// refuseChange names a hidden block only by a heading that the contract names too.
func (l *lens) refuseChange(b markdown.Block) error {
	s := spotOf(b)
	if l.hides(b) && b.Level > 0 && (l.scope.Personal() || l.owner(s) == "") {
		return op.Denied("%s may not write the sections of %s that are not its own, and the content has or would disturb one; write your own with section",
			l.who.Name, l.path)
	}
	return contracts.Refusal(l.replaces(s))
}

// refuseLookAlikes stops a new heading that starts no section of another's, but would be read as one.
func (l *lens) refuseLookAlikes(tx *op.Tx, old, next markdown.Outline) error {
	if !l.scope.Sectioned() {
		return nil
	}
	before := map[string]int{}
	for _, heading := range l.lesserHeadings(old) {
		before[heading]++
	}
	for _, heading := range l.lesserHeadings(next) {
		s := spot{Headings: []string{heading}}
		if before[heading]--; before[heading] >= 0 || l.owner(s) == "" || l.changes(s).Allowed {
			continue
		}
		if !l.scope.Personal() || holdsRoles(tx, heading) || holdsRoles(tx, contract.Fold(heading)) {
			return op.Denied("the heading %.200q would pass for a section of another's in %s; choose another heading", heading, l.path)
		}
	}
	return nil
}

func (l *lens) lesserHeadings(o markdown.Outline) []string {
	headings := slices.Clone(o.Quoted)
	for _, b := range o.Blocks[1:] {
		if l.scope.Section(l.target(spotOf(b))) != len(b.Headings)-1 {
			headings = append(headings, b.Heading())
		}
	}
	return headings
}

func holdsRoles(tx *op.Tx, name string) bool {
	i, _ := identity.Lookup(tx, name)
	return len(i.Roles) > 0
}
