package redis_test

import (
	"fmt"
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

// logIndex returns how many entries the leader has applied.
func logIndex(t *testing.T, leader *redistest.Conn) (index int) {
	t.Helper()
	_, err := fmt.Sscanf(leader.Do("ROLE"), `["master", %d`, &index)
	nodetest.Must(t, err)
	return index
}

func TestPipelinedCallsThatCouldWaitShareLogEntries(t *testing.T) {
	t.Parallel()
	const calls, maxEntries = 1000, 100
	cluster := nodetest.StartCluster(t, 3)
	leader := dial(t, cluster.Leader())
	leader.Check("XGROUP CREATE s g $ MKSTREAM", "OK")
	// In each command, # stands for a number that no other has.
	for round, test := range []struct{ fill, take, want string }{
		{`TASK.ADD {"team":"t","type":"a"}`, `TASK.CLAIM {"team":"t"}`, "running"},
		{`TASK.ADD {"team":"t","type":"a"}`, `TASK.CLAIM {"team":"t","wait":"1h"}`, "running"},
		{"PING", `LOCK.ACQUIRE {"paths":["p#"],"wait":"1h"}`, "p#"},
		{"XADD s * f v#", "XREADGROUP GROUP g c COUNT 1 STREAMS s >", "v#"},
		{"XADD s * f v#", "XREADGROUP GROUP g c COUNT 1 BLOCK 0 STREAMS s >", "v#"},
		{"RPUSH q v#", "BLPOP q 0", "v#"},
		{"RPUSH q v#", "BLMOVE q taken LEFT RIGHT 0", "v#"},
		{"ZADD z # v#", "BZPOPMIN z 0", "v#"},
	} {
		c := dial(t, cluster.Members[round%3])
		pipeline := func(command, want string) {
			numbered := func(text string, i int) string { return strings.ReplaceAll(text, "#", fmt.Sprint(round*calls+i)) }
			var frames strings.Builder
			for i := range calls {
				frames.WriteString(redistest.Frame(strings.Fields(numbered(command, i))...))
			}
			c.Send(frames.String())
			for i := range calls {
				if got := c.Reply(); strings.HasPrefix(got, "(error)") || !strings.Contains(got, numbered(want, i)) {
					t.Fatalf("call %d of %s got %s", i, command, got)
				}
			}
		}
		pipeline(test.fill, "")
		before := logIndex(t, leader)
		pipeline(test.take, test.want)
		if entries := logIndex(t, leader) - before; entries > maxEntries {
			t.Errorf("%d calls of %s made %d entries", calls, test.take, entries)
		}
	}
}

func TestAPipelineKeepsItsOrderWhenACallWaits(t *testing.T) {
	t.Parallel()
	for _, m := range nodetest.StartCluster(t, 3).Members {
		c, other := dial(t, m), dial(t, m)
		other.Check("FLUSHALL", "OK")
		id := c.Do("CLIENT ID")
		m.Blocks(func() {
			c.Send("RPUSH q a\r\nBLPOP q 0\r\nINCR n\r\nBLPOP q 0\r\nINCR n\r\n" +
				"XREAD BLOCK 0 STREAMS s 0\r\nINCR n\r\nBLPOP q 0\r\nINCR n\r\n")
		})
		c.Expect("1", `["q", "a"]`, "1")
		other.Check("GET n", `"1"`)

		other.Check("RPUSH q b", "1")
		c.Expect(`["q", "b"]`, "2")
		other.Check("GET n", `"2"`)

		other.Check("XADD s 1-1 f v", `"1-1"`)
		c.Expect(`[["s", [["1-1", ["f", "v"]]]]]`, "3")
		other.Check("GET n", `"3"`)

		// Ending a wait fails none of the calls behind it.
		nodetest.Eventually(t, "the last wait ends", func() bool { return other.Do("CLIENT UNBLOCK "+id) == "1" })
		c.Expect("(nil array)", "4")
	}
}
