package bridge

import (
	"encoding/json"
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
func withRelativePaths(m message) message {
	if m.Method != "tools/call" || m.Params.Name != menu.InvokeTool.Name && !strings.HasPrefix(m.Params.Name, "lock") {
		return m
	}
	rewrite := func(tool string, input []byte) []byte {
		if operation := strings.Replace(strings.ToLower(tool), "_", ".", 1); strings.HasPrefix(operation, "lock.") {
			return repopath.Rewrite(".", operation, menu.Fit(lockInput, input))
		}
		return input
	}
	m.raw = rewriteField(m.raw, "params", func(params []byte) []byte {
		return rewriteField(params, "arguments", func(arguments []byte) []byte {
			if m.Params.Name != menu.InvokeTool.Name {
				return rewrite(m.Params.Name, arguments)
			}
			var invoked struct{ Operation string }
			if json.Unmarshal(arguments, &invoked) != nil || !strings.HasPrefix(strings.ToLower(invoked.Operation), "lock") {
				return arguments
			}
			return rewriteField(menu.Fit(invokeInput, arguments), "input", func(input []byte) []byte { return rewrite(invoked.Operation, input) })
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
