package redis_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
)

func sentinelAt(t *testing.T, m *nodetest.Member) *redis.SentinelClient {
	client := redis.NewSentinelClient(&redis.Options{Addr: m.RedisAddr(), Password: m.Admin})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func awaitMaster(t *testing.T, asked *nodetest.Member, address string) {
	t.Helper()
	client := sentinelAt(t, asked)
	nodetest.Eventually(t, asked.Name()+" names "+address, func() bool {
		return strings.Join(client.GetMasterAddrByName(t.Context(), "folkmoot").Val(), ":") == address
	})
}

func TestAFailoverClientOutlivesEachLeader(t *testing.T) {
	t.Parallel()
	c, ctx := nodetest.StartCluster(t, 3), t.Context()
	token := c.Leader().Agent("ann", "contributor")
	options := &redis.FailoverOptions{MasterName: "folkmoot", Password: token, SentinelPassword: token}
	for _, m := range c.Members {
		awaitMaster(t, m, c.Leader().RedisAddr())
		options.SentinelAddrs = append(options.SentinelAddrs, m.RedisAddr())
	}
	client := redis.NewFailoverClient(options)
	defer func() { _ = client.Close() }()
	if err := client.Set(ctx, "round0", "kept", 0).Err(); err != nil {
		t.Fatal(err)
	}

	for round := range 2 {
		lost := c.Leader()
		lost.Stop()
		nodetest.Eventually(t, "the client writes again", func() bool {
			return client.Set(ctx, fmt.Sprint("round", round+1), "kept", 0).Err() == nil
		})
		if got, err := client.Get(ctx, fmt.Sprint("round", round)).Result(); got != "kept" {
			t.Fatalf("after losing %s: %q, %v", lost.Name(), got, err)
		}
		// It comes back on another port, which the others must learn.
		lost.Restart()
		other := sentinelAt(t, c.Leader())
		nodetest.Eventually(t, "its new address is known", func() bool {
			for _, s := range other.Sentinels(ctx, "folkmoot").Val() {
				if net.JoinHostPort(s["ip"], s["port"]) == lost.RedisAddr() && s["flags"] == "sentinel" {
					return true
				}
			}
			return false
		})
	}
}

func TestAMemberWithoutAMajorityNamesItself(t *testing.T) {
	t.Parallel()
	c, ctx := nodetest.StartCluster(t, 3), t.Context()
	leader, left := c.Leader(), c.Follower()
	client := sentinelAt(t, left)
	nodetest.Eventually(t, "all addresses are known", func() bool { return len(client.Replicas(ctx, "folkmoot").Val()) == 2 })
	awaitMaster(t, left, leader.RedisAddr())

	// These are the fields by which redis-py chooses.
	_, port, _ := net.SplitHostPort(leader.RedisAddr())
	services := client.Masters(ctx).Val()
	for i, name := range []string{"folkmoot", "mymaster"} {
		if s := services[i].(map[any]any); s["name"] != name || s["port"] != port || s["flags"] != "master" || s["num-other-sentinels"] != "2" {
			t.Errorf("MASTERS has %v", s)
		}
	}

	for _, m := range c.Members {
		if m != left {
			m.Stop()
		}
	}
	awaitMaster(t, left, left.RedisAddr())
	nodetest.Eventually(t, "the quorum is missed", func() bool { return redis.HasErrorPrefix(client.CkQuorum(ctx, "folkmoot").Err(), "NOQUORUM 1 ") })
	for _, replica := range client.Replicas(ctx, "folkmoot").Val() {
		if replica["flags"] != "s_down,slave,disconnected" {
			t.Errorf("a stopped member is shown as %v", replica)
		}
	}
}

func TestTheAdvertisedAddressIsWhatClientsAreGiven(t *testing.T) {
	t.Parallel()
	first := nodetest.Start(t, func(c *node.Config) { c.RedisAdvertise = "m1.example:6400" })
	second := first.Join("m2")
	first.Lead()
	awaitMaster(t, second, "m1.example:6400")
	second.Want(first.Admin, "cluster.status", ``, `{"self":"m2","members":[{"redis":"m1.example:6400"},{"redis":"`+second.RedisAddr()+`"}]}`)

	// A leader that has no Redis door is never named.
	first.Config.RedisAddr, first.Config.RedisAdvertise = "", ""
	first.Restart()
	first.Lead()
	awaitMaster(t, second, second.RedisAddr())

	for _, bad := range []string{"m1.example", "0.0.0.0:6379", ":6379", "a b:6379", "m1.example:0"} {
		_, err := node.Start(t.Context(), node.Config{DataDir: t.TempDir(), RedisAddr: "127.0.0.1:0", RedisAdvertise: bad})
		if err == nil || !strings.Contains(err.Error(), "HOST:PORT") {
			t.Errorf("%q: %v", bad, err)
		}
	}
}

// Jedis asks each member for the master by its own service name, and from then on moves only when that name is switched.
func TestSubscribersHearOfALostMember(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(t, 3)
	lost, left := c.Leader(), c.Follower()
	jedis, stranger := dialAs(t, left, lost.Admin), listen(dialAs(t, left, lost.Agent("ann", "observer")), "subscribe", "+switch-master")
	awaitMaster(t, left, lost.RedisAddr())
	jedis.Do("SENTINEL get-master-addr-by-name ward")
	jedis.Do(`SENTINEL get-master-addr-by-name "folkmoot a 1 elsewhere 6379"`)
	listen(jedis, "subscribe", "+switch-master")

	from := lost.RedisAddr()
	lost.Stop()
	first := jedis.Reply()
	addresses := strings.ReplaceAll(from+" "+c.Leader().RedisAddr(), ":", " ")
	switched := func(name string) string {
		return fmt.Sprintf(`["message", "+switch-master", "%s %s"]`, name, addresses)
	}
	if first != switched("folkmoot") {
		t.Errorf("got %s, want %s", first, switched("folkmoot"))
	}
	jedis.Expect(switched("mymaster"), switched("ward"))
	jedis.Check("PING", `["pong", ""]`)
	stranger.Expect(switched("folkmoot"), switched("mymaster"))
	stranger.Check("PING", `["pong", ""]`)
}
