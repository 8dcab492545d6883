package agent

import (
	"strings"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/lease"
	"folkmoot/node/internal/team/session"
	"folkmoot/tiers"
)

var ctlOp = op.Write(op.Spec{
	Name: "agent.ctl",
	Help: "Stop or kill an agent with its descendants, have its history summarized, or rename it.",
	Tier: tiers.Contributor, WhenFull: true, OpenWorld: true, Resource: "session:session",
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
	a.Name = to
	if err := a.checkName(tx); err != nil {
		return err
	}
	a.save(tx)
	return nil
}

// withDescendants does something to each descendant, whether or not the caller may read it, and then to the agent.
// It leaves out those that an erasure is about to remove.
func (a *agent) withDescendants(tx *op.Tx, do func(*agent, *op.Tx)) {
	for _, id := range byLineage.Entries(tx, table.Prefix(a.Lineage).After(a.Lineage)) {
		if descendant, ok := agents.GetUnchecked(tx, id); ok && !table.Erasing(tx).Covers(descendant.labels()...) {
			do(&descendant, tx)
		}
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
func (a *agent) kill(tx *op.Tx) {
	a.withDescendants(tx, func(each *agent, tx *op.Tx) { agents.Delete(tx, each.ID) })
}

// cleanUp runs when an agent changes. If it has gone, its waiters wake, its tasks and locks are given back, its identity
// ends, and so does a session that was made for it and has no other agent.
func cleanUp(tx *op.Tx, was, now *agent) {
	if now != nil {
		return
	}
	tx.EmitToAll(stateTopic(was.ID))
	tx.Emit(textTopic(was.ID), nil)
	if was.isGeneration() {
		return
	}
	lease.ReleaseAll(tx.AsServer(), was.Identity)
	session.Leave(tx, was.Identity)
	identity.End(tx, was.Identity)
	if s, ok := session.ByIDUnchecked(tx, was.SessionID); ok && was.OwnSession && countIn(tx, s.ID) == 0 {
		session.Delete(tx, s)
	}
}
