package conflict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"folkmoot/node/internal/core/identity/interest"
	"folkmoot/node/internal/spelling"
)

// A rule narrows the sides to those that it prefers, and says why. If it keeps none, a human must choose.
type rule func(m interest.Matcher, sides []side) (kept []side, why string)

// fallbacks are tried in order, each on the sides that the one before has kept.
var fallbacks = map[string][]rule{
	general:      {byPriority, byConfidence},
	security:     {bySafety, byPriority, byConfidence},
	timeCritical: {byConfidence, byPriority},
}

func (c conflict) fallback(m interest.Matcher) resolution {
	sides, steps := c.Sides, []string{fmt.Sprintf("No option qualifies as a synthesis, so the %s rule applies.", spelling.Word(c.Context))}
	for _, narrow := range fallbacks[c.Context] {
		if len(sides) > 1 {
			var why string
			sides, why = narrow(m, sides)
			steps = append(steps, why)
		}
	}
	if len(sides) != 1 {
		return c.escalation(strings.Join(append(steps, "The rule cannot choose, so a human must."), " "))
	}
	return resolution{
		State: stateBATNA, Chosen: sides[0].ID, Reasoning: strings.Join(steps, " "), Sources: c.Between, Tension: c.tension(m, sides[0].ID),
	}
}

func thatServe(m interest.Matcher, sides []side, interests ...string) []side {
	return slices.DeleteFunc(slices.Clone(sides), func(s side) bool { return len(m.Common(interests, s.Interests)) == 0 })
}

func bySafety(m interest.Matcher, sides []side) ([]side, string) {
	kept := thatServe(m, sides, "safety", "security")
	if len(kept) == 0 {
		return nil, "No side serves safety or security."
	}
	return kept, fmt.Sprintf("Safety or security is served by %s.", Listed(idsOf(kept)))
}

// byPriority goes down the team's priorities, and at each that only some sides serve, keeps those.
func byPriority(m interest.Matcher, sides []side) ([]side, string) {
	ranked := map[int]string{}
	var places []int
	for _, s := range sides {
		for _, name := range s.Interests {
			if place, ok := m.Rank(name); ok && ranked[place] == "" {
				ranked[place], places = name, append(places, place)
			}
		}
	}
	if len(places) == 0 {
		return sides, "The team's priorities rank none of these interests."
	}
	slices.Sort(places)
	var steps []string
	for _, place := range places {
		if kept := thatServe(m, sides, ranked[place]); 0 < len(kept) && len(kept) < len(sides) {
			sides = kept
			steps = append(steps, fmt.Sprintf("The team's priority %d is %s, served by %s.", place+1, ranked[place], Listed(idsOf(kept))))
		}
	}
	return sides, cmp.Or(strings.Join(steps, " "), "The team's priorities do not separate "+Listed(idsOf(sides))+".")
}

func byConfidence(_ interest.Matcher, sides []side) ([]side, string) {
	highest := slices.MaxFunc(sides, func(a, b side) int { return cmp.Compare(a.Confidence, b.Confidence) }).Confidence
	kept := slices.DeleteFunc(slices.Clone(sides), func(s side) bool { return s.Confidence < highest })
	return kept, fmt.Sprintf("The highest confidence, %g, is that of %s.", highest, Listed(idsOf(kept)))
}

// standoff is the tension while nothing is chosen.
func (c conflict) standoff() string {
	var stands []string
	for _, s := range c.Sides {
		stands = append(stands, fmt.Sprintf("%s serves %s", s.ID, Listed(s.Interests)))
	}
	return strings.Join(stands, "; ") + ". " + c.Clash.Reasoning
}

// tension says what a choice leaves unresolved. A synthesis leaves nothing.
func (c conflict) tension(m interest.Matcher, chosen string) string {
	if o := c.option(chosen); o != nil && o.Qualifies {
		return ""
	} else if o != nil {
		return fmt.Sprintf("%s was taken though %s.", o.ID, o.Verdict)
	}
	taken := c.Sides[slices.Index(c.Between, chosen)]
	var costs []string
	for _, s := range c.Sides {
		if s.ID == chosen {
			continue
		}
		cost := s.ID + " gives way"
		if unserved := m.Without(s.Interests, taken.Interests); len(unserved) > 0 {
			cost += ", which leaves " + Listed(unserved) + " unserved"
		}
		costs = append(costs, cost+".")
	}
	if len(taken.Harms) > 0 {
		costs = append(costs, fmt.Sprintf("%s harms %s.", chosen, Listed(taken.Harms)))
	}
	return strings.Join(costs, " ")
}
