package team_test

import (
	"encoding/json"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

func TestMemoryIsKeptUnderItsAuthorForAnHour(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann, bob := m.Agent("ann", "contributor"), m.Agent("bob", "contributor")

	m.Want(ann, "memory.stash", `{"key":"findings","value":{"n":1}}`, `{"agent":"ann","expires_at":"2030-01-01T01:00:00Z"}`)
	m.Do(bob, "memory.stash", `{"key":"findings","value":"mine","ttl":"2h"}`)
	m.Want(bob, "memory.retrieve", `{"key":"findings","agent":"ann"}`, `{"value":{"n":1}}`)
	m.Want(bob, "memory.retrieve", `{"key":"findings"}`, `{"value":"mine"}`)

	m.Clock.Advance(time.Hour - time.Millisecond)
	m.Want(ann, "memory.list", ``, `{"items":[{"key":"findings"}]}`)
	m.Clock.Advance(time.Millisecond)
	m.WantError(ann, "memory.retrieve", `{"key":"findings"}`, "not_found", "expired")
	m.Want(ann, "memory.list", ``, `{"items":[]}`)

	m.Do(bob, "memory.forget", `{"key":"findings"}`)
	m.WantError(bob, "memory.forget", `{"key":"findings"}`, "not_found", "bob/findings")
}

func TestPrivateMemoryIsItsAuthorsAlone(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann := m.Agent("ann", "contributor")
	m.Do(ann, "memory.stash", `{"key":"a","value":1,"private":true}`)
	m.Do(ann, "memory.stash", `{"key":"b","value":2}`)

	m.WantError(m.Admin, "memory.retrieve", `{"key":"a","agent":"ann"}`, "denied", "private")
	m.Want(m.Admin, "memory.list", `{"agent":"ann"}`, `{"items":[{"key":"b"}]}`)
	m.Want(ann, "memory.list", ``, `{"items":[{"key":"a"},{"key":"b"}]}`)
}

func TestListsComeInPages(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	for _, key := range []string{"x/3", "x/1", "y", "x/2"} {
		m.Do("", "memory.stash", `{"key":"`+key+`","value":null}`)
	}
	first := m.Want("", "memory.list", `{"prefix":"x/","limit":2}`, `{"items":[{"key":"x/1"},{"key":"x/2"}]}`)
	m.Want("", "memory.list", `{"prefix":"x/","limit":2,"after":"`+first["next"].(string)+`"}`, `{"items":[{"key":"x/3"}],"next":""}`)
}

func TestAValueComesBackAsItWentIn(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	const value = `{"z":123456789012345678901234567890,"a":[1.10,"<&>\u00e9` + "\u2028" + `"],"z":null}`
	m.Do("", "memory.stash", `{"key":"k","value":`+value+`}`)
	m.Restart()
	var got struct{ Value json.RawMessage }
	if err := m.Call(t.Context(), "", "memory.retrieve", map[string]string{"key": "k"}, &got); err != nil || string(got.Value) != value {
		t.Errorf("got %s, %v", got.Value, err)
	}
}
