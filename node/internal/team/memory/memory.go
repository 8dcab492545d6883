// Package memory is what agents keep: stashes for a while, memories for good, and the recall of all that a team has written.
package memory

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/search/vector"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/session"
	"folkmoot/tiers"
)

// Feature is the memory operations.
var Feature = op.Feature{Rows: []*op.Row{rememberOp, recallOp, showOp, forgetOp, stashOp, retrieveOp, listOp}}

const memoryKind = "memory"

// There may be millions of memories, so their stored fields have numbers in place of names.
type memory struct {
	content
	// No caller is shown these, since they tell of memories that it may not read.
	Corrections []correction `json:"corrections,omitempty" cbor:"16,keyasint,omitempty"`
	Earlier     int          `json:"earlier,omitempty" cbor:"17,keyasint,omitempty"` // how many it follows in its history
}

// content is what a memory's writer made. It never changes.
type content struct {
	ID           string         `json:"id" cbor:"1,keyasint"`
	Text         string         `json:"text" cbor:"2,keyasint"`
	Agent        string         `json:"agent" cbor:"3,keyasint" help:"who remembered it"`
	At           time.Time      `json:"at" cbor:"4,keyasint" help:"when it happened"`
	RememberedAt time.Time      `json:"remembered_at" cbor:"5,keyasint"`
	ExpiresAt    time.Time      `json:"expires_at,omitzero" cbor:"6,keyasint,omitzero"`
	Tags         []string       `json:"tags,omitempty" cbor:"7,keyasint,omitempty"`
	Thread       string         `json:"thread,omitempty" cbor:"8,keyasint,omitempty"`
	Speaker      string         `json:"speaker,omitempty" cbor:"9,keyasint,omitempty"`
	Private      bool           `json:"private" cbor:"10,keyasint,omitempty"`
	SessionID    string         `json:"session_id,omitempty" cbor:"11,keyasint,omitempty"`
	MembersOnly  bool           `json:"members_only,omitempty" cbor:"12,keyasint,omitempty" help:"its session is private"`
	Supersedes   string         `json:"supersedes,omitempty" cbor:"13,keyasint,omitempty" help:"the memory that it replaced"`
	Embedding    vector.Numbers `json:"embedding,omitempty" cbor:"15,keyasint,omitempty"`
	op.About
}

var (
	ids = table.IDs{Prefix: "mem_", Counter: "memory"}
	// A memory is no part of its session: it outlives it, and only an erasure of the session takes it too.
	memories = table.Declare(table.New[memory]("memory.kept"), table.Spec[memory]{
		Kind:     "memories",
		IDs:      ids,
		Key:      func(m memory) string { return m.ID },
		Author:   func(m memory) string { return m.Agent },
		Audience: memory.audience,
		Resource: func(m memory) string { return op.Resource("memory", m.Agent) },
		Labels:   memory.labels,
		Ended:    func(m memory) time.Time { return m.RememberedAt },
		Recall:   table.Recall[memory]{Kind: memoryKind, Show: "memory.show", Passages: memoryPassages},
	})
	byInput = table.NewIndex(memories, "input", func(m memory) []string { return []string{m.inputDigest()} })
)

func (m memory) audience() []string {
	if m.SessionID == "" {
		return nil
	}
	return session.Audience(m.SessionID)
}

func (m memory) labels() []op.Label {
	if m.SessionID == "" {
		return nil
	}
	return []op.Label{op.SessionLabel(m.SessionID)}
}

// inputDigest is the same for two memories if one identity made them from the same input.
func (m content) inputDigest() string {
	if m.At.Equal(m.RememberedAt) {
		m.At = time.Time{}
	}
	if !m.ExpiresAt.IsZero() {
		m.ExpiresAt = time.Time{}.Add(m.ExpiresAt.Sub(m.RememberedAt))
	}
	m.ID, m.RememberedAt = "", time.Time{}
	sum := sha256.Sum256(op.Encode(m))
	return base64.RawStdEncoding.EncodeToString(sum[:15])
}

// rule is who may read the memory, besides what need to know and a contract say.
func (m content) rule() table.Rule {
	author, sessionID := m.Agent, m.SessionID
	switch {
	case m.Private:
		return table.OnlyFor(author)
	case m.MembersOnly:
		return table.Rule{Key: sessionID, Admits: func(tx *op.Tx) bool {
			return tx.Caller.Name == author || session.TakesPart(tx, sessionID)
		}}
	}
	return table.Rule{}
}

func (m memory) visible(tx *op.Tx) bool {
	admits := m.rule().Admits
	return admits == nil || admits(tx)
}

// readable returns a memory if the caller may read it. The audit trail does not hear of it.
func readable(tx *op.Tx, id string) (m memory, ok bool) {
	ok = memories.Test(tx, id, func(stored memory) bool {
		m = stored
		return stored.visible(tx)
	})
	return m, ok
}

// A superseded memory is offered too, so that its words find the one that replaced it.
func memoryPassages(_ *op.Tx, _ string, m memory) []table.Passage {
	return []table.Passage{m.passage()}
}

func (m content) passage() table.Passage {
	return table.Passage{
		ID: m.ID, Text: m.Text, Agent: m.Agent, At: m.At, Speaker: m.Speaker, Thread: m.Thread, Session: m.SessionID,
		Tags: m.Tags, Embedding: m.Embedding, About: m.About, Rule: m.rule(),
	}
}

func find(tx *op.Tx, id string) (memory, error) {
	hidden := false
	m, found := memories.GetIf(tx, id, func(m memory) bool {
		hidden = !m.visible(tx)
		return !hidden
	})
	switch {
	case hidden:
		return m, op.Denied("%s is private to its author, or to a session that you are not in; ask them to share it", id)
	case !found:
		return m, op.NotFound("there is no memory %.80q, or it was forgotten or has expired; memory.recall finds what there is", id)
	}
	return m, nil
}

// findToChange is find for one who would supersede or forget the memory.
func findToChange(tx *op.Tx, id string) (memory, error) {
	m, err := find(tx, id)
	if err == nil && !tx.Caller.SameAuthor(m.Agent) && tx.Caller.Tier < tiers.Validator {
		return memory{}, op.Denied("only its author (%s) or a validator may supersede or forget %s; "+
			"ask one of them, or give your own view with memory.remember", m.Agent, id)
	}
	return m, err
}

var showOp = op.Read(op.Spec{
	Name: "memory.show",
	Help: "Show a memory in full, even one that has been superseded.",
	Tier: tiers.Observer, Resource: "memory:id",
}, show)

type showInput struct {
	ID string `json:"id" help:"the memory's id"`
}

type shown struct {
	content
	SupersededBy string `json:"superseded_by,omitempty" help:"the memory that replaced it, or [removed]"`
	Seen         string `json:"seen" help:"its version, for if_seen"`
}

// matter is the memory as one who forgets it judges it. Its content never changes.
func (m memory) matter(tx *op.Tx) op.Matter {
	_, superseded := successor(tx, m)
	return op.Matter{ID: m.ID, Seen: op.Seen{"history": superseded}}
}

func show(tx *op.Tx, in showInput) (shown, error) {
	m, err := find(tx, in.ID)
	if err != nil {
		return shown{}, err
	}
	out := shown{content: m.content, Seen: m.matter(tx).Seen.Token()}
	out.Supersedes = nameable(tx, m.Supersedes)
	if next, superseded := successor(tx, m); superseded {
		out.SupersededBy = cmp.Or(nameable(tx, next.ID), "[removed]")
	}
	return out, nil
}

// nameable returns the id of a memory for a result, or "" unless the caller may read it.
func nameable(tx *op.Tx, id string) string {
	m, ok := readable(tx, id)
	if !ok {
		return ""
	}
	tx.Show(m.With()...)
	return id
}

var forgetOp = op.Write(op.Spec{
	Name: "memory.forget",
	Help: "Remove a memory by its id, as its author or a validator, or a value that you stashed by its key.",
	Tier: tiers.Contributor, WhenFull: true, Resource: "memory:key",
}, forget)

type forgotten struct {
	ID  string `json:"id,omitempty" help:"a memory's id"`
	Key string `json:"key,omitempty" help:"what a value was stashed as"`
}

type forgetInput struct {
	forgotten
	op.Guard
}

func forget(tx *op.Tx, in forgetInput) (forgotten, error) {
	switch {
	case (in.ID == "") == (in.Key == ""):
		return forgotten{}, op.Invalid("memory.forget needs id, for a memory, or key, for a stashed value, and not both")
	case in.Key != "" && in.IfSeen != "":
		return forgotten{}, op.Invalid("a stashed value has no version; leave if_seen out")
	case in.Key != "":
		return in.forgotten, forgetStash(tx, in.Key)
	}
	tx.About("memory", in.ID)
	m, err := findToChange(tx, in.ID)
	if err == nil {
		err = in.Admit(tx, m.matter(tx))
	}
	if err != nil {
		return forgotten{}, err
	}
	memories.Delete(tx, in.ID)
	return in.forgotten, nil
}
