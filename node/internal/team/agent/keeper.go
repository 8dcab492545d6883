package agent

import (
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/session"
)

var keepers = []*op.Keeper{
	op.Keep(agents, "agents", op.Care[agent]{
		Remove:  func(tx *op.Tx, _ string, a agent) { a.kill(tx) },
		Restore: restore,
		Takes: func(tx *op.Tx, _ string, a agent, _ op.Selection) []op.Label {
			if _, exists := session.ByID(tx, a.SessionID); exists && a.OwnSession && byName.Count(tx, table.Prefix(a.SessionID+"/")) == 1 {
				return []op.Label{lineLabel(a.ID), op.SessionLabel(a.SessionID)}
			}
			return []op.Label{lineLabel(a.ID)}
		},
	}),
	keepParts(chats, "chat_parts"),
	keepParts(logs, "messages"),
	keepParts(plans, "plans"),
	op.Keep(requests, "", op.Care[request]{}),
	op.Keep(environments, "environments", op.Care[environment]{}),
}

// lineLabel is on an agent and its children, which end with it.
func lineLabel(id string) op.Label { return op.Label("agent.line:" + id) }

// keepParts restores a part only after its agent, whose labels it takes.
func keepParts(table table.Table[part], kind string) *op.Keeper {
	return op.Keep(table, kind, op.Care[part]{Restore: func(tx *op.Tx, key string, p part, _ op.Instant) {
		id, _, _ := strings.Cut(key, "/")
		a, found := agents.Look(tx, id)
		if !found {
			panic(op.Abort{Err: op.Invalid("a part of a conversation came without its agent")})
		}
		table.Put(tx, key, a.part(p.Text))
	}})
}

// restore brings an agent back with no turn and no prompt that waits. Its identity is not its keeper's to restore.
func restore(tx *op.Tx, _ string, a agent, _ op.Instant) {
	a.Turn, a.Queued = nil, 0
	a.become(tx, talk.Idle)
	if a.SessionID != "" {
		if err := a.claimName(tx); err != nil {
			panic(op.Abort{Err: err})
		}
	}
	a.index(tx)
	agents.Put(tx, a.ID, a)
}

// spawnedBy returns the identities that descend from a spawned one. For any other, its label already covers them.
func spawnedBy(tx *op.Tx, l op.Label) (kin []op.Label) {
	name, isAuthor := strings.CutPrefix(string(l), string(op.AuthorLabel("")))
	id, _ := byIdentity.Look(tx, name)
	if a, found := agents.Look(tx, id); isAuthor && found {
		a.withDescendants(tx, func(descendant *agent, _ *op.Tx) { kin = append(kin, op.AuthorLabel(descendant.Identity)) })
	}
	return kin
}
