package agent

import (
	"iter"
	"time"

	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/table"
)

// exported is an agent as an export shows it.
type exported struct {
	agent
	Turn *exportedTurn `json:"turn"`
}

type exportedTurn struct {
	turn
	Runner string        `json:"runner"`
	Fence  uint64        `json:"fence"`
	Length time.Duration `json:"length"`
}

func init() {
	table.ExportAs(agents, table.Form[exported]{
		Key:    func(e exported) string { return e.ID },
		Labels: func(e exported) []op.Label { return agents.Labels(e.agent) },
		Get: func(tx *op.Tx, id string) (e exported, found bool) {
			e.agent, found = agents.Get(tx, id)
			if t := e.agent.Turn; t != nil {
				e.Turn = &exportedTurn{*t, t.Holder, t.Fence, t.Length}
			}
			return e, found && !e.isGeneration()
		},
		Taken: func(tx *op.Tx, id string, e exported) bool {
			uses := func(x table.Index[agent], key string) bool { return x.Count(tx, table.Only(key)) > 0 }
			return agents.Has(tx, id) || uses(byName, e.nameKey()) || uses(byIdentity, e.Identity) || uses(byLineage, e.Lineage)
		},
		Put: restore,
	})
}

// identityOf yields an agent's identity, which travels with it.
func identityOf(tx *op.Tx, id string) iter.Seq[table.Ref] {
	a, _ := agents.Get(tx, id)
	return func(yield func(table.Ref) bool) { yield(identity.SpawnedRef(a.Identity)) }
}

// restore brings an agent back with no turn and no prompt that waits.
func restore(tx *op.Tx, id string, e exported, _ op.Instant) error {
	a := e.agent
	a.Queued = 0
	a.become(tx, talk.Idle)
	if err := a.checkName(tx); err != nil {
		return err
	}
	agents.Put(tx, id, a)
	return nil
}

// exportChunks has a table's chunks travel without labels. They take their agent's when they arrive.
func exportChunks(chunks table.Table[chunk]) {
	table.ExportAs(chunks, table.Form[chunk]{
		Labels: func(chunk) []op.Label { return nil },
		Get:    chunks.Get,
		Put: func(tx *op.Tx, key string, c chunk, _ op.Instant) error {
			a, found := agents.Get(tx, agentID(key))
			if !found {
				return op.Invalid("a part of a conversation came without its agent")
			}
			chunks.Put(tx, key, a.chunk(c.Text))
			return nil
		},
	})
}
