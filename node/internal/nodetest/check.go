package nodetest

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// Must ends the test if there is an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantSame reports each item that only one of two lists has, by that list's format.
func WantSame(t testing.TB, first, second []string, onlyFirst, onlySecond string) {
	t.Helper()
	report := func(items, others []string, format string) {
		t.Helper()
		for _, item := range items {
			if !slices.Contains(others, item) {
				t.Errorf(format, item)
			}
		}
	}
	report(first, second, onlyFirst)
	report(second, first, onlySecond)
}

// Object returns a JSON object, given its names and values in turn.
func Object(pairs ...any) string {
	fields := map[string]any{}
	for i := 0; i < len(pairs); i += 2 {
		fields[pairs[i].(string)] = pairs[i+1]
	}
	text, _ := json.Marshal(fields)
	return string(text)
}

// Want runs an operation whose result must hold the given JSON: an object may
// have further fields, but a list must have exactly these items.
func (m *Member) Want(token, operation, input, want string) map[string]any {
	m.t.Helper()
	var wanted any
	if err := json.Unmarshal([]byte(want), &wanted); err != nil {
		m.t.Fatalf("the expectation %s: %v", want, err)
	}
	got := m.Do(token, operation, input)
	if !holds(got, wanted) {
		text, _ := json.Marshal(got)
		m.t.Fatalf("%s %s on %s\n got %.2000s\nwant %s", operation, input, m.Name(), text, want)
	}
	return got
}

// WantError runs an operation that must fail with that kind, and a message that has the given words.
func (m *Member) WantError(token, operation, input, kind, words string) {
	m.t.Helper()
	if err := m.Refused(token, operation, input); err.Kind != kind || !strings.Contains(err.Message, words) {
		m.t.Errorf("%s %.200s on %s\n got %s: %s\nwant %s: …%s…", operation, input, m.Name(), err.Kind, err.Message, kind, words)
	}
}

// Trail waits until the audit trail has at least n records that pass the filter, and returns them.
func (m *Member) Trail(filter string, n int) (records []any) {
	m.t.Helper()
	Eventually(m.t, "the audit trail has "+filter, func() bool {
		records = m.Do(m.Admin, "audit.list", filter)["items"].([]any)
		return len(records) >= n
	})
	return records
}

// WantTrail waits for as many records as the JSON list want has, and compares them as Want does.
func (m *Member) WantTrail(filter, want string) {
	m.t.Helper()
	var wanted []any
	if err := json.Unmarshal([]byte(want), &wanted); err != nil {
		m.t.Fatalf("the expectation %s: %v", want, err)
	}
	m.Trail(filter, len(wanted))
	m.Want(m.Admin, "audit.list", filter, `{"items":`+want+`}`)
}

func holds(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		fields, ok := got.(map[string]any)
		for name, value := range want {
			ok = ok && holds(fields[name], value)
		}
		return ok
	case []any:
		items, ok := got.([]any)
		ok = ok && len(items) == len(want)
		for i, item := range want {
			ok = ok && holds(items[i], item)
		}
		return ok
	}
	return got == want
}
