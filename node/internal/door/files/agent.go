package files

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/talk"
)

func (t *Tree) agentsDir(s session) *Node {
	dir := t.newDir(s.ID+"/agent", "agent", s.CreatedAt)
	maker := dir.newFile("agent.create", agentForm, func() fields { return fields{"session": s.ID} })
	dir.list = func(ctx context.Context) ([]*Node, error) {
		agents, err := listAll[talk.Agent](ctx, t, "agent.list", fields{"session": s.ID})
		children := []*Node{maker}
		for _, a := range agents {
			children = append(children, t.agentDir(a))
		}
		return children, err
	}
	dir.lookup = func(ctx context.Context, name string) (*Node, error) {
		if name == maker.Name {
			return maker, nil
		}
		return t.agentFrom(ctx, "agent.show", fields{"session": s.ID, "agent": name})
	}
	dir.mkdir = func(ctx context.Context, name string) (*Node, error) {
		return t.agentFrom(ctx, "agent.create", fields{"session": s.ID, "name": name})
	}
	return dir
}

func (t *Tree) agentFrom(ctx context.Context, operation string, input fields) (*Node, error) {
	a, err := call[talk.Agent](ctx, t, operation, input)
	if err != nil {
		return nil, err
	}
	return t.agentDir(a), nil
}

// agent names one by its ids, which no rename changes.
type agent struct {
	tree        *Tree
	session, id string
}

func (a agent) with(input fields) fields {
	input["session"], input["agent"] = a.session, a.id
	return input
}

func (a agent) show(ctx context.Context) (talk.Shown, error) {
	return call[talk.Shown](ctx, a.tree, "agent.show", a.with(fields{}))
}

func (a agent) ctl(ctx context.Context, command string) error {
	return a.tree.Caller.Call(ctx, "agent.ctl", a.with(fields{"command": command}), nil)
}

// refusal is what a writer would be told. The input is hopeless for the operation.
func (a agent) refusal(ctx context.Context, flags Flags, operation string, input fields) error {
	if !flags.Write {
		return nil
	}
	if now, err := a.show(ctx); err != nil || now.Yours && (operation != "agent.prompt" || now.Queued < talk.MaxQueued) {
		return err
	}
	return a.tree.refusal(ctx, operation, a.with(input))
}

func (t *Tree) agentDir(shown talk.Agent) *Node {
	a := agent{t, shown.SessionID, shown.ID}
	dir := t.newDir(a.id, shown.Name, shown.CreatedAt)
	dir.takesScratch, dir.stays = true, "an agent stays in its session until kill is written to its ctl"
	dir.refresh = func(ctx context.Context) (*Node, error) { return t.agentFrom(ctx, "agent.show", a.with(fields{})) }
	dir.rename = func(ctx context.Context, name string) error { return a.ctl(ctx, "rn "+name) }
	dir.list = func(ctx context.Context) ([]*Node, error) {
		now, err := a.show(ctx)
		if err != nil {
			return nil, err
		}
		ctl := t.newNode(a.id+"/ctl", "ctl", 0, now.CreatedAt).obeying(constant(""), a.ctl)
		return append(append(dir.identityFiles(), ctl), t.agentFiles(now.Agent)...), nil
	}
	return dir
}

// agentFiles are those that a session with one agent offers too.
func (t *Tree) agentFiles(shown talk.Agent) []*Node {
	a := agent{t, shown.SessionID, shown.ID}
	node := func(name string, mode fs.FileMode, size int, open func(context.Context, Flags) (file, error)) *Node {
		n := t.newNode(a.id+"/"+name, name, mode, shown.UpdatedAt)
		n.Size, n.open = int64(size), open
		n.refresh = func(ctx context.Context) (*Node, error) {
			now, err := a.show(ctx)
			if err != nil {
				return nil, err
			}
			return pick(ctx, t.agentFiles(now.Agent), name)
		}
		return n
	}
	prompt, plan := node("prompt", 0o600, 0, a.openPrompt), node("plan", 0o600, 0, a.openPlan).sizedBy(a.plan)
	stateWait, idleWait := node("statewait", 0o400, 0, a.openStateWait), node("idlewait", 0o400, 0, a.openIdleWait)
	prompt.Message, stateWait.Blocks, idleWait.Blocks = true, true, true
	return []*Node{
		prompt, plan, stateWait, idleWait,
		node("state", 0o400, len(shown.State)+1, a.openState),
		node("cfg", 0o600, len(showSettings(shown.Settings)), a.openSettings),
		node("chat", 0o400, shown.ChatBytes, a.opener("agent.chat")),
		node("log", 0o400, shown.LogBytes, a.opener("agent.log")),
	}
}

func (a agent) openPrompt(ctx context.Context, flags Flags) (file, error) {
	return &message{limit: talk.MaxMessageBytes, send: func(ctx context.Context, prompt string) (answer, error) {
		status, err := call[talk.Status](ctx, a.tree, "agent.prompt", a.with(fields{"text": prompt, "keep_failure": true}))
		if err == nil && status.Error != "" {
			err = op.Precondition("%s", status.Error)
		}
		return nil, err
	}}, a.refusal(ctx, flags, "agent.prompt", fields{"text": "\uFEFF"}) // an empty prompt, to the handler alone
}

func (a agent) plan(ctx context.Context) (string, error) {
	out, err := call[struct{ Plan string }](ctx, a.tree, "agent.plan", a.with(fields{}))
	return out.Plan, err
}

// openText opens a file that agent.set saves.
func (a agent) openText(ctx context.Context, t *text) (file, error) {
	if err := a.refusal(ctx, t.flags, "agent.set", fields{"model": "a\tb"}); err != nil {
		return nil, err
	}
	t.limit = op.MaxTextBytes
	return t.start(ctx)
}

func (a agent) openPlan(ctx context.Context, flags Flags) (file, error) {
	return a.openText(ctx, &text{flags: flags, load: a.plan, save: func(ctx context.Context, content string, added bool) error {
		field := "plan"
		if added {
			field = "add_to_plan"
		}
		return a.tree.Caller.Call(ctx, "agent.set", a.with(fields{field: content}), nil)
	}})
}

func showSettings(s talk.Settings) string {
	text := fmt.Sprintf("backend=%s\nmodel=%s\ncwd=%s\nagent=%s\nmax_steps=%d\ntimeout=%s\n",
		s.Backend, quote(s.Model), quote(s.Cwd), quote(s.Profile), s.MaxSteps, s.Timeout)
	if len(s.Tools) > 0 {
		text += "tools=" + strings.Join(s.Tools, ",") + "\n"
	}
	return text
}

// openSettings opens cfg, where a key that is left out keeps its value.
func (a agent) openSettings(ctx context.Context, flags Flags) (file, error) {
	return a.openText(ctx, &text{
		flags: flags,
		load: func(ctx context.Context) (string, error) {
			now, err := a.show(ctx)
			return showSettings(now.Settings), err
		},
		check: func(lines string) error {
			_, err := settingsForm.parse(lines, fields{})
			return err
		},
		save: func(ctx context.Context, content string, _ bool) error {
			input, err := settingsForm.parse(content, a.with(fields{}))
			if err != nil || strings.TrimSpace(content) == "" {
				return err
			}
			return a.tree.Caller.Call(ctx, "agent.set", input, nil)
		},
	})
}

// growing is a chat or a log. A read at its end returns nothing, as that of any file does.
type growing struct {
	text   // its content is the last page fetched
	fetch  func(ctx context.Context, offset int64) (talk.Text, error)
	pageAt int64
}

func (a agent) opener(operation string) func(context.Context, Flags) (file, error) {
	return func(context.Context, Flags) (file, error) {
		return &growing{fetch: func(ctx context.Context, offset int64) (talk.Text, error) {
			return call[talk.Text](ctx, a.tree, operation, a.with(fields{"offset": offset}))
		}}, nil
	}
}

func (g *growing) read(ctx context.Context, p []byte, offset int64) (int, error) {
	if offset < g.pageAt || offset >= g.pageAt+int64(len(g.content)) {
		page, err := g.fetch(ctx, offset)
		if err != nil {
			return 0, err
		}
		g.content, g.pageAt = []byte(page.Text), int64(page.Offset)
	}
	return copyFrom(p, g.content, offset-g.pageAt), nil
}
