package runner

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/menu"
	"folkmoot/node/internal/op/talk"
)

var spawnTool = menu.Tool{
	Name:        "spawn",
	Description: "Hand a task to a new agent, which starts from a copy of this conversation, and get its answer. Several calls in one step run in parallel.",
	Schema: &jsonschema.Schema{Type: "object", Required: []string{"text"}, Properties: map[string]*jsonschema.Schema{
		"text":    {Type: "string", Description: "the task"},
		"name":    {Type: "string", Description: "a name for it (default agent-N)"},
		"profile": {Type: "string", Description: "its system prompt: the document agents/PROFILE.md"},
		"backend": {Type: "string", Description: "default yours"},
		"model":   {Type: "string", Description: "default yours"},
	}},
}

// spawn makes a child, and returns its last answer.
func (t *turn) spawn(ctx context.Context, arguments json.RawMessage) (string, error) {
	var child talk.Agent
	if err := t.call(ctx, "agent.spawn", arguments, &child); err != nil {
		return "", err
	}
	in := refTo(child)
	in["wait"] = longPoll.String()
	var status talk.Status
	for status.State != talk.Idle {
		if err := t.asAgent.insist(ctx, longPoll, "agent.wait", in, &status); err != nil {
			return "", fmt.Errorf("%s was spawned, but did not answer: %w", child.Name, err)
		}
	}
	// Its answer may rest on anyone that it has read about.
	if t.report.concern(status.Subjects); status.Error != "" {
		return "", fmt.Errorf("%s failed: %s", child.Name, status.Error)
	}
	return status.Answer, nil
}

var planTool = menu.Tool{
	Name: "set_plan", Description: "Replace your plan, which your keepers can read and which you are shown in each turn.",
	Schema: &jsonschema.Schema{Type: "object", Required: []string{"plan"}, Properties: map[string]*jsonschema.Schema{
		"plan": {Type: "string", Description: "a Markdown checklist"},
	}},
}

func (t *turn) setPlan(ctx context.Context, arguments json.RawMessage) (string, error) {
	var given struct{ Plan *string }
	if op.DecodeStrictly(arguments, &given) != nil || given.Plan == nil {
		return "", op.Invalid(`write the arguments as {"plan":"- [ ] a step"}`)
	}
	in := refTo(t.Agent)
	in["plan"] = *given.Plan
	if err := t.call(ctx, "agent.set", in, nil); err != nil {
		return "", err
	}
	return "The plan is saved.", nil
}
