package redis_test

import (
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

func BenchmarkSmallScript(b *testing.B) {
	const pipelined = 100
	c := redistest.Dial(b, nodetest.Start(b).RedisAddr())
	calls := strings.Repeat(redistest.Frame("EVAL_RO", "return redis.call('exists', KEYS[1] .. ARGV[1])", "1", "job:", "7"), pipelined)
	for b.Loop() {
		c.Send(calls)
		for range pipelined {
			c.Expect("0")
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*pipelined), "ns/script")
}
