package doors_test

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"folkmoot/node"
	"folkmoot/node/internal/door/files"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op"
)

var (
	reading   = files.Flags{Read: true}
	replacing = files.Flags{Write: true, Truncate: true}
	appending = files.Flags{Write: true, Append: true}
	both      = files.Flags{Read: true, Write: true}
)

// user works on a tree as a shell would.
type user struct {
	t       *testing.T
	member  *nodetest.Member
	token   string
	tree    *files.Tree
	waiting atomic.Int64 // calls of agent.wait in progress
}

func newUser(t *testing.T, m *nodetest.Member, token string, credits *files.Credits) *user {
	u := &user{t: t, member: m, token: token}
	u.tree = files.New(files.Config{Caller: u, Identity: token, Credits: credits})
	t.Cleanup(u.tree.Close)
	return u
}

func (u *user) Call(ctx context.Context, operation string, input, output any) error {
	if operation == "agent.wait" {
		u.waiting.Add(1)
		defer u.waiting.Add(-1)
	}
	err := u.member.Call(ctx, u.token, operation, input, output)
	if refusal, ok := errors.AsType[*node.Error](err); ok {
		return &op.Error{Kind: op.Kind(refusal.Kind), Message: refusal.Message}
	}
	return err
}

func (u *user) walk(name string) (n *files.Node, err error) {
	n = u.tree.Root()
	for step := range strings.SplitSeq(name, "/") {
		if n, err = n.Lookup(u.t.Context(), step); err != nil {
			break
		}
	}
	return n, err
}

func (u *user) must(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

func (u *user) node(name string) *files.Node {
	u.t.Helper()
	n, err := u.walk(name)
	u.must(err)
	return n
}

func (u *user) open(name string, flags files.Flags) *files.Handle {
	u.t.Helper()
	h, err := u.node(name).Open(u.t.Context(), flags)
	u.must(err)
	return h
}

// write returns the step that failed with its error.
func (u *user) write(name string, flags files.Flags, parts ...string) error {
	ctx := u.t.Context()
	var h *files.Handle
	n, err := u.walk(name)
	if err == nil {
		h, err = n.Open(ctx, flags)
	} else {
		_, h, err = u.node(path.Dir(name)).Create(ctx, path.Base(name), flags)
	}
	if err != nil {
		return fmt.Errorf("open: %w", err)
	}
	offset := 0
	for _, part := range parts {
		if err := h.WriteAt(ctx, []byte(part), int64(offset)); err != nil {
			return errors.Join(fmt.Errorf("write: %w", err), h.Close(ctx))
		}
		offset += len(part)
	}
	if err := h.Close(ctx); err != nil {
		return fmt.Errorf("close: %w", err)
	}
	return nil
}

func (u *user) echo(name string, parts ...string) {
	u.t.Helper()
	u.must(u.write(name, replacing, parts...))
}

// drain reads a few bytes at a time, so that characters are split.
func drain(ctx context.Context, h *files.Handle, offset int) (all string, _ error) {
	for part := make([]byte, 7); ; {
		n, err := h.ReadAt(ctx, part, int64(offset+len(all)))
		if n == 0 {
			return all, err
		}
		all += string(part[:n])
	}
}

func (u *user) cat(name string) string {
	u.t.Helper()
	h := u.open(name, reading)
	defer h.Discard()
	content, err := drain(u.t.Context(), h, 0)
	u.must(err)
	return content
}

func (u *user) want(name, content string) {
	u.t.Helper()
	if got := u.cat(name); got != content {
		u.t.Errorf("%s holds %q, not %q", name, got, content)
	}
}

func (u *user) wantList(name, names string) {
	u.t.Helper()
	children, err := u.node(name).List(u.t.Context())
	u.must(err)
	var got []string
	for _, child := range children {
		got = append(got, child.Name)
	}
	if strings.Join(got, " ") != names {
		u.t.Errorf("%s lists %q, not %q", name, got, names)
	}
}

func (u *user) wantError(err error, kind op.Kind, words string) {
	u.t.Helper()
	if err == nil || op.AsError(err).Kind != kind || !strings.Contains(err.Error(), words) {
		u.t.Errorf("got %v, not %s with %q", err, kind, words)
	}
}

func (u *user) rename(from, to string) error {
	return u.node(path.Dir(from)).Rename(u.t.Context(), path.Base(from), u.node(path.Dir(to)), path.Base(to))
}

// startRunner offers a backend, and returns how to answer the turn that is next.
func startRunner(m *nodetest.Member) (answer func(text string)) {
	token := m.Agent("runner", "observer")
	m.Do(m.Admin, "identity.update", `{"name":"runner","runner":true}`)
	m.Do(token, "runner.offer", `{"runner":"r","backends":["small"]}`)
	return func(text string) {
		claim := m.Do(token, "turn.claim", `{"backends":["small"],"wait":"20s"}`)
		id := claim["turn"].(map[string]any)["agent"].(map[string]any)["id"]
		m.Do(token, "turn.record", fmt.Sprintf(`{"agent":%q,"fence":%v,"seq":1,"message":{"role":"assistant","content":%q}}`, id, claim["fence"], text))
	}
}
