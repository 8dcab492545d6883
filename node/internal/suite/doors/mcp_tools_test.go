package doors_test

import (
	"fmt"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"folkmoot/node/internal/nodetest"
)

const contract = `
roles:
  monthly:
    writes: [plan/month.md, secret.md]
  weekly:
    parent: monthly
    reads: [plan/month.md]
    writes: [plan/week.md]
  reader:
    reads: [plan/week.md]
`

func applyContract(m *nodetest.Member) {
	m.Do(m.Admin, "contract.apply", fmt.Sprintf(`{"content":%q}`, contract))
}

func holder(m *nodetest.Member, role string) string {
	return m.Do(m.Admin, "identity.add", fmt.Sprintf(`{"name":%q,"tier":"contributor","roles":[%[1]q]}`, role))["token"].(string)
}

func TestEachCallerSeesOnlyItsTools(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	applyContract(m)
	const core = "doc_read doc_write lock_acquire lock_release mail_ack mail_inbox mail_send memory_recall memory_remember memory_retrieve memory_stash " +
		"pattern_outcome pattern_search pattern_stage signal_receive signal_send task_add task_claim task_complete task_fail task_release describe invoke"
	tools := func(token, query string) string { return connect(t, m.URL()+"/mcp"+query, token, versions[0]).tools() }
	contributor := m.Agent("c", "contributor")
	for token, want := range map[string]string{
		contributor:              core,
		holder(m, "weekly"):      core,
		holder(m, "reader"):      strings.Replace(core, "doc_write ", "", 1),
		m.Agent("o", "observer"): "doc_read mail_inbox memory_recall memory_retrieve pattern_search signal_receive describe invoke",
	} {
		if got := tools(token, ""); got != want {
			t.Errorf(" got %s\nwant %s", got, want)
		}
	}
	contains(t, tools(m.Agent("v", "validator"), ""), "pattern_promote", "pattern_reject", "queue_list", "conflict_resolve")
	contains(t, tools(contributor, "?tools=Task,doc_append"), "task_renew", "doc_append", "memory_stash")
	contains(t, tools(m.Admin, "?tools=all"), "identity_add")
	if got := tools(m.Agent("s", "steward"), "?tools=all"); strings.Contains(got, "identity_add") || !strings.Contains(got, "audit_list") {
		t.Errorf("an agent that is a steward sees %s", got)
	}
	refusal, _ := mcpWire{t: t, url: m.URL() + "/mcp?tools=tsak", token: contributor}.post(greeting)
	contains(t, refusal, "400", "the sets are ", "all, audit")

	list := open(t, m, contributor).ask("tools/list", "{}")
	if t.Logf("the core has %d bytes", len(list)); len(list) > 14_000 {
		t.Errorf("the core has %d bytes:\n%s", len(list), list)
	}
	contains(t, list, `"cacheScope":"private"`)
}

func TestHintsFollowTheTable(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	list, err := connect(t, m.URL()+"/mcp?tools=agent", "", versions[0]).ListTools(t.Context(), nil)
	check(t, err)
	var hints string
	for _, tool := range list.Tools {
		hints += fmt.Sprintln(tool.Name, tool.Annotations.ReadOnlyHint, *tool.Annotations.DestructiveHint, *tool.Annotations.OpenWorldHint)
	}
	contains(t, hints, "doc_read true false false", "doc_write false true false", "signal_send false false false", "invoke false true true",
		"task_complete false false false", "lock_release false false false", "agent_spawn false false true")
}

func TestToolsRunOperationsAndRefusalsNameTheRoute(t *testing.T) {
	t.Parallel()
	inEachVersion(t, func(t *testing.T, m *nodetest.Member, version string) {
		applyContract(m)
		h := connect(t, m.URL()+"/mcp", holder(m, "weekly"), version)
		const value = `{"z":12345678901234567890,"a":1.0}`
		h.use("memory_stash", `{"key":"k","value":`+value+`,"request_id":"r1"}`)
		contains(t, h.use("memory_retrieve", `{"key":"k"}`), value)
		contains(t, h.use("invoke", `{"operation":"memory.list"}`), `"key":"k"`)
		contains(t, h.use("invoke", `{"operation":"memory_forget","input":{"key":"k"}}`)+h.use("memory_retrieve", `{"key":"k"}`), "ERROR not_found")
		contains(t, h.use("invoke", `{"operation":"memory.forget","key":"k"}`), `ERROR invalid`, `inside "input"`)
		contains(t, h.use("invoke", `{"operation":"cluster.found"}`), "ERROR not_found", "describe")
		contains(t, h.use("memory_stash", `{"kye":"k"}`), `ERROR invalid: unknown field "kye"`)
		contains(t, h.use("doc_write", `{"path":"plan/month.md","content":"x"}`), "ERROR denied", `use the tool invoke with {"operation":"proposal.open"`)
		contains(t, h.use("doc_read", `{"path":"secret.md"}`), "ERROR denied", "use the tool mail_send")

		contains(t, h.use("pattern_promote", `{"id":"p"}`), "ERROR denied", "validator")
		m.WantTrail(`{"op":"pattern.promote"}`, `[{"actor":"weekly","outcome":"denied","door":"mcp"}]`)
		if _, err := h.CallTool(t.Context(), &sdk.CallToolParams{Name: "nothing"}); err == nil {
			t.Error("an unknown tool is no protocol error")
		}

		if all := h.use("describe", `{}`); !strings.Contains(all, "task.renew") || strings.Contains(all, `"pattern.promote"`) {
			t.Errorf("describe lists %s", all)
		}
		contains(t, h.use("describe", `{"operation":"pattern_stage"}`), `"allowed":true`, `"embedding"`, `"request_id"`, `"output"`)
	})
}

func TestToolsTakeWhatHasOneReading(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	h := connect(t, m.URL()+"/mcp", m.Agent("c", "contributor"), versions[0])
	for _, c := range []struct{ tool, arguments, want string }{
		{"task_add", `{"team":"t","type":7,"max_attempts":" 5","wait_for_previous":true}`, `"max_attempts":5`},
		{"task_add", `{"team":"t","type":"x","max_attempts":2.0,"depends_on":"task_1"}`, `"depends_on":["task_1"]`},
		{"lock_acquire", `{"paths":"[\"a\",\"b\"]","shared":"True"}`, `"paths":["a","b"],"shared":true`},
		{"invoke", `{"operation":"lock.acquire","input":"{\"paths\":\"c d\"}","wait_for_previous":false}`, `"paths":["c d"]`},
		{"describe", `{"operation":"whoami","wait_for_previous":true}`, `"allowed":true`},
		{"memory_remember", `{"text":"5","tags":[2027],"embedding":"[\"0.5\", 1]"}`, `"id"`},

		{"lock_acquire", `{"paths":"e, f"}`, "ERROR invalid: paths must be a list"},
		{"lock_acquire", `{"paths":"['e']"}`, "ERROR invalid: paths must be a list"},
		{"lock_acquire", `{"paths":"e","shared":"yes"}`, "ERROR invalid: shared must be true or false"},
		{"lock_acquire", `{"paths":"e","paths":"f"}`, "appears twice"},
		{"task_add", `{"team":"t","type":"x","max_attempts":"2.5"}`, "ERROR invalid: max_attempts must be a whole number"},
		{"task_claim", `{"team":"t","wait_for":"5s"}`, `ERROR invalid: unknown field "wait_for"`},
	} {
		contains(t, h.use(c.tool, c.arguments), c.want)
	}
	// A field that takes any JSON has taken it as it is.
	for _, value := range []string{`"5"`, `"[\"a\"]"`, `[1.0,["x"]]`, `{"z":1.0,"wait_for_previous":true}`} {
		h.use("memory_stash", `{"key":"k","private":"false","value":`+value+`}`)
		contains(t, h.use("memory_retrieve", `{"key":"k"}`), `"value":`+value)
	}
}

func TestEveryFieldOfEveryToolHasAType(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	list, err := connect(t, m.URL()+"/mcp?tools=all", m.Admin, versions[0]).ListTools(t.Context(), nil)
	check(t, err)
	var inspect func(path string, schema any)
	inspect = func(path string, schema any) {
		s, _ := schema.(map[string]any)
		if s["type"] == nil {
			t.Errorf("%s has no type", path)
		} else if strings.Contains(fmt.Sprint(s["type"]), "array") {
			inspect(path+"[]", s["items"])
		}
		properties, _ := s["properties"].(map[string]any)
		for name, property := range properties {
			inspect(path+"."+name, property)
		}
	}
	for _, tool := range list.Tools {
		inspect(tool.Name, tool.InputSchema)
	}
}
