// Package contract reads a contract between roles, and decides what it allows.
// It is pure: the caller looks up the facts, and every door gets the same answer.
package contract

import (
	"slices"
	"time"

	"folkmoot/tiers"
)

// Contract is a valid contract. It is never modified. The zero Contract leaves everything to the tiers.
type Contract struct {
	roles      []*Role // as written
	byName     map[string]*Role
	appendOnly []Resource
	views      []Resource

	indexes     [kindCount]index
	keyPrefixes []string
	slips       []string
}

// Role is what one kind of agent or person may do, and owes. It must not be modified.
type Role struct {
	Name    string
	Human   bool // an agent that holds it gains nothing from it
	Parent  string
	Decider string // empty where human stewards decide
	Charter string

	Reads, Writes, Appends []Resource // Reads ends with the parent's output
	Output                 Resource   // its zero value is none
	Requires               []Requirement
	Produces               []Resource
	Gates                  []string

	line, parentLine, deciderLine int
	// worksOutsideViews is set if it changes anything but views.
	worksOutsideViews bool
}

// Requirement is an input without which a run does not begin.
type Requirement struct {
	Resource Resource
	Fresh    time.Duration // zero if any age will do
}

// Roles returns the roles in the order in which they were written.
func (c *Contract) Roles() []*Role { return slices.Clone(c.roles) }

// Slips returns, by line, what Parse refuses in a contract that Load has accepted.
func (c *Contract) Slips() []string { return slices.Clone(c.slips) }

// Role returns the role of that name, or nil.
func (c *Contract) Role(name string) *Role { return c.byName[name] }

// NeedsRun reports whether the role writes only inside a run.
func (r *Role) NeedsRun() bool { return len(r.Requires)+len(r.Gates) > 0 }

// Personal reports whether all that the role changes is named by {self}, so that its holders share nothing.
func (r *Role) Personal() bool {
	return !slices.ContainsFunc(r.changes(), func(res Resource) bool { return !res.personal() })
}

func (r *Role) changes() []Resource { return slices.Concat(r.Writes, r.Appends) }

// Holds reports whether the actor has the role's rights.
func (c *Contract) Holds(who Actor, role string) bool {
	r := c.byName[role]
	return r != nil && (who.Human || !r.Human) && slices.Contains(who.Roles, role)
}

// Confines reports whether the actor reads only what its roles name, besides what is its own.
func (c *Contract) Confines(who Actor) bool {
	return c.binds(who) && (!who.Human || who.Tier < tiers.Steward)
}

// ReadsEveryKey reports whether one of the actor's roles names all the keys that are open.
func (c *Contract) ReadsEveryKey(who Actor) bool {
	return slices.ContainsFunc(c.indexes[Key].byPrefix[""], func(r *rule) bool {
		return r.right == reads && r.pattern == "*" && r.exceptions == nil && c.Holds(who, r.role.Name)
	})
}

// binds is true even if the contract lacks the actor's roles, so that a retired one never widens what it may do.
func (c *Contract) binds(who Actor) bool { return len(who.Roles) > 0 && len(c.roles) > 0 }

// Offers reports whether there is any document that the actor may write, append to, or propose a change to.
// It serves to leave out of a menu what could only be refused, and allows nothing.
func (c *Contract) Offers(who Actor, action Action) bool {
	if !c.binds(who) {
		return action != Propose
	}
	isDoc := func(r Resource) bool { return r.kind == Document }
	return slices.ContainsFunc(c.roles, func(r *Role) bool {
		switch {
		case !c.Holds(who, r.Name):
			return false
		case action == Write:
			return slices.ContainsFunc(r.Writes, isDoc)
		}
		return slices.ContainsFunc(r.changes(), isDoc) || action == Propose && r.Parent != ""
	})
}

// Above returns the roles to which the actor may escalate: the ancestors and the decider of each role
// that it holds. If it holds none, or one for which human stewards decide, every human role is above it.
func (c *Contract) Above(who Actor) (roles []string) {
	above, holdsAny, answersToHumans := map[string]bool{}, false, false
	for _, r := range c.roles {
		if !c.Holds(who, r.Name) {
			continue
		}
		for _, ancestor := range c.ancestors(r) {
			above[ancestor.Name] = true
		}
		above[r.Decider], holdsAny, answersToHumans = true, true, answersToHumans || r.Decider == ""
	}
	for _, r := range slices.Backward(c.roles) { // the nearest is usually written last
		if above[r.Name] || r.Human && (answersToHumans || !holdsAny) {
			roles = append(roles, r.Name)
		}
	}
	return roles
}

// ancestors starts with the parent.
func (c *Contract) ancestors(r *Role) (line []*Role) {
	for r = c.byName[r.Parent]; r != nil; r = c.byName[r.Parent] {
		line = append(line, r)
	}
	return line
}
