package redis_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

func TestEveryTypeSurvivesCopyMoveDumpAndRestore(t *testing.T) {
	t.Parallel()
	from, to := nodetest.Start(t), nodetest.Start(t)
	source, target := redistest.Dial(t, from.RedisAddr()), redistest.Dial(t, to.RedisAddr())
	for kind, c := range map[string]struct{ fill, read, change string }{
		"string": {"SET %s v", "GET %s", "APPEND %s w"},
		"list":   {"RPUSH %s a b", "LRANGE %s 0 -1", "LPUSH %s c"},
		"set":    {"SADD %s a b", "SMEMBERS %s", "SADD %s c"},
		"hash":   {"HSET %s f v", "HGETALL %s", "HSET %s f w"},
		"zset":   {"ZADD %s 2 a 1.5 b", "ZRANGE %s 0 -1 WITHSCORES", "ZADD %s 0 a"},
		"stream": {"XGROUP CREATE %s g 0 MKSTREAM", "XINFO STREAM %s FULL", "XADD %s 1-1 f v"},

		"ReJSON-RL": {"JSON.SET %s $ [" + strings.Repeat("1234567,", 5000) + "0]", "JSON.GET %s", "JSON.ARRPOP %s"},
	} {
		source.Do(fmt.Sprintf(c.fill, kind))
		source.Check("TYPE "+kind, kind)
		want := source.Do(fmt.Sprintf(c.read, kind))
		payload := goClient(t, from).Dump(t.Context(), kind).Val()

		source.Check("COPY "+kind+" copy REPLACE", "1")
		source.Do(fmt.Sprintf(c.change, kind))
		source.Check(fmt.Sprintf(c.read, "copy"), want)
		changed := source.Do(fmt.Sprintf(c.read, kind))
		source.Check("MOVE "+kind+" 1", "1")
		source.Send("SELECT 1\r\n" + fmt.Sprintf(c.read, kind) + "\r\nSELECT 0\r\n")
		source.Expect("OK", changed, "OK")

		flipped := payload[:len(payload)/2] + string([]byte{payload[len(payload)/2] ^ 1}) + payload[len(payload)/2+1:]
		target.Send(redistest.Frame("RESTORE", kind, "0", flipped) + redistest.Frame("RESTORE", kind, "5000", payload))
		target.Expect("(error) ERR DUMP payload version or checksum are wrong…", "OK")
		target.Check(fmt.Sprintf(c.read, kind), want)
		target.Check("PTTL "+kind, "5000")
	}
	to.Clock.Advance(5 * time.Second)
	target.Check("DBSIZE", "0")
}

func TestDumpRefusesWhatRestoreCouldNotTake(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t, func(c *node.Config) { c.MaxValueSize = 1 << 20 })
	c := redistest.Dial(t, m.RedisAddr())
	half := strings.Repeat("v", 600<<10)
	c.Send(redistest.Frame("RPUSH", "l", half, half))
	c.Expect("2")
	c.Check("DUMP l", "(error) ERR the key holds more than 1 MiB…")
}

func TestSwapWakesWhoWaitsInEitherDatabase(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := redistest.Dial(t, m.RedisAddr())
	c.Send("SELECT 1\r\nRPUSH b job\r\n")
	c.Expect("OK", "1")
	first, second := redistest.Dial(t, m.RedisAddr()), redistest.Dial(t, m.RedisAddr())
	for i, waiter := range []*redistest.Conn{first, second} {
		m.Blocks(func() { waiter.Send(fmt.Sprintf("BLPOP %c 0\r\n", 'a'+i)) })
		nodetest.Eventually(t, "it blocks", func() bool { return strings.Contains(c.Do("INFO clients"), fmt.Sprint("blocked_clients:", i+1)) })
	}
	c.Check("SWAPDB 0 1", "OK")
	second.Expect(`["b", "job"]`)
}
