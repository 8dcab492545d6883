package redis_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/redistest"
)

func TestTranscripts(t *testing.T) {
	t.Parallel()
	redistest.Replay(t, "testdata")
}

func goClient(t *testing.T, m *nodetest.Member) *goredis.Client {
	c := goredis.NewClient(&goredis.Options{Addr: m.RedisAddr(), ReadTimeout: time.Minute})
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func TestScanMissesNothingWhileKeysComeAndGo(t *testing.T) {
	t.Parallel()
	cluster := nodetest.StartCluster(t, 3)
	c, other := goClient(t, cluster.Follower()), goClient(t, cluster.Leader())
	var pairs []any
	for i := range 200 {
		pairs = append(pairs, fmt.Sprintf("k%03d", i), i)
	}
	if err := c.MSet(t.Context(), pairs...).Err(); err != nil {
		t.Fatal(err)
	}

	seen := map[string]int{}
	for cursor, pages := uint64(0), 0; pages == 0 || cursor != 0; pages++ {
		names, next, err := c.Scan(t.Context(), cursor, "k*", 7).Result()
		if err != nil || next >= 1<<53 || len(names) > 7 || pages > 200 {
			t.Fatalf("page %d: %d names, cursor %d, %v", pages, len(names), next, err)
		}
		for _, name := range names {
			seen[name]++
		}
		if pages == 3 {
			if again, _ := other.Scan(t.Context(), next, "k*", 1).Val(); len(again) != 1 || again[0] <= names[len(names)-1] {
				t.Errorf("another member went on at %q, and not after the last page", again)
			}
		}
		if err := c.Del(t.Context(), names[1:]...).Err(); err != nil { // ranks shift, and the cursor's own name goes
			t.Fatal(err)
		}
		cursor = next
	}
	for i := range 200 {
		if name := fmt.Sprintf("k%03d", i); seen[name] != 1 {
			t.Errorf("%s was returned %d times", name, seen[name])
		}
	}
}

func TestLimitsRefuseTheWholeCommand(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t, func(c *node.Config) { c.MaxValueSize = 1 << 20 })
	c := redistest.Dial(t, m.RedisAddr())
	key, value := strings.Repeat("k", op.MaxKeyBytes), strings.Repeat("v", 1<<20)

	c.Send(redistest.Frame("SET", key, value) + redistest.Frame("STRLEN", key))
	c.Expect("OK", "1048576")
	c.Send(redistest.Frame("MSET", "a", "1", key+"k", "2") + redistest.Frame("MSET", "a", "1", "b", value+"v"))
	c.Expect("(error) ERR the key has 65537 bytes, and the limit is 65536…", "(error) ERR string exceeds maximum allowed size…")
	c.Check("EXISTS a b", "0")
	c.Send(redistest.Frame("KEYS", key+"*"))
	c.Expect("(error) ERR the pattern has 65537 bytes…")
}

func TestAbsoluteTimesFollowTIME(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := goClient(t, m)
	m.Clock.Advance(time.Hour)
	now, err := c.Time(t.Context()).Result()
	if err != nil {
		t.Fatal(err)
	}
	raw := redistest.Dial(t, m.RedisAddr())
	raw.Check("SET k v PXAT "+strconv.FormatInt(now.UnixMilli()+2500, 10), "OK")
	raw.Check("PTTL k", "2500")
}

func TestKeysSurviveARestart(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := redistest.Dial(t, m.RedisAddr())
	c.Send("SELECT 2\r\nSET k v EX 100\r\n")
	c.Expect("OK", "OK")
	m.Restart()
	c = redistest.Dial(t, m.RedisAddr())
	c.Send("GET k\r\nSELECT 2\r\nGET k\r\nTTL k\r\n")
	c.Expect("(nil)", "OK", `"v"`, "100")
}

func TestInfoCountsTheDoorsClients(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	redistest.Dial(t, m.RedisAddr()).Check("PING", "PONG")
	info := redistest.Dial(t, m.RedisAddr()).Do("INFO")
	_, port, _ := strings.Cut(m.RedisAddr(), ":")
	for _, field := range []string{"redis_version:8.4.0", "connected_clients:2", "total_commands_processed:1", "tcp_port:" + port, "loading:0", "maxmemory_policy:noeviction"} {
		if !strings.Contains(info, `\n`+field+`\r`) {
			t.Errorf("INFO lacks %s: %s", field, info)
		}
	}
}
