package contract

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// maxMentions bounds a list that repeats what is another role's.
const maxMentions = 20

// Describe returns the contract as prose fit for a prompt: that of the actor's roles, or the whole if it has none.
// The actor's name, if it has one, takes the place of {self} in its own roles.
func (c *Contract) Describe(who Actor) string {
	var text prose
	var held []*Role
	for _, name := range who.Roles {
		switch r := c.byName[name]; {
		case r == nil:
			text.line("You have the role %s, but the contract does not, so it gives you nothing.\n", name)
		case !c.Holds(who, name):
			text.line("You have the role %s, but it is for humans, so it gives you nothing.\n", name)
		case !slices.Contains(held, r):
			held = append(held, r)
		}
	}
	if len(c.roles) == 0 {
		text.line("The contract has no roles, so the tiers decide who reads and writes.\n")
	}

	voice, described := "You", held
	if len(who.Roles) == 0 {
		voice, described, who.Name = "Its holders", c.roles, ""
	}
	chartered := map[string]bool{}
	for _, r := range described {
		c.describeRole(&text, r, voice, who.Name)
		chartered[r.Name] = true
	}
	above := c.Above(who)
	for _, name := range above {
		chartered[name] = true
	}
	for _, r := range c.roles {
		if r.Charter != "" && chartered[r.Name] {
			text.line("The charter of %s:\n%s\n", r.Name, r.Charter)
		}
	}
	if len(who.Roles) > 0 && above != nil {
		text.line("You may escalate to %s.\n", strings.Join(above, ", "))
	}
	c.describeCommon(&text, len(who.Roles) > 0)
	return strings.TrimSpace(text.String()) + "\n"
}

func (c *Contract) describeRole(text *prose, r *Role, they, identity string) {
	own := func(items []string) (all []string) {
		for _, item := range items {
			if identity != "" {
				item = fillSelf(item, identity)
			}
			all = append(all, item)
		}
		return all
	}
	if r.Human {
		text.line("Role: %s (for humans)", r.Name)
	} else {
		text.line("Role: %s", r.Name)
	}
	text.list(they+" may read %s.", own(SpellAll(r.Reads)))
	text.list(they+" may read and write %s.", own(SpellAll(r.Writes)))
	text.list(they+" may read and add to %s, and never change or remove what is there.", own(SpellAll(r.Appends)))
	if len(r.Reads)+len(r.changes()) == 0 {
		text.line("- The role gives nothing to read or write.")
	}
	if r.Output.line != 0 {
		text.list("The role's output, which the roles directly below it read, is %s.", own([]string{r.Output.String()}))
	}
	if parent := c.byName[r.Parent]; parent == nil {
		text.line("- The role has no parent, so it proposes no changes to what other roles write.")
	} else if len(parent.Writes)+len(parent.Appends) == 0 {
		text.line("- The role's parent is %s, which writes nothing.", parent.Name)
	} else {
		theirs := "what it writes"
		if len(parent.Writes)+len(parent.Appends) <= maxMentions {
			theirs += " (" + strings.Join(SpellAll(parent.changes()), ", ") + ")"
		}
		text.line("- The role's parent is %s. To change %s, use proposal.open; %s decides.", parent.Name, theirs, parent.Deciders())
	}
	text.line("- Proposals to this role are decided by %s.", r.Deciders())
	text.list(they+" decide for %s: see queue.list.", roleNames(slices.DeleteFunc(c.Roles(), func(other *Role) bool { return other.Decider != r.Name })))

	if r.NeedsRun() {
		text.line("- %s write only inside a run, from run.begin to run.finish.", they)
	}
	text.list("To begin, a run requires %s.", own(SpellAll(r.Requires)))
	text.list("To finish, a run must have changed %s.", own(SpellAll(r.Produces)))
	if len(r.Gates) > 0 {
		text.line("- To finish, a run must pass each gate, in order: %s. Ask with gate.request. A human decides (%s), and the role cannot write meanwhile.", strings.Join(r.Gates, ", "), r.Deciders())
	}
	text.line("")
}

func (c *Contract) describeCommon(text *prose, confined bool) {
	text.line("The server enforces all of this, and:")
	if confined && len(c.roles) > 0 {
		text.line("- You may read and write no other document, and no Redis key that another role writes or appends to.")
		text.line("- Of other Redis keys, others' memories, sessions and teams, you read only what you wrote or were sent, and your own sessions. The library of patterns stays open.")
	} else {
		text.line("- What a role writes or appends to is closed to all whose roles do not name it, though human stewards may read it.")
		text.line("- A holder of roles uses only the documents that they name, and reads only the keys, memories, sessions and teams that they name, besides its own. All else follows the tiers.")
	}
	text.list("These are append-only, so only an approved proposal changes what is there: %s.", SpellAll(c.appendOnly))
	text.list("These are views, which no agent role that writes anything else may read: %s.", SpellAll(c.views))
	text.line("- A # starts the heading of a section, key: marks Redis keys, memory: an agent's memories, session: and team: what is in those, and * and ** are wildcards.")
	if strings.Contains(text.String(), openMark+marks[Key]) {
		text.line("- open:key: stands for those of the keys that no role writes or appends to.")
	}
	if strings.Contains(text.String(), self) {
		text.line("- {self} stands for the name of each holder.")
	}
	text.line("- For anything outside these rights, leave a role a note with flag.raise, ask an identity with mail.send, or take a disagreement upwards with escalation.raise. To learn whether something is allowed, use contract.check.")
}

type prose struct{ strings.Builder }

func (p *prose) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

// list adds a point, unless there are no items.
func (p *prose) list(format string, items []string) {
	if len(items) > 0 {
		p.line("- "+format, strings.Join(items, ", "))
	}
}

func fillSelf(text, name string) string { return selfInAnyCase.ReplaceAllLiteralString(text, name) }

// SpellAll returns the text of each item. It never returns nil.
func SpellAll[T fmt.Stringer](items []T) []string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = item.String()
	}
	return all
}

func firstFew(items []string, few int) string {
	if len(items) <= few {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:few], ", "), len(items)-few)
}

// String returns the resource, and how recent it must be.
func (r Requirement) String() string {
	if r.Fresh == 0 {
		return r.Resource.String()
	}
	return fmt.Sprintf("%s (at most %s old)", r.Resource, r.MaxAge())
}

// MaxAge returns Fresh as a contract writes it, or nothing if any age will do.
func (r Requirement) MaxAge() string {
	switch day := 24 * time.Hour; {
	case r.Fresh == 0:
		return ""
	case r.Fresh%day == 0:
		return fmt.Sprintf("%dd", r.Fresh/day)
	}
	return r.Fresh.String()
}
