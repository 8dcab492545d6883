package redis_test

import (
	"fmt"
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

func TestAShortCommandCannotAskForUnboundedWork(t *testing.T) {
	t.Parallel()
	c := redistest.Dial(t, nodetest.Start(t).RedisAddr())
	c.Check("XGROUP CREATE s g 0 MKSTREAM", "OK")
	repeats := " STREAMS" + strings.Repeat(" s", 9) + strings.Repeat(" 0", 9)
	c.Check("XREAD"+repeats, "(error) ERR a stream is named more than 8 times…")
	c.Check("XREADGROUP GROUP g c"+repeats, "(error) ERR a stream is named more than 8 times…")

	c.Send(redistest.Frame("SADD", "set", strings.Repeat("a", 1<<18)))
	c.Send(redistest.Frame("SSCAN", "set", "0", "MATCH", "*"+strings.Repeat("a", 65_000)+"b"))
	c.Expect("1", "(error) ERR the pattern is too long…")

	channels := []string{"SUBSCRIBE", strings.Repeat("c", 257)}
	for i := range 5000 {
		channels = append(channels, fmt.Sprint(i))
	}
	c.Send(redistest.Frame(channels...))
	c.Expect("(error) ERR past 5000 subscriptions…")
}
