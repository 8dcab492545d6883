package contract

import (
	"maps"
	"slices"
	"strings"
)

// maxComparing bounds the work of comparing globs, in products of their sizes.
const maxComparing = 200_000_000

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// validate checks that the parts agree, and completes the contract.
func (p *parser) validate() {
	for _, r := range p.roles {
		p.checkLinks(r)
	}
	if p.faults != nil {
		return
	}
	for _, r := range p.roles {
		if parent := p.byName[r.Parent]; parent != nil && parent.Output.line != 0 {
			r.Reads = append(r.Reads, parent.Output)
		}
	}
	rules := p.rules()
	p.indexes = newIndexes(rules)
	for _, r := range rules {
		switch {
		case r.right == reads:
		case r.onlyOpen:
			p.fault(r.line, "%s can stand only in a role's reads; write it without %s", r, openMark)
		case r.kind == Key:
			p.keyPrefixes = append(p.keyPrefixes, r.prefix)
		case r.kind.ReadOnly():
			p.fault(r.line, "%s can stand only in a role's reads, since a contract does not say who changes a %s; move it there", r, r.kind)
		}
	}
	slices.Sort(p.keyPrefixes)
	p.keyPrefixes = slices.Compact(p.keyPrefixes)

	c := comparer{parser: p}
	c.checkWriters(rules)
	for _, r := range p.roles {
		c.checkDuties(r)
		c.checkViews(r)
	}
}

func (p *parser) checkLinks(r *Role) {
	for _, link := range []struct {
		name string
		line int
	}{{r.Parent, r.parentLine}, {r.Decider, r.deciderLine}} {
		if link.line != 0 && p.byName[link.name] == nil {
			p.fault(link.line, "unknown role %.80q; the contract has %.200s", link.name, strings.Join(sortedKeys(p.byName), ", "))
		}
	}
	if cycle := p.cycleFrom(r); cycle != nil {
		p.fault(r.parentLine, "the parents form a cycle (%.200s); give one of them no parent", strings.Join(cycle, " → "))
	}

	switch decider := p.byName[r.Decider]; {
	case decider == nil && r.Human:
		r.Decider = r.Name
	case decider == nil || decider.Human:
	case decider == r:
		p.fault(r.deciderLine, "%s is an agent role, and would decide on its own work; name another decider", r.Name)
	case decider.Parent == r.Name:
		p.fault(r.deciderLine, "%s is an agent role, and would decide on its own proposals to %s; name another decider", decider.Name, r.Name)
	case r.Human:
		p.fault(r.deciderLine, "%s is an agent role, and would decide on what the human role %s writes; leave the decider out, or name a human role", decider.Name, r.Name)
	}
}

// cycleFrom returns the way from a role back to itself, if it is the first role written in that cycle.
func (p *parser) cycleFrom(r *Role) []string {
	way := []string{r.Name}
	for above := p.byName[r.Parent]; above != nil && len(way) <= len(p.roles); above = p.byName[above.Parent] {
		if way = append(way, above.Name); above == r {
			return way
		}
		if above.line < r.line {
			break
		}
	}
	return nil
}

// comparer makes the checks that compare resources with each other.
type comparer struct {
	*parser
	work int
}

// afford reports whether comparing two resources is within the bound. Those with different prefixes cost nothing.
func (c *comparer) afford(a, b Resource) bool {
	if c.work > maxComparing || a.kind != b.kind || !strings.HasPrefix(a.prefix, b.prefix) && !strings.HasPrefix(b.prefix, a.prefix) {
		return false
	}
	if c.work += (a.paths.Size() + len(a.keys)) * (b.paths.Size() + len(b.keys)); c.work > maxComparing {
		c.fault(max(a.line, b.line), "too many globs start alike to be compared; start each with a folder or prefix of its own")
	}
	return true
}

func (c *comparer) overlap(a, b Resource) bool { return c.afford(a, b) && a.overlaps(b) }

func (c *comparer) within(r Resource, others ...[]Resource) bool {
	return slices.ContainsFunc(slices.Concat(others...), func(other Resource) bool { return c.afford(r, other) && r.within(other) })
}

func (c *comparer) checkWriters(rules []*rule) {
	writers := slices.DeleteFunc(slices.Clone(rules), func(r *rule) bool { return r.right != writes })
	// In this order, what a resource may overlap follows it directly.
	slices.SortStableFunc(writers, func(a, b *rule) int { return strings.Compare(a.prefix, b.prefix) })
	for i, a := range writers {
		for _, b := range writers[i+1:] {
			if c.full() || !strings.HasPrefix(b.prefix, a.prefix) {
				break
			}
			// With one {self} pattern, each identity still writes its own alone, and one role has no rival.
			apart := a.personal() && a.pattern == b.pattern && a.section == b.section || a.role == b.role
			if !apart && c.overlap(a.Resource, b.Resource) {
				first, second := a, b
				if first.line > second.line {
					first, second = b, a
				}
				c.fault(second.line, "two writers for one resource: %s writes %s, and %s writes %s on line %d; keep one, and let the other propose or append",
					second.role.Name, second, first.role.Name, first, first.line)
			}
		}
	}
}

func (c *comparer) checkDuties(r *Role) {
	owed := slices.Clone(r.Produces)
	if r.Output.line != 0 {
		owed = append(owed, r.Output)
	}
	for _, res := range owed {
		if c.checkSingle(res) && !c.within(res, r.Writes, r.Appends) {
			c.fault(res.line, "%s owes %s, but may not write it; add it to writes", r.Name, res)
		}
	}
	for _, need := range r.Requires {
		if res := need.Resource; c.checkSingle(res) && !c.within(res, r.Reads, r.Writes, r.Appends) {
			c.fault(res.line, "%s requires %s, but may not read it; add it to reads, or require the parent's output", r.Name, res)
		}
	}
}

func (c *comparer) checkSingle(r Resource) bool {
	if !r.single || r.kind != Document {
		c.fault(r.line, "%s is not one document; output, requires and produces name documents or sections, without wildcards", r)
	}
	return r.single && r.kind == Document
}

func (c *comparer) checkViews(r *Role) {
	r.worksOutsideViews = slices.ContainsFunc(r.changes(), func(res Resource) bool { return !c.within(res, c.views) })
	if r.Human || !r.worksOutsideViews {
		return
	}
	for _, res := range slices.Concat(r.Reads, r.changes()) {
		for _, view := range c.views {
			if !res.onlyOpen && c.overlap(res, view) { // a check keeps the view from the role in any case
				c.fault(res.line, "%s reads %s, which takes in the view %s, and also writes other things; a view cannot be a role's input, so narrow one of them", r.Name, res, view)
			}
		}
	}
}
