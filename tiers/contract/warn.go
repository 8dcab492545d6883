package contract

import (
	"fmt"
	"slices"
	"strings"
)

const maxWarnings = 100

// Warnings returns what is valid, but unlikely to be meant, given every enabled identity.
func (c *Contract) Warnings(identities []Actor) []string {
	warnings, more := []string{}, 0
	warn := func(format string, args ...any) {
		if len(warnings) < maxWarnings {
			warnings = append(warnings, fmt.Sprintf(format, args...))
		} else {
			more++
		}
	}

	held, heldByHuman := map[string]bool{}, map[string]bool{}
	for _, who := range identities {
		for _, role := range who.Roles {
			if r := c.byName[role]; r != nil && (who.Human || !r.Human) {
				held[role], heldByHuman[role] = true, heldByHuman[role] || who.Human
			}
		}
	}
	undecided, gated := map[string][]string{}, map[string][]string{}
	for _, r := range c.roles {
		switch {
		case r.Decider == "":
		case !held[r.Decider]:
			undecided[r.Decider] = append(undecided[r.Decider], r.Name)
		case len(r.Gates) > 0 && !heldByHuman[r.Decider]:
			gated[r.Decider] = append(gated[r.Decider], r.Name)
		}
	}
	for _, decider := range sortedKeys(undecided) {
		warn("nobody holds %s, so nothing can be decided for %s; give it to someone with identity.update", decider, firstFew(undecided[decider], maxExceptions))
	}
	for _, decider := range sortedKeys(gated) {
		warn("no human holds %s, so the gates of %s cannot be passed; give it to a human with identity.update", decider, firstFew(gated[decider], maxExceptions))
	}

	personal := map[string]bool{} // keys are left out, since their letter case counts
	for _, r := range c.roles {
		personal[r.Name] = slices.ContainsFunc(slices.Concat(r.Reads, r.changes()), func(res Resource) bool { return res.personal() && res.kind == Document })
	}
	lookAlikes := map[string]string{}
	for _, who := range identities {
		for _, role := range who.Roles {
			switch r := c.byName[role]; {
			case r == nil && len(c.roles) > 0:
				warn("%s has the role %s, which the contract lacks, so it is confined to what its other roles name, if any; add the role, or use identity.update", who.Name, role)
			case r != nil && r.Human && !who.Human:
				warn("%s is an agent, so it gains nothing from the human role %s; take it away with identity.update", who.Name, role)
			}
		}
		if !slices.ContainsFunc(who.Roles, func(role string) bool { return personal[role] && (who.Human || !c.byName[role].Human) }) {
			continue
		}
		if other, twice := lookAlikes[strings.ToLower(who.Name)]; twice {
			warn("%s and %s differ only in letter case, so they share the documents and sections that {self} names; replace one of them", other, who.Name)
		}
		lookAlikes[strings.ToLower(who.Name)] = who.Name
	}
	if more > 0 {
		warnings = append(warnings, fmt.Sprintf("and %d more", more))
	}
	return warnings
}
