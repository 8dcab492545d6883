package agent

import (
	"slices"
	"strings"

	"folkmoot/node/internal/op"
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

// addLabels notes more that the conversation concerns.
func (a *agent) addLabels(about op.About, sources ...op.Label) error {
	a.About = a.And(about)
	a.Sources = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Sources, sources))))
	if len(a.Subjects)+len(a.Sources) > maxLabels {
		return op.TooLarge("the conversation would concern more than %d people, prompters and sessions; go on with a new agent", maxLabels)
	}
	return nil
}

// alsoErased selects an erased agent's children, and its session if that was made for it and has no other agent.
func alsoErased(tx *op.Tx, _ string, a agent, _ op.Selection) []op.Label {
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
