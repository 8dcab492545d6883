package node_test

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

const oom = "(error) OOM the cluster is full…"

func TestAFullClusterRefusesOnlyWhatAdds(t *testing.T) {
	t.Parallel()
	var log logBuffer
	c := nodetest.StartCluster(t, 2, log.attach, func(c *node.Config) { c.Quota, c.MinFree = "100KiB", 1 })
	m := c.Follower()
	conn, value := redistest.Dial(t, m.RedisAddr()), strings.Repeat("v", 30<<10)
	m.Do("", "memory.stash", `{"key":"note","value":1}`)
	conn.Check("SET small 1", "OK")
	for _, key := range []string{"a", "b", "c"} {
		conn.Check("SET "+key+" "+value, "OK")
	}
	m.Do("", "whoami", ``) // so that this member has applied it all
	m.Want("", "cluster.status", ``, `{"space":"warning","quota_bytes":102400}`)
	nodetest.Eventually(t, "it warns", func() bool { return strings.Contains(log.String(), "space is running out") })
	conn.Check("SET d "+value, "OK")

	conn.Check("SET e 1", oom)
	m.WantError("", "memory.stash", `{"key":"k","value":1}`, "full", "policy set --quota")
	conn.Check(`EVAL "redis.call('del','small') return redis.pcall('set','e',ARGV[1])" 0 `+value, oom)
	conn.Send("MULTI\r\nDEL small\r\nRPUSH e " + value + "\r\nEXEC\r\n")
	conn.Expect("OK", "QUEUED", "QUEUED", oom)
	conn.Check("GET small", `"1"`)
	m.Want("", "cluster.status", ``, `{"space":"full"}`)
	m.WantTrail(`{"outcome":"full"}`, `[{"op":"memory.stash"}]`)

	conn.Check("INCR small", "2")
	conn.Check(`EVAL "return redis.call('del','small')" 0`, "1")
	m.Do("", "memory.forget", `{"key":"note","request_id":"r1"}`)
	m.Do(m.Admin, "policy.set", `{"priorities":["safety"],"request_id":"r2"}`)
	conn.Check("EXPIRE a 1", "1")
	conn.Check("SET e 1", oom)
	m.Clock.Advance(2 * time.Second)
	conn.Check("EXISTS a", "0")
	conn.Check("SET a "+value, "OK")
	conn.Check("SET e 1", oom)
	conn.Check("DEL a", "1")
	conn.Check("SET a "+value, "OK")

	m.Restart()
	m.WantError("", "memory.stash", `{"key":"k","value":1}`, "full", "quota of 100 KiB")
	m.Want(m.Admin, "policy.set", `{"quota":1048576}`, `{"quota_bytes":1048576}`)
	m.Do("", "memory.stash", `{"key":"k","value":1}`)
	m.Want(m.Admin, "policy.set", `{"quota":"None"}`, `{"quota_bytes":null}`)
}

func TestTheLastFreeDiskSpaceIsKeptForTheTrail(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t, func(c *node.Config) { c.MinFree = 1 << 50 })
	m.WantError("", "memory.stash", `{"key":"k","value":1}`, "full", "--min-free")
	m.Want("", "cluster.status", ``, `{"space":"full"}`)
	m.Agent("ann", "observer")
	m.WantTrail(`{"op":"cluster.status"}`, `[{"outcome":"ok"}]`)
}

func TestMetricsCountCallsAndNameNothing(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	token := m.Agent("agent-ann", "contributor")
	conn := redistest.Dial(t, m.RedisAddr())
	conn.Check("GET chart-7", "(error) NOAUTH…")
	conn.Check("AUTH "+token, "OK")
	conn.Check("SET chart-7 diagnosis", "OK")
	m.WantError(token, "memory.retrieve", `{"key":"chart-7"}`, "not_found", "")

	_, _, text := fetch(t, m, http.MethodGet, "/metrics", "")
	for _, line := range []string{
		`calls_total{door="redis",outcome="ok"} 2`, `calls_total{door="redis",outcome="unauthenticated"} 1`, `calls_total{door="go",outcome="not_found"} 1`,
		`call_duration_seconds_count{door="redis",kind="write"} 1`, `raft_role{role="leader"} 1`, `connections{door="redis"} 1`, `connections{door="http"} 1`,
	} {
		if !strings.Contains(text, "\nfolkmoot_"+line+"\n") {
			t.Errorf("there is no line %s", line)
		}
	}
	for _, name := range []string{"log_sync_duration_seconds_count", `file_bytes{file="log"}`, `file_bytes{file="store"}`, "used_bytes", "raft_applied_index", "raft_term"} {
		if !regexp.MustCompile(`\nfolkmoot_` + regexp.QuoteMeta(name) + ` [1-9]`).MatchString(text) {
			t.Errorf("%s is missing or zero", name)
		}
	}
	for _, secret := range []string{"chart-7", "diagnosis", "agent-ann", token} {
		if strings.Contains(text, secret) {
			t.Errorf("the metrics hold %s", secret)
		}
	}
	page, _ := os.ReadFile("../docs/operations.md")
	for _, found := range regexp.MustCompile(`# TYPE folkmoot_(\w+)`).FindAllStringSubmatch(text, -1) {
		if !strings.Contains(string(page), "`"+found[1]) {
			t.Errorf("the manual lacks %s", found[1])
		}
	}

	for authorization, want := range map[string]int{"": http.StatusUnauthorized, "Bearer wrong": http.StatusUnauthorized, "Bearer " + token: http.StatusOK} {
		if status, _, _ := fetch(t, m, http.MethodGet, "/metrics", "", "Via", "1.1 proxy", "Authorization", authorization); status != want {
			t.Errorf("through a proxy, with %q: got %d, want %d", authorization, status, want)
		}
	}
}

func TestATokenExpiresOnOpenConnectionsAndCannotProlongItself(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	token := m.Want(m.Admin, "identity.add", `{"name":"ann","tier":"contributor","ttl":"1h"}`, `{"expires_at":"2030-01-01T01:00:00Z"}`)["token"].(string)
	m.Clock.Advance(30 * time.Minute)
	m.WantError(token, "identity.rotate", `{"ttl":"1h"}`, "denied", "cannot prolong")
	m.WantError(token, "identity.rotate", `{"no_expiry":true}`, "denied", "cannot prolong")
	token = m.Want(token, "identity.rotate", ``, `{"expires_at":"2030-01-01T01:00:00Z"}`)["token"].(string)
	m.Restart()
	m.Want(token, "whoami", ``, `{"expires_at":"2030-01-01T01:00:00Z"}`)

	open, waiting := redistest.Dial(t, m.RedisAddr()), redistest.Dial(t, m.RedisAddr())
	open.Check("AUTH "+token, "OK")
	waiting.Check("AUTH "+token, "OK")
	waiting.Send("BLPOP jobs 0\r\n")
	nodetest.Eventually(t, "it waits", func() bool { return strings.Contains(open.Do("INFO clients"), "blocked_clients:1") })
	open.Check("SET k v", "OK")
	m.Clock.Advance(30 * time.Minute)
	open.Check("GET k", "(error) NOAUTH the token of ann has expired…")
	open.Check("AUTH "+token, "(error) WRONGPASS…")
	waiting.Expect("(error) NOAUTH the token of ann has expired…")

	token = m.Want(m.Admin, "identity.rotate", `{"name":"ann"}`, `{"expires_at":"2030-01-01T02:00:00Z","warning":null}`)["token"].(string)
	m.Do(token, "whoami", ``)
	m.Want(m.Admin, "identity.rotate", `{"name":"ann","no_expiry":true}`, `{"expires_at":null}`)
}

func TestTheLastHumanStewardIsWarnedOfExpiry(t *testing.T) {
	t.Parallel()
	var log logBuffer
	m := nodetest.Start(t, log.attach)
	m.Do(m.Admin, "identity.add", `{"name":"bo","kind":"human","tier":"steward","ttl":"1m"}`)
	rotated := m.Do(m.Admin, "identity.rotate", `{"ttl":"2d"}`)
	if warning := fmt.Sprint(rotated["warning"]); !strings.Contains(warning, "no human steward has a token after 2030-01-03") {
		t.Errorf("the warning is %q", warning)
	}
	m.Admin = rotated["token"].(string)
	m.Clock.Advance(2 * time.Hour)
	m.WantError(m.Admin, "identity.update", `{"name":"admin","disabled":true}`, "conflict", "last human steward")
	nodetest.Eventually(t, "the log warns", func() bool { return strings.Contains(log.String(), "every human steward's token expires") })
	m.Want(m.Admin, "identity.rotate", `{"no_expiry":true}`, `{"warning":null}`)
}
