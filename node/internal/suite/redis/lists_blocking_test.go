package redis_test

import (
	"fmt"
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

func dial(t *testing.T, m *nodetest.Member) *redistest.Conn { return redistest.Dial(t, m.RedisAddr()) }

func awaitBlocked(t *testing.T, c *redistest.Conn, clients int) {
	t.Helper()
	line := fmt.Sprintf(`blocked_clients:%d\r`, clients)
	nodetest.Eventually(t, "INFO has "+line, func() bool { return strings.Contains(c.Do("INFO clients"), line) })
}

// block sends a command on a new connection, and returns once it is in the leader's queue.
func block(t *testing.T, m *nodetest.Member, blockedThere int, line string) *redistest.Conn {
	t.Helper()
	c, other := dial(t, m), dial(t, m)
	m.Blocks(func() { c.Send(line + "\r\n") })
	awaitBlocked(t, other, blockedThere)
	return c
}

func TestWaitersAreServedInOrderOfArrivalAcrossMembers(t *testing.T) {
	t.Parallel()
	members := nodetest.StartCluster(t, 3).Members
	waiters := []struct{ line, want string }{
		{"BLPOP other q 0", `["q", "a"]`},
		{"BRPOP q 0", `["q", "g"]`},
		{"BLMPOP 0 1 q LEFT COUNT 2", `["q", ["b", "c"]]`},
		{"BLPOP relay 0", `["relay", "d"]`},
		{"BLMOVE q relay LEFT LEFT 0", `"d"`},
		{"BRPOPLPUSH q done 0", `"f"`},
		{"BLPOP q 0", `["q", "e"]`},
		{"BLPOP q 0", `["q", "late"]`},
	}
	var conns []*redistest.Conn
	for i, w := range waiters {
		conns = append(conns, block(t, members[2-i%3], 1+i/3, w.line))
	}
	// Waiters are served before the pusher's next command.
	pusher := dial(t, members[1])
	pusher.Send("RPUSH q a b c d e f g\r\nLPOP q\r\nLPUSH q late\r\nEXISTS q relay\r\nLRANGE done 0 -1\r\n")
	pusher.Expect("7", "(nil)", "1", "0", `["f"]`)
	for i, w := range waiters {
		conns[i].Expect(w.want)
	}
}

func TestAClientThatHasGoneTakesNothing(t *testing.T) {
	t.Parallel()
	for _, m := range nodetest.StartCluster(t, 3).Members {
		gone, stays, c := block(t, m, 1, "BLPOP q 0"), block(t, m, 2, "BLPOP q 0"), dial(t, m)
		if err := gone.Close(); err != nil {
			t.Fatal(err)
		}
		awaitBlocked(t, c, 1)
		c.Check("RPUSH q a b", "2")
		stays.Expect(`["q", "a"]`)
		c.Check("LPOP q", `"b"`)
	}
}

func TestAWaiterOutlastsTheLeader(t *testing.T) {
	t.Parallel()
	cluster := nodetest.StartCluster(t, 3)
	leader, follower := cluster.Leader(), cluster.Follower()
	waiter := block(t, follower, 1, "BLMOVE q taken LEFT LEFT 0")
	leader.Stop()
	c := dial(t, cluster.Leader())
	c.Check("RPUSH q a b", "2")
	waiter.Expect(`"a"`)
	c.Check("LRANGE q 0 -1", `["b"]`)
	c.Check("LRANGE taken 0 -1", `["a"]`)
}

func TestAWaiterIsServedByAnyListThatTakesTheName(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	waiter, c := block(t, m, 1, "BLPOP q 0"), dial(t, m)
	c.Send("SET q text\r\nDEL q\r\nMULTI\r\nRPUSH q fleeting\r\nDEL q\r\nEXEC\r\nRPUSH other a\r\nRENAME other q\r\n")
	c.Expect("OK", "1", "OK", "QUEUED", "QUEUED", "[1, 1]", "1", "OK")
	waiter.Expect(`["q", "a"]`)
}

func TestAWaitingMoveToAnotherTypeLeavesTheItemForTheNext(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	mover, next, c := block(t, m, 1, "BRPOPLPUSH q text 0"), block(t, m, 2, "BLPOP q 0"), dial(t, m)
	c.Check("SET text x", "OK")
	c.Check("RPUSH q a", "1")
	mover.Expect("(error) WRONGTYPE…")
	next.Expect(`["q", "a"]`)
}

func TestAWaiterOutlastsAKeyOfAnotherType(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := dial(t, m)
	for _, w := range []struct{ line, feed, want string }{
		{"BLPOP k 0", "RPUSH k a", `["k", "a"]`},
		{"BLMPOP 0 1 k LEFT", "RPUSH k a", `["k", ["a"]]`},
		{"BLMOVE k done LEFT LEFT 0", "RPUSH k a", `"a"`},
		{"BZPOPMIN k 0", "ZADD k 1 a", `["k", "a", "1"]`},
		{"BZMPOP 0 1 k MAX", "ZADD k 1 a", `["k", [["a", "1"]]]`},
		{"XREAD BLOCK 0 STREAMS k $", "XADD k 1 f v", `[["k", [["1-0", ["f", "v"]]]]]`},
	} {
		waiter := block(t, m, 1, w.line)
		c.Send("MULTI\r\n" + w.feed + "\r\nSET k text\r\nEXEC\r\n")
		c.Expect("OK", "QUEUED", "QUEUED", "[…")
		c.Check(w.line, "(error) WRONGTYPE…")
		c.Check("DEL k", "1")
		c.Do(w.feed)
		waiter.Expect(w.want)
	}
}
