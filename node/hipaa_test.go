package node_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"filippo.io/age"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

func safeguarded(t *testing.T) func(*node.Config) {
	return func(c *node.Config) {
		c.TLSNames, c.KeyFile = []string{"ward.example"}, filepath.Join(t.TempDir(), "key")
	}
}

func hipaa(c *node.Config) { c.Profile = "HIPAA" }

func trusting(t *testing.T, m *nodetest.Member) *tls.Config {
	roots := x509.NewCertPool()
	if pem, err := os.ReadFile(filepath.Join(m.Config.DataDir, "ca.pem")); !roots.AppendCertsFromPEM(pem) {
		t.Fatal(err)
	}
	return &tls.Config{RootCAs: roots}
}

func signInSecurely(t *testing.T, m *nodetest.Member, token string) *redistest.Conn {
	socket, err := tls.Dial("tcp", m.RedisAddr(), trusting(t, m))
	if err != nil {
		t.Fatal(err)
	}
	conn := redistest.Wrap(t, socket)
	conn.Check("AUTH "+token, "OK")
	return conn
}

// fetch sends a request to the HTTP door. headers are names and values by turns, and an empty value is left out.
func fetch(t *testing.T, m *nodetest.Member, method, path, body string, headers ...string) (status int, header http.Header, text string) {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), method, m.URL()+path, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		if headers[i+1] != "" {
			request.Header.Set(headers[i], headers[i+1])
		}
	}
	response, err := (&http.Transport{TLSClientConfig: trusting(t, m), DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, response.Header, string(data)
}

func wantNoStart(t *testing.T, cfg node.Config, words ...string) {
	t.Helper()
	started, err := node.Start(t.Context(), cfg)
	if err == nil {
		_ = started.Close()
	}
	for _, word := range words {
		if !strings.Contains(fmt.Sprint(err), word) {
			t.Errorf("got %v, want a refusal with %q", err, word)
		}
	}
}

func TestHipaaNamesEachMissingSafeguard(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "data")
	cfg := node.Config{DataDir: dir, RedisAddr: "127.0.0.1:0", Profile: "hipaa", Anonymous: "observer", Audit: "governed"}
	wantNoStart(t, cfg, "--tls-name", "--key-file", "--anonymous none", "--audit all")
	if _, err := os.Stat(dir); err == nil {
		t.Error("the refused start made a directory")
	}
	dir, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(dir, link); err != nil {
		t.Fatal(err)
	}
	wantNoStart(t, node.Config{DataDir: dir, KeyFile: filepath.Join(link, "secret"), Profile: "hipaa"}, "a key file is in the data directory")
}

func TestHipaaBindsEveryMemberAndThePolicy(t *testing.T) {
	t.Parallel()
	m1 := nodetest.Start(t, safeguarded(t))
	m2 := m1.Join("m2", safeguarded(t), func(c *node.Config) { c.TLSNames = nil })
	setProfile := func(want string) {
		nodetest.Eventually(t, "policy.set answers "+want, func() bool {
			_, err := m1.Try(m1.Admin, "policy.set", `{"profile":"hipaa"}`)
			return strings.Contains(fmt.Sprint(err), want)
		})
	}
	setProfile("On m2: clients connect without TLS")
	m2.Config.TLSNames = m1.Config.TLSNames
	m2.Restart()
	setProfile("<nil>")
	m2.Want(m1.Admin, "policy.show", ``, `{"profile":"hipaa","anonymous":"none","audit":"all"}`)
	m1.WantTrail(`{"resource":"policy:profile=hipaa","outcome":"ok"}`, `[{"actor":"admin"}]`)
	m1.WantError("", "whoami", ``, "unauthenticated", "token")
	m1.WantError(m1.Admin, "policy.set", `{"anonymous":"observer"}`, "invalid", "--anonymous none")
	m1.WantError(m1.Admin, "policy.set", `{"audit":"governed"}`, "invalid", "--audit all")

	invite := m1.Do(m1.Admin, "cluster.invite", ``)["invite"].(string)
	wantNoStart(t, node.Config{DataDir: t.TempDir(), Name: "m3", HTTPAddr: "127.0.0.1:0", Join: invite}, "profile is hipaa", "--tls-name", "--key-file")
	m3 := m1.Join("m3", safeguarded(t), func(c *node.Config) { c.Join = invite })

	m2.Stop()
	plain := m2.Config
	plain.TLSNames = nil
	wantNoStart(t, plain, "profile is hipaa", "--tls-name")
	m2.Restart()

	// One that was away when the profile came serves nobody, and stops once it hears.
	m3.Want(m1.Admin, "policy.set", `{"profile":"standard"}`, `{"audit":"all"}`)
	m3.Do(m1.Admin, "whoami", ``)
	m3.Stop()
	setProfile("<nil>")
	m3.Config.TLSNames = nil
	away, err := node.Start(t.Context(), m3.Config)
	if err == nil {
		defer away.Close()
		if away.Call(t.Context(), m1.Admin, "memory.stash", map[string]any{"key": "k", "value": 1}, nil) == nil {
			t.Error("it took a write")
		}
		select {
		case err = <-away.Failed():
		case <-time.After(30 * time.Second):
		}
	}
	if !strings.Contains(fmt.Sprint(err), "without TLS") {
		t.Errorf("it ended with %v", err)
	}
}

func TestHipaaRecordsAReadBeforeItsReply(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(t, 2, safeguarded(t), hipaa)
	leader, follower := c.Leader(), c.Follower()
	token := leader.Agent("ann", "contributor")
	conn := signInSecurely(t, follower, token)
	conn.Check("SET chart 1", "OK")
	conn.Check("READONLY", "(error) NOPERM the hipaa profile refuses READONLY…")
	conn.Check("GET chart", `"1"`)
	leader.Want(leader.Admin, "audit.list", `{"op":"get"}`, `{"items":[{"actor":"ann","resource":"key:chart","door":"redis"}]}`)
	fetch(t, follower, http.MethodPost, "/v1/event.list", `{}`, "Authorization", "Bearer "+token)
	leader.Want(leader.Admin, "audit.list", `{"op":"event.list"}`, `{"items":[{"actor":"ann","door":"http"}]}`)
	signInSecurely(t, follower, token).Check("SUBSCRIBE ward", `["subscribe", "ward", 1]`)
	conn.Check("PUBLISH ward hello", "1")
	leader.Want(leader.Admin, "audit.list", `{"resource":"channel:ward"}`, `{"items":[{"op":"subscribe"},{"op":"publish"}]}`)

	leader.Do(token, "memory.stash", `{"key":"bed","value":4}`) // an empty list would only be counted
	var readers sync.WaitGroup
	for range 50 {
		readers.Go(func() {
			if _, err := follower.Try(token, "memory.list", ``); err != nil {
				t.Error(err)
			}
		})
	}
	readers.Wait()
	if items := leader.Do(leader.Admin, "audit.list", `{"op":"memory.list"}`)["items"].([]any); len(items) != 50 {
		t.Errorf("50 reads have %d records", len(items))
	}
}

func TestHipaaFailsAReadThatCannotBeRecorded(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(t, 2, safeguarded(t))
	m := c.Follower()
	conn := signInSecurely(t, m, m.Admin)
	conn.Check("SET chart 1", "OK")
	conn.Check("READONLY", "OK") // so that its reads need no majority, but for their records
	nodetest.Eventually(t, "the profile is set", func() bool {
		_, err := m.Try(m.Admin, "policy.set", `{"profile":"hipaa"}`)
		return err == nil
	})
	m.Do(m.Admin, "whoami", ``)
	c.Leader().Stop()
	conn.Check("GET chart", "(error) TRYAGAIN the read could not be recorded…")
	conn.Check("PING", "PONG")
	m.Do(m.Admin, "cluster.status", ``)
}

func TestHipaaSignsTheIdleOut(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t, safeguarded(t), hipaa)
	idle, listening := signInSecurely(t, m, m.Admin), signInSecurely(t, m, m.Admin)
	listening.Check("SUBSCRIBE ward", `["subscribe", "ward", 1]`)
	mcp := func(session, body string) (int, http.Header, string) {
		return fetch(t, m, http.MethodPost, "/mcp", body, "Authorization", "Bearer "+m.Admin, "Mcp-Session-Id", session,
			"Content-Type", "application/json", "Accept", "application/json, text/event-stream")
	}
	_, header, _ := mcp("", `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`)
	for _, step := range []struct{ minutes, status int }{{14, http.StatusOK}, {16, http.StatusNotFound}} {
		m.Clock.Advance(time.Duration(step.minutes) * time.Minute)
		if status, _, text := mcp(header.Get("Mcp-Session-Id"), `{"jsonrpc":"2.0","id":2,"method":"ping"}`); status != step.status {
			t.Errorf("after %d minutes the MCP session answered %d: %s", step.minutes, status, text)
		}
	}

	nodetest.Eventually(t, "the idle connection is closed", func() bool {
		m.Clock.Advance(time.Minute)
		_, _, text := fetch(t, m, http.MethodGet, "/metrics", "", "Authorization", "Bearer "+m.Admin)
		return strings.Contains(text, `folkmoot_connections{door="redis"} 1`+"\n")
	})
	if _, err := idle.Read(make([]byte, 1)); err == nil {
		t.Error("the idle connection is open")
	}
	listening.Check("PING", `["pong", ""]`)
	if status, _, _ := fetch(t, m, http.MethodGet, "/metrics", ""); status != http.StatusUnauthorized {
		t.Errorf("/metrics with no token answered %d", status)
	}
}

func TestHipaaIsKeptByARestoreWhichSaysSo(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t, safeguarded(t), hipaa)
	key, err := backupKey()
	succeed(t, err)
	input, _ := json.Marshal(key)
	_, _, file := fetch(t, m, http.MethodPost, "/v1/backup", string(input), "Authorization", "Bearer "+m.Admin)
	if !restoreOver(t, m, node.Backup{File: strings.NewReader(file), NoLedger: true}).Hipaa {
		t.Error("the restore does not say that the member needs the safeguards")
	}
	m.Want(m.Admin, "policy.show", "", `{"profile":"hipaa"}`)
}

func TestHipaaEncryptsExports(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t, safeguarded(t), hipaa)
	m.Do(m.Admin, "memory.stash", `{"key":"visit","value":"a cough","subjects":["jane"]}`)
	export := func(input string) (int, string) {
		status, _, file := fetch(t, m, http.MethodPost, "/v1/export", input, "Authorization", "Bearer "+m.Admin)
		return status, file
	}
	for input, words := range map[string]string{
		`{}`: "--plaintext", `{"subject":"jane","plaintext":false}`: "--recipient", `{"recipients":[]}`: "no recipient", `{"recipients":["age1x"]}`: "public key",
	} {
		if status, text := export(input); status == http.StatusOK || !strings.Contains(text, words) {
			t.Errorf("%s: got %d %.200s, want a refusal with %q", input, status, text, words)
		}
	}

	key, err := age.GenerateHybridIdentity()
	succeed(t, err)
	_, file := export(fmt.Sprintf(`{"recipients":["%s"]}`, key.Recipient()))
	opened, err := age.Decrypt(strings.NewReader(file), key)
	succeed(t, err)
	if text, err := io.ReadAll(opened); err != nil || !strings.Contains(string(text), "a cough") {
		t.Errorf("got %.200s, %v", text, err)
	}
	m.WantTrail(`{"subject":"jane","resource":"export:encrypted"}`, `[{"op":"export.take"}]`)

	if _, file := export(`{"plaintext":true}`); !strings.Contains(file, "a cough") {
		t.Errorf("got %.200s", file)
	}
	m.WantTrail(`{"subject":"jane","resource":"export:plaintext"}`, `[{"op":"export.take"}]`)
}
