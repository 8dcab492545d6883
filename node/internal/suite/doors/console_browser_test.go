//go:build real

package doors_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

// fillOtherPages adds to an office what its decisions leave empty.
func fillOtherPages(m *nodetest.Member, ann string) {
	const inName = `"><script>x`
	m.Do(ann, "session.create", fields("name", "ward", "purpose", hostile))
	m.Do(ann, "signal.send", fields("session", "s", "type", hostile, "data", map[string]string{hostile: hostile}, "ttl", "1h"))
	m.Do(ann, "memory.remember", fields("text", hostile, "tags", []string{inName}, "thread", inName, "speaker", inName))
	m.Do(ann, "presence.beat", fields("team", "t", "capabilities", []string{hostile}))
	m.Do(ann, "lock.acquire", fields("paths", []string{inName}, "reason", hostile))
	m.Do(m.Admin, "identity.update", fields("name", "ann", "reason", hostile))
	for _, mark := range []string{" ", "x"} {
		m.Do(m.Admin, "doc.write", fields("path", inName+"/"+inName, "content", fmt.Sprintf("# %s\n- [%s] %[1]s\n", hostile, mark), "reason", hostile))
	}
}

func TestRealPeopleDecideInChromium(t *testing.T) {
	m, tokens := startOffice(t)
	tokens["admin"] = m.Admin
	fillOtherPages(m, tokens["ann"])
	clock := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		passed, err := time.ParseDuration(r.FormValue("advance"))
		if err != nil {
			t.Error(err)
		}
		m.Clock.Advance(passed)
	}))
	defer clock.Close()

	runInChromium(t, "browser.js", map[string]any{"origin": m.URL(), "clock": clock.URL, "tokens": tokens, "hostile": hostile})
}

func TestRealStewardsWatchAgentsAndTheTrailInChromium(t *testing.T) {
	c := startClinic(t)
	runInChromium(t, "oversight.js", map[string]any{"origin": c.URL(), "tokens": c.tokens})
}

// balancer passes each request on to a member, with the address that the browser used.
func balancer(next func() *nodetest.Member) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		ErrorLog: log.New(io.Discard, "", 0), // a browser drops many connections, which is no news
		Rewrite: func(r *httputil.ProxyRequest) {
			member, _ := url.Parse(next().URL())
			r.SetURL(member)
			r.Out.Host = r.In.Host
		},
	}
}

// runInChromium runs the tests in a script, which person.js tells of the office.
func runInChromium(t *testing.T, file string, office map[string]any, options ...func(*exec.Cmd)) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("%v; install Chromium, on Debian with `apt-get install chromium fonts-liberation`", err)
	}
	office["chromium"] = chromium
	described, _ := json.Marshal(office)
	ctx := t.Context()
	if deadline, limited := t.Deadline(); limited { // a test binary that times out would leave the browser running
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-15*time.Second))
		defer cancel()
	}
	script := exec.CommandContext(ctx, "node", "--test-reporter=spec", "testdata/"+file)
	script.Env = append(os.Environ(), "OFFICE="+string(described))
	script.Cancel = func() error { return script.Process.Signal(os.Interrupt) } // so that it ends its browser
	script.WaitDelay = 10 * time.Second
	script.Stdout, script.Stderr = t.Output(), t.Output()
	for _, option := range options {
		option(script)
	}
	if err := script.Run(); err != nil {
		t.Fatalf("%v; `make test-real` installs what the script needs", err)
	}
}
