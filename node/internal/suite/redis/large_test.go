package redis_test

import (
	"strconv"
	"strings"
	"sync"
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

// What a large trim removes is swept up afterwards, and must never show.
func TestALargeTrimIsDoneAtOnce(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c, push, add := redistest.Dial(t, m.RedisAddr()), []string{"RPUSH", "l"}, []string{"ZADD", "z"}
	for i := range 3000 {
		push, add = append(push, strconv.Itoa(i)), append(add, strconv.Itoa(i), strconv.Itoa(i))
	}
	c.Send(redistest.Frame(push...) + redistest.Frame(add...))
	c.Expect("3000", "3000")
	c.Check(`EVAL "for i = 1, 3000 do redis.call('XADD', 'x', i, 'f', 'v') end" 0`, "(nil)")

	// A transaction gives the sweep no turn.
	steps := [][2]string{
		{"LTRIM l 1500 1501", "OK"}, {"LPUSH l a", "3"}, {"RPUSH l b", "4"}, {"COPY l copy", "1"},
		{"LRANGE copy 0 -1", `["a", "1500", "1501", "b"]`}, {"LPOS l 7", "(nil)"}, {"RENAME l renamed", "OK"},
		{"ZREMRANGEBYRANK z 1 -2", "2998"}, {"ZRANGE z 0 -1", `["0", "2999"]`}, {"ZSCORE z 2000", "(nil)"},
		{"XTRIM x MAXLEN 0", "3000"}, {"XDEL x 2000", "0"}, {"XSETID x 1000", "OK"}, {"XADD x 2000 new v", `"2000-0"`}, {"XLEN x", "1"},
	}
	c.Check("MULTI", "OK")
	var replies []string
	for _, step := range steps {
		c.Check(step[0], "QUEUED")
		replies = append(replies, step[1])
	}
	c.Check("EXEC", "["+strings.Join(replies, ", ")+"]")
	m.Restart()
	c = redistest.Dial(t, m.RedisAddr())
	c.Check("LRANGE renamed 0 -1", `["a", "1500", "1501", "b"]`)
	c.Check("XRANGE x - +", `[["2000-0", ["new", "v"]]]`)
}

func TestCountsLeaveOutKeysThatAreYetToBeSwept(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := redistest.Dial(t, m.RedisAddr())
	c.Check(`EVAL "for i = 1, 5000 do redis.call('SET', i, 'v', 'EX', 10) end" 0`, "(nil)")
	c.Send("SET late v EX 30\r\nSET later v EX 50\r\nSET kept v\r\nSELECT 1\r\nSET other v EX 11\r\nSELECT 0\r\n")
	c.Expect("OK", "OK", "OK", "OK", "OK", "OK")
	m.Clock.Advance(10 * time.Second)
	c.Send("DBSIZE\r\nINFO keyspace\r\n")
	c.Expect("3", `"# Keyspace\r\ndb0:keys=3,expires=2,avg_ttl=30000\r\ndb1:keys=1,expires=1,avg_ttl=1000\r\n"`)
}

// Long replies are built in buffers that connections share, and each must reach its own client whole.
func TestLongRepliesToManyClientsDoNotMix(t *testing.T) {
	t.Parallel()
	client := goClient(t, nodetest.Start(t))
	var readers sync.WaitGroup
	for _, key := range strings.Fields("a b c d e f g h i j k l") {
		readers.Go(func() {
			want := strings.Repeat(key, 100_000)
			client.Set(t.Context(), key, want, 0)
			for range 20 {
				pipeline := client.Pipeline()
				first, second := pipeline.Get(t.Context(), key), pipeline.Get(t.Context(), key)
				if _, err := pipeline.Exec(t.Context()); err != nil || first.Val() != want || second.Val() != want {
					t.Errorf("the replies for %s differ: %v", key, err)
				}
			}
		})
	}
	readers.Wait()
}
