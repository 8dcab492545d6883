package agent

import (
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/session"
)

// maxLabels bounds the people and sources of one conversation, since each part of it is indexed under all.
const maxLabels = 200

// familyLabel is on an agent and its children, which end with it.
func familyLabel(id string) op.Label { return op.Label("agent.line:" + id) }

func (a agent) labels() []op.Label {
	labels := append(a.conversationLabels(), familyLabel(a.ID))
	if a.Parent != "" {
		labels = append(labels, familyLabel(a.Parent))
	}
	return labels
}

// conversationLabels go on each new part of the conversation, since it may rest on anything that was said before.
func (a agent) conversationLabels() []op.Label {
	labels := a.With(slices.Clone(a.Sources)...)
	for _, name := range a.Ancestors {
		labels = append(labels, op.AuthorLabel(name))
	}
	if !a.isGeneration() {
		labels = append(labels, op.SessionLabel(a.SessionID), op.AuthorLabel(a.Identity))
	}
	return op.Select(labels...)
}

// errHeldAlone keeps a held conversation in its subject's export, which withholds what is also about others.
var errHeldAlone = op.Denied("a legal hold keeps this conversation, so it cannot come to concern a second person; go on with a new agent")

// addLabels notes more that the conversation concerns. If it fails, it changes nothing.
func (a *agent) addLabels(tx *op.Tx, about op.About, sources ...op.Label) error {
	about, sources = a.And(about), slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Sources, sources))))
	hasBegun := a.Version > 1 || plans.Has(tx, a.ID)
	if len(a.Subjects) == 1 && len(about.Subjects) > 1 && hasBegun && table.Restricted(tx).Held.Covers(a.With()...) {
		return errHeldAlone
	}
	if len(about.Subjects)+len(sources) > maxLabels {
		return op.TooLarge("the conversation would concern more than %d people, prompters and sessions; go on with a new agent", maxLabels)
	}
	a.About, a.Sources = about, sources
	return nil
}

// alsoErased selects an erased agent's children, and its session if that was made for it and has no other agent.
func alsoErased(tx *op.Tx, _ string, a agent, _ table.Erasure) []op.Label {
	if a.OwnSession && session.Exists(tx, a.SessionID) && countIn(tx, a.SessionID) == 1 {
		return []op.Label{familyLabel(a.ID), op.SessionLabel(a.SessionID)}
	}
	return []op.Label{familyLabel(a.ID)}
}

// spawnedByUnchecked returns the identities that descend from a spawned one. For any other, its label already covers them.
func spawnedByUnchecked(tx *op.Tx, l op.Label) (related []op.Label) {
	name, isAuthor := strings.CutPrefix(string(l), string(op.AuthorLabel("")))
	id, _ := byIdentity.Lookup(tx, name)
	if a, found := agents.GetUnchecked(tx, id); isAuthor && found {
		a.withDescendants(tx, func(descendant *agent, _ *op.Tx) { related = append(related, op.AuthorLabel(descendant.Identity)) })
	}
	return related
}
