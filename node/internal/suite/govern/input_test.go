package govern_test

import (
	"strings"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op"
)

func TestBadInputNamesItsCause(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t, func(c *node.Config) { c.MaxValueSize = 1 << 10 })
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for _, c := range []struct {
		input string
		kind  op.Kind
		words string
	}{
		{`{"key":"k","value":1`, op.KindInvalid, "not valid JSON"},
		{`{"key":"k","value":1} {}`, op.KindInvalid, "not valid JSON"},
		{`{"key":"k","value":1,}`, op.KindInvalid, "not valid JSON"},
		{`{"key":"k" "value":1}`, op.KindInvalid, "not valid JSON"},
		{`{"key":"k","value":[1}}`, op.KindInvalid, "not valid JSON"},
		{`{"key":"k","value":1]`, op.KindInvalid, "not valid JSON"},
		{`["k",1]`, op.KindInvalid, "JSON object"},
		{`{"key":"k","value":1,"tll":5}`, op.KindInvalid, `unknown field "tll"; memory.stash takes key, value, ttl`},
		{`{"Key":"k","value":1}`, op.KindInvalid, `unknown field "Key"`},
		{`{"key":"k","value":1,"key":"j"}`, op.KindInvalid, "twice"},
		{"{\"key\":\"caf\xe9\",\"value\":1}", op.KindInvalid, "UTF-8"},
		{`{"value":1}`, op.KindInvalid, "needs key"},
		{`{"key":"k"}`, op.KindInvalid, "needs value"},
		{`{"key":7,"value":1}`, op.KindInvalid, "key must be a string"},
		{`{"key":"k","value":1,"private":"yes"}`, op.KindInvalid, "true or false"},
		{`{"key":"k","value":1,"ttl":0}`, op.KindInvalid, "between a millisecond"},
		{`{"key":"k","value":1,"ttl":1e300}`, op.KindInvalid, "100 years"},
		{`{"key":"k","value":1,"ttl":-5}`, op.KindInvalid, "not negative"},
		{`{"key":"k","value":1,"ttl":"NaN"}`, op.KindInvalid, "duration"},
		{`{"key":"k","value":1,"ttl":"1 week"}`, op.KindInvalid, `"7d"`},
		{`{"key":"k","value":1,"subjects":["a\u0000b"]}`, op.KindInvalid, "one line"},
		{`{"key":"k","value":1,"subjects":[null]}`, op.KindInvalid, "empty item"},
		{`{"key":"k","value":1,"subjects":["a"` + strings.Repeat(`,"a"`, 100) + `]}`, op.KindTooLarge, "101 items"},
		{`{"key":"k","value":` + nested(op.MaxJSONDepth+1) + `}`, op.KindTooLarge, "100 levels"},
		{`{"key":"` + strings.Repeat("k", op.MaxKeyBytes+1) + `","value":1}`, op.KindTooLarge, "65536"},
		{`{"key":"k","value":"` + strings.Repeat("v", 1<<10) + `"}`, op.KindTooLarge, "--max-value-size"},
	} {
		_, err := m.Post("", "memory.stash", c.input)
		if got := op.AsError(err); got == nil || got.Kind != c.kind || !strings.Contains(got.Message, c.words) {
			t.Errorf("%.60s\n got %v\nwant %s: …%s…", c.input, got, c.kind, c.words)
		}
	}
	m.Want("", "memory.list", ``, `{"items":[]}`)

	for _, input := range []string{
		"\ufeff{\r\n  \"key\": \"k\",\r\n\r\n  \"value\": 1, \"ttl\": null\r\n}\r\n",
		`{"key":"k","value":` + nested(op.MaxJSONDepth) + `}`,
		`{"key":"k","value":"\"` + strings.Repeat("[", 200) + `"}`,
	} {
		if _, err := m.Post("", "memory.stash", input); err != nil {
			t.Errorf("%.60q: %v", input, err)
		}
	}
	for _, name := range []string{"new", "idx", "-a", "a b", "a/b", "é", strings.Repeat("n", op.MaxNameBytes+1)} {
		m.WantError("", "session.create", `{"name":"`+name+`"}`, "invalid", "name")
	}
}

func TestDurationsAsPeopleWriteThem(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	for ttl, want := range map[string]time.Duration{
		`90`: 90 * time.Second, `"90"`: 90 * time.Second, `"90s"`: 90 * time.Second, `1.5`: 1500 * time.Millisecond,
		`"250ms"`: 250 * time.Millisecond, `"24H"`: 24 * time.Hour, `"7d"`: 168 * time.Hour, `"1d12h30m"`: 36*time.Hour + 30*time.Minute,
	} {
		m.Want("", "memory.stash", `{"key":"k","value":1,"ttl":`+ttl+`}`, `{"expires_at":"`+nodetest.Epoch.Add(want).Format(time.RFC3339Nano)+`"}`)
	}
}

func TestARequestIDIsAppliedOnceForAnHour(t *testing.T) {
	t.Parallel()
	members := nodetest.StartCluster(t, 3).Members
	m := members[0]
	ann, bob := m.Agent("ann", "contributor"), m.Agent("bob", "contributor")
	for _, member := range members {
		member.Want(ann, "signal.send", `{"type":"t","data":{"a":1},"request_id":"r"}`, `{"id":"1"}`)
	}
	m.Want(ann, "signal.send", `{"request_id":"r", "data":{ "a": 1 }, "type":"t"}`, `{"id":"1"}`)
	m.WantError(ann, "signal.send", `{"type":"other","request_id":"r"}`, "conflict", "another input")
	m.Want(bob, "signal.send", `{"type":"t","request_id":"r"}`, `{"id":"2"}`)
	m.WantTrail(`{"op":"signal.send","actor":"ann","outcome":"ok"}`, `[{"door":"go"}]`)

	// A failure is not remembered, and a secret is not kept.
	m.WantError(ann, "session.add", `{"session":"s","agent":"bob","request_id":"add"}`, "not_found", "session")
	m.Do(ann, "session.create", `{"name":"s"}`)
	m.Do(ann, "session.add", `{"session":"s","agent":"bob","request_id":"add"}`)
	token := m.Do(m.Admin, "identity.add", `{"name":"eve","request_id":"eve"}`)["token"].(string)
	m.Want(m.Admin, "identity.add", `{"name":"eve","request_id":"eve"}`, `{"name":"eve","token":null}`)
	m.Do(token, "whoami", ``)

	m.Clock.Advance(time.Hour)
	m.Want(ann, "signal.send", `{"type":"other","request_id":"r"}`, `{"id":"3"}`)
}
