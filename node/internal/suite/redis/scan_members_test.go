package redis_test

import (
	"fmt"
	"testing"

	goredis "github.com/redis/go-redis/v9"

	"folkmoot/node/internal/nodetest"
)

func TestAScanWhosePagesGoToDifferentMembersEnds(t *testing.T) {
	t.Parallel()
	const size, count = 200, 30
	cluster, ctx := nodetest.StartCluster(t, 3), t.Context()
	var clients []*goredis.Client
	for _, m := range cluster.Members {
		clients = append(clients, goClient(t, m))
	}
	fill := clients[0].Pipeline()
	for i := range size {
		name := fmt.Sprintf("k\xff%03d", i)
		fill.Set(ctx, name, 1, 0)
		fill.HSet(ctx, "hash", name, 1)
		fill.SAdd(ctx, "set", name)
		fill.ZAdd(ctx, "zset", goredis.Z{Member: name})
	}
	_, err := fill.Exec(ctx)
	nodetest.Must(t, err)

	// follow checks that each name comes once.
	follow := func(what string, from uint64, page func(*goredis.Client, uint64) *goredis.ScanCmd) {
		seen, turn := map[string]int{}, 0
		nodetest.Eventually(t, what+" ends", func() bool {
			names, next, err := page(clients[turn%len(clients)], from).Result()
			nodetest.Must(t, err)
			for _, name := range names {
				if name[0] == 'k' {
					if seen[name]++; seen[name] > 1 {
						t.Fatalf("%s gave %q again on page %d", what, name, turn)
					}
				}
			}
			from, turn = next, turn+1
			return next == 0
		})
		if len(seen) != size {
			t.Errorf("%s gave %d of %d names", what, len(seen), size)
		}
	}
	scan := func(c *goredis.Client, at uint64) *goredis.ScanCmd { return c.Scan(ctx, at, "", count) }
	follow("SCAN", 0, scan)
	follow("SCAN from a cursor that nobody gave", 12345, scan)
	follow("HSCAN", 0, func(c *goredis.Client, at uint64) *goredis.ScanCmd { return c.HScan(ctx, "hash", at, "", count) })
	follow("SSCAN", 0, func(c *goredis.Client, at uint64) *goredis.ScanCmd { return c.SScan(ctx, "set", at, "", count) })
	follow("ZSCAN", 0, func(c *goredis.Client, at uint64) *goredis.ScanCmd { return c.ZScan(ctx, "zset", at, "", count) })
	follow("SCAN in MULTI", 0, func(c *goredis.Client, at uint64) (page *goredis.ScanCmd) {
		_, _ = c.TxPipelined(ctx, func(p goredis.Pipeliner) error { page = p.Scan(ctx, at, "", count); return nil })
		return page
	})
}
