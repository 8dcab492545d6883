package doors_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"folkmoot/node/internal/nodetest"
)

// versions are the last with sessions, and the first without.
var versions = []string{"2025-11-25", "2026-07-28"}

func inEachVersion(t *testing.T, test func(t *testing.T, m *nodetest.Member, version string)) {
	for _, version := range versions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(t, nodetest.Start(t), version)
		})
	}
}

var check = nodetest.Must

func contains(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("want %s in %.1000s", want, got)
		}
	}
}

type bearerTransport string

func (token bearerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r = r.Clone(r.Context()); token != "" {
		r.Header.Set("Authorization", "Bearer "+string(token))
	}
	r.Close = true
	return http.DefaultTransport.RoundTrip(r)
}

// host is the Go SDK's client, and the notifications that it has had.
type host struct {
	*sdk.ClientSession
	t *testing.T

	mu    sync.Mutex
	heard []string
}

func connect(t *testing.T, endpoint, token, version string) *host {
	t.Helper()
	h := &host{t: t}
	client := sdk.NewClient(&sdk.Implementation{Name: "test"}, &sdk.ClientOptions{
		ToolListChangedHandler:     func(context.Context, *sdk.ToolListChangedRequest) { h.hear("tools") },
		ResourceListChangedHandler: func(context.Context, *sdk.ResourceListChangedRequest) { h.hear("resources") },
		ResourceUpdatedHandler:     func(_ context.Context, r *sdk.ResourceUpdatedNotificationRequest) { h.hear(r.Params.URI) },
	})
	transport := &sdk.StreamableClientTransport{Endpoint: endpoint, HTTPClient: &http.Client{Transport: bearerTransport(token)}}
	var err error
	h.ClientSession, err = client.Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	check(t, err)
	t.Cleanup(func() { _ = h.Close() })
	if got := h.InitializeResult().ProtocolVersion; got != version {
		t.Fatalf("asked for %s, and got %s", version, got)
	}
	return h
}

func (h *host) hear(what string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.heard = append(h.heard, what)
}

func (h *host) hasHeard(what string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Contains(h.heard, what)
}

// await repeats a change until it is announced, since the client does not say when it listens.
func (h *host) await(what string, change func()) {
	h.t.Helper()
	nodetest.Eventually(h.t, "the host hears of "+what, func() bool { change(); return h.hasHeard(what) })
}

func (h *host) tools() string {
	h.t.Helper()
	list, err := h.ListTools(h.t.Context(), nil)
	check(h.t, err)
	var names []string
	for _, tool := range list.Tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

// use returns a tool's text, after "ERROR " if it is a refusal.
func (h *host) use(tool, arguments string) string {
	h.t.Helper()
	result, err := h.CallTool(h.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	check(h.t, err)
	if result.StructuredContent == nil {
		h.t.Errorf("%s has no structured result", tool)
	}
	if result.IsError {
		return "ERROR " + result.Content[0].(*sdk.TextContent).Text
	}
	return result.Content[0].(*sdk.TextContent).Text
}

// mcpWire is a session spoken by hand.
type mcpWire struct {
	t                   *testing.T
	url, token, session string
}

const greeting = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`

func open(t *testing.T, m *nodetest.Member, token string) mcpWire {
	t.Helper()
	w := mcpWire{t: t, url: m.URL() + "/mcp", token: token}
	_, header := w.post(greeting)
	if w.session = header.Get("Mcp-Session-Id"); w.session == "" {
		t.Fatal("no session was opened")
	}
	return w
}

func (w mcpWire) send(ctx context.Context, method, body string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, w.url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Mcp-Session-Id": {w.session}}
	return bearerTransport(w.token).RoundTrip(request)
}

// post returns the status and the body.
func (w mcpWire) post(body string) (string, http.Header) {
	w.t.Helper()
	response, err := w.send(w.t.Context(), http.MethodPost, body)
	check(w.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(w.t, err)
	return response.Status + " " + string(text), response.Header
}

func (w mcpWire) ask(method, params string) string {
	w.t.Helper()
	answer, _ := w.post(`{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + params + `}`)
	return answer
}
