package conflict

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"folkmoot/node/internal/core/identity/interest"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/team/pattern"
	"folkmoot/node/internal/team/recommendation"
	"folkmoot/tiers"
)

const (
	lapsesAfter   = 7 * 24 * time.Hour
	maxInterests  = 50
	maxPrecedents = 100
)

var openOp = op.Write(op.Spec{
	Name: "conflict.open",
	Help: "Start a negotiation between recommendations or patterns, and get the library's options.",
	Tier: tiers.Contributor, Adds: true, Resource: "conflict",
}, open)

type openInput struct {
	Between []string `json:"between" items:"10" help:"the ids of two or more recommendations or patterns"`
	Context string   `json:"context,omitempty" choices:"general,security,time_critical,high_stakes" help:"which rule applies if there is no synthesis (default general)"`
	op.About
}

func open(tx *op.Tx, in openInput) (conflict, error) {
	if len(in.Between) < 2 || len(sortedSet(in.Between)) < len(in.Between) {
		return conflict{}, op.Invalid("between needs the ids of two or more recommendations or patterns, each once")
	}
	m := interest.Current(tx)
	c := conflict{
		resolution: resolution{State: stateOpen}, Context: cmp.Or(in.Context, general), Between: in.Between,
		Options: []option{}, Evidence: []evidence{}, About: in.About,
		OpenedBy: tx.Caller.Name, OpenedByHuman: tx.Caller.Human, OpenedAt: tx.Time(), ExpiresAt: tx.Time().Add(lapsesAfter),
	}
	if err := c.takeSides(tx, m); err != nil {
		return conflict{}, err
	}
	if err := c.heedPrecedents(tx); err != nil {
		return conflict{}, err
	}
	c.ID, c.Clash = recommendation.NewID(tx, publicIDs, c.Private), c.findClash(m)
	ofSides := op.Select(c.With()...)
	for _, offer := range NewLibrary(tx).Offers(c.Interests, c.Between) {
		c.addOption(offer.option())
		c.About = c.And(offer.About)
	}
	c.OffersOthers = len(c.Without(ofSides).Subjects) > 0
	tx.About("conflict", c.ID)
	conflicts.Put(tx, c.ID, c)
	return c.weighed(tx).shown(tx), nil
}

func (c *conflict) takeSides(tx *op.Tx, m interest.Matcher) error {
	for _, id := range c.Between {
		s, err := c.takeSide(tx, id)
		if err != nil {
			return err
		}
		s.Interests = m.Distinct(s.Interests)
		c.Sides, c.Interests = append(c.Sides, s), m.Distinct(append(c.Interests, s.Interests...))
		if len(c.Interests) > maxInterests {
			return op.TooLarge("the sides serve more than %d interests, which is the limit; negotiate between fewer sides", maxInterests)
		}
	}
	if c.SessionIDs = sortedSet(c.SessionIDs); c.Private && len(c.SessionIDs) > 1 {
		return op.Invalid("a recommendation of a private session can meet only patterns and those of its own session; add the other advice to that session")
	}
	return nil
}

func (c *conflict) takeSide(tx *op.Tx, id string) (side, error) {
	if r, ok := recommendation.Find(tx, id); ok {
		c.SessionIDs, c.Private, c.About = append(c.SessionIDs, r.SessionID), c.Private || r.Private, c.And(r.About)
		return side{
			ID: id, Kind: kindRecommendation, Authors: []string{r.Author}, Suggestion: r.Suggestion,
			Reasoning: r.Reasoning, Confidence: r.Confidence, Interests: r.Interests, Harms: r.Harms,
		}, nil
	}
	p, err := pattern.Find(tx, id)
	switch {
	case err != nil:
		return side{}, op.NotFound(
			"there is no recommendation or pattern %.200q that you may read; recommendation.list and pattern.list show them",
			id)
	case p.Status != pattern.Staged && p.Status != pattern.Active:
		return side{}, op.Precondition("%s was %s, so it cannot be a side; restate it with recommendation.add", id, p.Status)
	}
	c.About = c.And(p.About)
	return side{
		ID: id, Kind: kindPattern, Authors: p.Contributors, Suggestion: p.Name,
		Reasoning: p.Reasoning, Confidence: p.Confidence, Interests: p.Interests, Harms: []string{},
	}, nil
}

// clash says whether one side harms what another serves.
type clash struct {
	Real      bool     `json:"real"`
	Interests []string `json:"interests"`
	Reasoning string   `json:"reasoning"`
	Sources   []string `json:"sources"`
}

func (c conflict) findClash(m interest.Matcher) clash {
	var contested, findings []string
	note := func(harming, serving side) {
		if harmed := m.Common(serving.Interests, harming.Harms); len(harmed) > 0 {
			contested = append(contested, harmed...)
			findings = append(findings, fmt.Sprintf("%s harms %s, which %s serves.", harming.ID, Listed(harmed), serving.ID))
		}
	}
	for a, b := range c.pairs() {
		note(a, b)
		note(b, a)
	}
	return clash{
		Real: len(contested) > 0, Interests: m.Distinct(contested), Sources: c.Between,
		Reasoning: cmp.Or(strings.Join(findings, " "), "No side says that it harms an interest that another serves, so it may be possible to follow them all."),
	}
}
