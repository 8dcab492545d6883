package redis_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

const allInvalid = `(push)["invalidate", (nil)]`

func invalid(name string) string { return fmt.Sprintf(`(push)["invalidate", [%q]]`, name) }

// track has a connection speak RESP3, and track with the options given.
func track(c *redistest.Conn, options string) *redistest.Conn {
	c.Check("HELLO 3", "{…")
	c.Check("CLIENT TRACKING on "+options, "OK")
	return c
}

// hearsNothing fails if a write that has been acknowledged led to a message. DBSIZE waits for the member to apply it.
func hearsNothing(t *testing.T, c *redistest.Conn) {
	t.Helper()
	if got := c.Do("DBSIZE"); strings.HasPrefix(got, "(") {
		t.Fatalf("it was sent %s", got)
	}
	c.Check("PING", "PONG")
}

func TestEveryKindOfChangeInvalidatesOnAnotherMember(t *testing.T) {
	t.Parallel()
	cluster := nodetest.StartCluster(t, 3)
	leader := cluster.Leader()
	writer, c := dialAs(t, leader, leader.Admin), track(dialAs(t, cluster.Follower(), leader.Admin), "")
	read := func(command, want string) {
		t.Helper()
		hearsNothing(t, c)
		c.Check(command, want)
	}
	for _, step := range [][3]string{
		{"GET k", "(nil)", "SET k 1"},
		{"TTL k", "-1", "EXPIRE k 100"},
		{"MGET j k", `[(nil), "1"]`, "RENAME k other"},
		{"HGET k f", "(nil)", "HSET k f 1"},
		{`EVAL_RO "return redis.call('HGET', KEYS[1], 'f')" 1 k`, `"1"`, "HSET k f 2"},
		{"EXISTS k", "1", `EVAL "redis.call('DEL', 'k')" 0`},
	} {
		read(step[0], step[1])
		writer.Do(step[2])
		c.Expect(invalid("k"))
	}
	writer.Check("MSET k 1 unread 1", "OK") // a key is told of once
	writer.Check("PEXPIRE k 500", "1")
	read("GET k", `"1"`)
	leader.Clock.Advance(time.Second)
	c.Expect(invalid("k"))

	// A client that has the reply to its own write has the invalidation too.
	read("GET k", "(nil)")
	c.Check("SET k 2", "OK")
	c.Check("PING", invalid("k"))
	c.Expect("PONG")

	for _, command := range []string{"SWAPDB 0 1", "FLUSHALL"} {
		writer.Check(command, "OK")
		c.Expect(allInvalid)
	}

	writer.Check("SET chart:1 secret", "OK")
	read("GET chart:1", `"secret"`)
	id := leader.Do(leader.Admin, "erase.request", `{"prefix":"chart:","reason":"asked"}`)["id"]
	if got := c.Reply(); got != allInvalid && got != invalid("chart:1") {
		t.Errorf("after an erasure came %s", got)
	}
	// A member that is stopped while it reports its part waits for a leader that has gone.
	leader.Want(leader.Admin, "erase.status", nodetest.Object("id", id, "wait", "25s"), `{"state":"done"}`)
}

func TestJSONAndTheExpiryOfAFieldInvalidate(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	writer, c := dialAs(t, m, ""), track(dialAs(t, m, ""), "")
	writer.Check(`JSON.SET j $ '{"n":1,"long":"`+strings.Repeat("x", 40_000)+`"}'`, "OK")
	writer.Check("HSETEX h PX 500 FIELDS 1 f 1", "1")
	writer.Check("HSET h g 1", "1")
	writer.Check("FT.CREATE i PREFIX 1 h SCHEMA g TAG", "OK")
	c.Check("JSON.MGET j $.n", `["[1]"]`)
	writer.Check("JSON.NUMINCRBY j $.n 1", `"[2]"`)
	c.Expect(invalid("j"))
	c.Check("HLEN h", "2")
	m.Clock.Advance(time.Second)
	c.Expect(invalid("h"))
	c.Check("HLEN h", "1")
	writer.Check("FT.DROPINDEX i DD", "OK")
	c.Expect(invalid("h"))
}

func TestAScriptThatReadsAnUndeclaredKeyIsNotCached(t *testing.T) {
	t.Parallel()
	follower := nodetest.StartCluster(t, 3).Follower()
	c := track(dialAs(t, follower, ""), "OPTIN")
	const script, optIn = `EVAL_RO "return redis.call('GET', 'k')" `, "CLIENT CACHING yes\r\n"
	c.Check(script+"0", "(nil)")
	c.Send(optIn + script + "1 k\r\n")
	c.Expect("OK", "(nil)")
	hearsNothing(t, c)
	c.Send(optIn + script + "1 other\r\n")
	c.Expect("OK", "(nil)", allInvalid)
	c.Send(optIn + "MULTI\r\nSET j 1\r\n" + script + "0\r\nEXEC\r\n") // which the leader runs
	c.Expect("OK", "OK", "QUEUED", "QUEUED", "[OK, (nil)]", allInvalid)
}

// The value that a client holds must be the last, however its reads fall among the writes.
func TestNoReadMissesItsInvalidation(t *testing.T) {
	t.Parallel()
	const last = 150
	cluster := nodetest.StartCluster(t, 3)
	writer := goClient(t, cluster.Leader())
	caches := []*redistest.Conn{track(dialAs(t, cluster.Follower(), ""), ""), track(dialAs(t, cluster.Leader(), ""), "")}
	for _, c := range caches {
		key := "k" + c.Do("CLIENT ID")
		go func() {
			for range last {
				writer.Incr(t.Context(), key)
			}
		}()
		// The write makes the read travel to the leader, so that other writes come between it and its reply.
		for round, value := 0, ""; value != strconv.Quote(strconv.Itoa(last)); round++ {
			if round > 0 {
				c.Expect(invalid(key))
			}
			if round%2 == 0 {
				value = c.Do("GET " + key)
			} else {
				c.Send("GET " + key + "\r\nSET other 1\r\n")
				value = c.Reply()
				c.Expect("OK")
			}
			if strings.HasPrefix(value, "(push)") {
				t.Fatal("an invalidation came before the reply to its read")
			}
		}
	}
}

func TestInvalidationsPassACallThatWaits(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	writer, c := dialAs(t, m, ""), track(dialAs(t, m, ""), "")
	m.Blocks(func() { c.Send("GET k\r\nXREAD BLOCK 0 STREAMS s $\r\n") })
	c.Expect("(nil)")
	writer.Check("SET k 1", "OK")
	c.Expect(invalid("k"))
	writer.Do("XADD s 1-1 f v")
	c.Expect(`{"s": …`, invalid("s"))
}

func TestNoLoopLeavesOutOnlyTheConnectionsOwnWrites(t *testing.T) {
	t.Parallel()
	cluster := nodetest.StartCluster(t, 3)
	other := dialAs(t, cluster.Leader(), "")
	other.Check("HSET k mine 0 theirs 0", "2")
	c := dialAs(t, cluster.Follower(), "")
	hearsNothing(t, c)
	track(c, "BCAST NOLOOP PREFIX k")
	c.Check("HSET k mine 1", "0")
	hearsNothing(t, c)

	// Two writes that queue behind a script share an entry, in which the hash's own record need change only once.
	slow, near := dialAs(t, cluster.Leader(), ""), track(dialAs(t, cluster.Leader(), ""), "BCAST NOLOOP PREFIX h")
	near.Check("HSET h mine 0 theirs 0", "2")
	for i := range 8 {
		slow.Send(`EVAL "for i = 1, 100000 do end return redis.call('INCR', 'slow')" 0` + "\r\n")
		near.Send(fmt.Sprintf("HSET h mine %d\r\n", i+1))
		other.Check(fmt.Sprintf("HSET h theirs %d", i+1), "0")
		near.Send("HLEN h\r\nCLIENT GETREDIR\r\n")
		if got := near.Reply() + near.Reply() + near.Reply(); !strings.Contains(got, invalid("h")) {
			t.Fatalf("another's write was left out too: %s", got)
		}
		near.Expect("0")
	}
}

func TestOptInTracksOneCommandOrTransaction(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	writer, c := dialAs(t, m, ""), track(dialAs(t, m, ""), "OPTIN")
	c.Send("GET a\r\nCLIENT CACHING yes\r\nGET b\r\nGET c\r\nCLIENT CACHING yes\r\nMULTI\r\nPTTL d\r\nGET e\r\nEXEC\r\nGET f\r\n")
	c.Expect("(nil)", "OK", "(nil)", "(nil)", "OK", "OK", "QUEUED", "QUEUED", "[-2, (nil)]", "(nil)")
	writer.Check("MSET a 1 b 1 c 1 d 1 e 1 f 1", "OK")
	c.Expect(invalid("b"), invalid("d"), invalid("e"))
	hearsNothing(t, c)
}

func TestInvalidationsAreRedirectedOnlyWithinAnIdentity(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann, bob := m.Agent("ann", "contributor"), m.Agent("bob", "contributor")
	writer, c, subscriber := dialAs(t, m, bob), dialAs(t, m, ann), dialAs(t, m, ann)
	c.Check("CLIENT TRACKING on REDIRECT "+writer.Do("CLIENT ID"), "(error) ERR The client ID you want redirect to does not exist")
	id := subscriber.Do("CLIENT ID")
	listen(subscriber, "subscribe", "__redis__:invalidate")
	c.Check("CLIENT TRACKING on REDIRECT "+id, "OK")
	c.Check("CLIENT GETREDIR", id)
	c.Check("GET k", "(nil)")
	writer.Check("SET k 1", "OK")
	subscriber.Expect(`["message", "__redis__:invalidate", ["k"]]`)

	target := dialAs(t, m, ann)
	id = target.Do("CLIENT ID")
	track(c, "REDIRECT "+id).Check("GET k", `"1"`)
	target.Check("HELLO 3 AUTH bob "+bob, "{…")
	writer.Check("SET k 2", "OK")
	c.Expect(`(push)["tracking-redir-broken", ` + id + "]")
	hearsNothing(t, target)
}

func TestACachedValueEndsWithTheRightToReadIt(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	token := m.Agent("ann", "contributor")
	m.Do(m.Admin, "keyrule.set", `{"prefix":"chart:","subject":"{subject}"}`)
	grant := m.Do(m.Admin, "access.grant", `{"to":"ann","subject":"MRN-1"}`)["id"].(string)
	m.Do(m.Admin, "access.grant", `{"to":"ann","subject":"MRN-2","ttl":"1h"}`)
	c, bystander := track(dialAs(t, m, token), ""), track(dialAs(t, m, m.Admin), "")
	for _, loss := range []func(){
		func() { m.Do(m.Admin, "access.revoke", nodetest.Object("id", grant)) },
		func() { m.Clock.Advance(2 * time.Hour) },
		func() {
			hearsNothing(t, bystander)
			m.Do(m.Admin, "keyrule.set", `{"prefix":"note:","read":"steward"}`)
		},
		func() { m.Do(m.Admin, "identity.update", `{"name":"ann","disabled":true}`) },
	} {
		hearsNothing(t, c)
		loss()
		c.Expect(allInvalid)
	}
	c.Check("AUTH "+m.Admin, allInvalid)
	c.Expect("OK")
}

func TestInvalidationsNameOnlyKeysThatMayBeRead(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	token := m.Agent("ann", "contributor")
	m.Do(m.Admin, "keyrule.set", `{"prefix":"chart:","subject":"{subject}"}`)
	m.Do(m.Admin, "keyrule.set", `{"prefix":"secret:","read":"steward"}`)
	admin, ann := dialAs(t, m, m.Admin), dialAs(t, m, token)
	admin.Check("MSET chart:MRN-1 1 secret:1 1", "OK")
	broadcast, asking := track(dialAs(t, m, token), "BCAST"), track(dialAs(t, m, token), "")
	asking.Check("GET chart:MRN-1", "(error) NOPERM…")
	asking.Check("GET secret:1", "(error) NOPERM…")
	admin.Check("MSET chart:MRN-1 2 chart:MRN-9 2 secret:1 2 open 2", "OK")
	broadcast.Expect(invalid("open"))
	admin.Check("DEL chart:MRN-9 secret:1", "2")

	// An author reads with no grant, until another writes in the key or deletes it.
	for key, command := range map[string]string{"chart:MRN-2": "APPEND chart:MRN-2 x", "chart:MRN-3": "DEL chart:MRN-3"} {
		ann.Check("SET "+key+" mine", "OK")
		broadcast.Expect(invalid(key))
		asking.Check("GET "+key, `"mine"`)
		admin.Do(command)
		broadcast.Expect(invalid(key))
		asking.Expect(invalid(key))
		admin.Check("SET "+key+" theirs", "OK")
	}
	hearsNothing(t, broadcast)
	hearsNothing(t, asking)
	broadcast.Check("CLIENT TRACKING on BCAST PREFIX "+strings.Repeat("p", 257), "(error) ERR a connection may track 1000 prefixes, of 256 bytes each…")
}
