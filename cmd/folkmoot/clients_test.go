//go:build real

package main

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"folkmoot/cmd/internal/process"
)

func addAgent(t *testing.T, m *process.Member, name, tier string) (token string) {
	t.Helper()
	var added struct{ Token string }
	check(t, m.Call(t.Context(), "identity.add", map[string]any{"name": name, "tier": tier}, &added))
	return added.Token
}

// runClient runs a program that must succeed, and returns what it printed. It finds the first
// member in REDIS_URL and all of them in MEMBERS. When it prints "kill ADDRESS", that member
// is killed, and the program is sent a line.
func runClient(t *testing.T, members process.Cluster, token string, command ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*process.Patience)
	defer cancel()
	var addrs []string
	for _, m := range members {
		addrs = append(addrs, m.RedisAddr)
	}
	var printed, complaints strings.Builder
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Stderr = "testdata/clients", &complaints
	cmd.Env = append(os.Environ(), "REDIS_URL=redis://:"+token+"@"+addrs[0], "MEMBERS="+strings.Join(addrs, ","), "TOKEN="+token, "REDISCLI_AUTH="+token)
	in, err := cmd.StdinPipe()
	check(t, err)
	out, err := cmd.StdoutPipe()
	check(t, err)
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v; `make test-real` installs the clients", err)
	}
	for lines := bufio.NewScanner(out); lines.Scan(); {
		fmt.Fprintln(&printed, lines.Text())
		for _, m := range members {
			if lines.Text() == "kill "+m.RedisAddr {
				m.Kill()
				fmt.Fprintln(in, "killed")
			}
		}
	}
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%s: %v\n%s%s", command[0], err, &printed, &complaints)
	}
	return printed.String()
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func TestRealClientsWorkOnEveryMember(t *testing.T) {
	cluster, leader, _ := startCluster(t, 3)
	token := addAgent(t, leader, "app", "contributor")
	for i, m := range cluster {
		other := cluster[(i+1)%len(cluster)]
		for name, use := range map[string]func(*testing.T, process.Cluster, string){
			"redis-cli": useRedisCLI,
			"go-redis":  useGoRedis,
			"redis-py":  useScript("python3", "redis_py.py"),
			"ioredis":   useScript("node", "ioredis.js"),
		} {
			t.Run(name+"/"+m.Name, func(t *testing.T) {
				admin := m.Redis()
				defer admin.Close()
				check(t, admin.FlushAll(t.Context()).Err())
				use(t, process.Cluster{m, other}, token)
			})
		}
	}
}

func TestRealClientsUseJSONKeys(t *testing.T) {
	cluster, leader, _ := startCluster(t, 3)
	token := addAgent(t, leader, "app", "contributor")
	useScript("python3", "json_keys.py")(t, cluster[:2], token)
	useScript("node", "json_keys.js")(t, cluster[1:], token)
}

func useScript(command ...string) func(*testing.T, process.Cluster, string) {
	return func(t *testing.T, members process.Cluster, token string) {
		same(t, "output", runClient(t, members, token, command...), "ok\n")
	}
}

func useRedisCLI(t *testing.T, members process.Cluster, token string) {
	host, port, _ := net.SplitHostPort(members[0].RedisAddr)
	for _, use := range [][2]string{
		{"set greeting hello", "OK"},
		{"hset user name ann", "1"},
		{"-3 --json hgetall user", `{"name":"ann"}`},
		{"-n 1 exists greeting", "0"},
		{"--scan --pattern g*", "greeting"},
		{"--bigkeys", "Sampled 2 keys"},
		{"flushall", "NOPERM"},
	} {
		got := runClient(t, members, token, append([]string{"redis-cli", "-h", host, "-p", port}, strings.Fields(use[0])...)...)
		if !strings.Contains("\n"+got, "\n"+use[1]) {
			t.Errorf("redis-cli %s printed %q, want a line that starts with %q", use[0], got, use[1])
		}
	}
}

func useGoRedis(t *testing.T, members process.Cluster, token string) {
	ctx := t.Context()
	client, other := process.RedisClient(members[0].RedisAddr, token), process.RedisClient(members[1].RedisAddr, token)
	defer client.Close()
	defer other.Close()

	pipeline := client.Pipeline()
	pipeline.HSet(ctx, "user", "name", "ann")
	pipeline.ZAdd(ctx, "scores", redis.Z{Score: 1.5, Member: "ann"})
	user, score := pipeline.Do(ctx, "hgetall", "user"), pipeline.Do(ctx, "zscore", "scores", "ann")
	_, err := pipeline.Exec(ctx)
	check(t, err)
	same(t, "a map of RESP3", fmt.Sprint(user.Val()), "map[name:ann]")
	same(t, "a double of RESP3", score.Val(), any(1.5))

	count, err := redis.NewScript("return redis.call('incrby', KEYS[1], ARGV[1])").Run(ctx, other, []string{"count"}, 7).Int()
	check(t, err)
	same(t, "a script that was not loaded", count, 7)

	subscription := client.Subscribe(ctx, "news")
	defer subscription.Close()
	_, err = subscription.ReceiveTimeout(ctx, process.Patience)
	check(t, err)
	check(t, other.Publish(ctx, "news", "hello").Err())
	message, err := subscription.ReceiveTimeout(ctx, process.Patience)
	check(t, err)
	same(t, "from another member", fmt.Sprint(message), "Message<news: hello>")
}

func TestRealSentinelClientOutlivesItsMember(t *testing.T) {
	cluster, leader, _ := startCluster(t, 3)
	printed := runClient(t, cluster, addAgent(t, leader, "app", "contributor"), "python3", "sentinel.py")
	same(t, "output", printed, "kill "+leader.RedisAddr+"\nok\n")
}

func TestRealBullMQFinishesEveryJobThoughTheLeaderIsKilled(t *testing.T) {
	_, leader, followers := startCluster(t, 3)
	printed := runClient(t, append(followers, leader), addAgent(t, leader, "app", "contributor"), "node", "bullmq.js")
	same(t, "output", printed, "kill "+leader.RedisAddr+"\nok\n")
}

// pythonOf returns the first Python example on a page of the manual.
func pythonOf(t *testing.T, name string) string {
	page, err := os.ReadFile("../../docs/" + name)
	check(t, err)
	block := regexp.MustCompile("(?s)```python\r?\n(.*?)```").FindSubmatch(page)
	if block == nil {
		t.Fatalf("docs/%s has no Python", name)
	}
	return string(block[1])
}

func TestRealPythonOfTheEmpathyPagePromotes(t *testing.T) {
	_, leader, followers := startCluster(t, 3)
	agent := process.RedisClient(leader.RedisAddr, addAgent(t, leader, "security_agent", "contributor"))
	defer agent.Close()
	for id, confidence := range map[string]float64{"kept": 0.9, "deleted": 0.9, "doubtful": 0.5} {
		staged := fmt.Sprintf(`{"pattern_id": %q, "agent_id": "security", "pattern_type": "security", "name": %[1]q, "description": "", "confidence": %v}`, id, confidence)
		check(t, agent.Set(t.Context(), "empathy:staged:"+id, staged, 0).Err())
	}
	check(t, agent.Del(t.Context(), "empathy:staged:deleted").Err())

	printed := runClient(t, followers, addAgent(t, leader, "lead_reviewer", "validator"), "python3", "-c", pythonOf(t, "empathy.md"))
	same(t, "output", printed, "active kept\nactive deleted\n")
}
