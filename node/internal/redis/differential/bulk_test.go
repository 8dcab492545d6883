//go:build real

package differential

import (
	"fmt"
	"strconv"
	"testing"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

// A command on thousands of elements leaves work for timers. The usual sequences are too small for that.
// Here they run on large collections: first in a transaction, which gives the timers no turn, and then beside them.
func TestRealRedisAnswersAlikeOnLargeCollections(t *testing.T) {
	t.Setenv("LC_ALL", "C")
	member := nodetest.Start(t, func(c *node.Config) { c.Clock = nil })
	both := pair{t: t, ours: dial(t, member.RedisAddr()), theirs: dial(t, redistest.StartRedis(t).Addr), protocol: "2"}
	both.ours.exchange(plain("AUTH", member.Admin))
	for seed := *firstSeed; seed < *firstSeed+max(*sequences/50, 1); seed++ {
		d := newDice(seed)
		inside := step{
			plain("EVAL", "for i = 1, 5000 do redis.call('XADD', 'full', i, 'n', i) end", "0"), plain("XGROUP", "CREATE", "full", "g", "0"),
			plain("XREADGROUP", "GROUP", "g", "c0", "COUNT", "3000", "STREAMS", "full", ">"),
			plain("MULTI"), plain("COPY", "full", "x0"), plain("COPY", "full", "x1"),
		}
		var outside step
		for range 60 {
			inside, outside = append(inside, plain(bulkCommand(d)...)), append(outside, plain(bulkCommand(d)...))
		}
		if found := both.run([]step{inside, {plain("EXEC")}, outside}); found != nil {
			t.Fatalf("-seed %d: %.1000s", seed, found.report)
		}
	}
}

func bulkCommand(d *dice) []string {
	const most = 12_000
	number := func() string { return strconv.Itoa(d.IntN(most)) }
	near := func() (from, to string) {
		start := d.IntN(most / 2)
		return strconv.Itoa(start), strconv.Itoa(start + d.IntN(most/2)>>d.IntN(8))
	}
	many := func(words []string, each int) []string {
		for range each * (1 + 6000*d.IntN(2)) {
			words = append(words, number())
		}
		return words
	}
	key := func(kind string) string { return fmt.Sprint(kind, d.IntN(2)) }
	from, to := near()
	l, s, h, z, x := key("l"), key("s"), key("h"), key("z"), key("x")
	return pick(d, []func() []string{
		func() []string { return many([]string{pick(d, []string{"LPUSH", "RPUSH"}), l}, 1) },
		func() []string {
			return pick(d, [][]string{
				{"COPY", "full", x, "REPLACE"}, {"COPY", "full", x, "REPLACE"}, {"XTRIM", x, "MINID", from}, {"XRANGE", x, from, to},
				{"XREADGROUP", "GROUP", "g", key("c"), "COUNT", "300", "STREAMS", x, pick(d, []string{">", from})},
				{"XACK", x, "g", from, to}, {"XPENDING", x, "g"}, {"XAUTOCLAIM", x, "g", "c1", "0", from, "JUSTID"},
				{"XGROUP", "DELCONSUMER", x, "g", "c0"}, {"XGROUP", "DESTROY", x, "g"},
			})
		},
		func() []string { return many([]string{"SADD", s}, 1) },
		func() []string { return many([]string{"HSET", h}, 2) },
		func() []string { return many([]string{"ZADD", z, "CH"}, 2) },
		func() []string { return many([]string{"ZADD", z, "GT", "CH"}, 2) },
		func() []string {
			return pick(d, [][]string{
				{"LTRIM", l, from, "-300"}, {"LRANGE", l, from, to}, {"LINDEX", l, from}, {"LSET", l, from, "x"}, {"LREM", l, "-2", from},
				{"LINSERT", l, "BEFORE", from, "y"}, {"RPOP", l, "100"}, {"COPY", l, key("l"), "REPLACE"}, {"SORT", s, "STORE", l},
			})
		},
		func() []string {
			return pick(d, [][]string{
				{"SUNIONSTORE", s, "s0", "s1"}, {"SDIFFSTORE", s, "s0", "s1"}, {"SINTERCARD", "2", "s0", "s1"}, {"SREM", s, from, to},
				{"HMGET", h, from, to}, {"HDEL", h, from, to}, {"HLEN", h}, {"COPY", h, key("h"), "REPLACE"},
			})
		},
		func() []string {
			return pick(d, [][]string{{"ZREMRANGEBYRANK", z, from, to}, {"ZREMRANGEBYSCORE", z, from, to}, {"ZREMRANGEBYSCORE", z, "-inf", from}})
		},
		func() []string {
			return pick(d, [][]string{
				{"ZUNIONSTORE", z, "3", "z0", "z1", s}, {"ZINTERSTORE", z, "2", "z0", s}, {"ZRANGESTORE", z, key("z"), from, "-1"},
				{"COPY", z, key("z"), "REPLACE"}, {"ZRANK", z, from}, {"ZMSCORE", z, from, to}, {"ZCOUNT", z, from, to},
				{"ZREVRANGE", z, from, to, "WITHSCORES"}, {"ZPOPMAX", z, "70"}, {"ZREM", z, from, to},
			})
		},
	})()
}
