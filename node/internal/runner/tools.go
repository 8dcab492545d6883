package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/menu"
	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/runner/backend"
	"folkmoot/node/internal/runner/workspace"
)

// maxResultBytes is the most of one result that the model is shown. It has room for a file tool's own 64 KiB and last line.
const maxResultBytes = 72 << 10

// tools returns what the model is offered.
func (t *turn) tools() (tools []backend.Tool) {
	m, chosen, operations := t.runner.menu(), t.Agent.Tools, t.allowed
	if len(chosen) == 0 {
		operations = menu.Selection{}.Shown(t.allowed)
	}
	offer := func(tool menu.Tool) {
		if len(chosen) == 0 || slices.Contains(chosen, tool.Name) {
			tools = append(tools, backend.Tool{Name: tool.Name, Description: tool.Description, Parameters: op.Encode(tool.Schema)})
		}
	}
	for _, name := range operations {
		offer(m.Tools[name])
	}
	offer(menu.DescribeTool)
	offer(menu.InvokeTool)
	if slices.Contains(t.allowed, "agent.set") {
		offer(planTool)
	}
	if slices.Contains(t.allowed, "agent.spawn") {
		offer(spawnTool)
	}
	for _, tool := range t.runner.fileTools {
		offer(menu.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Schema})
	}
	return tools
}

// use is one tool call, ready to run.
type use struct {
	operation string // if it is one
	waits     bool   // for others, and so must not keep them from a slot
	run       func(context.Context) (string, error)
}

func refuse(err error) use {
	return use{run: func(context.Context) (string, error) { return "", err }}
}

func (t *turn) prepare(call talk.ToolCall) use {
	given := json.RawMessage(cmp.Or(strings.TrimSpace(call.Arguments), "{}"))
	if given[0] != '{' || !json.Valid(given) {
		return refuse(op.Invalid("the arguments must be one JSON object, not %.200q; call the tool again", call.Arguments))
	}
	switch call.Name {
	case spawnTool.Name:
		given = menu.Fit(spawnTool.Schema, given)
		return use{"agent.spawn", true, func(ctx context.Context) (string, error) { return t.spawn(ctx, given) }}
	case planTool.Name:
		given = menu.Fit(planTool.Schema, given)
		return use{"agent.set", false, func(ctx context.Context) (string, error) { return t.setPlan(ctx, given) }}
	case menu.InvokeTool.Name, menu.DescribeTool.Name:
		args, err := menu.ParseArguments(given)
		if err != nil {
			return refuse(err)
		} else if call.Name == menu.InvokeTool.Name {
			return t.operation(args.Operation, args.Input)
		}
		return use{run: func(context.Context) (string, error) {
			text, err := t.runner.menu().Describe(args.Operation, t.allowed)
			return string(text), err
		}}
	}
	for _, tool := range t.runner.fileTools {
		if tool.Name == call.Name {
			return use{run: func(ctx context.Context) (string, error) {
				return tool.Run(ctx, workspace.Turn{Cwd: t.Agent.Cwd, Env: t.Env, Call: t.asAgent}, menu.Fit(tool.Schema, given))
			}}
		}
	}
	return t.operation(call.Name, given)
}

func (t *turn) operation(name string, input json.RawMessage) use {
	row, err := t.runner.menu().Row(name)
	if err != nil {
		return refuse(err)
	}
	if input = t.runner.menu().Input(row, input); input == nil {
		input = json.RawMessage("{}")
	}
	var given struct{ Wait json.RawMessage }
	_ = json.Unmarshal(input, &given) // the operation judges it
	waits := row.Waits && (given.Wait != nil || row.Name == "generate")
	return use{row.Name, waits, func(ctx context.Context) (string, error) {
		var result json.RawMessage
		if err := t.call(ctx, row.Name, json.RawMessage(t.bookmarks.Resume(row.Name, input)), &result); err != nil {
			return "", err
		}
		t.bookmarks.Note(row.Name, input, result)
		return string(t.bookmarks.MentionMail(result, *t.report.openMail.Load())), nil
	}}
}

// call runs an operation for the model, once, and notes whom it concerned.
func (t *turn) call(ctx context.Context, operation string, in, out any) error {
	var result json.RawMessage
	err := t.asAgent(ctx, operation, in, &result)
	t.report.concern(slices.Concat(subjectsIn(op.Encode(in)), subjectsIn(result))) // the log has a refused call's input too
	return decode(result, err, out)
}

// useAll runs one step's calls and records each result. They begin in order, and
// each ends before the next, except those that wait, which run side by side.
func (t *turn) useAll(ctx context.Context, calls []talk.ToolCall) ([]talk.Message, error) {
	results := make([]talk.Message, len(calls))
	var waiting sync.WaitGroup
	waits := false
	for i, call := range calls {
		u := t.prepare(call)
		run := func() {
			if ctx.Err() != nil {
				return
			}
			// A call that the turn's end cut short has no result. The cluster notes that its outcome is unknown.
			if text, err := u.run(ctx); err == nil || ctx.Err() == nil {
				results[i] = talk.Message{Role: talk.Tool, ToolCallID: call.ID, Content: t.word(u, text, err), Failed: err != nil}
				_ = t.report.send(talk.Report{Message: &results[i]}) // a failure ends ctx
			}
		}
		if waits = waits || u.waits; u.waits {
			waiting.Go(run)
		} else {
			run()
		}
	}
	if !waits {
		return results, context.Cause(ctx)
	}
	t.releaseSlot()
	waiting.Wait()
	return results, t.takeSlot(ctx)
}

// word returns what the model is told of a call's outcome.
func (t *turn) word(u use, text string, err error) string {
	switch kind := op.KindOf(err); {
	case err == nil:
	case kind == "":
		text = strings.TrimSpace(text + "\nerror: " + err.Error())
	case kind == op.KindUnknown:
		text = "unknown: the answer to this call was lost, so it may have taken effect. It was not repeated. Check before you try it again."
	default:
		text, _ = t.runner.menu().Explain(u.operation, &op.Error{Kind: kind, Message: err.Error()}, nil, func() []string { return t.allowed })
	}
	if text = strings.ToValidUTF8(text, "\uFFFD"); len(text) > maxResultBytes {
		shown := head(text, maxResultBytes)
		return fmt.Sprintf("%s\n[cut short: %d more bytes; ask for less at a time]", shown, len(text)-len(shown))
	}
	return text
}

// head returns the whole characters in the first n bytes.
func head(text string, n int) string {
	if n >= len(text) {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}

// subjectsIn finds the people that a result names, at any depth, so that erasing one of them reaches the conversation.
func subjectsIn(data []byte) (subjects []op.Subject) {
	var search func(key string, value any)
	search = func(key string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, inner := range value {
				search(key, inner)
			}
		case []any:
			for _, inner := range value {
				search(key, inner)
			}
		case string:
			if s := new(op.Subject); key == "subjects" && s.UnmarshalText([]byte(value)) == nil {
				subjects = append(subjects, *s)
			}
		}
	}
	var whole any
	_ = json.Unmarshal(data, &whole) // it goes on past a number that is too large
	search("", whole)
	return subjects
}
