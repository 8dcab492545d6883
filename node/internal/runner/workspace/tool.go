package workspace

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/google/jsonschema-go/jsonschema"
)

const (
	maxArguments = 4 << 20
	maxResult    = 64 << 10
)

// tool takes both the schema and the checking of arguments from the type In.
func tool[In any](name, description string, run func(context.Context, Turn, In) (string, error)) Tool {
	schema := must(jsonschema.For[In](nil))
	rules := must(schema.Resolve(nil))
	return Tool{
		Name: name, Description: description, Schema: schema,
		Run: func(ctx context.Context, turn Turn, arguments json.RawMessage) (string, error) {
			if err := ctx.Err(); err != nil {
				return "", err
			}
			if len(arguments) > maxArguments {
				return "", fmt.Errorf("the arguments of %s are over %d MiB; do it in parts", name, maxArguments>>20)
			}
			var in In
			if err := decode(arguments, rules, &in); err != nil {
				return "", fmt.Errorf("the arguments do not fit the schema of %s: %.300s", name, err.Error())
			}
			return run(ctx, turn, in)
		},
	}
}

func decode(arguments []byte, rules *jsonschema.Resolved, in any) error {
	if len(bytes.TrimSpace(arguments)) == 0 {
		arguments = []byte("{}")
	}
	var given map[string]any
	if err := json.Unmarshal(arguments, &given); err != nil {
		return err
	}
	// Models often write null for an argument that they leave out.
	maps.DeleteFunc(given, func(_ string, value any) bool { return value == nil })
	if err := rules.Validate(given); err != nil {
		return err
	}
	return json.Unmarshal(arguments, in)
}

// must is for what can fail only through a mistake in this package's types.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
