package doors_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
)

type answer struct {
	status int
	header http.Header
	body   string
}

func address(m *nodetest.Member) string { return strings.TrimPrefix(m.URL(), "http://") }

func dialHTTP(t *testing.T, m *nodetest.Member) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", address(m))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

// request writes out a request, such as "POST /v1/whoami". It adds a Host and a length unless headers has them.
func request(line, body string, headers ...string) string {
	head := strings.Join(append([]string{line + " HTTP/1.1"}, headers...), "\r\n")
	if !strings.Contains(head, "\nHost:") {
		head += "\r\nHost: localhost:1234"
	}
	if !strings.Contains(head, "\nContent-Length:") && !strings.Contains(head, "\nTransfer-Encoding:") {
		head += fmt.Sprintf("\r\nContent-Length: %d", len(body))
	}
	return head + "\r\n\r\n" + body
}

func exchange(t *testing.T, conn net.Conn, text string) answer {
	t.Helper()
	go func() { _, _ = io.WriteString(conn, text) }() // a refusal may come before it is all sent
	return receive(t, conn)
}

func receive(t *testing.T, conn net.Conn) answer {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return answer{response.StatusCode, response.Header, string(body)}
}

func ask(t *testing.T, m *nodetest.Member, line, body string, headers ...string) answer {
	t.Helper()
	conn := dialHTTP(t, m)
	defer conn.Close()
	return exchange(t, conn, request(line, body, headers...))
}

func (a answer) expect(t *testing.T, status int, text string) {
	t.Helper()
	if a.status != status || !strings.Contains(a.body, text) {
		t.Errorf("got %d %s, want %d with %s", a.status, a.body, status, text)
	}
}

func bearer(token string) string { return "Authorization: Bearer " + token }

func TestRoutes(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	for _, c := range []struct {
		line, body string
		status     int
		text       string
	}{
		{"GET /", "", 200, "Sign in"},
		{"GET /healthz", "", 200, "ok"},
		{"GET /readyz", "", 200, "ready"},
		{"POST /v1/whoami", "", 200, `"name":"default"`},
		{"POST /v1/memory.stash", `{"key":"k","value":{"z":12345678901234567890,"a":"<b>"}}`, 200, `{`},
		{"POST /v1/memory.retrieve", "\ufeff{\"key\":\"k\"}\r\n", 200, `{"z":12345678901234567890,"a":"<b>"}`},
		{"POST /v1/memory.retrieve", `{"key":"other"}`, 404, `{"error":{"kind":"not_found","message":`},
		{"POST /v1/memory.retrieve", `{"key":`, 400, "not valid JSON"},
		{"POST /v1/memory.retrieve", `{"key":"k","colour":1}`, 400, "colour"},
		{"POST /v1/memory.list?prefix=k", "", 400, "query string"},
		{"POST /v1/identity.list", "", 403, `"kind":"denied"`},
		{"POST /v1/get", "", 404, "no operation"},
		{"POST /v2/whoami", "", 404, `"kind":"not_found"`},
		{"GET /v1/whoami", "", 405, `"kind":"invalid"`},
		{"POST /healthz", "", 405, "use GET"},
	} {
		t.Run(c.line, func(t *testing.T) {
			a := ask(t, m, c.line, c.body, "Content-Type: application/x-www-form-urlencoded")
			a.expect(t, c.status, c.text)
			if a.header.Get("X-Content-Type-Options") != "nosniff" || a.header.Get("Cache-Control") != "no-store" {
				t.Errorf("the headers are %v", a.header)
			}
			if (c.status == 405) != (a.header.Get("Allow") != "") {
				t.Errorf("Allow is %q", a.header.Get("Allow"))
			}
		})
	}
}

func TestTokens(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ask(t, m, "POST /v1/whoami", "", "Authorization: bEaReR  "+m.Admin).expect(t, 200, `"name":"admin"`)
	for _, headers := range [][]string{
		{"Authorization:"}, {bearer("")}, {bearer("wrong")}, {"Authorization: " + m.Admin},
		{"Authorization: Basic " + m.Admin}, {bearer(m.Admin), bearer(m.Admin)},
	} {
		a := ask(t, m, "POST /v1/whoami", "", headers...)
		a.expect(t, 401, `"kind":"unauthenticated"`)
		if a.header.Get("WWW-Authenticate") == "" || strings.Contains(a.body, m.Admin) {
			t.Errorf("%v: %v", headers, a)
		}
	}
}

func TestProxiedCallerIsNotOnLoopback(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	for _, header := range []string{"Forwarded: for=127.0.0.1", "X-Forwarded-For: 127.0.0.1", "X-Real-IP: 127.0.0.1"} {
		ask(t, m, "POST /v1/whoami", "", header).expect(t, 401, "unauthenticated")
		ask(t, m, "POST /v1/whoami", "", header, bearer(m.Admin)).expect(t, 200, "admin")
	}
}

func TestAuditNamesTheDoor(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ask(t, m, "POST /v1/memory.stash", `{"key":"a","value":1}`, "User-Agent: curl/8").expect(t, 200, "")
	ask(t, m, "POST /v1/memory.stash", `{"key":"b","value":1}`, "User-Agent: folkmoot-cli/1").expect(t, 200, "")
	var trail struct{ Items []struct{ Door string } }
	a := ask(t, m, "POST /v1/audit.list", `{"op":"memory.stash"}`, bearer(m.Admin))
	if err := json.Unmarshal([]byte(a.body), &trail); err != nil || fmt.Sprint(trail.Items) != "[{http} {cli}]" {
		t.Errorf("the trail is %s", a.body)
	}
}

func TestWebPagesGetNothing(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t, func(c *node.Config) { c.HTTPHosts = []string{"Moot.Test"} })
	for _, header := range []string{
		"Origin: https://other.test", "Origin: null", "Origin: http://localhost:3000", "Origin: http://localhost", "Origin:",
		"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site",
		"Host: other.test", "Host: localhost.other.test", "Host: 0.0.0.0:1234", "Host: 192.0.2.1",
	} {
		for _, line := range []string{"POST /v1/memory.stash", "OPTIONS /v1/whoami", "OPTIONS *", "GET /", "GET /healthz", "GET /readyz", "GET //x"} {
			a := ask(t, m, line, `{"key":"k","value":1}`, header, bearer(m.Admin))
			if a.status != 403 || a.header.Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%s with %s: %v", line, header, a)
			}
		}
	}
	ask(t, m, "POST /v1/memory.list", "", bearer(m.Admin)).expect(t, 200, `"items":[]`)
	ask(t, m, "GET /", "", "Host: other.test").expect(t, 403, "--http-host")

	for _, header := range []string{
		"Origin: http://localhost:1234", "Sec-Fetch-Site: same-origin", "Sec-Fetch-Site: none",
		"Host: LOCALHOST", "Host: [::1]:80", "Host: " + address(m), "Host: moot.test.:443",
	} {
		if a := ask(t, m, "POST /v1/whoami", "", header); a.status != 200 {
			t.Errorf("with %s: %v", header, a)
		}
	}
}

func TestSizeLimits(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t, func(c *node.Config) { c.MaxValueSize = 1 << 20 })
	const chunk = 3 << 20
	ask(t, m, "POST /v1/whoami", "", "Content-Length: 999999999999").expect(t, 413, "--max-value-size")
	unfinished := fmt.Sprintf("%x\r\n%s", chunk, strings.Repeat(" ", chunk))
	ask(t, m, "POST /v1/whoami", unfinished, "Transfer-Encoding: chunked").expect(t, 413, `"kind":"too_large"`)
	ask(t, m, "GET /", "", "X-Filler: "+strings.Repeat("x", 40<<10)).expect(t, 431, "")
	exchange(t, dialHTTP(t, m), "SET a 1\r\n\r\n").expect(t, 400, "")
	ask(t, m, "POST /v1/whoami", strings.Repeat(" ", 2<<20)).expect(t, 200, "default")
}

func TestConnectionLimit(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t, func(c *node.Config) { c.MaxConnections = 2 })
	first, second := dialHTTP(t, m), dialHTTP(t, m)
	exchange(t, second, request("GET /healthz", "")).expect(t, 200, "ok")
	ask(t, m, "GET /healthz", "").expect(t, 503, "--max-connections")
	exchange(t, first, request("GET /healthz", "")).expect(t, 200, "ok")

	first.Close()
	nodetest.Eventually(t, "a freed connection is given out", func() bool { return ask(t, m, "GET /healthz", "").status == 200 })
}

func TestNotReadyWithoutAMajority(t *testing.T) {
	t.Parallel()
	members := nodetest.StartCluster(t, 3).Members
	members[1].Stop()
	members[2].Stop()
	nodetest.Eventually(t, "the last member is not ready", func() bool { return ask(t, members[0], "GET /readyz", "").status == 503 })
	ask(t, members[0], "GET /readyz", "").expect(t, 503, `"kind":"unavailable"`)
	ask(t, members[0], "GET /healthz", "").expect(t, 200, "ok")
}
