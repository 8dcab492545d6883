package menu

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/schema"
)

// These two reach the operations that have no tool of their own.
// The second cannot be named call: llama.cpp would take its grammar's own rule tool-call for the tool's.
var (
	DescribeTool = Tool{
		Name: "describe", Description: "List every operation that you may call, or show one's full input and output.",
		Schema: &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{
			"operation": {Type: "string", Description: "a name such as task.show, or a group such as task (default list all)"},
		}},
	}
	InvokeTool = Tool{
		Name: "invoke", Description: "Run any operation that describe lists.", Writes: true, OpenWorld: true,
		Schema: &jsonschema.Schema{Type: "object", Required: []string{"operation"}, Properties: map[string]*jsonschema.Schema{
			"operation": {Type: "string", Description: "its name, such as task.show"},
			"input":     {Type: "object", Description: "its fields"},
		}},
	}
)

// Arguments are those of invoke and describe.
type Arguments struct {
	Operation string          `json:"operation"`
	Input     json.RawMessage `json:"input,omitempty"`
}

// ParseArguments reads them as a model gave them.
func ParseArguments(given []byte) (args Arguments, err error) {
	if len(given) > 0 {
		if err := op.DecodeStrictly(Fit(InvokeTool.Schema, given), &args); err != nil {
			const route = `write the arguments as {"operation":"NAME"}, with the fields for invoke inside "input"`
			return Arguments{}, op.Invalid("%s (%.200v)", route, err)
		}
	}
	if string(args.Input) == "null" {
		args.Input = nil
	}
	args.Operation = strings.ToLower(strings.TrimSpace(args.Operation))
	return args, nil
}

// Row returns the operation of that name, or of that tool.
func (m *Menu) Row(name string) (*op.Row, error) {
	if row := m.Rows[name]; row != nil {
		return row, nil
	}
	if name == "call" { // a model copies it from a stored conversation
		return nil, op.NotFound("the tool call is now named %s; use that, with the same arguments", InvokeTool.Name)
	}
	return nil, op.NotFound("there is no operation %.80q; the tool describe lists them", name)
}

// Input returns a model's input for an operation, fitted to its schema.
func (m *Menu) Input(row *op.Row, given []byte) []byte { return Fit(m.inputs[row.Name], given) }

// Describe answers the tool describe, about an operation, a set, or with no name all.
func (m *Menu) Describe(name string, allowed []string) ([]byte, error) {
	row, err := m.Row(name)
	if err == nil {
		return op.Encode(map[string]any{
			"operation": row.Name, "description": row.Help, "allowed": slices.Contains(allowed, row.Name),
			"tier": row.Tier, "human": row.Human, "writes": row.Writes, "input": schema.Input(row), "output": schema.Output(row),
		}), nil
	}
	set := m.Sets[name]
	if set == nil && name != "" {
		return nil, err
	}
	help := map[string]string{}
	for _, name := range allowed {
		if row := m.Rows[name]; row != nil && (set == nil || slices.Contains(set, name)) { // a newer member may have more
			help[name] = row.Help
		}
	}
	return op.Encode(map[string]any{"operations": help}), nil
}

// Route is how the model reaches an operation that a refusal names.
type Route struct {
	Operation string `json:"operation"`
	Tool      string `json:"tool"`
}

var dottedName = regexp.MustCompile(`[a-z]+\.[a-z_]+`)

// Explain words a refusal for a model, with the routes to the other operations in it that the caller may call.
func (m *Menu) Explain(refused string, e *op.Error, chosen Selection, findAllowed func() []string) (text string, routes []Route) {
	text, routes = fmt.Sprintf("%s: %s", e.Kind, e.Message), []Route{}
	named := slices.DeleteFunc(dottedName.FindAllString(e.Message, -1), func(name string) bool {
		return m.Rows[name] == nil || m.Rows[name] == m.Rows[refused]
	})
	if len(named) == 0 {
		return text, routes
	}
	allowed := findAllowed()
	shown := chosen.Shown(allowed)
	for _, name := range allowed {
		switch {
		case !slices.Contains(named, name):
		case slices.Contains(shown, name):
			routes = append(routes, Route{name, m.Tools[name].Name})
			text += fmt.Sprintf("\nFor %s, use the tool %s.", name, m.Tools[name].Name)
		default:
			routes = append(routes, Route{name, InvokeTool.Name})
			text += fmt.Sprintf("\nFor %s, use the tool invoke with {\"operation\":%[1]q,\"input\":{…}}; describe shows its input.", name)
		}
	}
	return text, routes
}
