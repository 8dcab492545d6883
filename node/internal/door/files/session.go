package files

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/talk"
)

type session struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	CreatedBy string    `json:"created_by"`
	CreatedAt time.Time `json:"created_at"`
}

func (t *Tree) sessionsDir() *Node {
	dir := t.newDir("session", "session", t.began)
	fixed := []*Node{
		dir.newFile("session.create", sessionForm, func() fields { return fields{} }),
		t.newNode("session/idx", "idx", 0, t.began).readOnly(t.index),
	}
	dir.list = func(ctx context.Context) ([]*Node, error) {
		sessions, err := listAll[session](ctx, t, "session.list", fields{})
		children := slices.Clone(fixed)
		for _, s := range sessions {
			children = append(children, t.sessionDir(s))
		}
		return children, err
	}
	dir.lookup = func(ctx context.Context, name string) (*Node, error) {
		if n, err := named(fixed, name); err == nil {
			return n, nil
		}
		return t.sessionFrom(ctx, "session.show", fields{"session": name})
	}
	dir.mkdir = func(ctx context.Context, name string) (*Node, error) {
		return t.sessionFrom(ctx, "session.create", fields{"name": name})
	}
	return dir
}

func (t *Tree) sessionFrom(ctx context.Context, operation string, input fields) (*Node, error) {
	s, err := call[session](ctx, t, operation, input)
	if err != nil {
		return nil, err
	}
	return t.sessionDir(s), nil
}

// index has a dash for an empty field, since a shell's read would skip one.
func (t *Tree) index(ctx context.Context) (string, error) {
	sessions, err := listAll[session](ctx, t, "session.list", fields{})
	if err != nil {
		return "", err
	}
	agents, err := listAll[talk.Agent](ctx, t, "agent.list", fields{})
	bySession := map[string][]talk.Agent{}
	for _, a := range agents {
		bySession[a.SessionID] = append(bySession[a.SessionID], a)
	}
	var lines strings.Builder
	for _, s := range sessions {
		fmt.Fprintf(&lines, "%s\t-\t-\t-\t-\tsession/%s\n", s.ID, s.Name)
		for _, a := range bySession[s.ID] {
			fmt.Fprintf(&lines, "%s\t%s\t%s\t%s\t%s\tsession/%s/agent/%s\n", a.ID, a.State, cmp.Or(a.Cwd, "-"), cmp.Or(a.Backend, "-"), cmp.Or(a.Model, "-"), s.Name, a.Name)
		}
	}
	return lines.String(), err
}

func (t *Tree) sessionDir(s session) *Node {
	dir := t.newDir(s.ID, s.Name, s.CreatedAt)
	dir.takesScratch, dir.stays = true, "a session stays under session until kill is written to its ctl"
	dir.refresh = func(ctx context.Context) (*Node, error) {
		return t.sessionFrom(ctx, "session.show", fields{"session": s.ID})
	}
	dir.rename = func(ctx context.Context, name string) error {
		return t.Caller.Call(ctx, "session.rename", fields{"session": s.ID, "name": name}, nil)
	}
	agentsFiles := func(ctx context.Context) ([]*Node, error) {
		page, err := call[op.List[talk.Agent]](ctx, t, "agent.list", fields{"session": s.ID, "limit": 2})
		if len(page.Items) != 1 || page.Next != "" {
			return nil, err
		}
		return t.agentFiles(page.Items[0]), nil
	}
	dir.list = func(ctx context.Context) ([]*Node, error) {
		more, err := agentsFiles(ctx)
		return append(t.sessionFiles(dir, s), more...), err
	}
	dir.lookup = func(ctx context.Context, name string) (*Node, error) {
		if n, err := named(t.sessionFiles(dir, s), name); err == nil {
			return n.measured(ctx)
		}
		more, err := agentsFiles(ctx)
		if err != nil {
			return nil, err
		}
		return pick(ctx, more, name)
	}
	return dir
}

// measured returns the node with its size, if finding that takes a call.
func (n *Node) measured(ctx context.Context) (*Node, error) {
	if !n.unmeasured {
		return n, nil
	}
	return n.refresh(ctx)
}

// sizedBy makes a file's size that of what load returns. One that may not be read has none.
func (n *Node) sizedBy(load func(context.Context) (string, error)) *Node {
	n.unmeasured = true
	n.refresh = func(ctx context.Context) (*Node, error) {
		content, err := load(ctx)
		if err != nil && !is(err, op.KindDenied) {
			return nil, err
		}
		now := *n
		now.Size = int64(len(content))
		return &now, nil
	}
	return n
}

// identityFiles are the id and the name of a session or an agent.
func (dir *Node) identityFiles() []*Node {
	id := dir.tree.newNode(dir.key+"/id", "id", 0, dir.ModTime).readOnly(constant(dir.key + "\n"))
	id.Size = int64(len(dir.key) + 1)
	load := func(ctx context.Context) (string, error) {
		now, err := dir.Stat(ctx)
		return now.Name + "\n", err
	}
	name := dir.tree.newNode(dir.key+"/name", "name", 0, dir.ModTime).sizedBy(load).obeying(load, func(ctx context.Context, line string) error {
		return dir.rename(ctx, line)
	})
	name.Size = int64(len(dir.Name) + 1)
	return []*Node{id, name}
}

func (t *Tree) sessionFiles(dir *Node, s session) []*Node {
	ctl := t.newNode(s.ID+"/ctl", "ctl", 0, s.CreatedAt).obeying(constant(""), func(ctx context.Context, line string) error {
		if strings.EqualFold(line, "kill") {
			return t.Caller.Call(ctx, "session.delete", fields{"session": s.ID}, nil)
		}
		err := t.Caller.Call(ctx, "agent.ctl", fields{"session": s.ID, "command": line}, nil)
		if is(err, op.KindNotFound) {
			return op.Invalid("%.80q is not a command for a session with no agent; use kill", line)
		}
		return err
	})
	return append(dir.identityFiles(), ctl, t.envFile(s), t.agentsDir(s))
}

func (t *Tree) envFile(s session) *Node {
	load := func(ctx context.Context) (string, error) {
		env, err := call[struct{ Variables map[string]string }](ctx, t, "session.env", fields{"session": s.ID})
		return showVariables(env.Variables), err
	}
	save := func(ctx context.Context, content string, added bool) error {
		variables, err := parseVariables(content)
		if err != nil {
			return err
		}
		return t.Caller.Call(ctx, "session.setenv", fields{"session": s.ID, "variables": append([]string{}, variables...), "replace": !added}, nil)
	}
	check := func(lines string) error {
		_, err := parseVariables(lines)
		return err
	}
	n := t.newNode(s.ID+"/env", "env", 0o600, s.CreatedAt).sizedBy(load)
	n.open = func(ctx context.Context, flags Flags) (file, error) {
		if flags.Write && !t.ordinaryWriter(ctx, s.CreatedBy) {
			if err := t.refusal(ctx, "session.setenv", fields{"session": s.ID, "variables": []string{"="}}); err != nil {
				return nil, err
			}
		}
		return (&text{flags: flags, limit: 2 * op.MaxTextBytes, load: load, save: save, check: check}).start(ctx)
	}
	return n
}
