package agent

import (
	"cmp"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/session"
)

// oversees reports whether the caller may see and stop every agent. In a private session, that is all that they may do.
func oversees(caller op.Caller) bool { return caller.IsHumanSteward() }

// seenBy reports whether the caller may know of the agents of a session.
func seenBy(s session.Session, caller op.Caller) bool {
	return s.Admits(caller.Name) || oversees(caller)
}

// isSeen reports whether there is an agent with this id that the caller may know of.
func isSeen(tx *op.Tx, id string) bool {
	return agents.Test(tx, id, func(a agent) bool {
		return oversees(tx.Caller) && !a.isGeneration() || session.MayEnter(tx, a.SessionID)
	})
}

// sessionToOversee is session.Enter, but also gives a human steward a private session that they are not in.
func sessionToOversee(tx *op.Tx, nameOrID string) (session.Session, error) {
	if oversees(tx.Caller) {
		return session.Find(tx, nameOrID)
	}
	return session.Enter(tx, nameOrID)
}

// oversee is find for what shows nothing of the conversation. It reports whether the caller is outside
// the agent's private session, and the audit trail then says so.
func (r Ref) oversee(tx *op.Tx) (a agent, outside bool, err error) {
	s, err := sessionToOversee(tx, r.Session)
	if err != nil {
		return a, false, err
	}
	if outside = !s.Admits(tx.Caller.Name); outside {
		tx.Explain("", "from outside its private session")
	}
	a, err = r.findIn(tx, s)
	return a, outside, err
}

// owner returns the identity whose rights the agent works under. A generation has none of its own.
func (a agent) owner() string { return cmp.Or(a.Identity, a.CreatedBy) }

func (a agent) isDisabled(tx *op.Tx) bool {
	i, _ := identity.Lookup(tx, a.owner())
	return i.Disabled
}

func init() { identity.OnDisable(stopDisabledUnchecked) }

// maxStopBytes bounds what disabling an identity writes, so that no number of agents can make it too large to apply.
const maxStopBytes = 8 << 20

// stopDisabledUnchecked stops the agents and generations that were disabled with the named identity, and counts them.
// Any past maxStopBytes have lost their rights already, and are left to stopIfDisabled.
func stopDisabledUnchecked(tx *op.Tx, name string) (stopped int) {
	limit := tx.Pending().Bytes + maxStopBytes
	for _, id := range byLineage.Entries(tx, table.Prefix(op.Author(name)+"/")) {
		if tx.Pending().Bytes > limit {
			break
		}
		a, ok := agents.GetUnchecked(tx, id)
		if ok && a.Turn != nil && a.isDisabled(tx) && !table.Erasing(tx).Covers(a.labels()...) {
			a.stop(tx, "stopped by "+tx.Caller.Name)
			stopped++
		}
	}
	return stopped
}

// stopIfDisabled ends a turn that a runner is about to take or go on with, if its agent has no rights any more.
func (a *agent) stopIfDisabled(tx *op.Tx) (stopped bool) {
	if stopped = a.isDisabled(tx); stopped {
		a.stop(tx, "stopped, because its identity is disabled or has expired")
	}
	return stopped
}
