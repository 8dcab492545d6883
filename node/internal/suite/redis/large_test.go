package redis_test

import (
	"strconv"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

// A large collection's elements are swept up after its key has gone, and must never show under its name.
func TestTheNameOfALargeCollectionIsFreeAtOnce(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	for _, kind := range []struct{ add, count, all, two string }{
		{"RPUSH", "LLEN", "LRANGE k 0 -1", "2"},
		{"SADD", "SCARD", "SMEMBERS k", "2"},
		{"HSET", "HLEN", "HGETALL k", "1"},
	} {
		c, fill := redistest.Dial(t, m.RedisAddr()), []string{kind.add, "k"}
		for i := range 3000 {
			fill = append(fill, strconv.Itoa(i))
		}
		var size string
		for _, remove := range []func(){
			func() { c.Check("DEL k", "1") },
			func() { c.Check("SET k text", "OK"); c.Check("GETDEL k", `"text"`) },
			func() { c.Check("SADD small x", "1"); c.Check("RENAME small k", "OK"); c.Check("SPOP k", `"x"`) },
			func() { c.Check("PEXPIRE k 30", "1"); m.Clock.Advance(time.Second) },
			func() { c.Check("RENAME k kept", "OK") },
		} {
			c.Send(redistest.Frame(fill...))
			size = c.Reply()
			remove()
			c.Check(kind.count+" k", "0")
			c.Check(kind.add+" k a b", kind.two)
			c.Check(kind.all, `["a", "b"]`)
			c.Check("TTL k", "-1")
			c.Check("DEL k", "1")
		}
		m.Restart()
		redistest.Dial(t, m.RedisAddr()).Check(kind.count+" kept", size)
	}
}
