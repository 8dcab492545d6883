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
	// A busy machine can make any call slow once. A wait that was counted would show every time.
	nodetest.Eventually(t, "a wait is left out of the slow log", func() bool {
		c.Check("SLOWLOG RESET", "OK")
		c.Check(`SIGNAL.RECEIVE '{"wait":"300ms"}'`, `"{…`)
		return !strings.Contains(c.Do("SLOWLOG GET"), "signal")
	})
	c.Check("LCS secret secret LEN", "6001")
	if log := c.Do("SLOWLOG GET"); !strings.Contains(log, `["lcs"], "", "admin"]`) || strings.Contains(log, "secret") || strings.Contains(log, "signal") {
		t.Errorf("the slow log is %s", log)
	}
}
