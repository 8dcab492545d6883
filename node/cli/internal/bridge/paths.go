package bridge

import (
	"cmp"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"folkmoot/node/cli/internal/repopath"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/menu"
)

// lockInput is as much of the locks' schemas as it takes to find their paths in what a model sends.
var lockInput = &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{
	"paths": {Type: "array", Items: &jsonschema.Schema{Type: "string"}},
}}

var invokeInput = &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{"input": lockInput}}

// withRelativePaths makes the paths in a call of a lock's tool relative to the repository's root, which only this machine knows.
func (b *Bridge) withRelativePaths(m message) message {
	operation := m.operation()
	if m.Method != "tools/call" || !strings.HasPrefix(operation, "lock.") {
		return m
	}
	rewrite := func(input []byte) []byte {
		return repopath.Rewrite(cmp.Or(b.Dir, "."), operation, menu.Fit(lockInput, input))
	}
	m.raw = rewriteField(m.raw, "params", func(params []byte) []byte {
		return rewriteField(params, "arguments", func(arguments []byte) []byte {
			if m.Params.Name != menu.InvokeTool.Name {
				return rewrite(arguments)
			}
			return rewriteField(menu.Fit(invokeInput, arguments), "input", rewrite)
		})
	})
	return m
}

func rewriteField(object []byte, field string, rewrite func([]byte) []byte) []byte {
	return op.RewriteFields(object, func(name string, value []byte) []byte {
		if name == field {
			return rewrite(value)
		}
		return value
	})
}
