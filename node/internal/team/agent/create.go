package agent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/session"
	"folkmoot/tiers"
)

const (
	maxDepth        = 5      // generations of agents under an identity that was not spawned
	maxChildren     = 64     // of one agent
	maxFamily       = 256    // an agent with all its descendants, which are stopped in one step
	maxAgentsOfOne  = 10_000 // under one author
	maxSpawnedBytes = 64     // of a name that goes after a session's id
)

var createOp = op.Write(op.Spec{
	Name: "agent.create",
	Help: "Add an agent to a session, with an identity of its own under yours.",
	Tier: tiers.Contributor, Adds: true, Resource: "session:session",
}, create)

type createInput struct {
	session.Ref
	Name op.Name `json:"name,omitempty" help:"a name that no other agent of the session has (default agent-N)"`
	settingsChange
	op.About
}

func create(tx *op.Tx, in createInput) (talk.Agent, error) {
	s, err := session.Enter(tx, in.Session)
	if err != nil {
		return talk.Agent{}, err
	}
	a, _, err := newChild(tx, in.Name, in.settingsChange, in.About)
	if err != nil {
		return talk.Agent{}, err
	}
	if _, taken := byName.Lookup(tx, s.ID+"/"+a.Name); taken && in.Name == "" {
		a.Name = a.spareName()
	}
	err = a.addTo(tx, s)
	return a.shown(tx), err
}

// spareName is for when someone has chosen the default one. A refusal would undo
// the count, and so every later agent would be given the same name.
func (a agent) spareName() string { return a.Name + "-" + a.ID[:8] }

// newChild returns a new agent of the caller's that is in no session yet, and the agent that the caller is, if any.
func newChild(tx *op.Tx, name op.Name, change settingsChange, about op.About) (a, parent agent, err error) {
	a = newAgent(tx)
	if id, ok := byIdentity.Lookup(tx, tx.Caller.Name); ok {
		if parent, ok = agents.Get(tx, id); !ok {
			return a, parent, table.ErrErasing
		}
		a.Parent, a.Depth, a.Ancestors = parent.ID, parent.Depth+1, append(slices.Clone(parent.Ancestors), parent.Identity)
		a.Settings, a.Profile = parent.Settings, ""
	}
	var n uint64
	if a.Identity, n, err = identity.Spawn(tx); err != nil {
		return a, parent, err
	}
	a.Lineage = cmp.Or(parent.Lineage, tx.Caller.Name+"/") + padded(n) + "/"
	a.Name = cmp.Or(string(name), fmt.Sprint("agent-", n))
	return a, parent, cmp.Or(a.checkRoom(tx), a.configure(tx, change), a.addLabels(tx, about))
}

func newAgent(tx *op.Tx) agent {
	return agent{Ancestors: []string{tx.Caller.Name}, Agent: talk.Agent{
		ID: uuid.NewString(), State: talk.Idle, Version: 1, Settings: defaultSettings, CreatedBy: tx.Caller.Name, CreatedAt: tx.Time(),
	}}
}

func (a agent) checkRoom(tx *op.Tx) error {
	steps := strings.SplitAfter(a.Lineage, "/")
	author, family, siblings := steps[0], steps[0]+steps[1], 0
	if a.Depth > 0 {
		for lineage := range byLineage.Entries(tx, table.Prefix(strings.Join(steps[:a.Depth+1], ""))) {
			if len(lineage) == len(a.Lineage) {
				siblings++
			}
		}
	}
	switch {
	case a.Depth >= maxDepth:
		return op.TooLarge("agents nest at most %d deep; do this work yourself", maxDepth)
	case siblings >= maxChildren:
		return op.TooLarge("an agent has at most %d children; kill those that have finished with agent.ctl", maxChildren)
	case byLineage.Count(tx, table.Prefix(family)) >= maxFamily:
		return op.TooLarge("an agent and its descendants are at most %d; kill those that have finished with agent.ctl", maxFamily)
	case byLineage.Count(tx, table.Prefix(author)) >= maxAgentsOfOne:
		return op.TooLarge("%s has %d agents and generations, which is the limit; "+
			"delete the sessions that are finished, or wait, since a generation counts for an hour", a.Ancestors[0], maxAgentsOfOne)
	}
	return nil
}

func (a *agent) addTo(tx *op.Tx, s session.Session) error {
	a.SessionID = s.ID
	tx.About("agent", s.Name+"/"+a.Name)
	if err := cmp.Or(a.checkName(tx), a.addLabels(tx, s.About)); err != nil {
		return err
	}
	a.save(tx)
	_, err := session.Add(tx, s, a.Identity)
	return err
}

func (a agent) checkName(tx *op.Tx) error {
	if uuid.Validate(a.Name) == nil {
		return op.Invalid("an agent's name cannot look like an agent's id; add a word to it")
	}
	if id, taken := byName.Lookup(tx, a.nameKey()); taken && id != a.ID {
		return op.Conflict("the session already has an agent named %s; choose another name", a.Name)
	}
	return nil
}

var spawnOp = op.Write(op.Spec{
	Name: "agent.spawn",
	Help: "Make a session with one agent, and prompt it. The child of an agent starts from a copy of its parent's conversation.",
	Tier: tiers.Contributor, Adds: true, OpenWorld: true, Resource: "agent",
}, spawn)

type spawnInput struct {
	promptText
	Name    op.Name `json:"name,omitempty" help:"of the agent and its session (default agent-N); the id of the parent's session goes before the session's"`
	Private bool    `json:"private,omitempty" help:"keep the session to you, as it is if the parent's is private"`
	settingsChange
}

func spawn(tx *op.Tx, in spawnInput) (talk.Agent, error) {
	a, parent, err := newChild(tx, in.Name, in.settingsChange, op.About{})
	if err != nil {
		return talk.Agent{}, err
	}
	a.OwnSession = true
	s, err := a.startSession(tx, parent, in.Private)
	if in.Name == "" && err != nil && op.AsError(err).Kind == op.KindConflict {
		a.Name = a.spareName()
		s, err = a.startSession(tx, parent, in.Private)
	}
	if err != nil {
		return talk.Agent{}, err
	}
	if err := a.addTo(tx, s); err != nil {
		return talk.Agent{}, err
	}
	if parent.ID != "" {
		if err := a.inherit(tx, parent); err != nil {
			return talk.Agent{}, err
		}
	}
	err = a.submit(tx, talk.KindPrompt, in.promptText)
	return a.shown(tx), err
}

// startSession makes the session of a spawned agent. It is no more open than the
// parent's, since it will have a copy of the parent's conversation.
func (a agent) startSession(tx *op.Tx, parent agent, private bool) (session.Session, error) {
	from, hasParent := session.ByIDUnchecked(tx, parent.SessionID)
	name := a.Name
	if hasParent {
		if len(name) > maxSpawnedBytes {
			return from, op.Invalid("a child's name has at most %d characters", maxSpawnedBytes)
		}
		name = from.ID + "." + name
	}
	s, err := session.Create(tx, session.Session{Name: name, Private: private || from.Private, About: from.About})
	for _, ancestor := range a.Ancestors[:len(a.Ancestors)-1] {
		if err == nil && s.Private {
			s, err = session.Add(tx, s, ancestor)
		}
	}
	if env, ok := environments.Visit(tx, from.ID); ok && err == nil {
		env.SessionID = s.ID
		environments.Put(tx, s.ID, env)
	}
	return s, err
}

// inherit copies the parent's conversation, up to the step in which it spawns.
func (a *agent) inherit(tx *op.Tx, parent agent) error {
	if err := a.addLabels(tx, parent.About, append(slices.Clone(parent.Sources), op.SessionLabel(parent.SessionID))...); err != nil {
		return err
	}
	span := parent.history()
	if t := parent.Turn; t != nil && len(t.Open) > 0 {
		span.To = chunkKey(parent.ID, t.StepAt)
	}
	for _, m := range messages(tx, span) {
		m.Inherited, m.Usage = true, talk.Usage{}
		a.log(tx, m)
	}
	return nil
}
