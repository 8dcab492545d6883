package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/menu"
	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/runner/backend"
)

// turn is the work on one claim.
type turn struct {
	talk.Turn
	runner *Runner
	link   Link
	report *reporter
	model  backend.Model

	token   string
	asAgent Call     // nil for a generation, which has no identity
	allowed []string // the operations that the agent could call as the turn began
	hasSlot bool     // one of the runner's, which bound the turns that work at once

	bookmarks menu.Bookmarks
}

// take runs a turn to its end, or until working ends. It calls begun once the turn has a slot.
func (r *Runner) take(working, reporting context.Context, link Link, claim talk.Claim, begun func()) {
	defer begun()
	ctx, end := context.WithCancelCause(working)
	t := &turn{Turn: *claim.Turn, runner: r, link: link, token: claim.Token, model: r.models[claim.Turn.Agent.Backend]}
	t.report = &reporter{
		call: link.Call, claim: talk.ClaimRef{Agent: t.Agent.ID, Fence: claim.Fence}, ctx: reporting, end: end, hasText: make(chan struct{}, 1),
	}
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer end(nil)
	helpers.Go(func() { t.report.keepUp(ctx) })
	helpers.Go(func() { t.report.watch(ctx) })

	err := t.takeSlot(ctx)
	if begun(); err == nil {
		err = t.run(ctx)
	}
	t.releaseSlot()

	// If one of these fails, the lease lapses.
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errOver):
	case errors.Is(cause, errCutOff):
		r.log.Warn("the runner gave up a turn", "error", cause)
	case working.Err() != nil:
		_ = t.report.send(talk.Report{Release: true})
	case err != nil:
		_ = t.report.send(talk.Report{Error: err.Error()})
	}
}

func (t *turn) takeSlot(ctx context.Context) error {
	err := t.runner.slots.Acquire(ctx, 1)
	t.hasSlot = err == nil
	return err
}

func (t *turn) releaseSlot() {
	if t.hasSlot {
		t.hasSlot = false
		t.runner.slots.Release(1)
	}
}

// run asks the model and runs its tools, until the cluster says that the turn is over.
func (t *turn) run(ctx context.Context) error {
	request := backend.Request{Model: t.Agent.Model, Env: t.environment(), Token: t.token}
	if t.Agent.Cwd != "" {
		request.Dir, _ = t.runner.workspace.Dir(t.Agent.Cwd) // none if it is outside
	}
	var err error
	if request.Messages, err = t.history(ctx); err != nil {
		return fmt.Errorf("cannot read the conversation: %w", err)
	}
	if t.Kind == talk.KindCompact {
		return t.compact(ctx, request)
	}
	if t.token != "" {
		var done func()
		if t.asAgent, done, err = t.link.As(t.token); err != nil {
			return err
		}
		defer done()
		if err := t.equip(ctx, &request); err != nil {
			return err
		}
	}
	request.Restart = func() error { return t.report.send(talk.Report{Restart: true}) }
	for {
		said, err := t.ask(ctx, request, t.report.stream)
		if err != nil {
			return t.advise(ctx, request, err)
		}
		// Before any tool runs, so that whoever takes over knows which may have.
		if err := t.report.send(talk.Report{Message: &said}); err != nil {
			return err
		}
		results, err := t.useAll(ctx, said.ToolCalls)
		if err != nil {
			return err
		}
		request.Messages, request.Continues = append(append(request.Messages, said), results...), true
	}
}

func (t *turn) ask(ctx context.Context, request backend.Request, emit func(string)) (talk.Message, error) {
	said, err := t.model.Answer(ctx, request, emit)
	if err != nil {
		if ctx.Err() == nil { // why is in the chat alone, since it may quote the conversation
			t.runner.log.Warn("a backend failed; the agent's chat says why", "backend", t.Agent.Backend)
		}
		return said, fmt.Errorf("the backend %s failed: %w", t.Agent.Backend, err)
	}
	if t.asAgent == nil {
		said.ToolCalls = nil
	}
	return said, nil
}

func (t *turn) history(ctx context.Context) (messages []talk.Message, _ error) {
	in := fields{"agent": t.Agent.ID, "fence": t.report.claim.Fence, "limit": 1000}
	for {
		var page op.List[talk.Message]
		err := t.link.Call.insist(ctx, 0, "turn.history", in, &page)
		if messages = append(messages, page.Items...); err != nil || page.Next == "" {
			return messages, err
		}
		in["after"] = page.Next
	}
}

// environment is what a command is told. The session's variables get a prefix, so that none can be LD_PRELOAD or PATH.
func (t *turn) environment() []string {
	env := []string{
		"FOLKMOOT_TOKEN=" + t.token, "FOLKMOOT_AGENT=" + t.Agent.Name, "FOLKMOOT_SESSION=" + t.Agent.Session,
		"FOLKMOOT_CWD=" + t.Agent.Cwd, "FOLKMOOT_TURN=" + t.Kind, "FOLKMOOT_URL=" + t.link.URL,
	}
	if t.link.CAFile != "" {
		path, _ := filepath.Abs(t.link.CAFile) // the command may start elsewhere
		env = append(env, "FOLKMOOT_CA_FILE="+path)
	}
	for _, name := range slices.Sorted(maps.Keys(t.Env)) {
		env = append(env, "SESSION_"+strings.TrimPrefix(name, "SESSION_")+"="+t.Env[name])
	}
	return env
}
