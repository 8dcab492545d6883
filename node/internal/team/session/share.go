package session

import (
	"bytes"
	"encoding/json"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

type sharing struct {
	SessionID string    `json:"session_id"`
	Key       string    `json:"key"`
	SharedBy  string    `json:"shared_by"`
	SharedAt  time.Time `json:"shared_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	op.About
}

type shared struct {
	Value json.RawMessage `json:"value"`
	sharing
}

// values are keyed by the session's id, a slash and their own key.
var values = table.Declare(table.New[shared]("session.value"), table.Spec[shared]{
	Kind:           "session_values",
	Parent:         sessions,
	ParentKey:      func(_ string, v shared) string { return v.SessionID },
	Author:         func(v shared) string { return v.SharedBy },
	SharesAudience: true,
	Labels:         func(v shared) []op.Label { return []op.Label{op.SessionLabel(v.SessionID)} },
	Text:           func(v shared) []string { return []string{v.Key, string(v.Value)} },
	Overwrites: func(was, now shared) bool {
		return !bytes.Equal(was.Value, now.Value) || was.SharedBy != now.SharedBy || len(was.Subjects) != len(now.Subjects)
	},
})

var shareOp = op.Write(op.Spec{
	Name: "session.share",
	Help: "Share a value with a session.",
	Tier: tiers.Contributor, Resource: "session:session",
}, share)

type shareInput struct {
	Ref
	Key   string          `json:"key" help:"what to call it"`
	Value json.RawMessage `json:"value" help:"what to share"`
	TTL   op.TTL          `json:"ttl,omitempty" help:"how long to keep it (default as long as the session)"`
	op.About
}

func share(tx *op.Tx, in shareInput) (sharing, error) {
	s, err := Enter(tx, in.Session)
	if err != nil {
		return sharing{}, err
	}
	tx.About("session", s.Name+"/"+in.Key)
	values.MustRead(tx, s.ID+"/"+in.Key)
	v := shared{in.Value, sharing{SessionID: s.ID, Key: in.Key, SharedBy: tx.Caller.Name, SharedAt: tx.Time(), About: in.And(s.About)}}
	expires := op.Never
	if in.TTL != 0 {
		expires = tx.Now().Add(time.Duration(in.TTL))
		v.ExpiresAt = tx.Wall(expires)
	}
	values.PutUntil(tx, s.ID+"/"+in.Key, v, expires)
	return v.sharing, nil
}

var getOp = op.Read(op.Spec{
	Name: "session.get",
	Help: "Read a value that was shared with a session.",
	Tier: tiers.Observer, Resource: "session:session",
}, get)

type getInput struct {
	Ref
	Key string `json:"key" help:"what it was shared as"`
}

func get(tx *op.Tx, in getInput) (shared, error) {
	s, err := Enter(tx, in.Session)
	if err != nil {
		return shared{}, err
	}
	tx.About("session", s.Name+"/"+in.Key)
	v, ok := values.Get(tx, s.ID+"/"+in.Key)
	if !ok {
		return v, op.NotFound("%s shares nothing as %.200q, or it has expired", s.Name, in.Key)
	}
	return v, nil
}
