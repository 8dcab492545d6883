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

type controlled struct {
	talk.Agent
	Stopped int `json:"stopped,omitempty" help:"how many turns stop ended, its descendants' included"`
}

func ctl(tx *op.Tx, in ctlInput) (out controlled, err error) {
	words := append(strings.Fields(in.Command), "")
	is := func(command string, arguments int) bool {
		return len(words) == 2+arguments && strings.EqualFold(words[0], command)
	}
	var a agent
	if oversees(tx.Caller) && (is("stop", 0) || is("kill", 0)) {
		a, _, err = in.oversee(tx)
	} else {
		a, err = in.control(tx)
	}
	if err != nil {
		return out, err
	}
	switch {
	case is("stop", 0):
		a.withDescendants(tx, func(each *agent, tx *op.Tx) {
			if each.Turn != nil {
				each.stop(tx, "stopped by "+tx.Caller.Name)
				out.Stopped++
			}
		})
		explain(tx, "stop")
	case is("kill", 0):
		out.Agent = a.shown(tx)
		a.kill(tx)
		explain(tx, "kill")
		return out, nil
	case is("compact", 0):
		if a.LogBytes == 0 {
			return out, op.Precondition("%s has no conversation to summarize yet", a.Name)
		}
		err = a.submit(tx, talk.KindCompact, promptText{})
	case is("rn", 1):
		err = a.rename(tx, words[1])
	default:
		err = op.Invalid("%q is not a command; use stop, kill, compact, or rn NAME", strings.TrimSpace(in.Command))
	}
	out.Agent = a.shown(tx)
	return out, err
}

// explain puts the command at the start of the audit record's detail.
func explain(tx *op.Tx, command string) {
	tx.Explain("", strings.TrimSpace(command+" "+tx.Trace.Detail))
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

// stop ends the turn in progress, which the agent must have, and drops the prompts that wait.
func (a *agent) stop(tx *op.Tx, why string) {
	for key := range requests.Keys(tx, table.Prefix(a.ID+"/")) {
		requests.Delete(tx, key)
	}
	a.Queued = 0
	a.fail(tx, why)
	a.LastTurn = talk.Stopped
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
