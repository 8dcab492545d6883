// Package empathy bridges the Empathy Framework's Python client, which stages
// patterns as plain Redis keys, to the pattern library.
//
// That client stores nothing when it promotes: it deletes the key, just as it
// does to reject. So each staged key is mirrored as a pattern, which outlives the key.
package empathy

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"strings"

	"folkmoot/node/internal/core/access/keyrule"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/keyspace"
	"folkmoot/node/internal/table"
	"folkmoot/node/internal/team/pattern"
	"folkmoot/tiers"
)

const stagedPrefix = "empathy:staged:"

// Hook mirrors each change to a staged key.
var Hook = keyspace.Hook{Prefix: stagedPrefix, Run: follow}

// Feature is the bridge's key rules.
var Feature = op.Feature{
	Seeds: []func(*op.Tx){keyrule.Seed(
		tiers.KeyRule{Prefix: "empathy:"}, // audited, and no more
		tiers.KeyRule{Prefix: stagedPrefix, OwnerOnly: true, Delete: tiers.Validator},
	)},
}

// mirror ties a key to its pattern.
type mirror struct {
	Pattern string `json:"pattern"`
	Digest  []byte `json:"digest"` // of the value that was mirrored
	Key     string `json:"-" cbor:"key"`
}

// mirrors are by database id, a slash and key.
var mirrors = table.Declare(table.New[mirror]("empathy.mirror"), table.Spec[mirror]{
	Labels: func(m mirror) []op.Label { return []op.Label{op.PatternLabel(m.Pattern), op.KeyLabel(m.Key)} },
})

type staged struct {
	AgentID     string          `json:"agent_id"`
	Type        string          `json:"pattern_type"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Code        string          `json:"code"`
	Context     json.RawMessage `json:"context"`
	Confidence  *float64        `json:"confidence"`
	Interests   []string        `json:"interests"`
}

type origin struct {
	Source  string `json:"source"`
	Key     string `json:"key"`
	AgentID string `json:"agent_id"` // only a claim: the author is whoever has the token
}

func follow(tx *op.Tx, write keyspace.Change) error {
	if write.OnlyExpiry {
		prolongSource(tx, write)
		return nil // whoever changed it did not write the value
	}
	at := write.DB + "/" + write.Key
	m, _ := mirrors.GetUnchecked(tx, at)
	digest := sha256.Sum256(write.Value)
	if bytes.Equal(m.Digest, digest[:]) {
		prolongSource(tx, write)
		return nil // the same value again
	}

	var s staged
	// Every observer may read a pattern, so only public keys are mirrored.
	if keyspace.Public(tx, write.Key) && json.Unmarshal(write.Value, &s) == nil && s.Confidence != nil {
		from, _ := json.Marshal(origin{Source: "empathy", Key: write.Key, AgentID: s.AgentID})
		id, expires, ok := pattern.Mirror(tx, m.Pattern, strings.TrimPrefix(write.Key, stagedPrefix), from, pattern.Content{
			Type: s.Type, Name: s.Name, Description: s.Description, Reasoning: strings.TrimSpace(s.Description),
			Code: s.Code, Context: s.Context, Confidence: *s.Confidence, Interests: s.Interests,
		})
		if ok {
			mirrors.PutUntil(tx, at, mirror{id, digest[:], write.Key}, expires)
			noteSource(tx, write, id)
			return nil
		}
	}
	// The key is gone, or now has a value that is not mirrored.
	noteSource(tx, write, "")
	if m.Digest != nil {
		pattern.Withdraw(tx, m.Pattern)
		mirrors.Update(tx, at, mirror{Pattern: m.Pattern, Key: write.Key})
	}
	return nil
}
