package conflict

import (
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/pattern"
	"folkmoot/node/internal/team/recommendation"
	"folkmoot/node/internal/team/session"
	"folkmoot/tiers"
)

// The table does not declare publicIDs, since private conflicts have other ids.
var publicIDs = table.IDs{Prefix: "con_", Counter: "con"}

var conflicts = table.Declare(table.New[conflict]("conflict"), table.Spec[conflict]{
	Kind:       "conflicts",
	Key:        func(c conflict) string { return c.ID },
	Parent:     session.Table,
	ParentKey:  func(_ string, c conflict) string { return c.privateTo() },
	Author:     func(c conflict) string { return c.OpenedBy },
	Audience:   conflict.audience,
	Labels:     conflict.labels,
	Text:       conflict.text,
	Overwrites: losesEvidence,
	Lifetime: func(c conflict) time.Duration {
		if c.State == stateOpen {
			return lapsesAfter
		}
		return 0
	},
	Ended: func(c conflict) time.Time {
		if !c.State.settled() {
			return time.Time{}
		}
		return c.ResolvedAt
	},
	Decision: table.Decision[conflict]{
		Kind: "conflict", Open: func(c conflict) bool { return !c.State.settled() }, Tier: tiers.Validator, Item: queueItem,
	},
	AlsoErases: syntheses,
	Export:     table.Export{Counters: []table.Counter{publicIDs.Counter}},
	Import:     func(tx *op.Tx, c *conflict) error { publicIDs.Reserve(tx, c.ID); return nil },
})

var (
	inOrder = table.NewIndex(conflicts, "order", func(c conflict) []string { return []string{recommendation.Position(c.OpenedAt, c.ID)} })
	// A private conflict that has lapsed cannot say who knew of it. Its last entry here does.
	byPrivateSession = table.NewIndex(conflicts, "private", func(c conflict) []string {
		if !c.Private {
			return nil
		}
		return []string{c.privateTo()}
	})
)

func init() {
	table.Announce("conflict", func(tx *op.Tx, id string) (string, bool) {
		isGone := recommendation.IsPublicID(id) && !conflicts.Has(tx, id)
		return id, isGone || conflicts.Test(tx, id, func(c conflict) bool { return c.visible(tx) })
	}, conflicts)
	table.Announce("conflict", func(tx *op.Tx, entry string) (string, bool) {
		sessionID, id, _ := strings.Cut(entry, "/")
		return id, !conflicts.Has(tx, id) && session.TakesPart(tx, sessionID)
	}, byPrivateSession)
}

// audience is that of the conflict's session, unless the conflict quotes what that session's members may have no need to know.
func (c conflict) audience() []string {
	if len(c.SessionIDs) != 1 || c.OffersOthers {
		return nil
	}
	return session.Audience(c.SessionIDs[0])
}

// losesEvidence reports whether a reporter has replaced a report. Nothing else in a conflict is ever replaced.
func losesEvidence(was, now conflict) bool {
	kept := map[string]bool{}
	for _, e := range now.Evidence {
		kept[string(op.Encode(e))] = true
	}
	return slices.ContainsFunc(was.Evidence, func(e evidence) bool { return !kept[string(op.Encode(e))] })
}

// labels name the sessions and patterns that the conflict quotes, and all who have a part in it.
func (c conflict) labels() (labels []op.Label) {
	add := func(label func(string) op.Label, names ...string) {
		for _, name := range names {
			if name != "" {
				labels = append(labels, label(name))
			}
		}
	}
	add(op.SessionLabel, c.SessionIDs...)
	for _, s := range c.Sides {
		add(op.AuthorLabel, s.Authors...)
		if s.Kind == kindPattern {
			add(op.PatternLabel, s.ID)
		}
	}
	for _, o := range c.Options {
		add(op.AuthorLabel, o.Author)
		add(op.PatternLabel, o.Patterns...)
	}
	for _, e := range c.Evidence {
		add(op.AuthorLabel, e.Reporter)
	}
	for _, r := range append([]resolution{c.resolution}, c.Earlier...) {
		add(op.AuthorLabel, r.ResolvedBy)
	}
	return labels
}

// text leaves out the sides, which are copies of what is kept elsewhere.
func (c conflict) text() []string {
	text := []string{c.Reason}
	for _, o := range c.Options {
		text = append(text, o.Suggestion, o.Reasoning)
	}
	return text
}

// syntheses go with their conflict's session, and with a reporter whose evidence they quote.
// They carry no label for either, since every observer reads a pattern.
func syntheses(tx *op.Tx, _ string, c conflict, gone table.Erasure) (labels []op.Label) {
	ofSession := slices.ContainsFunc(c.SessionIDs, func(id string) bool { return gone.Covers(op.SessionLabel(id)) })
	for _, r := range append([]resolution{c.resolution}, c.Earlier...) {
		quoted := !c.Private && slices.ContainsFunc(c.Evidence, func(e evidence) bool {
			return e.Option == r.Chosen && gone.Covers(op.AuthorLabel(e.Reporter))
		})
		if (ofSession || quoted) && pattern.IsSynthesisUnchecked(tx, r.Pattern) {
			labels = append(labels, op.PatternLabel(r.Pattern))
		}
	}
	return labels
}
