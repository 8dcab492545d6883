package agent

import (
	"strings"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/session"
	"folkmoot/tiers"
)

var ctlOp = op.Write(op.Spec{
	Name: "agent.ctl",
	Help: "Stop or kill an agent with its descendants, have its history summarized, or rename it.",
	Tier: tiers.Contributor, WhenFull: true, Resource: "session:session",
}, ctl)

type ctlInput struct {
	Ref
	Command string `json:"command" max:"256" help:"stop, kill, compact, or rn NAME"`
}

func ctl(tx *op.Tx, in ctlInput) (talk.Agent, error) {
	a, err := in.control(tx)
	if err != nil {
		return talk.Agent{}, err
	}
	switch words := append(strings.Fields(in.Command), ""); {
	case len(words) == 2 && strings.EqualFold(words[0], "stop"):
		a.withDescendants(tx, (*agent).stop)
	case len(words) == 2 && strings.EqualFold(words[0], "kill"):
		shown := a.shown(tx)
		a.kill(tx)
		return shown, nil
	case len(words) == 2 && strings.EqualFold(words[0], "compact"):
		if a.LogBytes == 0 {
			return talk.Agent{}, op.Precondition("%s has no conversation to summarize yet", a.Name)
		}
		err = a.submit(tx, talk.KindCompact, promptText{})
	case len(words) == 3 && strings.EqualFold(words[0], "rn"):
		err = a.rename(tx, words[1])
	default:
		err = op.Invalid("%q is not a command; use stop, kill, compact, or rn NAME", strings.TrimSpace(in.Command))
	}
	return a.shown(tx), err
}

func (a *agent) rename(tx *op.Tx, to string) error {
	if err := new(op.Name).UnmarshalText([]byte(to)); err != nil {
		return op.Invalid("%v", err)
	}
	byName.Delete(tx, a.SessionID+"/"+a.Name)
	a.Name = to
	a.save(tx)
	return a.claimName(tx)
}

// withDescendants does something to each descendant, and then to the agent.
func (a *agent) withDescendants(tx *op.Tx, do func(*agent, *op.Tx)) {
	for _, descendant := range agents.Follow(tx, byLineage.Scan(tx, table.Prefix(a.Lineage).After(a.Lineage))) {
		do(&descendant, tx)
	}
	do(a, tx)
}

// stop ends the turn in progress and drops the prompts that wait.
func (a *agent) stop(tx *op.Tx) {
	if a.Turn == nil {
		return
	}
	for key := range requests.Keys(tx, table.Prefix(a.ID+"/")) {
		requests.Delete(tx, key)
	}
	a.Queued = 0
	a.fail(tx, "stopped by "+tx.Caller.Name)
	a.save(tx)
}

// kill removes the agent and its descendants, whose rights rest on its own.
func (a *agent) kill(tx *op.Tx) { a.withDescendants(tx, (*agent).remove) }

func (a *agent) remove(tx *op.Tx) {
	if a.Turn != nil {
		a.withdraw(tx)
	}
	agents.Delete(tx, a.ID)
	plans.Delete(tx, a.ID)
	byName.Delete(tx, a.SessionID+"/"+a.Name)
	byIdentity.Delete(tx, a.Identity)
	byLineage.Delete(tx, a.Lineage)
	generations.Cancel(tx, a.ID)
	shredder.Set(tx, a.ID, tx.Now())
	tx.EmitToAll(stateTopic(a.ID))
	tx.Emit(textTopic(a.ID), nil)
	if a.SessionID == "" {
		return
	}
	session.Leave(tx, a.Identity)
	identity.End(tx, a.Identity)
	if s, ok := session.ByID(tx, a.SessionID); ok && a.OwnSession && byName.Count(tx, table.Prefix(s.ID+"/")) == 0 {
		session.Delete(tx, s)
	}
}

const shreddedPerStep = 50

// shredder removes what a killed agent said and was to hear, a step at a time.
var shredder = table.NewStepper("agent.shred", func(tx *op.Tx, id string) (more bool) {
	return shred(tx, requests, id) || shred(tx, logs, id) || shred(tx, chats, id)
})

func shred[T any](tx *op.Tx, table table.Table[T], id string) (more bool) {
	shredded := 0
	for key := range table.Keys(tx, table.Prefix(id+"/")) {
		if shredded++; shredded > shreddedPerStep {
			return true
		}
		table.Delete(tx, key)
	}
	return false
}

// clearing kills the agents of a deleted session, one family a step.
var clearing = session.NewClearer("agent.clear", func(tx *op.Tx, id string) (more bool) {
	environments.Delete(tx, id)
	for _, a := range agents.Follow(tx, byName.Scan(tx, table.Prefix(id+"/"))) {
		a.kill(tx)
		return true
	}
	return false
})
