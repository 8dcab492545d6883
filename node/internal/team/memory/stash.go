package memory

import (
	"bytes"
	"cmp"
	"encoding/json"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

const defaultTTL = time.Hour

type note struct {
	Agent     string          `json:"agent"`
	Key       string          `json:"key"`
	Value     json.RawMessage `json:"value"`
	Private   bool            `json:"private"`
	StashedAt time.Time       `json:"stashed_at,omitzero"` // format 1 did not record it
	ExpiresAt time.Time       `json:"expires_at"`
	op.About
}

func (n note) visibleTo(caller op.Caller) bool { return !n.Private || n.Agent == caller.Name }

// notes are keyed by agent/key. No name holds a slash.
var notes = table.Declare(table.New[note]("memory"), table.Spec[note]{
	Kind:     "memories",
	Key:      func(n note) string { return n.Agent + "/" + n.Key },
	Author:   func(n note) string { return n.Agent },
	Resource: func(n note) string { return op.Resource("memory", n.Agent) },
	Recall: table.Recall[note]{
		Kind: "stash", Passages: stashPassages,
		Show: "memory.retrieve", Input: func(p table.Passage) map[string]string { return map[string]string{"agent": p.Agent, "key": p.Title} },
	},
	Overwrites: func(was, now note) bool {
		return !bytes.Equal(was.Value, now.Value) || len(was.Subjects) != len(now.Subjects)
	},
})

func stashPassages(_ *op.Tx, at string, n note) []table.Passage {
	p := table.Passage{ID: at, Title: n.Key, Text: table.TextOf(n.Value), Agent: n.Agent, At: n.StashedAt, About: n.About}
	if n.Private {
		p.Rule = table.OnlyFor(n.Agent)
	}
	return []table.Passage{p}
}

// address returns the table's key, and names it as what the call is about.
func address(tx *op.Tx, agent op.Name, key string) string {
	at := cmp.Or(string(agent), tx.Caller.Name) + "/" + key
	tx.About("memory", at)
	return at
}

func missing(at string) error {
	return op.NotFound("nothing is stashed as %.200q, or it has expired; memory.list shows what there is", at)
}

var stashOp = op.Write(op.Spec{
	Name: "memory.stash",
	Help: "Keep a value for a while, under your own name.",
	Tier: tiers.Contributor, Resource: "memory:key",
}, stash)

type stashInput struct {
	Key     string          `json:"key" help:"what to call it"`
	Value   json.RawMessage `json:"value" help:"what to keep"`
	TTL     op.TTL          `json:"ttl,omitempty" help:"how long to keep it (default 1h)"`
	Private bool            `json:"private,omitempty" help:"let nobody else read it, except in a human steward's export or backup"`
	op.About
}

type stashed struct {
	Agent     string    `json:"agent"`
	Key       string    `json:"key"`
	ExpiresAt time.Time `json:"expires_at"`
}

func stash(tx *op.Tx, in stashInput) (stashed, error) {
	expires := tx.Now().Add(in.TTL.Or(defaultTTL))
	n := note{
		Agent: tx.Caller.Name, Key: in.Key, Value: in.Value, Private: in.Private,
		StashedAt: tx.Time(), ExpiresAt: tx.Wall(expires), About: in.About,
	}
	notes.PutUntil(tx, address(tx, "", in.Key), n, expires)
	return stashed{n.Agent, n.Key, n.ExpiresAt}, nil
}

var retrieveOp = op.Read(op.Spec{
	Name: "memory.retrieve",
	Help: "Read a value that you or another agent stashed.",
	Tier: tiers.Observer, Resource: "memory:key",
}, retrieve)

type retrieveInput struct {
	Key   string  `json:"key" help:"what it was stashed as"`
	Agent op.Name `json:"agent,omitempty" help:"who stashed it (default you)"`
}

func retrieve(tx *op.Tx, in retrieveInput) (note, error) {
	at := address(tx, in.Agent, in.Key)
	n, ok := notes.Get(tx, at)
	if !ok {
		return note{}, missing(at)
	}
	if !n.visibleTo(tx.Caller) {
		return note{}, op.Denied("%s stashed this as private; ask them to share it", n.Agent)
	}
	return n, nil
}

var listOp = op.Read(op.Spec{
	Name: "memory.list",
	Help: "List what you or another agent have stashed.",
	Tier: tiers.Observer, Resource: "memory:prefix",
}, list)

type listInput struct {
	Agent  op.Name `json:"agent,omitempty" help:"whose memory (default yours)"`
	Prefix string  `json:"prefix,omitempty" help:"only keys that start with this"`
	op.Page
}

func list(tx *op.Tx, in listInput) (op.List[note], error) {
	span := table.Prefix(address(tx, in.Agent, in.Prefix)).After(in.After)
	return op.Collect(tx, in.Page, notes.Scan(tx, span), func(n note) bool { return n.visibleTo(tx.Caller) }), nil
}

func forgetStash(tx *op.Tx, key string) error {
	at := address(tx, "", key)
	_, found := notes.Get(tx, at)
	if _, likeID := ids.Parse(key); !found && likeID {
		return op.NotFound("nothing is stashed as %q; to forget the memory of that id, give it as id (--id %s)", at, key)
	} else if !found {
		return missing(at)
	}
	notes.Delete(tx, at)
	return nil
}
