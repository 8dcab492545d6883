package doors_test

import (
	"fmt"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"folkmoot/node/internal/nodetest"
)

func (h *host) read(uri string) string {
	result, err := h.ReadResource(h.t.Context(), &sdk.ReadResourceParams{URI: uri})
	if err != nil {
		return "ERROR " + err.Error()
	}
	return result.Contents[0].Text
}

func TestResourcesAreWhatTheCallerMayRead(t *testing.T) {
	t.Parallel()
	inEachVersion(t, func(t *testing.T, m *nodetest.Member, version string) {
		applyContract(m)
		monthly := holder(m, "monthly")
		h := connect(t, m.URL()+"/mcp", holder(m, "weekly"), version)
		write := func(path string) { m.Do(monthly, "doc.write", fmt.Sprintf(`{"path":%q,"content":"Ship it."}`, path)) }
		write("secret.md")
		const month, secret = "folkmoot://doc/plan/month.md", "folkmoot://doc/secret.md"
		contains(t, h.read(month), "ERROR", "no document")
		_ = h.Subscribe(t.Context(), &sdk.SubscribeParams{URI: secret}) // without sessions, the client hears of no refusal
		check(t, h.Subscribe(t.Context(), &sdk.SubscribeParams{URI: month}))
		h.await(month, func() { write("secret.md"); write("plan/month.md") })
		h.await("resources", func() { write("plan/month.md") })
		if h.hasHeard(secret) || h.hasHeard("tools") {
			t.Error("the host heard of what it may not read, or of tools that did not change")
		}

		m.Do(monthly, "pattern.stage", `{"id":"p1","type":"t","name":"Batch","reasoning":"r","confidence":0.5}`)
		m.Do(m.Admin, "pattern.promote", `{"id":"p1"}`)
		var uris []string
		for r, err := range h.Resources(t.Context(), nil) {
			check(t, err)
			uris = append(uris, r.URI)
		}
		if got := strings.Join(uris, " "); got != "folkmoot://contract "+month+" folkmoot://pattern/p1" {
			t.Errorf("listed %s", got)
		}
		contains(t, h.read(month), "Ship it.")
		contains(t, h.read("folkmoot://contract"), "plan/week.md")
		contains(t, h.read("folkmoot://pattern/p1"), `"validated_by":"admin"`)
		contains(t, h.read(secret), "ERROR", "denied")
		for template, want := range map[string]string{"folkmoot://doc/{+path}": "[plan/month.md]", "folkmoot://pattern/{id}": "[p1]"} {
			offered, err := h.Complete(t.Context(), &sdk.CompleteParams{
				Ref: &sdk.CompleteReference{Type: "ref/resource", URI: template}, Argument: sdk.CompleteParamsArgument{Name: "path", Value: "p"},
			})
			check(t, err)
			contains(t, fmt.Sprint(offered.Completion.Values), want)
		}

		m.Do(m.Admin, "identity.update", `{"name":"weekly","tier":"validator"}`)
		h.await("tools", func() {})
		contains(t, h.tools(), "pattern_promote")
	})
}

func TestResourcesComeInPagesAndAnyPathHasAURI(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	for i := range 101 {
		m.Do(m.Admin, "doc.write", fmt.Sprintf(`{"path":"notes/café 5%% no.%d.md","content":"number %[1]d"}`, i))
	}
	h := connect(t, m.URL()+"/mcp", "", versions[0])
	var uris []string
	for r, err := range h.Resources(t.Context(), nil) {
		check(t, err)
		uris = append(uris, r.URI)
	}
	if len(uris) != 102 {
		t.Fatalf("listed %d resources", len(uris))
	}
	contains(t, h.read(uris[101]), "number 99")
}
