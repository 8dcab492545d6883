// Package agent keeps the agents that Folkmoot itself runs: their settings, their
// conversations, the prompts that wait, and the leases under which runners take turns.
package agent

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/session"
	"folkmoot/tiers"
)

// Feature is the agent operations.
var Feature = op.Feature{
	Rows: []*op.Row{
		createOp, spawnOp, showOp, listOp, promptOp, waitOp, chatOp, logOp, planOp, setOp, ctlOp, envOp, setEnvOp,
		generateOp, beginGenerationOp, offerOp, backendsOp, claimOp, historyOp, recordOp, watchOp,
	},
	Timers: []*table.Timer{shredder, clearing},
	Feeds: []*op.Feed{op.NewFeed("agent", func(tx *op.Tx, id string) (string, bool) {
		a, exists := agents.Look(tx, id)
		return id, exists && session.MayEnter(tx, a.SessionID)
	}, agents)},
	Keepers: keepers,
	Cargo:   cargo,
	Kin:     []op.Kin{spawnedBy},
}

// These timers are by agent id. They set each other, so they cannot be initialized where they are declared.
var leases, unclaimed, generations *table.Timer

func init() {
	leases = table.NewTimer("agent.lease", duringTurn(lapse))
	unclaimed = table.NewTimer("agent.unclaimed", duringTurn(checkOffered))
	generations = table.NewTimer("agent.generation", forget)
	Feature.Timers = append(Feature.Timers, leases, unclaimed, generations)
}

// agent is also how a generation is kept: with no session and no identity.
type agent struct {
	talk.Agent // whose Session is filled only to be shown
	// Keepers are the identities that it descends from, its creator last.
	Keepers []string `json:"keepers"`
	// Lineage is its author, then the number of each ancestor and its own, each with a slash after it.
	Lineage string `json:"lineage"`
	// OwnSession is set if its session was made for it, and goes with it.
	OwnSession bool `json:"own_session,omitempty"`
	// Sources are the labels of what others put in its conversation.
	Sources []op.Label `json:"sources,omitempty"`

	HistoryFrom int   `json:"history_from"` // the offset in the log from which the model is shown it
	OutcomeAt   *int  `json:"outcome_at"`   // the offset of the last turn's answer or error
	Turn        *turn `json:"turn"`
}

// Labels implements op.Labelled.
func (a agent) Labels() []op.Label {
	if a.Parent == "" {
		return append(a.concerns(), lineLabel(a.ID))
	}
	return append(a.concerns(), lineLabel(a.ID), lineLabel(a.Parent))
}

// concerns are the labels of a conversation. All that is said may rest on anything said before, so it is one whole.
func (a agent) concerns() []op.Label {
	labels := a.With(slices.Clone(a.Sources)...)
	for _, name := range a.Keepers {
		labels = append(labels, op.AuthorLabel(name))
	}
	if a.SessionID != "" {
		labels = append(labels, op.SessionLabel(a.SessionID), op.AuthorLabel(a.Identity))
	}
	slices.Sort(labels)
	return slices.Compact(labels)
}

// maxLabels bounds the people and sources of one conversation, since each part of it is indexed under all.
const maxLabels = 200

func (a *agent) concern(about op.About, sources ...op.Label) error {
	a.About = a.And(about)
	a.Sources = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Sources, sources))))
	if len(a.Subjects)+len(a.Sources) > maxLabels {
		return op.TooLarge("the conversation would concern more than %d people, prompters and sessions; go on with a new agent", maxLabels)
	}
	return nil
}

var (
	agents     = table.New[agent]("agent")           // by id
	byName     = table.New[string]("agent.name")     // session id/name
	byIdentity = table.New[string]("agent.identity") // its own
	byLineage  = table.New[string]("agent.lineage")  // which puts each agent before its descendants
)

func stateTopic(id string) string { return "agent/" + id }
func textTopic(id string) string  { return "agent.text/" + id }

func (a *agent) save(tx *op.Tx) {
	a.UpdatedAt = tx.Time()
	agents.Put(tx, a.ID, *a)
}

func (a *agent) become(tx *op.Tx, state string) {
	if a.State != state {
		a.State, a.Version = state, a.Version+1
		tx.EmitToAll(stateTopic(a.ID))
	}
}

func (a agent) shown(tx *op.Tx) talk.Agent {
	s, _ := session.ByID(tx, a.SessionID)
	a.Session = s.Name
	return a.Agent
}

// Ref names an agent in an input.
type Ref struct {
	session.Ref
	Agent string `json:"agent,omitempty" help:"the agent's name or id (default the session's only agent)"`
}

// find returns the agent, if the caller may enter its session.
func (r Ref) find(tx *op.Tx) (a agent, err error) {
	s, err := session.Enter(tx, r.Session)
	if err != nil {
		return a, err
	}
	id, named := byName.Get(tx, s.ID+"/"+r.Agent)
	if r.Agent == "" {
		if n := byName.Count(tx, table.Prefix(s.ID+"/")); n > 1 {
			return a, op.Invalid("the session %s has %d agents; name one as agent", s.Name, n)
		}
		for _, only := range byName.Scan(tx, table.Prefix(s.ID+"/")) {
			id = only
		}
	} else if !named {
		id = r.Agent
	}
	if a, _ = agents.Look(tx, id); a.SessionID != s.ID {
		return agent{}, op.NotFound("the session %s has no agent %.200q; agent.list shows them, and agent.create makes one", s.Name, r.Agent)
	}
	tx.About("agent", s.Name+"/"+a.Name)
	tx.Inherit(a.Labels()...)
	return a, nil
}

func (a agent) keptBy(caller op.Caller) bool {
	return caller.Name == a.Identity || slices.Contains(a.Keepers, caller.Name) || caller.Human && caller.Tier >= tiers.Steward
}

// control returns the agent, if the caller may prompt, configure or control it.
func (r Ref) control(tx *op.Tx) (agent, error) {
	a, err := r.find(tx)
	if err == nil && !a.keptBy(tx.Caller) {
		return agent{}, op.Denied("only %s itself, those it descends from (%s) and human stewards prompt or control it; use mail.send to %s, or make your own with agent.spawn",
			a.Name, a.CreatedBy, a.Identity)
	}
	return a, err
}
