package team_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"folkmoot/node/internal/catalog"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op/schema"
)

var operations = catalog.New()

var object = nodetest.Object

func validate(s *jsonschema.Schema, value any) error {
	resolved, err := s.Resolve(nil)
	if err != nil {
		return err
	}
	return resolved.Validate(value)
}

// do runs an operation, and holds its input and result to their schemas.
func do(t *testing.T, m *nodetest.Member, token, operation, input string) map[string]any {
	t.Helper()
	var given any
	if err := json.Unmarshal([]byte(input), &given); err != nil {
		t.Fatal(err)
	}
	result, row := m.Do(token, operation, input), operations.Row(operation)
	if err := validate(schema.Input(row), given); err != nil {
		t.Errorf("the input of %s: %v", operation, err)
	}
	if err := validate(schema.Output(row), result); err != nil {
		t.Errorf("the result of %s: %v", operation, err)
	}
	return result
}

// follower reads events for one caller.
type follower struct {
	t            *testing.T
	m            *nodetest.Member
	token, after string
}

func follow(t *testing.T, m *nodetest.Member, token string) *follower {
	t.Helper()
	return &follower{t, m, token, m.Want(token, "event.list", "", `{"items":[],"reset":false}`)["next"].(string)}
}

// want checks the events since the last call, as "kind:name kind:name".
func (f *follower) want(format string, args ...any) {
	f.t.Helper()
	page := do(f.t, f.m, f.token, "event.list", object("after", f.after))
	var got []string
	for _, item := range page["items"].([]any) {
		e := item.(map[string]any)
		got = append(got, fmt.Sprint(e["kind"], ":", e["name"]))
	}
	if want := fmt.Sprintf(format, args...); strings.Join(got, " ") != want || page["reset"] != false {
		f.t.Errorf("got the events %q (reset %v), want %q", got, page["reset"], want)
	}
	f.after = page["next"].(string)
}
