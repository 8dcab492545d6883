package conflict

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"folkmoot/node/internal/core/identity/interest"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/team/pattern"
	"folkmoot/tiers"
)

const maxEvidence = 200

// evidence is what one reporter, or one pattern's outcomes, say of an option and an interest.
type evidence struct {
	Option      string          `json:"option"`
	Interest    string          `json:"interest"` // as the conflict spells it
	Satisfied   bool            `json:"satisfied"`
	Counts      bool            `json:"counts" help:"false where reporters speak for their own work"`
	Reporter    string          `json:"reporter,omitempty"` // empty for past outcomes
	Source      string          `json:"source"`
	Measurement json.RawMessage `json:"measurement,omitempty"`
	At          time.Time       `json:"at,omitzero"`
}

var evidenceOp = op.Write(op.Spec{
	Name: "conflict.evidence",
	Help: "Report whether an option satisfies an interest. It replaces your earlier report on the two.",
	Tier: tiers.Contributor, Resource: "conflict:id",
}, testify)

type evidenceInput struct {
	ref
	Option      string          `json:"option" help:"the option's id"`
	Interest    interest.Name   `json:"interest" help:"one of the conflict's interests"`
	Satisfied   bool            `json:"satisfied" help:"whether the option satisfies it"`
	Source      string          `json:"source" max:"1024" help:"where that was seen, such as a benchmark or a scan"`
	Measurement json.RawMessage `json:"measurement,omitempty" max:"4096" help:"what was measured"`
	op.About
}

func testify(tx *op.Tx, in evidenceInput) (assessment, error) {
	c, err := findUnsettled(tx, in.ID)
	if err != nil {
		return assessment{}, err
	}
	o, named := c.option(in.Option), interest.Current(tx).Common(c.Interests, []string{string(in.Interest)})
	switch {
	case o == nil:
		return assessment{}, op.NotFound("%s has no option %.200q; it has %s, and conflict.option adds one",
			c.ID, in.Option, Listed(c.optionIDs()))
	case len(named) == 0:
		return assessment{}, op.Invalid(
			"%q is not an interest of %s, which is about %s; a human steward can make it an alias with policy.set",
			in.Interest, c.ID, Listed(c.Interests))
	}
	own := slices.ContainsFunc(o.Contributors, tx.Caller.SameAuthor)
	for _, name := range named { // several, if an alias has joined them since
		same := func(e evidence) bool { return e.Option == o.ID && e.Interest == name }
		before := len(c.Evidence)
		c.Evidence = slices.DeleteFunc(c.Evidence, func(e evidence) bool { return same(e) && tx.Caller.SameAuthor(e.Reporter) })
		// Filling a conflict with praise must not shut out an objection.
		firstAgainst := !in.Satisfied && !slices.ContainsFunc(c.Evidence, func(e evidence) bool { return same(e) && !e.Satisfied })
		if len(c.Evidence) == before && before >= maxEvidence && !firstAgainst {
			return assessment{}, op.TooLarge("%s has %d pieces of evidence, which is the limit; ask a validator to resolve it",
				c.ID, maxEvidence)
		}
		c.Evidence = append(c.Evidence, evidence{
			Option: o.ID, Interest: name, Satisfied: in.Satisfied, Counts: !own || !in.Satisfied,
			Reporter: tx.Caller.Name, Source: in.Source, Measurement: in.Measurement, At: tx.Time(),
		})
	}
	return c.assess(tx, o.ID), amend(tx, c, in.About)
}

// weighed returns the conflict with the library's outcomes among its evidence, and
// a verdict on each option. A settled conflict keeps those that it was settled on.
func (c conflict) weighed(tx *op.Tx) conflict {
	if c.State.settled() {
		return c
	}
	c.Options, c.Evidence = slices.Clone(c.Options), slices.Clone(c.Evidence)
	m := interest.Current(tx)
	for i := range c.Options {
		o := &c.Options[i]
		var changed []string
		for j, id := range o.Patterns {
			p, err := pattern.Find(tx.AsServer(), id) // since a verdict is the same whoever asks
			if err != nil || p.Status != pattern.Active || p.Digest != o.Digests[j] {
				changed = append(changed, id)
				continue
			}
			c.Evidence = append(c.Evidence, fromOutcomes(o.ID, p, m.Common(c.Interests, p.Interests))...)
		}
		if o.Qualifies, o.Verdict = c.judge(o.ID); len(changed) > 0 {
			o.Qualifies, o.Verdict = false, "the library no longer holds "+Listed(changed)+" as offered"
		}
	}
	return c
}

// fromOutcomes speaks for a pattern whose score is at least 2/3, and against one whose score is below 1/2.
func fromOutcomes(option string, p pattern.Pattern, interests []string) (found []evidence) {
	good, bad := p.Record.Successes > 2*p.Record.Failures, p.Record.Failures > p.Record.Successes
	if !good && !bad {
		return nil
	}
	record, _ := json.Marshal(p.Record) // two numbers
	for _, name := range interests {
		found = append(found, evidence{
			Option: option, Interest: name, Satisfied: good, Counts: true, Source: "outcomes of " + p.ID, Measurement: record,
		})
	}
	return found
}

// judge says whether an option is a synthesis: it has evidence for every interest, and none against.
func (c conflict) judge(option string) (qualifies bool, verdict string) {
	var against []string
	shown, claimed := map[string]bool{}, map[string]bool{}
	for _, e := range c.Evidence {
		switch {
		case e.Option != option:
		case !e.Satisfied:
			against = append(against, fmt.Sprintf("%s (%s)", e.Interest, e.Source))
		case e.Counts:
			shown[e.Interest] = true
		default:
			claimed[e.Interest] = true
		}
	}
	missing := slices.DeleteFunc(slices.Clone(c.Interests), func(name string) bool { return shown[name] })
	switch {
	case len(against) > 0:
		return false, "there is evidence against it on " + Listed(against[:min(len(against), 3)])
	case len(c.Interests) == 0:
		return false, "the sides name no interest for it to satisfy"
	case slices.ContainsFunc(missing, func(name string) bool { return claimed[name] }):
		return false, "it lacks evidence on " + Listed(missing) + "; that of its own authors is not enough"
	case len(missing) > 0:
		return false, "it lacks evidence on " + Listed(missing)
	}
	return true, "it has evidence for " + Listed(c.Interests) + ", and none against"
}

// support returns the evidence that counts for an option.
func (c conflict) support(option string) []evidence {
	return slices.DeleteFunc(slices.Clone(c.Evidence), func(e evidence) bool { return e.Option != option || !e.Counts || !e.Satisfied })
}
