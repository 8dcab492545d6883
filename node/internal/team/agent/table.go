package agent

import (
	"reflect"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/session"
)

var (
	environments = table.New[environment]("agent.env") // by session id
	agents       = table.New[agent]("agent")           // by id

	// These are an agent's parts. The key of each starts with its id.
	plans    = table.New[chunk]("agent.plan")
	chats    = table.New[chunk]("agent.chat")      // by chunkKey
	logs     = table.New[chunk]("agent.log")       // by chunkKey; each is one message, as a line of JSON
	requests = table.New[request]("agent.request") // by id/number

	byName     = table.NewIndex(agents, "name", func(a agent) []string { return a.unlessGeneration(a.nameKey()) })
	byIdentity = table.NewIndex(agents, "identity", func(a agent) []string { return a.unlessGeneration(a.Identity) })
	// byLineage puts each agent before its descendants.
	byLineage = table.NewIndex(agents, "lineage", func(a agent) []string { return []string{a.Lineage} })
	ready     = table.NewIndex(agents, "ready", agent.readyKeys)
)

func init() {
	table.Declare(environments, table.Spec[environment]{
		Kind:           "environments",
		Key:            func(e environment) string { return e.SessionID },
		Parent:         session.Table,
		ParentKey:      func(_ string, e environment) string { return e.SessionID },
		Author:         func(e environment) string { return e.SetBy },
		SharesAudience: true,
		Labels:         func(e environment) []op.Label { return []op.Label{op.SessionLabel(e.SessionID)} },
		Overwrites:     losesVariable,
	})
	table.Declare(agents, table.Spec[agent]{
		Kind:           "agents",
		Parent:         session.Table,
		ParentKey:      func(_ string, a agent) string { return a.SessionID },
		Author:         func(a agent) string { return a.CreatedBy },
		Audience:       agent.runner,
		SharesAudience: true,
		Labels:         agent.labels,
		Overwrites: func(was, now agent) bool {
			return was.Name != now.Name || !reflect.DeepEqual(was.Settings, now.Settings)
		},
		Lease:       agent.lease,
		Deadline:    agent.nextOfferCheck,
		Timeout:     turnTimedOut,
		Changed:     cleanUp,
		Remove:      func(tx *op.Tx, _ string, a agent) { a.kill(tx) },
		RemovedWith: func(a agent) string { return a.Parent },
		AlsoErases:  alsoErased,
		Export:      table.Export{Counters: []table.Counter{fences}, Parts: identityOf},
	})
	declareChunks(plans, "plans", func(was, now chunk) bool { return !strings.HasPrefix(now.Text, was.Text) })
	declareChunks(chats, "chat_parts", nil) // these two only grow
	declareChunks(logs, "messages", nil)
	table.Declare(requests, table.Spec[request]{
		Parent:         agents,
		ParentKey:      func(key string, _ request) string { return agentID(key) },
		Author:         func(r request) string { return r.From },
		SharesAudience: true,
		Labels:         func(r request) []op.Label { return r.Labels },
		Text:           func(r request) []string { return []string{r.Text} },
		Overwrites:     func(_, _ request) bool { return true }, // so that a hold keeps a prompt that is dropped
		Export:         table.Export{Inner: true, Lapses: true},
	})
	table.ExportAs(requests, table.Form[request]{Labels: func(request) []op.Label { return nil }, Get: requests.Get})
	table.AddRelation(spawnedByUnchecked)
	table.Announce("agent", func(tx *op.Tx, id string) (string, bool) { return id, isSeen(tx, id) }, agents)
}

func declareChunks(chunks table.Table[chunk], kind string, overwrites func(was, now chunk) bool) {
	table.Declare(chunks, table.Spec[chunk]{
		Kind:           kind,
		Parent:         agents,
		ParentKey:      func(key string, _ chunk) string { return agentID(key) },
		SharesAudience: true,
		Overwrites:     overwrites,
		Labels:         func(c chunk) []op.Label { return c.Labels },
		Text:           func(c chunk) []string { return []string{c.Text} },
		Export:         table.Export{Inner: true},
	})
	exportChunks(chunks)
}

// runner returns the identity that holds the agent's turn, which reads the conversation for that long.
// The agent itself and its ancestors need no mention, since they count as its creator.
func (a agent) runner() []string {
	if holder := a.lease().Holder; holder != "" {
		return []string{holder}
	}
	return nil
}

// agentID returns the id of the agent whose part has the key.
func agentID(key string) string {
	id, _, _ := strings.Cut(key, "/")
	return id
}

func (a agent) nameKey() string { return a.SessionID + "/" + a.Name }

func (a agent) unlessGeneration(key string) []string {
	if a.isGeneration() {
		return nil
	}
	return []string{key}
}

func countIn(tx *op.Tx, sessionID string) int { return byName.Count(tx, table.Prefix(sessionID+"/")) }
