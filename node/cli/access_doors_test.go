package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"9fans.net/go/plan9"
	ninep "9fans.net/go/plan9/client"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/redistest"
	"folkmoot/node/internal/redisproto"
	"folkmoot/tiers"
)

// door connects for a caller, and returns how to send a row.
type door func(t *testing.T, m *nodetest.Member, c caller) func(*op.Row) verdict

var (
	doors = map[string]door{
		"go": goDoor, "http": httpDoor, "mcp": mcpDoor, "console": consoleDoor, "redis": redisDoor, "multi": multiDoor, "lua": luaDoor,
	}
	speaksRedis = map[string]bool{"redis": true, "multi": true, "lua": true}
)

func goDoor(_ *testing.T, m *nodetest.Member, c caller) func(*op.Row) verdict {
	return func(row *op.Row) verdict {
		_, err := m.Try(c.token, row.Name, probe)
		return named(row, fmt.Sprint(err))
	}
}

// named is judge for a door that may not know the row's name.
func named(row *op.Row, answer string) verdict {
	for _, words := range []string{"there is no operation", "unknown command", "unknown subcommand", "Unknown Redis command"} {
		if strings.Contains(answer, words) {
			return "unheard of"
		}
	}
	return judge(row, answer)
}

type bearer struct {
	token string
	http.RoundTripper
}

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	if r = r.Clone(r.Context()); b.token != "" {
		r.Header.Set("Authorization", "Bearer "+b.token)
	}
	return b.RoundTripper.RoundTrip(r)
}

func webClient(t *testing.T, token string) *http.Client {
	transport := &http.Transport{}
	t.Cleanup(transport.CloseIdleConnections)
	jar, _ := cookiejar.New(nil)
	return &http.Client{Transport: bearer{token, transport}, Jar: jar}
}

// fetch does not wait for the end of an event stream.
func fetch(t *testing.T, client *http.Client, method, address, body string) (status int, text string) {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.Header.Get("Content-Type") == "text/event-stream" {
		return response.StatusCode, ""
	}
	all, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(all)
}

var statuses = map[verdict]int{admitted: http.StatusBadRequest, forbidden: http.StatusForbidden, unknown: http.StatusUnauthorized}

func withStatus(v verdict, status int) verdict {
	if statuses[v] != status {
		return verdict(fmt.Sprint(v, " with status ", status))
	}
	return v
}

func httpDoor(t *testing.T, m *nodetest.Member, c caller) func(*op.Row) verdict {
	client := webClient(t, c.token)
	return func(row *op.Row) verdict {
		status, text := fetch(t, client, http.MethodPost, m.URL()+"/v1/"+row.Name, probe)
		return withStatus(named(row, text), status)
	}
}

func mcpDoor(t *testing.T, m *nodetest.Member, c caller) func(*op.Row) verdict {
	transport := &sdk.StreamableClientTransport{Endpoint: m.URL() + "/mcp", HTTPClient: webClient(t, c.token), DisableStandaloneSSE: true}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	if err != nil && strings.Contains(err.Error(), "Unauthorized") {
		return func(*op.Row) verdict { return unknown }
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return func(row *op.Row) verdict {
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: strings.ReplaceAll(row.Name, ".", "_"), Arguments: json.RawMessage(probe)})
		if err != nil {
			return verdict(err.Error())
		}
		return named(row, result.Content[0].(*sdk.TextContent).Text)
	}
}

var csrfField = regexp.MustCompile(`name="csrf" value="(\w+)"`)

func consoleDoor(t *testing.T, m *nodetest.Member, c caller) func(*op.Row) verdict {
	browser, form := webClient(t, ""), url.Values{"probe": {"x"}}
	if c.token != "" {
		_, page := fetch(t, browser, http.MethodPost, m.URL()+"/sign-in", "token="+c.token)
		form.Set("csrf", csrfField.FindStringSubmatch(page)[1])
	}
	return func(row *op.Row) verdict {
		status, page := fetch(t, browser, http.MethodPost, m.URL()+"/do/"+row.Name, form.Encode())
		if c.token == "" && status == http.StatusUnauthorized { // whatever the policy
			return closed
		}
		return withStatus(named(row, page), status)
	}
}

// words gives a command the fewest arguments that it takes. None is a number, so none waits.
func words(m *nodetest.Member, row *op.Row) []string {
	words := strings.Split(row.Name, "|")
	switch {
	case row.Syntax == nil:
		return append(words, probe)
	case row.Name == "auth":
		return append(words, m.Admin)
	}
	for len(words) < max(redisproto.SyntaxOf(row).Arity, -redisproto.SyntaxOf(row).Arity) {
		words = append(words, "x")
	}
	return words
}

// redisClient starts afresh after a command that changes its connection.
func redisClient(t *testing.T, m *nodetest.Member, c caller, send func(conn *redistest.Conn, row *op.Row, words []string) verdict) func(*op.Row) verdict {
	var conn *redistest.Conn
	return func(row *op.Row) verdict {
		if conn == nil {
			if conn = redistest.Dial(t, m.RedisAddr()); c.token != "" {
				conn.Check("AUTH "+c.token, "OK")
			}
		}
		got := send(conn, row, words(m, row))
		if r := redisproto.SyntaxOf(row); r != nil && (r.Group == "connection" || r.Group == "pubsub" || r.Group == "transactions") {
			_ = conn.Close()
			conn = nil
		}
		return got
	}
}

func ask(conn *redistest.Conn, words ...string) string {
	conn.Send(redistest.Frame(words...))
	return conn.Reply()
}

func redisDoor(t *testing.T, m *nodetest.Member, c caller) func(*op.Row) verdict {
	return redisClient(t, m, c, func(conn *redistest.Conn, row *op.Row, words []string) verdict {
		answer := ask(conn, words...)
		if c.only != "" && strings.Contains(answer, " without MULTI") { // and MULTI is refused
			return closed
		}
		return named(row, answer)
	})
}

func multiDoor(t *testing.T, m *nodetest.Member, c caller) func(*op.Row) verdict {
	return redisClient(t, m, c, func(conn *redistest.Conn, row *op.Row, words []string) verdict {
		if began := ask(conn, "MULTI"); began != "OK" && (row.Tier == tiers.None || c.only != "") {
			return closed
		} else if began != "OK" {
			return judge(row, began)
		}
		queued := ask(conn, words...)
		if row.Name == "quit" {
			return admitted
		}
		switch done := ask(conn, "EXEC"); {
		case strings.Contains(queued, "not allowed inside a transaction"), row.Finish != nil && strings.Contains(done, "cannot run inside"),
			// A transaction that writes needs a contributor, even for a write that an observer may send alone.
			c.Tier == tiers.Observer && row.Writes && queued == "QUEUED" && strings.Contains(done, row.Name+" needs the contributor tier"):
			return closed
		case queued == "QUEUED":
			return judge(row, done)
		case judge(row, queued) == forbidden && !strings.Contains(done, "EXECABORT"):
			return "refused, but the transaction ran"
		}
		return named(row, queued)
	})
}

func luaDoor(t *testing.T, m *nodetest.Member, c caller) func(*op.Row) verdict {
	eval := "EVAL"
	if c.Tier < tiers.Contributor {
		eval = "EVAL_RO"
	}
	return redisClient(t, m, c, func(conn *redistest.Conn, row *op.Row, words []string) verdict {
		answer := ask(conn, append([]string{eval, "return redis.pcall(unpack(ARGV))", "0"}, words...)...)
		switch {
		case c.Tier == tiers.None && row.Tier == tiers.None, c.only != "" && judge(row, answer) == forbidden,
			(row.Syntax == nil || redisproto.SyntaxOf(row).HasFlag("noscript")) && strings.Contains(answer, "not allowed from script"),
			row.Writes && eval == "EVAL_RO" && strings.Contains(answer, "not allowed from read-only scripts"),
			row.Finish != nil && strings.Contains(answer, "cannot run inside"):
			return closed
		}
		return named(row, answer)
	})
}

var (
	thirtyTwoBytes = strings.Repeat("A", 43) + "="
	// streams are the requests that are not one operation, each with the row that decides on it.
	streams = map[string]string{
		"GET /v1/events ":    "event.list",
		"POST /v1/export {}": "export.take",
		`POST /v1/backup {"iterations":1,"salt":"` + thirtyTwoBytes + `","key":"` + thirtyTwoBytes + `"}`: "backup.take",
		`POST /v1/import {"do":"check","file":"` + strings.Repeat("0", 64) + `"}`:                         "import.check",
		`POST /v1/import {"do":"begin","file":"` + strings.Repeat("0", 64) + `","dry_run":true}`:          "import.begin",
		`POST /v1/import {"do":"apply","file":"` + strings.Repeat("0", 64) + `","dry_run":true}`:          "import.apply",
	}
)

func walkStreams(t *testing.T, m *nodetest.Member, table *op.Catalog, c caller) {
	client := webClient(t, c.token)
	for request, name := range streams {
		parts, row := strings.SplitN(request, " ", 3), table.Row(name)
		if status, text := fetch(t, client, parts[0], m.URL()+parts[1], parts[2]); status == http.StatusOK {
			c.check(t, row, admitted)
		} else {
			c.check(t, row, withStatus(judge(row, text), status))
		}
	}
}

func furnishFiles(m *nodetest.Member) {
	m.Do(m.Admin, "session.create", `{"name":"s"}`)
	m.Do(m.Admin, "agent.create", `{"session":"s","name":"a"}`)
	m.Do(m.Admin, "doc.write", `{"path":"a.md","content":"# A\n"}`)
}

// walkFiles opens every file that the caller sees. The tree names no row, so the audit trail says which ran.
func walkFiles(t *testing.T, m *nodetest.Member, table *op.Catalog, c caller) {
	conn, err := ninep.Dial("tcp", m.NinePAddr())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	tree, err := conn.Attach(nil, "someone", c.token)
	if c.Tier == tiers.None && c.only == "" || err != nil {
		c.check(t, table.Row("whoami"), judge(table.Row("whoami"), fmt.Sprint(err)))
		return
	}
	var visit func(dir string)
	visit = func(dir string) {
		f, err := tree.Open(dir, plan9.OREAD)
		if err != nil {
			return // a session of others
		}
		entries, _ := f.Dirreadall()
		for _, entry := range entries {
			switch path := strings.TrimPrefix(dir+"/"+entry.Name, "/"); {
			case entry.Mode&plan9.DMDIR == 0:
				tryFile(t, tree, path, c)
			case dir != "session" || entry.Name == "s":
				visit(path)
			}
		}
	}
	if visit(""); c.token == "" {
		return // the trail takes only so many failures of callers with no token
	}

	ran := map[verdict]int{}
	_, _ = tree.Stat("pattern/last") // its record follows the others
	nodetest.Eventually(t, "the trail has the last read", func() bool {
		return len(m.Do(m.Admin, "audit.list", `{"op":"pattern.get","resource":"pattern:last","actor":"`+c.Name+`"}`)["items"].([]any)) > 0
	})
	for filter := `{"actor":"` + c.Name + `","limit":1000}`; filter != ""; {
		page := m.Do(m.Admin, "audit.list", filter)
		for _, item := range page["items"].([]any) {
			record := item.(map[string]any)
			if row := table.Row(record["op"].(string)); row != nil && record["door"] == op.DoorFiles {
				if ran[c.due(row)]++; c.due(row) != admitted && record["outcome"] != string(op.KindDenied) {
					t.Errorf("%s for %s: %s", row.Name, c.Name, record["outcome"])
				}
			}
		}
		if filter = ""; page["next"] != nil && page["next"] != "" {
			filter = fmt.Sprintf(`{"actor":%q,"limit":1000,"after":%q}`, c.Name, page["next"])
		}
	}
	if ran[admitted] == 0 || c.Tier == tiers.Observer && ran[forbidden] == 0 {
		t.Errorf("the walk tried too little: %v", ran)
	}
}

func tryFile(t *testing.T, tree *ninep.Fsys, path string, c caller) {
	if f, err := tree.Open(path, plan9.OREAD); err == nil && !strings.HasSuffix(path, "wait") && path != "generate" {
		_, _ = io.ReadAll(f)
	}
	text := cmp.Or(map[string]string{"name": "s", "ctl": "stop", "cfg": "max_steps=2", "env": "A=1", "new": "name=" + c.Name}[path[strings.LastIndex(path, "/")+1:]], "text")
	f, err := tree.Open(path, plan9.OWRITE|plan9.OTRUNC)
	if err == nil {
		_, err = io.WriteString(f, text+"\n")
		err = cmp.Or(err, f.Close())
	}
	if err == nil && c.Tier == tiers.Observer && path != "generate" { // which runs when it is read
		t.Errorf("%s wrote %s", c.Name, path)
	} else if err != nil && c.Tier > tiers.Observer && path == "session/new" {
		t.Errorf("%s cannot make a session: %v", c.Name, err)
	}
}
