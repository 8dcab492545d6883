package conflict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/core/identity/interest"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/spelling"
	"folkmoot/node/internal/team/pattern"
	"folkmoot/tiers"
)

const maxResolutions = 100

var resolveOp = op.Write(op.Spec{
	Name: "conflict.resolve",
	Help: "Settle a conflict by synthesis or by its context's rule; as a human, decide one that needs a human; as a human steward, override.",
	Tier: tiers.Validator, Resource: "conflict:id",
}, resolve)

type resolveInput struct {
	ref
	Option string `json:"option,omitempty" help:"the option to take (default the best that qualifies); a human's decision may name a side"`
	Reason string `json:"reason,omitempty" max:"4096" help:"why; a human's decision needs one"`
	op.About
	op.Guard
}

func (in resolveInput) isDecision() bool {
	return in.Option != "" && strings.TrimSpace(in.Reason) != ""
}

func resolve(tx *op.Tx, in resolveInput) (conflict, error) {
	c, err := find(tx, in.ID)
	if err != nil {
		return c, err
	}
	c = c.weighed(tx)
	if err := cmp.Or(c.mayResolve(tx.Caller), in.Admit(tx, c.matter(tx.Caller))); err != nil {
		return conflict{}, err
	}
	if in.Option != "" && c.option(in.Option) == nil && !slices.Contains(c.Between, in.Option) {
		return conflict{}, op.NotFound("%s has no option or side %.200q; it has %s",
			c.ID, in.Option, Listed(slices.Concat(c.optionIDs(), c.Between)))
	}
	next, err := c.nextResolution(tx, in)
	if err != nil {
		return conflict{}, err
	}
	next.Reason, next.ResolvedBy, next.ResolvedAt = in.Reason, tx.Caller.Name, tx.Time()
	next.Override = next.Override || next.State.settled() && c.hasSideOf(tx.Caller)
	c.About = c.And(in.About)
	c.Notice = c.adopt(tx, next)
	stored := c
	if !c.State.settled() { // outcomes still change, so weighed adds them at each reading
		stored.Evidence = slices.DeleteFunc(slices.Clone(c.Evidence), func(e evidence) bool { return e.Reporter == "" })
	}
	conflicts.Put(tx, c.ID, stored)
	return c.shown(tx), nil
}

// mayResolve returns why the conflict's state keeps the caller from moving it on, or nil.
func (c conflict) mayResolve(caller op.Caller) error {
	switch {
	case pattern.MayOverride(caller):
	case c.State.settled():
		return c.alreadySettled()
	case c.State == stateEscalated && !caller.Human:
		return op.Denied("%s is escalated, so only a human settles it; you can still add to it with conflict.option and conflict.evidence",
			c.ID)
	}
	return nil
}

// matter is a weighed conflict as its resolver judges it. The author of a side may only escalate it, or override as a human steward.
func (c conflict) matter(caller op.Caller) op.Matter {
	m := op.Matter{ID: c.ID, Status: string(c.State), Seen: op.Seen{
		"resolution": []any{c.State, c.Chosen, len(c.Earlier)}, "sides": c.Sides, "options": c.Options, "evidence": c.Evidence,
	}}
	if c.State.settled() {
		m.Status = fmt.Sprintf("settled for %s, by %s", c.Chosen, c.ResolvedBy)
	}
	if onlyEscalates := c.State == stateOpen && c.Context == highStakes; !onlyEscalates && !pattern.MayOverride(caller) {
		m.IfOwn = fmt.Sprintf("%s wrote a side of %s, so another validator must resolve it", caller.Name, c.ID)
		for _, s := range c.Sides {
			m.Authors = append(m.Authors, s.Authors...)
		}
	}
	return m
}

// awaits reports whether a validator may move the conflict on.
func (c conflict) awaits(caller op.Caller) bool {
	return c.mayResolve(caller) == nil && !c.matter(caller).IsWorkOf(caller)
}

// mayDecide reports whether the caller can be the human that a conflict needs.
func (c conflict) mayDecide(caller op.Caller) bool {
	return pattern.MayOverride(caller) || caller.Human && !c.hasSideOf(caller)
}

// choices returns the options and sides that the caller may take, and whether they may leave it to the rules instead.
func (c conflict) choices(tx *op.Tx) (ids []string, byRules bool) {
	if tx.Caller.Tier < tiers.Validator || !c.awaits(tx.Caller) {
		return nil, false
	}
	all := slices.Concat(c.optionIDs(), c.Between)
	if c.State != stateOpen {
		return all, false
	}
	switch _, needsHuman := c.needsHuman(tx); {
	case needsHuman && c.mayDecide(tx.Caller), pattern.MayOverride(tx.Caller):
		return all, true
	case needsHuman:
		return nil, true
	}
	return slices.DeleteFunc(c.optionIDs(), func(id string) bool { return !c.option(id).Qualifies }), true
}

func (c conflict) nextResolution(tx *op.Tx, in resolveInput) (resolution, error) {
	m := interest.Current(tx)
	switch {
	case c.State.settled() && !in.isDecision():
		return resolution{}, c.alreadySettled()
	case len(c.Earlier) >= maxResolutions:
		return resolution{}, op.TooLarge("%s has been resolved %d times, which is the limit; open a new conflict", c.ID, maxResolutions)
	case c.State.settled():
		return c.override(tx, m, in.Option, fmt.Sprintf("It was %s, for %s.", spelling.Word(string(c.State)), c.Chosen)), nil
	case c.State == stateEscalated && !in.isDecision():
		return resolution{}, op.Invalid("%s is escalated; to settle it, give a reason, and as option one of %s",
			c.ID, Listed(slices.Concat(c.optionIDs(), c.Between)))
	case c.State == stateEscalated:
		return c.decision(tx, m, in.Option), nil
	}

	overrides := pattern.MayOverride(tx.Caller) && in.isDecision()
	why, needsHuman := c.needsHuman(tx)
	o := c.option(in.Option)
	switch {
	case needsHuman && in.isDecision() && c.mayDecide(tx.Caller):
		return c.decision(tx, m, in.Option), nil
	case needsHuman:
		return c.escalation(why + c.briefing(in.Option)), nil
	case o != nil && o.Qualifies:
		return c.synthesis(*o), nil
	case in.Option != "" && overrides:
		return c.override(tx, m, in.Option, c.verdictOn(in.Option)+"."), nil
	case in.Option != "":
		return resolution{}, op.Precondition(
			"%s. Add evidence with conflict.evidence, or leave option out for the %s rule; a human steward can override with a reason",
			c.verdictOn(in.Option), spelling.Word(c.Context))
	}
	if best := c.bestOption(); best != nil {
		return c.synthesis(*best), nil
	}
	return c.fallback(m), nil
}

func (c conflict) needsHuman(tx *op.Tx) (why string, needed bool) {
	if c.Context == highStakes {
		return "The stakes are high, so a human decides whatever the evidence.", true
	}
	for _, id := range c.precedents(tx) {
		if c.boundBy(tx, id) {
			return wentToHuman + id + ", so a human decides here too.", true
		}
	}
	return "", false
}

// briefing tells the human what the resolver asked for, or what a rule would have taken.
func (c conflict) briefing(asked string) string {
	if asked != "" {
		return fmt.Sprintf(" The resolver asked for %s. %s.", asked, c.verdictOn(asked))
	}
	if best := c.bestOption(); best != nil {
		return " " + c.verdictOn(best.ID) + "."
	}
	return " No option qualifies as a synthesis."
}

func (c conflict) verdictOn(id string) string {
	switch o := c.option(id); {
	case o == nil:
		return id + " is a side, not a synthesis"
	case o.Qualifies:
		return id + " qualifies as a synthesis: " + o.Verdict
	default:
		return id + " does not qualify as a synthesis: " + o.Verdict
	}
}

func (c conflict) escalation(why string) resolution {
	return resolution{State: stateEscalated, Reasoning: why, Sources: c.Between, Tension: c.standoff()}
}

func (c conflict) decision(tx *op.Tx, m interest.Matcher, chosen string) resolution {
	return resolution{
		State: stateDecided, Chosen: chosen, Reasoning: fmt.Sprintf("%s, a human, chose %s.", tx.Caller.Name, chosen),
		Sources: sortedSet(append([]string{chosen}, c.Between...)), Tension: c.tension(m, chosen),
	}
}

func (c conflict) override(tx *op.Tx, m interest.Matcher, chosen, despite string) resolution {
	r := c.decision(tx, m, chosen)
	r.Override, r.Reasoning = true, fmt.Sprintf("%s %s, a human steward, overrode that and chose %s.", despite, tx.Caller.Name, chosen)
	return r
}

// adopt makes a resolution the conflict's own, and returns what its resolver should know.
func (c *conflict) adopt(tx *op.Tx, next resolution) (notice string) {
	var notices []string
	if next.Override && next.State == stateDecided {
		notices = append(notices, "This is recorded as your override.")
	}
	if next.Chosen == c.Chosen {
		next.Pattern = c.Pattern
	} else if c.Pattern != "" {
		pattern.Discard(tx, c.Pattern, "A human steward overrode the resolution that staged it.")
		if p, err := pattern.Find(tx, c.Pattern); err == nil && p.Synthesis && p.Status == pattern.Active {
			notices = append(notices, c.Pattern+" is already in the library, and stays until pattern.deprecate.")
		}
	}
	if c.State != stateOpen {
		c.Earlier = append(c.Earlier, c.resolution)
	}
	c.resolution, c.ExpiresAt = next, time.Time{}

	switch o := c.unstagedSynthesis(); {
	case c.Private && c.State == stateEscalated:
		notices = append(notices, "The session is private, so only a human who takes part in it can decide; session.add adds one.")
	case o != nil && c.Private:
		notices = append(notices, "The session is private, so no pattern was staged; conflict.publish stages one that everyone can read.")
	case o != nil:
		c.Pattern = c.stage(tx, *o)
	}
	return strings.Join(notices, " ")
}
