package redis_test

import (
	"fmt"
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

func TestWaitAndRoleCountOnlyWhatIsKnown(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(t, 3)
	client := redistest.Dial(t, c.Members[0].RedisAddr())
	others := func(n int) func() bool {
		return func() bool { return strings.Count(client.Do("ROLE"), `"127.0.0.1"`) == n }
	}
	nodetest.Eventually(t, "ROLE shows two others", others(2))
	client.Check("SET k 1", "OK")
	client.Check("WAIT 2 0", "2")
	client.Check("WAITAOF 1 2 0", "[1, 2]")

	away := c.Members[1]
	away.Stop()
	nodetest.Eventually(t, "ROLE shows one other", others(1))
	client.Check("SET k 2", "OK")
	client.Check("WAIT 1 0", "1")
	client.Check("WAIT 2 150", "1")
	client.Check("WAITAOF 1 2 150", "[1, 1]")
	client.Send("WAIT 2 0\r\n")
	away.Restart()
	client.Expect("2")
}

func TestLastSaveIsNow(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	redistest.Dial(t, m.RedisAddr()).Check("LASTSAVE", fmt.Sprint(m.Clock.Now().Unix()))
}
