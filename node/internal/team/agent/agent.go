// Package agent keeps the agents that Folkmoot itself runs: their settings, their
// conversations, the prompts that wait, and the leases under which runners take turns.
package agent

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/session"
)

// Feature is the agent operations.
var Feature = op.Feature{
	Rows: []*op.Row{
		createOp, spawnOp, showOp, listOp, promptOp, waitOp, chatOp, logOp, planOp, setOp, ctlOp, envOp, setEnvOp,
		generateOp, beginGenerationOp, offerOp, backendsOp, claimOp, historyOp, recordOp, watchOp, tagOp,
	},
}

// agent is an agent as it is stored. A generation is stored as one too, with no session and no identity.
type agent struct {
	talk.Agent // Its Session is filled only when it is shown.
	// Ancestors are the identities that it descends from, its creator last.
	Ancestors []string `json:"keepers"`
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

func (a agent) isGeneration() bool { return a.SessionID == "" }

func stateTopic(id string) string { return "agent/" + id }
func textTopic(id string) string  { return "agent.text/" + id }

func (a *agent) save(tx *op.Tx) {
	a.UpdatedAt = tx.Time()
	agents.Update(tx, a.ID, *a)
}

func (a *agent) become(tx *op.Tx, state string) {
	if a.State != state {
		a.State, a.Version = state, a.Version+1
		tx.EmitToAll(stateTopic(a.ID))
	}
}

func (a agent) shown(tx *op.Tx) talk.Agent {
	s, _ := session.ByIDUnchecked(tx, a.SessionID)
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
	return r.findIn(tx, s)
}

func (r Ref) findIn(tx *op.Tx, s session.Session) (a agent, err error) {
	id, named := byName.Lookup(tx, s.ID+"/"+r.Agent)
	if r.Agent == "" {
		inSession := table.Prefix(s.ID + "/")
		if n := byName.CountReadable(tx, inSession); n > 1 {
			return a, op.Invalid("the session %s has %d agents; name one as agent", s.Name, n)
		}
		for _, each := range byName.Entries(tx, inSession) {
			if id = each; agents.MayRead(tx, id) { // if none is readable, the last gives the refusal
				break
			}
		}
	} else if !named {
		id = r.Agent
	}
	a, found := agents.GetIf(tx, id, func(a agent) bool { return a.SessionID == s.ID })
	if !found {
		return a, op.NotFound("the session %s has no agent %.200q; agent.list shows them, and agent.create makes one", s.Name, r.Agent)
	}
	tx.About("agent", s.Name+"/"+a.Name)
	return a, nil
}

func (a agent) controlledBy(caller op.Caller) bool {
	return caller.Name == a.Identity || slices.Contains(a.Ancestors, caller.Name) || oversees(caller)
}

// control returns the agent, if the caller may prompt, configure or control it.
func (r Ref) control(tx *op.Tx) (agent, error) {
	a, err := r.find(tx)
	if err != nil {
		return a, err
	}
	return a, a.checkControl(tx.Caller)
}

func (a agent) checkControl(caller op.Caller) error {
	if a.controlledBy(caller) {
		return nil
	}
	return op.Denied("only %s itself, those it descends from (%s) and human stewards prompt or control it; "+
		"use mail.send to %s, or make your own with agent.spawn", a.Name, a.CreatedBy, a.Identity)
}
