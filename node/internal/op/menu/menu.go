// Package menu is the operation table as a model's tools, for the MCP door and the runner.
package menu

import (
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/schema"
)

var (
	core = []string{
		"memory.remember", "memory.recall", "memory.stash", "memory.retrieve",
		"signal.send", "signal.receive", "pattern.search", "pattern.stage", "pattern.outcome",
		"task.add", "task.claim", "task.complete", "task.fail", "task.release", "lock.acquire", "lock.release",
		"doc.read", "doc.write", "mail.send", "mail.inbox", "mail.ack",
	}
	// review comes unasked to a caller who may call its first operation.
	review = []string{"pattern.promote", "pattern.reject", "pattern.get", "queue.list", "conflict.show", "conflict.resolve"}

	// rareFields are left to describe, to spare the model's context. A tool still takes them.
	rareFields = []string{"request_id", "if_seen", "embedding", "keep", "max_attempts"}
	// rareIn are further such fields, by operation.
	rareIn = map[string][]string{
		"doc.read":        {"version"},
		"lock.acquire":    {"ttl"},
		"lock.release":    {"reason"},
		"mail.inbox":      {"state", "limit"},
		"memory.recall":   {"agent", "session", "thread", "tags", "until"},
		"memory.remember": {"session", "thread", "speaker", "at", "ttl"},
		"pattern.search":  {"type", "tags", "status", "after"},
		"pattern.stage":   {"id", "context", "tags", "ttl"},
		"signal.receive":  {"limit"},
		"signal.send":     {"ttl"},
		"task.claim":      {"lease"},
	}
)

// Tool is what a model is told of one.
type Tool struct {
	Name, Description string
	Schema            *jsonschema.Schema
	// These are as in op.Row.
	Writes, OnlyAdds, OpenWorld bool
}

// Menu has a tool for each native operation.
type Menu struct {
	Rows  map[string]*op.Row  // by the name of the operation, and of its tool
	Tools map[string]Tool     // by operation
	Sets  map[string][]string // of operations

	inputs map[string]*jsonschema.Schema // by operation, with the fields that its tool leaves out
}

// New makes the menu of a catalog.
func New(catalog *op.Catalog) *Menu {
	m := &Menu{
		Rows: map[string]*op.Row{}, Tools: map[string]Tool{}, Sets: map[string][]string{"core": core, "review": review},
		inputs: map[string]*jsonschema.Schema{},
	}
	for _, row := range catalog.Rows {
		if row.Native == nil {
			continue
		}
		tool := toolOf(row)
		m.Rows[row.Name], m.Rows[tool.Name], m.Tools[row.Name] = row, row, tool
		m.inputs[row.Name] = schema.Input(row)
		prefix, _, _ := strings.Cut(row.Name, ".")
		m.Sets[prefix], m.Sets["all"] = append(m.Sets[prefix], row.Name), append(m.Sets["all"], row.Name)
	}
	return m
}

// ToolName returns the name of an operation's tool.
func ToolName(operation string) string { return strings.ReplaceAll(operation, ".", "_") }

func toolOf(row *op.Row) Tool {
	brief := schema.Input(row)
	brief.AdditionalProperties = nil // or a host would refuse the fields that are left out
	for _, f := range row.Native.Input {
		p := brief.Properties[f.Name]
		p.Minimum, p.Maximum = nil, nil // a refusal states them
		if !f.Required && (slices.Contains(rareFields, f.Name) || slices.Contains(rareIn[row.Name], f.Name)) {
			delete(brief.Properties, f.Name)
		} else if f.Type == op.TypeDuration || f.Type == op.TypePriority {
			p.Type, p.Types = "string", nil // some models take only one type
		}
	}
	if row.Name == inbox || row.Name == signals {
		brief.Properties["wait"].Description = "wait this long for one that you have not been shown" // see Bookmarks
	}
	typeAnyJSON(brief)
	return Tool{ToolName(row.Name), row.Help, brief, row.Writes, row.Adds, row.OpenWorld}
}

// typeAnyJSON lists the types of each field that takes any JSON. Given no type, llama.cpp refuses
// the request, and Ollama passes an object on as a string. OpenAI refuses an array without items.
func typeAnyJSON(s *jsonschema.Schema) {
	if s.Type == "" && s.Types == nil {
		items := []string{"object", "string", "number", "boolean"}
		s.Types, s.Items = append(items, "array"), &jsonschema.Schema{Types: items}
	}
	if s.Items != nil {
		typeAnyJSON(s.Items)
	}
	for _, property := range s.Properties {
		typeAnyJSON(property)
	}
}

// Selection is the operations that are wanted as tools, beyond the default.
type Selection map[string]bool

// Shown returns those of the allowed operations that are tools.
func (chosen Selection) Shown(allowed []string) []string {
	reviews := slices.Contains(allowed, review[0])
	return slices.DeleteFunc(slices.Clone(allowed), func(name string) bool {
		return !chosen[name] && !slices.Contains(core, name) && (!reviews || !slices.Contains(review, name))
	})
}

// Allowed is the result of operation.list.
type Allowed op.List[struct{ Name string }]

// Names returns the operations that the caller may call.
func (a Allowed) Names() (names []string) {
	for _, item := range a.Items {
		names = append(names, item.Name)
	}
	return names
}
