//go:build real

package doors_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"folkmoot/node/internal/nodetest"
)

// The browser is at a follower. The script stops the other one, so that an erasure has to wait for it.
func TestRealAPrivacyOfficerWorksInChromium(t *testing.T) {
	c := nodetest.StartCluster(t, 3)
	c.Members[0].Lead()
	m, away := c.Members[1], c.Members[2]
	control := http.NewServeMux()
	control.HandleFunc("/stop", func(http.ResponseWriter, *http.Request) { away.Stop() })
	control.HandleFunc("/resume", func(http.ResponseWriter, *http.Request) { away.Resume() })
	server := httptest.NewServer(control)
	defer server.Close()
	runInChromium(t, "ward.js", map[string]any{"origin": m.URL(), "control": server.URL, "tokens": startWard(t, m)})
}
