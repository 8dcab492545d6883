package contract

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"folkmoot/tiers"
)

const (
	maxChanges    = 2000
	maxExceptions = 10
)

// Change is one way in which a new contract differs, for someone.
type Change struct {
	Kind     string `json:"kind"`   // role, identity, no_role or everyone
	Name     string `json:"name"`   // of the role or identity
	Change   string `json:"change"` // gains or loses, for rights; added, removed or changed, for terms
	What     string `json:"what"`   // actions, or a field of the contract
	Resource string `json:"resource"`
	Note     string `json:"note"`
}

// Compare returns who gains and loses what: each role, those with no role, and each of the holders.
// For a role that is what the contract gives it. For the others it is all that they may do.
// The list is incomplete if it would pass a bound on work or length.
func Compare(before, after *Contract, holders []Actor) (changes []Change, complete bool) {
	p := newProber(before, after)
	changes = []Change{}
	add := func(kind, name string, found []Change) {
		for _, change := range found {
			change.Kind, change.Name = kind, name
			if kind == "identity" {
				change.Resource, change.Note = fillSelf(change.Resource, name), fillSelf(change.Note, name)
			}
			changes = append(changes, change)
		}
	}
	add("everyone", "", listChanges("append_only", before.appendOnly, after.appendOnly))
	add("everyone", "", listChanges("view", before.views, after.views))

	names := roleNames(after.roles)
	names = append(names, slices.DeleteFunc(roleNames(before.roles), func(name string) bool { return after.byName[name] != nil })...)
	nobody := before.holderOf("")
	add("no_role", "", p.rightChanges(asker{before: nobody, after: nobody}))
	for _, name := range names {
		add("role", name, termChanges(before.byName[name], after.byName[name]))
		if len(changes) <= maxChanges {
			add("role", name, p.rightChanges(asker{before.holderOf(name), after.holderOf(name), true}))
		}
	}

	alike := map[string][]Change{} // identities that differ only in name are asked once
	for _, who := range holders {
		if len(who.Roles) == 0 || len(changes) > maxChanges || p.spent() {
			continue
		}
		name := who.Name
		if p.work += len(p.spelled) / 10; !strings.Contains(p.spelled, strings.ToLower(name)) {
			who.Name = selfStandIn
		}
		who.Run = nil
		key := fmt.Sprint(who.Subject, who.Roles)
		if _, asked := alike[key]; !asked {
			alike[key] = p.rightChanges(asker{before: who, after: who})
		}
		add("identity", name, alike[key])
	}
	return changes[:min(len(changes), maxChanges)], len(changes) <= maxChanges && !p.spent()
}

// holderOf returns a contributor that holds the role and no other, or none at all for no name.
func (c *Contract) holderOf(role string) Actor {
	r := c.byName[role]
	return Actor{Subject: tiers.Subject{Name: selfStandIn, Tier: tiers.Contributor, Human: r != nil && r.Human}, Roles: strings.Fields(role)}
}

func roleNames(roles []*Role) (names []string) {
	for _, r := range roles {
		names = append(names, r.Name)
	}
	return names
}

// rightChanges names each change once, at the widest resource to which it applies.
func (p *prober) rightChanges(who asker) (changes []Change) {
	sameRoles := slices.Equal(p.before.roleFacts(who.before.Roles), p.after.roleFacts(who.after.Roles))
	for _, one := range p.probes {
		if p.work++; p.spent() {
			break
		}
		if sameRoles && one.ruledAlike || who.roleOnly && !p.concerns(one, who.after.Roles[0]) {
			continue
		}
		for _, gain := range []bool{true, false} {
			changes = append(changes, p.changesAt(who, one, gain)...)
		}
	}
	if p.spent() {
		return nil // its last answers were cut short
	}
	return changes
}

func (p *prober) changesAt(who asker, one *probe, gain bool) (changes []Change) {
	actions := []Action{Read, Write, Append, Propose, Decide}
	if one.kind.ReadOnly() {
		actions = actions[:1]
	} else if one.kind == Key {
		actions = actions[:3]
	}
	for _, action := range actions {
		moves := func(action Action, at *probe) bool {
			o := p.ask(who, action, at)
			return gain && o.gained || !gain && o.lost
		}
		implied := func(at *probe) bool {
			return slices.ContainsFunc(at.wider, func(wider *probe) bool { return moves(action, wider) })
		}
		excepted := func(at *probe) bool { return p.ask(who, action, at).contradicts(gain) && implied(at) }
		if !moves(action, one) || action == Append && moves(Write, one) || implied(one) && !slices.ContainsFunc(one.wider, excepted) {
			continue
		}
		change := Change{Change: "loses", What: string(action), Resource: one.String(), Note: p.exceptions(who, action, one, gain)}
		if gain {
			change.Change = "gains"
		}
		if last := len(changes) - 1; last >= 0 && changes[last].Note == change.Note {
			changes[last].What += ", " + change.What
		} else {
			changes = append(changes, change)
		}
	}
	return changes
}

// exceptions names the parts of what is gained that are refused, or of what is lost that are allowed.
func (p *prober) exceptions(who asker, action Action, one *probe, gain bool) string {
	apart := map[*probe]bool{}
	for _, part := range one.narrower {
		apart[part] = p.ask(who, action, part).contradicts(gain)
	}
	var parts []*probe
	for _, part := range one.narrower {
		if apart[part] && !slices.ContainsFunc(part.wider, func(wider *probe) bool { return apart[wider] }) {
			parts = append(parts, part)
		}
	}
	if parts == nil {
		return ""
	}
	return "except " + firstFew(SpellAll(parts), maxExceptions)
}

func termChanges(before, after *Role) (changes []Change) {
	switch {
	case after == nil:
		return []Change{{Change: "removed", What: "role"}}
	case before == nil:
		return []Change{{Change: "added", What: "role", Note: "its decider is " + after.Deciders()}}
	}
	for _, term := range [][3]string{
		{"human", fmt.Sprint(before.Human), fmt.Sprint(after.Human)},
		{"parent", before.Parent, after.Parent},
		{"decider", before.Deciders(), after.Deciders()},
		{"output", before.Output.String(), after.Output.String()},
		{"gates", strings.Join(before.Gates, ", "), strings.Join(after.Gates, ", ")},
	} {
		if term[1] != term[2] {
			changes = append(changes, Change{Change: "changed", What: term[0], Note: fmt.Sprintf("from %.1000s to %.1000s", cmp.Or(term[1], "none"), cmp.Or(term[2], "none"))})
		}
	}
	if before.Charter != after.Charter {
		changes = append(changes, Change{Change: "changed", What: "charter"})
	}
	return slices.Concat(changes, listChanges("requires", before.Requires, after.Requires), listChanges("produces", before.Produces, after.Produces))
}

func listChanges[T fmt.Stringer](what string, before, after []T) (changes []Change) {
	missing := func(change string, items, from []T) {
		seen := map[string]bool{}
		for _, item := range from {
			seen[item.String()] = true
		}
		for _, item := range SpellAll(items) {
			if !seen[item] {
				changes, seen[item] = append(changes, Change{Change: change, What: what, Resource: item}), true
			}
		}
	}
	missing("added", after, before)
	missing("removed", before, after)
	return changes
}
