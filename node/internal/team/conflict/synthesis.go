package conflict

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/team/pattern"
	"folkmoot/tiers"
)

// bestOption returns the qualifying option with the most evidence, then the highest confidence, then the earliest, or nil.
func (c conflict) bestOption() *option {
	qualified := slices.DeleteFunc(slices.Clone(c.Options), func(o option) bool { return !o.Qualifies })
	if len(qualified) == 0 {
		return nil
	}
	best := slices.MaxFunc(qualified, func(a, b option) int {
		return cmp.Or(cmp.Compare(len(c.support(a.ID)), len(c.support(b.ID))), cmp.Compare(a.Confidence, b.Confidence))
	})
	return &best
}

func (c conflict) synthesis(o option) resolution {
	sources := slices.Concat(c.Between, o.Patterns)
	for _, e := range c.support(o.ID) {
		if !slices.Contains(sources, e.Source) {
			sources = append(sources, e.Source)
		}
	}
	return resolution{State: stateSynthesized, Chosen: o.ID, Reasoning: c.verdictOn(o.ID) + ".", Sources: sources}
}

// unstagedSynthesis returns the chosen option if it qualifies and has no pattern yet, or nil.
func (c conflict) unstagedSynthesis() *option {
	if o := c.option(c.Chosen); o != nil && o.Qualifies && c.Pattern == "" {
		return o
	}
	return nil
}

// stage proposes an option for the library. Of a private conflict it tells only the option, the interests and whom it credits.
func (c conflict) stage(tx *op.Tx, o option) (id string) {
	title, _, _ := strings.Cut(strings.TrimSpace(o.Suggestion), "\n")
	d := pattern.Derived{
		Content: pattern.Content{
			Type: "synthesis", Name: fmt.Sprintf("%.250s", strings.TrimSpace(title)), Description: o.Suggestion,
			Reasoning: o.Reasoning, Confidence: o.Confidence, Interests: c.Interests, About: c.About,
		},
		Author: o.Author, Sources: slices.Clone(o.Patterns),
	}
	for _, s := range c.Sides {
		d.Contributors = append(d.Contributors, s.Authors...)
		if s.Kind == kindPattern {
			d.Sources = append(d.Sources, s.ID)
		}
	}
	d.Contributors = append(d.Contributors, o.Contributors...)

	origin := map[string]any{"source": "conflict"}
	if !c.Private {
		origin["conflict"], origin["option"], origin["between"] = c.ID, o.ID, c.Between
		d.Context, _ = json.Marshal(map[string]any{"evidence": c.firstSupport(o.ID)}) // it came from JSON
	}
	d.Origin, _ = json.Marshal(origin) // strings
	return pattern.Synthesize(tx, d).ID
}

// firstSupport returns a piece of evidence for each interest, which keeps a pattern's context within its limit.
func (c conflict) firstSupport(option string) []evidence {
	seen := map[string]bool{}
	return slices.DeleteFunc(c.support(option), func(e evidence) bool {
		repeated := seen[e.Interest]
		seen[e.Interest] = true
		return repeated
	})
}

var publishOp = op.Write(op.Spec{
	Name: "conflict.publish",
	Help: "Stage a conflict's synthesis where everyone can read it: that of a private session, or one that expired unreviewed.",
	Tier: tiers.Validator, Resource: "conflict:id",
}, publish)

func publish(tx *op.Tx, in ref) (conflict, error) {
	c, err := find(tx, in.ID)
	if err != nil {
		return c, err
	}
	if p, err := pattern.Find(tx.AsServer(), c.Pattern); err != nil || !p.Synthesis { // it expired, and its id is free for anyone
		c.Pattern = ""
	}
	o := c.unstagedSynthesis()
	switch {
	case c.Pattern != "":
		return conflict{}, op.Conflict("the synthesis of %s has been staged, as %s", c.ID, c.Pattern)
	case o == nil:
		return conflict{}, op.Precondition("%s (%s) has come to no synthesis; to propose something else, use pattern.stage", c.ID, c.State)
	}
	c.Pattern = c.stage(tx, *o)
	conflicts.Update(tx, c.ID, c)
	return c, nil
}
