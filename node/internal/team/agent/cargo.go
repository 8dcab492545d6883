package agent

import (
	"iter"
	"strings"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/session"
)

var cargo = []*op.Cargo{
	op.Carry(environments, op.Porter[environment]{
		Key: func(e environment) string { return e.SessionID },
		Of:  func(id string, _ environment) table.Ref { return session.Whole(id) },
	}),
	op.Carry(agents, op.Porter[agent]{
		Passage: op.Passage{Counters: []table.Counter{fences}},
		Key:     func(a agent) string { return a.ID },
		Of:      func(_ string, a agent) table.Ref { return session.Whole(a.SessionID) }, // a generation has none, and stays out
		Parts: func(tx *op.Tx, id string, a agent) iter.Seq[table.Ref] {
			own := table.Prefix(id + "/")
			return op.JoinRefs(identity.SpawnedRefs(tx, a.Identity), plans.Refs(tx, table.Only(id)), chats.Refs(tx, own), logs.Refs(tx, own), requests.Refs(tx, own))
		},
		Taken: func(tx *op.Tx, _ string, a agent) bool {
			return byName.Has(tx, a.SessionID+"/"+a.Name) || byIdentity.Has(tx, a.Identity) || byLineage.Has(tx, a.Lineage)
		},
	}),
	carryParts(plans),
	carryParts(chats),
	carryParts(logs),
	op.Carry(requests, op.Porter[request]{
		Passage: op.Passage{Inner: true, Lapses: true},
		Of:      func(key string, _ request) table.Ref { return agentOf(key) },
	}),
}

func carryParts(table table.Table[part]) *op.Cargo {
	return op.Carry(table, op.Porter[part]{Passage: op.Passage{Inner: true}, Of: func(key string, _ part) table.Ref { return agentOf(key) }})
}

func agentOf(key string) table.Ref {
	id, _, _ := strings.Cut(key, "/")
	return agents.Ref(id)
}
