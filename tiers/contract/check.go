package contract

import (
	"fmt"
	"slices"
	"strings"

	"folkmoot/tiers"
)

// Action is something done to a target.
type Action string

// The actions. To decide is to settle a proposal on the target.
const (
	Read    Action = "read"
	Write   Action = "write"
	Append  Action = "append"
	Propose Action = "propose"
	Decide  Action = "decide"
)

// Actor is someone who asks to act, with the roles that they hold.
type Actor struct {
	tiers.Subject
	Roles []string
	// Run tells where the actor's run in a role stands. If it is nil, runs are not considered.
	Run func(role string) RunState
}

// RunState is where one identity's run in one role stands.
type RunState struct {
	Open bool
	Gate string // that waits for its decider
}

// Verdict is the answer to a check.
type Verdict struct {
	Allowed bool
	// Role is the actor's role that allows it, if one does.
	Role string
	// Owner is the role that writes the target, or else the first that appends to it. It is empty if the target is open.
	Owner string
	// KeptWhole is set if the target is append_only: whoever may write it may only add.
	KeptWhole bool

	reason func() string
}

// Reason names the rule that decided and, for a refusal, the route that is open.
func (v Verdict) Reason() string { return v.reason() }

// Check decides whether the actor may take the action on the target.
func (c *Contract) Check(who Actor, action Action, t Target) Verdict {
	return c.Scope(t).Check(who, action, t)
}

// Check is Contract.Check for a target within the scope.
func (s Scope) Check(who Actor, action Action, t Target) Verdict {
	q := &question{Scope: s, who: who, action: action}
	q.matches, q.named = s.covering(who.Name, t)
	for _, m := range q.matches {
		if m.closes() && (q.owner == nil || m.right > q.owner.right || m.right == q.owner.right && m.own && s.contract.Holds(who, m.role.Name)) {
			q.owner = m.rule
		}
	}

	v := q.answer()
	v.KeptWhole = q.any(keptWhole)
	if q.owner != nil {
		v.Owner = q.owner.role.Name
	}
	return v
}

// CheckWhole is Check for every section that the document could have. It returns the first refusal, if there is one.
func (s Scope) CheckWhole(who Actor, action Action) Verdict {
	t := Target{Kind: s.target.Kind, Name: s.target.Name}
	v := s.Check(who, action, t)
	for _, r := range s.rules {
		if t.Headings = []string{r.heading}; v.Allowed && r.section != "" {
			if section := s.Check(who, action, t); !section.Allowed {
				return section
			}
		}
	}
	return v
}

// NamesSection reports whether one of the actor's roles has a rule for a section of the document.
func (s Scope) NamesSection(who Actor) bool {
	return slices.ContainsFunc(s.rules, func(r *rule) bool {
		return r.section != "" && r.role != nil && s.contract.Holds(who, r.role.Name)
	})
}

type question struct {
	Scope
	who     Actor
	action  Action
	named   Target
	matches []match
	owner   *rule
}

func (q *question) answer() Verdict {
	need := tiers.Need{Tier: tiers.Contributor}
	if q.action == Read || q.action == Decide {
		need.Tier = tiers.Observer
	}
	if q.who.Tier < need.Tier {
		return Verdict{reason: func() string { return need.Check(q.who.Subject, string(q.action)).Error() }}
	}
	if worker := q.worksOutsideViews(); worker != "" && q.any(view) {
		return q.refuse("it is a view, and %s does other work that a view must not feed; read its sources", worker)
	}
	switch q.action {
	case Read:
		return q.read()
	case Propose:
		return q.propose()
	case Decide:
		return q.decide()
	}
	return q.change()
}

func (q *question) any(right right) bool {
	return slices.ContainsFunc(q.matches, func(m match) bool { return m.right == right })
}

// granting returns the actor's roles that have one of the rights.
func (q *question) granting(rights ...right) (roles []*Role) {
	for _, m := range q.matches {
		if slices.Contains(rights, m.right) && m.own && (!m.onlyOpen || q.owner == nil) && q.contract.Holds(q.who, m.role.Name) {
			roles = append(roles, m.role)
		}
	}
	return roles
}

func (q *question) worksOutsideViews() string {
	for _, name := range q.who.Roles {
		if !q.who.Human && q.contract.Holds(q.who, name) && q.contract.byName[name].worksOutsideViews {
			return name
		}
	}
	return ""
}

// confined reports whether the actor's roles must name the target. Of all but documents, they limit only reading.
func (q *question) confined() bool {
	return q.contract.binds(q.who) && (q.named.Kind == Document || q.action == Read)
}

func (q *question) read() Verdict {
	switch roles := q.granting(reads, appends, writes); {
	case roles != nil:
		return q.allow(roles[0], "it is in the read surface of %s", roles[0].Name)
	case q.owner == nil && !q.confined():
		return q.allow(nil, "no role writes it, so the tiers decide")
	case q.named.Kind == Memory && q.named.Name == q.who.Name:
		return q.allow(nil, "it is its own")
	case q.who.Human && q.who.Tier >= tiers.Steward:
		return q.allow(nil, "a human steward may read everything")
	case q.owner == nil:
		return q.refuse("it is outside the read surface%s; contract.show lists what is inside", q.idleRoles())
	}
	return q.refuse("it is outside the read surface, and %s%s; ask with mail.send", q.ownership(), q.idleRoles())
}

func (q *question) change() Verdict {
	roles := q.granting(writes)
	if q.action == Append {
		roles = q.granting(writes, appends)
	}
	var notNow Verdict
	for _, role := range roles {
		if notNow = q.inRun(role); notNow.Allowed {
			break
		}
	}
	switch {
	case roles != nil:
		return notNow
	case q.owner == nil && q.named.Kind == Key && q.contract.Confines(q.who) && q.granting(reads) == nil:
		return q.allow(nil, "no role writes it, so the tiers decide, unless another has created it: it is outside the read surface")
	case q.owner == nil && !q.confined():
		return q.allow(nil, "no role writes it, so the tiers decide")
	case q.owner == nil:
		return q.refuse("it is not among what %s%s; %s", q.whatRolesWrite(), q.idleRoles(), q.ownSections())
	case q.granting(appends) != nil:
		return q.refuse("it may only add to it; append, or use proposal.open")
	case q.propose().Allowed:
		return q.refuse("%s; use proposal.open", q.ownership())
	}
	return q.refuse("%s%s; %s", q.ownership(), q.idleRoles(), q.otherRoute())
}

func (q *question) inRun(role *Role) Verdict {
	switch {
	case !role.NeedsRun():
		return q.allow(role, "the contract gives it to %s", role.Name)
	case q.who.Run == nil:
		return q.allow(role, "the contract gives it to %s, inside a run", role.Name)
	}
	switch run := q.who.Run(role.Name); {
	case !run.Open:
		return q.refuse("%s writes only inside a run; use run.begin", role.Name)
	case run.Gate != "":
		return q.refuse("its run waits at the gate %s; wait for the decision with gate.request", run.Gate)
	}
	return q.allow(role, "the contract gives it to %s, and its run is open", role.Name)
}

func (q *question) propose() Verdict {
	if q.owner == nil {
		return q.refuse("no role writes it, so nobody decides on it; write it directly, if you may")
	}
	for _, name := range q.who.Roles {
		if q.contract.Holds(q.who, name) && q.contract.byName[name].Parent == q.owner.role.Name {
			return q.allow(q.contract.byName[name], "its writer, %s, is the parent of %s", q.owner.role.Name, name)
		}
	}
	writers, appenders := q.granting(writes), q.granting(appends)
	switch {
	case writers != nil && q.any(keptWhole):
		return q.allow(writers[0], "only an approved proposal changes what is append-only")
	case writers != nil:
		return q.refuse("%s is its writer; write it directly", writers[0].Name)
	case appenders != nil:
		return q.allow(appenders[0], "only an approved proposal changes what %s appends to", appenders[0].Name)
	}
	return q.refuse("%s, and proposals go to a role's parent only; %s", q.ownership(), q.otherRoute())
}

func (q *question) decide() Verdict {
	switch {
	case q.owner == nil:
		return q.refuse("no role writes it, so there is nothing to decide")
	case !q.contract.Decides(q.who, q.owner.role.Name):
		return q.refuse("%s, whose decider is %s; ask them", q.ownership(), q.owner.role.Deciders())
	}
	return q.allow(q.contract.byName[q.owner.role.Decider], "%s, whose decider is %s", q.ownership(), q.owner.role.Deciders())
}

// Decides reports whether the actor settles proposals on the role's resources. If human, it also settles its gates.
func (c *Contract) Decides(who Actor, role string) bool {
	if r := c.byName[role]; r != nil && r.Decider != "" {
		return c.Holds(who, r.Decider)
	}
	return who.Human && who.Tier >= tiers.Steward
}

// Deciders names who decides for the role.
func (r *Role) Deciders() string {
	if r.Decider == "" {
		return "a human steward"
	}
	return r.Decider
}

func (q *question) allow(role *Role, format string, args ...any) Verdict {
	v := Verdict{Allowed: true, reason: func() string { return q.sentence("may", format, args) }}
	if role != nil {
		v.Role = role.Name
	}
	return v
}

func (q *question) refuse(format string, args ...any) Verdict {
	return Verdict{reason: func() string { return q.sentence("may not", format, args) }}
}

func (q *question) sentence(may, format string, args []any) string {
	who := q.who.Name
	if roles := strings.Join(q.who.Roles, ", "); roles != "" && roles != who {
		who += " (" + roles + ")"
	}
	verb := map[Action]string{Read: "read", Write: "write", Append: "append to", Propose: "propose a change to", Decide: "decide on"}[q.action]
	return fmt.Sprintf("%s %s %s %.200s: ", who, may, verb, q.named) + fmt.Sprintf(format, args...)
}

// These are the parts of a refusal.

func (q *question) ownership() string {
	role := q.owner.role.Name
	if q.owner.personal() {
		role = "the " + role + " of that name"
	}
	if q.owner.right == appends {
		return "only " + role + " appends to it"
	}
	return "its writer is " + role
}

// idleRoles explains the roles that an actor holds in vain.
func (q *question) idleRoles() (text string) {
	for _, name := range q.who.Roles {
		switch {
		case q.contract.byName[name] == nil:
			text += " (the contract has no role " + name + ")"
		case !q.contract.Holds(q.who, name):
			text += " (" + name + " is a role for humans)"
		}
	}
	return text
}

func (q *question) whatRolesWrite() string {
	if len(q.who.Roles) == 1 {
		return "that role writes"
	}
	return "those roles write"
}

func (q *question) ownSections() string {
	var sections []string
	for _, r := range q.rules {
		if r.closes() && r.section != "" && q.contract.Holds(q.who, r.role.Name) && r.namesFor(q.who.Name, q.named) {
			sections = append(sections, r.Target(q.who.Name).Headings[0])
		}
	}
	if sections == nil {
		return "contract.show lists what is"
	}
	slices.Sort(sections)
	return "write your own section, " + strings.Join(slices.Compact(sections), " or ")
}

func (q *question) otherRoute() string {
	if q.owner.personal() {
		return "ask its owner with mail.send"
	}
	return "tell " + q.owner.role.Name + " with flag.raise, or ask with mail.send"
}
