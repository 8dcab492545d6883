package team_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op/talk"
)

type fields = map[string]any

// user is a contributor at one member.
type user struct {
	*nodetest.Member
	t     *testing.T
	token string
}

func backends(targets ...string) func(*node.Config) {
	return func(c *node.Config) { c.Backends = targets }
}

func startUser(t *testing.T, opts ...func(*node.Config)) user {
	m := nodetest.Start(t, opts...)
	return user{m, t, m.Human("ada", "contributor")}
}

func (u user) in(t *testing.T) user { return user{u.Member, t, u.token} }

func (u user) call(operation string, in fields, out any) {
	u.t.Helper()
	if err := u.Call(u.t.Context(), u.token, operation, in, out); err != nil {
		u.t.Fatalf("%s: %v", operation, err)
	}
}

// agent is one that a user made.
type agent struct {
	user
	is talk.Agent
}

// spawn takes further fields as name, value.
func (u user) spawn(text string, more ...any) agent {
	u.t.Helper()
	a := agent{user: u}
	u.call("agent.spawn", with(fields{"text": text}, more), &a.is)
	return a
}

func with(in fields, more []any) fields {
	for i := 0; i < len(more); i += 2 {
		in[more[i].(string)] = more[i+1]
	}
	return in
}

func (a agent) do(operation string, out any, more ...any) {
	a.t.Helper()
	a.call(operation, with(fields{"session": a.is.SessionID, "agent": a.is.ID}, more), out)
}

func (a agent) outcome() (status talk.Status) {
	a.t.Helper()
	if a.do("agent.wait", &status, "wait", "30s"); status.State != talk.Idle {
		a.t.Fatalf("the agent is still %s:\n%s", status.State, a.chat())
	}
	return status
}

func (a agent) answer() string {
	a.t.Helper()
	status := a.outcome()
	if status.Error != "" {
		a.t.Fatalf("the turn failed: %s", status.Error)
	}
	return status.Answer
}

func (a agent) ask(text string) talk.Status {
	a.t.Helper()
	a.do("agent.prompt", nil, "text", text)
	return a.outcome()
}

func withWorkspace(t *testing.T) func(*node.Config) {
	dir := t.TempDir()
	return func(c *node.Config) { c.Workspaces = []string{dir} }
}

func (a agent) show() (shown talk.Agent) { a.t.Helper(); a.do("agent.show", &shown); return shown }

func (a agent) chat() string {
	a.t.Helper()
	var chat talk.Text
	a.do("agent.chat", &chat)
	return chat.Text
}

func (a agent) awaitChat(part string) {
	a.t.Helper()
	nodetest.Eventually(a.t, fmt.Sprintf("the chat has %q", part), func() bool { return strings.Contains(a.chat(), part) })
}

func (a agent) log() (messages []talk.Message) {
	a.t.Helper()
	var log talk.Text
	a.do("agent.log", &log)
	for line := range strings.Lines(log.Text) {
		var m talk.Message
		if err := json.Unmarshal([]byte(line), &m); err != nil {
			a.t.Fatal(err)
		}
		messages = append(messages, m)
	}
	return messages
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %#v, want %#v", what, got, want)
	}
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.2000s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%.2000s", part, text)
		}
	}
}
