package redis_test

import (
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

func TestTheSlowLogHoldsNoArgumentAndNoWait(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := redistest.Dial(t, m.RedisAddr())
	c.Check("AUTH "+m.Admin, "OK")
	c.Check("SETRANGE secret 6000 x", "6001")
	c.Check("SLOWLOG RESET", "OK")
	c.Check(`SIGNAL.RECEIVE '{"wait":"300ms"}'`, `"{…`)
	c.Check("LCS secret secret LEN", "6001")
	if log := c.Do("SLOWLOG GET"); !strings.Contains(log, `["lcs"], "", "admin"]`) || strings.Contains(log, "secret") || strings.Contains(log, "signal") {
		t.Errorf("the slow log is %s", log)
	}
}
