package mcp

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/menu"
)

func toolOf(t menu.Tool) *sdk.Tool {
	return &sdk.Tool{Name: t.Name, Description: t.Description, InputSchema: t.Schema, Annotations: &sdk.ToolAnnotations{
		ReadOnlyHint: !t.Writes, IdempotentHint: !t.Writes, DestructiveHint: new(t.Writes && !t.OnlyAdds),
	}}
}

// choose reads which operations a host wants as tools.
func choose(m *menu.Menu, query url.Values) (menu.Selection, error) {
	chosen := menu.Selection{}
	for parameter, values := range query {
		if parameter != "tools" {
			return nil, op.Invalid("/mcp takes only ?tools=, not %.40q; a token goes in the Authorization header", parameter)
		}
		for name := range strings.FieldsSeq(strings.ReplaceAll(strings.ToLower(strings.Join(values, " ")), ",", " ")) {
			operations := m.Sets[name]
			if row := m.Rows[name]; row != nil {
				operations = []string{row.Name}
			}
			if operations == nil {
				return nil, op.Invalid("there is no tool or set %.80q; the sets are %s", name, strings.Join(slices.Sorted(maps.Keys(m.Sets)), ", "))
			}
			for _, operation := range operations {
				chosen[operation] = true
			}
		}
	}
	return chosen, nil
}
