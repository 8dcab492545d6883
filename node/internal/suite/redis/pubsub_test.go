package redis_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

func dialAs(t *testing.T, m *nodetest.Member, token string) *redistest.Conn {
	c := redistest.Dial(t, m.RedisAddr())
	if token != "" {
		c.Check("AUTH "+token, "OK")
	}
	return c
}

func listen(c *redistest.Conn, command, name string) *redistest.Conn {
	c.Check(command+" "+name, fmt.Sprintf("[%q, %q, 1]", command, name))
	return c
}

func eventually(t *testing.T, c *redistest.Conn, command, want string) {
	t.Helper()
	nodetest.Eventually(t, command+" gives "+want, func() bool { return c.Do(command) == want })
}

func TestEveryMemberDeliversInOneOrder(t *testing.T) {
	t.Parallel()
	const each = 100
	cluster := nodetest.StartCluster(t, 3)
	var publishers, subscribers []*redistest.Conn
	for _, m := range cluster.Members {
		publishers = append(publishers, dialAs(t, m, ""))
		publishers[0].Do("PUBLISH news earlier")
		subscribers = append(subscribers, listen(dialAs(t, m, ""), "subscribe", "news"))
	}
	for _, c := range publishers {
		eventually(t, c, "PUBSUB NUMSUB news", `["news", 3]`)
	}
	subscribers[0].Expect(`["message", "news", "earlier"]`, `["message", "news", "earlier"]`)
	subscribers[1].Expect(`["message", "news", "earlier"]`)

	for i := range each {
		for p, c := range publishers {
			c.Send(fmt.Sprintf("PUBLISH news %d-%d\r\n", p, i))
		}
	}
	next := make([]int, len(publishers))
	for range each * len(publishers) {
		got := subscribers[0].Reply()
		var p, i int
		if _, err := fmt.Sscanf(got, `["message", "news", "%d-%d"]`, &p, &i); err != nil || i != next[p] {
			t.Fatalf("after %v came %s", next, got)
		}
		next[p]++
		subscribers[1].Expect(got)
		subscribers[2].Expect(got)
	}
}

func TestPatternsShardsAndTransactions(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c, sharded, modern := dialAs(t, m, ""), listen(dialAs(t, m, ""), "ssubscribe", "news"), dialAs(t, m, "")
	modern.Send("HELLO 3\r\nSUBSCRIBE news sport\r\nPSUBSCRIBE n*\r\nGET k\r\n")
	modern.Expect("{…", `(push)["subscribe", "news", 1]`, `(push)["subscribe", "sport", 2]`, `(push)["psubscribe", "n*", 3]`, "(nil)")

	c.Send("MULTI\r\nPUBLISH news dropped\r\nDISCARD\r\nMULTI\r\nPUBLISH news a\r\nSPUBLISH news b\r\nPUBLISH nine c\r\nEXEC\r\n")
	c.Expect("OK", "QUEUED", "OK", "OK", "QUEUED", "QUEUED", "QUEUED", "[2, 1, 1]")
	modern.Expect(`(push)["message", "news", "a"]`, `(push)["pmessage", "n*", "news", "a"]`, `(push)["pmessage", "n*", "nine", "c"]`)
	sharded.Expect(`["smessage", "news", "b"]`)
	c.Check(`EVAL "redis.call('PUBLISH', 'sport', 'd') return redis.call('PUBLISH', 'sport', 'e')" 0`, "1")
	modern.Expect(`(push)["message", "sport", "d"]`, `(push)["message", "sport", "e"]`)
	if info := c.Do("INFO"); !strings.Contains(info, `pubsub_clients:2\r`) || !strings.Contains(info, `pubsub_channels:2\r\npubsub_patterns:1\r`) {
		t.Errorf("INFO is %s", info)
	}

	c.Check("PSUBSCRIBE "+strings.Repeat("*", 257), "(error) ERR the pattern has 257 bytes…")
	many := []string{"PSUBSCRIBE"}
	for i := range 2001 {
		many = append(many, fmt.Sprint(i))
	}
	c.Send(redistest.Frame(many...))
	c.Expect("(error) ERR a connection may have 2000 patterns…")
	c.Check("PUBSUB NUMPAT", "1")
}

func TestCountsFollowSubscribersWhoGo(t *testing.T) {
	t.Parallel()
	cluster := nodetest.StartCluster(t, 3)
	follower, c := cluster.Follower(), dialAs(t, cluster.Leader(), "")
	leaving, stranded := listen(dialAs(t, follower, ""), "subscribe", "news"), listen(dialAs(t, follower, ""), "subscribe", "news")
	eventually(t, c, "PUBSUB NUMSUB news", `["news", 2]`)
	_ = leaving.Close()
	eventually(t, c, "PUBSUB NUMSUB news", `["news", 1]`)

	for i, member := range follower.Do(follower.Admin, "cluster.status", "")["members"].([]any) {
		cluster.Members[i].Config.RaftAddr = member.(map[string]any)["address"].(string) // so that they find each other again
	}
	// With no majority, the member cannot tell the store that its subscriber has gone.
	for _, m := range cluster.Members {
		if m != follower {
			m.Stop()
		}
	}
	follower.Stop()
	stranded.Expect(redistest.Closed)
	for _, m := range cluster.Members {
		m.Resume()
	}
	back := dialAs(t, follower, "")
	eventually(t, back, "PUBSUB NUMSUB news", `["news", 0]`)
}

func TestASubscriberThatDoesNotReadIsCutOff(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c, slow := dialAs(t, m, ""), listen(dialAs(t, m, ""), "psubscribe", "*")
	for i := range 15 { // each of its patterns is sent a copy
		slow.Check("PSUBSCRIBE **"+strings.Repeat("*", i), `["psubscribe"…`)
	}
	quick, text := listen(dialAs(t, m, ""), "subscribe", "news"), strings.Repeat("x", 1<<20)
	for range 5 {
		c.Send(redistest.Frame("PUBLISH", "news", text))
		c.Reply()
		quick.Expect(`["message", "news", "xxx…`)
	}
	eventually(t, c, "PUBSUB NUMPAT", "0")
	_ = slow.SetReadDeadline(time.Now().Add(time.Minute))
	if got, err := io.Copy(io.Discard, slow.Conn); err != nil || got > 32<<20 {
		t.Errorf("it was sent %d bytes, and then %v", got, err)
	}
}

func TestARevokedSubscriberIsClosedAndToldNothing(t *testing.T) {
	t.Parallel()
	cluster := nodetest.StartCluster(t, 3)
	leader, follower := cluster.Leader(), cluster.Follower()
	anonymous := listen(dialAs(t, follower, ""), "subscribe", "news")
	subscribers := map[string]*redistest.Conn{}
	for _, name := range []string{"disabled", "rotated", "kept"} {
		subscribers[name] = listen(dialAs(t, follower, leader.Agent(name, "observer")), "subscribe", "news")
	}
	leader.Do(leader.Admin, "identity.update", `{"name":"disabled","disabled":true}`)
	leader.Do(leader.Admin, "identity.rotate", `{"name":"rotated"}`)
	dialAs(t, leader, leader.Admin).Do("PUBLISH news secret")
	subscribers["kept"].Expect(`["message", "news", "secret"]`)
	for _, c := range []*redistest.Conn{anonymous, subscribers["disabled"], subscribers["rotated"]} {
		c.Expect(redistest.Closed)
	}
}

func TestNotificationsReachOnlyThoseWhoMayReadTheKey(t *testing.T) {
	t.Parallel()
	cluster := nodetest.StartCluster(t, 3)
	leader, follower := cluster.Leader(), cluster.Follower()
	leader.Do(leader.Admin, "keyrule.set", `{"prefix":"chart:","read":"validator"}`)
	c, reader := dialAs(t, follower, leader.Admin), leader.Agent("reader", "observer")
	byKey := listen(dialAs(t, leader, leader.Admin), "subscribe", "__keyspace@2__:chart:1")
	byEvent := listen(dialAs(t, follower, reader), "psubscribe", "__keyevent@*")
	dialAs(t, follower, reader).Check("PUBSUB CHANNELS", "[]")

	c.Send("SELECT 2\r\nSET unannounced 1\r\nCONFIG SET notify-keyspace-events KEAn\r\nSET chart:1 a\r\nSET k 1 PX 100\r\nINCR k\r\nDEL chart:1\r\n")
	c.Expect("OK", "OK", "OK", "OK", "OK", "2", "1")
	leader.Clock.Advance(time.Second)
	for _, event := range []string{"new", "set", "del"} {
		byKey.Expect(fmt.Sprintf(`["message", "__keyspace@2__:chart:1", %q]`, event))
	}
	for _, event := range []string{"new", "set", "expire", "incrby", "expired"} {
		byEvent.Expect(fmt.Sprintf(`["pmessage", "__keyevent@*", "__keyevent@2__:%s", "k"]`, event))
	}

	c.Send("CONFIG SET notify-keyspace-events Eg\r\nSET k 1\r\nDEL k\r\n")
	byEvent.Expect(`["pmessage", "__keyevent@*", "__keyevent@2__:del", "k"]`)
}

// Celery does not wait for a confirmation before it reads, on another connection, the result that it has subscribed to.
func TestACommandFollowsTheSubscriptionsThatItsClientHasSent(t *testing.T) {
	t.Parallel()
	follower := nodetest.StartCluster(t, 3).Follower()
	subscriber, c := dialAs(t, follower, ""), dialAs(t, follower, "")
	subscriber.Send(strings.Repeat("SUBSCRIBE earlier\r\nUNSUBSCRIBE earlier\r\n", 2) + "SUBSCRIBE result\r\n")
	subscriber.Expect(`["subscribe", "earlier", 1]`) // so the member has read them all, and has four commits to go
	c.Check("PUBSUB NUMSUB result", `["result", 1]`)
}

// The subscriber never reads, so the rest of its pipeline never runs.
func TestACommandDoesNotWaitForASubscriberThatIsNotReading(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	subscriber, c := dialAs(t, m, ""), dialAs(t, m, "")
	c.Check("SETRANGE large 999999 x", "1000000")
	subscriber.Check("HELLO 3", "{…")
	subscriber.Send("SUBSCRIBE news\r\n" + strings.Repeat("GET large\r\n", 100))
	subscriber.Expect(`(push)["subscribe", "news", 1]`)
	started := time.Now()
	for range 10 {
		c.Check("PING", "PONG")
	}
	if waited := time.Since(started); waited > 15*time.Second { // each would wait for 2 s
		t.Errorf("the commands waited for %v", waited)
	}
}

func TestPipelinedSubscriptionsShareAnEntry(t *testing.T) {
	t.Parallel()
	const channels = 50
	m := nodetest.Start(t)
	c := listen(dialAs(t, m, ""), "subscribe", "first")
	before, pipeline := entriesOf(m), ""
	for i := range channels {
		pipeline += fmt.Sprintf("SUBSCRIBE %d\r\n", i)
	}
	c.Send(pipeline)
	for i := range channels {
		c.Expect(fmt.Sprintf(`["subscribe", "%d", %d]`, i, i+2))
	}
	if entries := entriesOf(m) - before; entries > channels/5 {
		t.Errorf("they took %v entries", entries)
	}

	fresh := dialAs(t, m, "")
	fresh.Send("PSUBSCRIBE a\r\nPSUBSCRIBE " + strings.Repeat("*", 257) + "\r\nPSUBSCRIBE b\r\nGET k\r\n")
	fresh.Expect(`["psubscribe", "a", 1]`, "(error) ERR the pattern has 257 bytes…", `["psubscribe", "b", 2]`, "(error) ERR Can't execute 'get'…")
}
