package redis_test

import (
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

func TestPatternsCannotMakeAHugeReply(t *testing.T) {
	t.Parallel()
	c := redistest.Dial(t, nodetest.Start(t).RedisAddr())
	c.Check("RPUSH many"+strings.Repeat(" 1", 2100), "2100")
	c.Check("SORT many"+strings.Repeat(" GET #", 2100), "(error) ERR GET would fetch more than 4194304 values…")

	c.Send(redistest.Frame("SADD", "long", strings.Repeat("x", 1<<20)))
	c.Expect("1")
	c.Check("SORT long ALPHA"+strings.Repeat(" GET #", 300), "(error) ERR BY and GET would make more than 256 MiB…")
	c.Check("SORT long ALPHA GET *", "[(nil)]") // no key has so long a name
}
