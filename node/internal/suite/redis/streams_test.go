package redis_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

// fillStream adds the entries 1-0 to n-0 to the stream s.
func fillStream(c *redistest.Conn, n int) {
	var pipeline strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&pipeline, "XADD s %d n %[1]d\r\n", i)
	}
	c.Send(pipeline.String())
	for i := 1; i <= n; i++ {
		c.Expect(fmt.Sprintf(`"%d-0"`, i))
	}
}

func TestApproximateTrimsKeepEnoughAndDoBoundedWork(t *testing.T) {
	t.Parallel()
	c := redistest.Dial(t, nodetest.Start(t).RedisAddr())
	fillStream(c, 11_050)
	c.Check("XTRIM s MAXLEN ~ 0", "10000")
	c.Check("XTRIM s MAXLEN ~ 0 LIMIT 250", "200")
	c.Check("XTRIM s MINID ~ 10400", "100")
	c.Check("XTRIM s MAXLEN ~ 351 LIMIT 0", "300")
	c.Check("XADD s MAXLEN ~ 351 11051 n 1", `"11051-0"`)
	c.Check("XLEN s", "351")
	c.Check("XRANGE s - + COUNT 1", `[["10701-0", ["n", "10701"]]]`)
}

func TestALargeGroupLeavesNothingToItsSuccessor(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := redistest.Dial(t, m.RedisAddr())
	fillStream(c, 1000)
	for _, group := range []string{"g", "other"} {
		c.Check("XGROUP CREATE s "+group+" 0", "OK")
		c.Check("XREADGROUP GROUP "+group+" ann STREAMS s >", `[["s", [["1-0"…`)
	}
	c.Check("XAUTOCLAIM s g bob 5 - COUNT 3", `["31-0", [], []]`)

	c.Send("XGROUP DESTROY s g\r\nXGROUP CREATE s g 0\r\nXINFO CONSUMERS s g\r\nXREADGROUP GROUP g cy COUNT 2 STREAMS s >\r\n")
	c.Expect("1", "OK", "[]", `[["s", [["1-0"…`)
	m.Restart()
	c = redistest.Dial(t, m.RedisAddr())
	c.Check("XPENDING s g", `[2, "1-0", "2-0", [["cy", "2"]]]`)
	c.Check("XPENDING s other", `[1000, "1-0", "1000-0", [["ann", "1000"]]]`)
}

func TestAWallClockThatGoesBackChangesNoOrderOrIdleTime(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := redistest.Dial(t, m.RedisAddr())
	c.Check("XGROUP CREATE s g $ MKSTREAM", "OK")
	c.Check("XADD s * n 1", `"1893456000000-0"`)
	c.Check("XREADGROUP GROUP g ann STREAMS s >", `[["s"…`)
	m.Clock.Jump(-time.Hour)
	m.Clock.Advance(time.Minute)
	c.Check("XADD s * n 2", `"1893456000000-1"`)
	c.Check("XADD fresh * n 1", `"1893452460000-0"`)
	c.Check("XPENDING s g - + 1", `[["1893456000000-0", "ann", 60000, 1]]`)
	c.Check("XCLAIM s g bob 60000 1893456000000-0 TIME 1893452459000 JUSTID", `["1893456000000-0"]`)
	c.Check("XPENDING s g - + 1", `[["1893456000000-0", "bob", 1000, 1]]`)
}

func TestLongNamesAreRefused(t *testing.T) {
	t.Parallel()
	c := redistest.Dial(t, nodetest.Start(t).RedisAddr())
	longest := strings.Repeat("n", 1024)
	c.Check("XGROUP CREATE s n"+longest+" $ MKSTREAM", "(error) ERR the group's name has 1025 bytes, and the limit is 1024…")
	c.Check("EXISTS s", "0")
	c.Check("XGROUP CREATE s "+longest+" $ MKSTREAM", "OK")
	c.Check("XREADGROUP GROUP "+longest+" n"+longest+" STREAMS s >", "(error) ERR the consumer's name has 1025 bytes…")
	c.Check("XGROUP CREATECONSUMER s "+longest+" "+longest, "1")
}
