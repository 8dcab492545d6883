package doors_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
)

func TestTheTokenIsCheckedOnEveryRequest(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	anonymous := open(t, m, "")
	contains(t, anonymous.ask("tools/call", `{"name":"whoami"}`), `"name":"default"`)
	ada := open(t, m, m.Agent("ada", "contributor"))
	refusal, header := anonymous.post(greeting)
	contains(t, refusal+header.Get("WWW-Authenticate"), "401", "Bearer")

	thief := ada
	for token, status := range map[string]string{m.Agent("eve", "contributor"): "404", "": "401", "wrong": "401"} {
		thief.token = token
		contains(t, thief.ask("ping", "{}"), status)
	}
	contains(t, ada.ask("ping", "{}"), "200 OK")

	stream, err := ada.send(t.Context(), http.MethodGet, "")
	check(t, err)
	defer stream.Body.Close()
	thief.token = m.Do(m.Admin, "identity.rotate", `{"name":"ada"}`)["token"].(string)
	_, err = io.ReadAll(stream.Body) // returns only when the stream ends
	check(t, err)
	contains(t, stream.Status, "200")
	contains(t, ada.ask("ping", "{}"), "401")
	contains(t, thief.ask("ping", "{}"), "404")
}

func TestSessionsAreBoundedAndTimeOut(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ada := m.Agent("ada", "observer")
	other, first := open(t, m, m.Admin), open(t, m, ada)
	m.Clock.Advance(time.Minute)
	var last mcpWire
	for range 100 {
		last = open(t, m, ada)
	}
	contains(t, first.ask("ping", "{}"), "404", "send initialize")
	contains(t, other.ask("ping", "{}"), "200")
	m.Clock.Advance(59 * time.Minute)
	contains(t, last.ask("ping", "{}"), "200")
	m.Clock.Advance(2 * time.Minute)
	contains(t, other.ask("ping", "{}"), "404")

	ended, err := last.send(t.Context(), http.MethodDelete, "")
	check(t, err)
	check(t, ended.Body.Close())
	contains(t, last.ask("ping", "{}"), "404")
}

func TestALargeBodyIsRefused(t *testing.T) {
	t.Parallel()
	w := open(t, nodetest.Start(t, func(c *node.Config) { c.MaxValueSize = 1 << 10 }), "")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, w.url, strings.NewReader(strings.Repeat(" ", 2<<20)))
	check(t, err)
	request.Header.Set("Expect", "100-continue")
	response, err := bearerTransport("").RoundTrip(request)
	check(t, err)
	defer response.Body.Close()
	contains(t, response.Status, "413")
}
