package node_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op"
)

func dial(t *testing.T, m *nodetest.Member, token string) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: m.RedisAddr(), Password: token, PoolSize: 1, MaxRetries: -1, ReadTimeout: -1})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestEveryDoorGivesTheSameRefusal(t *testing.T) {
	t.Parallel()
	for _, m := range nodetest.StartCluster(t, 2).Members {
		token := m.Agent("ann_"+m.Name(), "contributor")
		const input = `{"id":"pat_1"}`
		viaGo := m.Refused(token, "pattern.promote", input)
		if viaGo.Kind != "denied" || !strings.Contains(viaGo.Message, "validator") {
			t.Fatalf("Go: %+v", viaGo)
		}
		_, err := m.Post(token, "pattern.promote", input)
		if viaHTTP := op.AsError(err); viaHTTP == nil || viaHTTP.Kind != op.KindDenied || viaHTTP.Message != viaGo.Message {
			t.Errorf("HTTP: %v", err)
		}
		if err := dial(t, m, token).Do(t.Context(), "PATTERN.PROMOTE", input).Err(); fmt.Sprint(err) != "NOPERM "+viaGo.Message {
			t.Errorf("Redis: %v", err)
		}
		m.WantTrail(`{"actor":"ann_`+m.Name()+`","resource":"pat_1","outcome":"denied"}`, `[{"door":"go"},{"door":"http"},{"door":"redis"}]`)
	}
}

func TestAChangeOfRightsBitesOnAnOpenConnection(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(t, 3)
	leader, ctx := c.Leader(), t.Context()
	conn := dial(t, c.Follower(), leader.Agent("ann", "contributor")).Conn()
	want := func(err error, prefix string) {
		if t.Helper(); !strings.HasPrefix(fmt.Sprint(err), prefix) {
			t.Errorf("got %v, want %s", err, prefix)
		}
	}
	want(conn.Set(ctx, "k", "v", 0).Err(), "<nil>")
	leader.Do(leader.Admin, "identity.update", `{"name":"ann","tier":"observer"}`)
	want(conn.Set(ctx, "k", "w", 0).Err(), "NOPERM")
	want(conn.Get(ctx, "k").Err(), "<nil>")
	leader.Do(leader.Admin, "identity.rotate", `{"name":"ann"}`)
	want(conn.Get(ctx, "k").Err(), "NOAUTH")
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *logBuffer) attach(c *node.Config) {
	c.Logger = slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

func TestNoNameOrValueIsInTheFilesOrTheLog(t *testing.T) {
	t.Parallel()
	var log logBuffer
	members := nodetest.StartCluster(t, 2, log.attach, func(c *node.Config) { c.Audit = "all" }).Members
	m := members[1]
	token := m.Agent("Xagentname", "contributor")
	if err := dial(t, m, token).Set(t.Context(), "Xkeyname", "Xkeyvalue", 0).Err(); err != nil {
		t.Fatal(err)
	}
	m.Do(token, "memory.stash", `{"key":"Xnotename","value":"Xnotevalue","subjects":["Xpatient"]}`)
	_ = m.Refused("Xwrongtoken", "whoami", ``)

	search := func(where string, data []byte) {
		for _, secret := range []string{"Xagentname", "Xkeyname", "Xkeyvalue", "Xnotename", "Xnotevalue", "Xpatient", "Xwrongtoken", token} {
			if bytes.Contains(data, []byte(secret)) {
				t.Errorf("%s holds %s", where, secret)
			}
		}
	}
	searchFiles := func(m *nodetest.Member) {
		files, _ := filepath.Glob(filepath.Join(m.Config.DataDir, "*"))
		total := 0
		for _, file := range files {
			data, err := os.ReadFile(file)
			if info, _ := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
				t.Errorf("%s: %v, mode %v", file, err, info.Mode())
			}
			search(file, data)
			total += len(data)
		}
		if total < 10_000 {
			t.Errorf("only %d bytes were searched", total)
		}
	}
	searchFiles(members[0]) // before a checkpoint
	for _, m := range members {
		m.Stop()
		searchFiles(m)
	}
	search("the log", []byte(log.String()))
	if !strings.Contains(log.String(), "sign-in failed") {
		t.Error("the failed sign-in was not logged")
	}
}

func TestClientsConnectOverTLSFromTheClustersAuthority(t *testing.T) {
	t.Parallel()
	var log logBuffer
	m := nodetest.Start(t, log.attach, func(c *node.Config) { c.TLSNames = []string{"ward.example"} })
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(m.Do("", "cluster.ca", ``)["certificate"].(string)))
	secure := &tls.Config{RootCAs: roots, ServerName: "ward.example"}

	client := redis.NewClient(&redis.Options{Addr: m.RedisAddr(), TLSConfig: secure})
	defer client.Close()
	if err := client.Set(t.Context(), "k", "v", 0).Err(); err != nil {
		t.Errorf("Redis: %v", err)
	}
	for range 2 {
		if dial(t, m, "Xtoken").Ping(t.Context()).Err() == nil {
			t.Error("the Redis door answered in plaintext")
		}
	}
	if text := log.String(); strings.Count(text, "sent plaintext to a port that needs TLS") != 1 || strings.Contains(text, "Xtoken") {
		t.Errorf("the log should tell of plaintext once, and quote none:\n%s", text)
	}
	if _, err := tls.Dial("tcp", m.RedisAddr(), &tls.Config{RootCAs: x509.NewCertPool()}); err == nil {
		t.Error("a client trusted an authority that it does not know")
	}
	nodetest.Eventually(t, "the refused certificate is logged", func() bool { return strings.Contains(log.String(), "may not trust") })
	web := &http.Client{Transport: &http.Transport{TLSClientConfig: secure, DisableKeepAlives: true}}
	for host, want := range map[string]int{"ward.example": http.StatusOK, "other.example": http.StatusForbidden} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, m.URL()+"/readyz", nil)
		request.Host = host
		response, err := web.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if _ = response.Body.Close(); response.StatusCode != want {
			t.Errorf("Host %s got %d, want %d", host, response.StatusCode, want)
		}
	}
}

func TestAStartThatFailsSaysWhatToDoInOneLine(t *testing.T) {
	t.Parallel()
	running, stopped := nodetest.Start(t), nodetest.Start(t)
	stopped.Stop()
	file := func(name, content string) string {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	invite := running.Do(running.Admin, "cluster.invite", ``)["invite"].(string)

	for words, cfg := range map[string]node.Config{
		"another folkmoot is using it": {DataDir: running.Config.DataDir},
		"wrong key file":               {DataDir: stopped.Config.DataDir, KeyFile: file("key", strings.Repeat("k", 40))},
		"point --key-file":             {DataDir: stopped.Config.DataDir, KeyFile: filepath.Join(t.TempDir(), "missing")},
		"too short":                    {KeyFile: file("key", "hunter2")},
		"run a newer folkmoot":         {DataDir: filepath.Dir(file("format", "3\n"))},
		"keyring is missing":           {DataDir: filepath.Dir(file("store.db", ""))},
		"another cluster":              {DataDir: stopped.Config.DataDir, Join: invite},
		"address with --redis-addr":    {RedisAddr: taken.Addr().String(), Join: invite},
		"address with --http-addr":     {HTTPAddr: taken.Addr().String()},
		"--raft-addr":                  {RaftAddr: taken.Addr().String()},
		"HOST:PORT":                    {RedisAddr: "6379"},
		"needs TLS":                    {RedisAddr: ":0"},
		"give both":                    {TLSCert: "cert.pem"},
		"as PEM files":                 {TLSCert: file("cert", "no"), TLSKey: file("key", "no")},
		"not a tier":                   {Anonymous: "root"},
		"governed or all":              {Audit: "none"},
		"standard or hipaa":            {Profile: "strict"},
	} {
		if cfg.DataDir == "" {
			cfg.DataDir = t.TempDir()
		}
		started, err := node.Start(t.Context(), cfg)
		if err == nil {
			err = errors.Join(errors.New("it started"), started.Close())
		}
		if !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %q, want one line with %q", err, words)
		}
	}

	// None of that harmed the directory or spent the invite.
	stopped.Restart()
	running.Join("m2", func(c *node.Config) { c.Join = invite })
}

func TestAKeyFileSurvivesAnEditor(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t, func(c *node.Config) { c.KeyFile = filepath.Join(t.TempDir(), "key") })
	m.Do("", "memory.stash", `{"key":"k","value":1}`)
	key, err := os.ReadFile(m.Config.KeyFile)
	if err == nil {
		err = os.WriteFile(m.Config.KeyFile, fmt.Appendf(nil, "\ufeff%s\r\n\r\n", bytes.TrimSpace(key)), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	m.Restart()
	m.Want("", "memory.retrieve", `{"key":"k"}`, `{"value":1}`)
}

func TestAFlagThatDisagreesWithThePolicyIsOnlyAWarning(t *testing.T) {
	t.Parallel()
	var log logBuffer
	m := nodetest.Start(t, log.attach, func(c *node.Config) { c.Anonymous = "observer" })
	m.Config.Anonymous = "steward"
	m.Restart()
	m.Want("", "whoami", ``, `{"tier":"observer"}`)
	nodetest.Eventually(t, "it warns", func() bool { return strings.Contains(log.String(), "disagrees with the cluster's policy") })
}
