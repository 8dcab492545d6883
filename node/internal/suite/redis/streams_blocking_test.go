package redis_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

func batchOf(n int) string { return fmt.Sprintf(`[["s", [["%d-0", ["n", "%[1]d"]]]]]`, n) }

func add(c *redistest.Conn, n int) {
	c.Check(fmt.Sprintf("XADD s %d n %[1]d", n), fmt.Sprintf(`"%d-0"`, n))
}

// blockConsumer returns a new consumer's connection, once it is waiting on the leader.
func blockConsumer(t *testing.T, m *nodetest.Member, group, consumer string) *redistest.Conn {
	c, watcher := redistest.Dial(t, m.RedisAddr()), redistest.Dial(t, m.RedisAddr())
	m.Blocks(func() { c.Send(fmt.Sprintf("XREADGROUP GROUP %s %s COUNT 1 BLOCK 0 STREAMS s >\r\n", group, consumer)) })
	nodetest.Eventually(t, consumer+" has joined", func() bool {
		return strings.Contains(watcher.Do("XINFO CONSUMERS s "+group), `"`+consumer+`"`)
	})
	return c
}

func TestReadersAndGroupsAcrossMembers(t *testing.T) {
	t.Parallel()
	cluster := nodetest.StartCluster(t, 3)
	members := cluster.Members

	t.Run("a reader that follows a stream misses nothing", func(t *testing.T) {
		reader, writer := redistest.Dial(t, members[1].RedisAddr()), redistest.Dial(t, members[2].RedisAddr())
		for n := 1; n <= 30; n++ { // each entry races with the start of the wait for it
			reader.Send(fmt.Sprintf("XREAD BLOCK 0 STREAMS quiet s $ %d\r\n", n-1))
			add(writer, n)
			reader.Expect(batchOf(n))
		}
		writer.Check("DEL s", "1")
	})

	t.Run("$ is the last id when the wait began", func(t *testing.T) {
		reader, writer := redistest.Dial(t, members[2].RedisAddr()), redistest.Dial(t, members[1].RedisAddr())
		add(writer, 1)
		members[2].Blocks(func() { reader.Send("XREAD COUNT 1 BLOCK 0 STREAMS s $\r\n") })
		add(writer, 2)
		if got := reader.Reply(); !strings.HasPrefix(got, `[["s", [["`) || got == batchOf(1) {
			t.Errorf("it read %s", got)
		}
		writer.Check("DEL s", "1")
	})

	t.Run("each group gets every entry, and its consumers take turns", func(t *testing.T) {
		writer := redistest.Dial(t, cluster.Follower().RedisAddr())
		writer.Check("XGROUP CREATE s index $ MKSTREAM", "OK")
		writer.Check("XGROUP CREATE s review $", "OK")
		var indexers, reviewers []*redistest.Conn
		for i := range 4 {
			indexers = append(indexers, blockConsumer(t, members[i%3], "index", fmt.Sprint("i", 9-i)))
			reviewers = append(reviewers, blockConsumer(t, members[(i+1)%3], "review", fmt.Sprint("r", i)))
		}
		for i := range 4 {
			members[0].Clock.Advance(2 * time.Second) // those who wait on are recorded as seen
			add(writer, i+1)
			indexers[i].Expect(batchOf(i + 1))
			reviewers[i].Expect(batchOf(i + 1))
		}
		writer.Check("XPENDING s index", `[4, "1-0", "4-0", [["i6", "1"], ["i7", "1"], ["i8", "1"], ["i9", "1"]]]`)
	})
}

func TestWhatEndsAConsumersWait(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := redistest.Dial(t, m.RedisAddr())
	const noGroup = "(error) NOGROUP No such key 's' or consumer group 'g' in XREADGROUP with GROUP option"
	for _, end := range []struct{ command, want string }{
		{"DEL s", noGroup},
		{"RENAME s t", noGroup},
		{"PEXPIRE s 1", noGroup},
		{"XGROUP DESTROY s g", noGroup},
		{"SET s text", "(error) WRONGTYPE…"},
		{"XGROUP SETID s g 0", batchOf(1)},
	} {
		c.Do("DEL s")
		add(c, 1)
		c.Check("XGROUP CREATE s g $", "OK")
		consumer := blockConsumer(t, m, "g", "ann")
		c.Do(end.command)
		m.Clock.Advance(time.Second)
		c.Do("EXISTS s")
		if got, want := consumer.Reply(), strings.TrimSuffix(end.want, "…"); !strings.HasPrefix(got, want) {
			t.Errorf("after %s: got %s, want %s", end.command, got, want)
		}
	}
}

func TestAReaderThatClaimsIsWokenWhenAnEntryHasBeenIdleLongEnough(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := dial(t, m)
	c.Send("XADD s 1 f a\r\nXADD s 2 f b\r\nXGROUP CREATE s g 0\r\nXREADGROUP GROUP g ann STREAMS s >\r\n")
	c.Expect(`"1-0"`, `"2-0"`, "OK", "[[…")
	c.Check("XCLAIM s g ann 0 2 IDLE 2000 JUSTID", `["2-0"]`)
	waiter := block(t, m, 1, "XREADGROUP GROUP g bob CLAIM 5000 BLOCK 0 STREAMS s >")
	m.Clock.Advance(3 * time.Second)
	waiter.Expect(`[["s", [["2-0", ["f", "b"], 5000, 1]]]]`)

	c.Check("XADD s 3 f c", `"3-0"`)
	c.Check("XREADGROUP GROUP g cy CLAIM 0 COUNT 1 STREAMS s >", `[["s", [["1-0", ["f", "a"], 3000, 1]]]]`)
	c.Check("XREADGROUP GROUP g cy CLAIM 1 STREAMS s >", `[["s", [["3-0", ["f", "c"], 0, 0]]]]`)
}
