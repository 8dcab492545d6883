package redis_test

import (
	"testing"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

func TestKeyRulesHoldForEveryKeyThatASortReaches(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := redistest.Dial(t, m.RedisAddr())
	c.Check("RPUSH l 2 1", "2")
	c.Check("SET secret:1 7", "OK")
	c.Check("HSET secret:2 f 8", "1")
	m.Do(m.Admin, "keyrule.set", `{"prefix":"secret:","read":"validator","write":"validator"}`)

	c.Check("AUTH "+m.Agent("worker", "contributor"), "OK")
	for _, line := range []string{
		"SORT l BY secret:*", "SORT l GET secret:*", "SORT_RO l GET secret:*->f", "SORT l GET secret:absent*",
		"SORT l GET secret:* STORE out", "SORT l STORE secret:3", "SORT secret:3",
	} {
		c.Check(line, "(error) NOPERM…")
	}
	c.Check("EXISTS out", "0")

	c.Check("AUTH "+m.Agent("reviewer", "validator"), "OK")
	c.Check("SORT l GET secret:* GET secret:*->f", `["7", (nil), (nil), "8"]`)
}
