package redis_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"folkmoot/node/internal/nodetest"
)

// startUnordered returns a client of a member whose set s and hash h have elements named from 1000 on.
func startUnordered(t *testing.T, size int) *goredis.Client {
	c := goredis.NewClient(&goredis.Options{Addr: nodetest.Start(t).RedisAddr(), ReadTimeout: time.Minute})
	t.Cleanup(func() { _ = c.Close() })
	pipe := c.Pipeline()
	for i := range size {
		pipe.SAdd(t.Context(), "s", 1000+i)
		pipe.HSet(t.Context(), "h", 1000+i, 1000+i)
	}
	if _, err := pipe.Exec(t.Context()); err != nil {
		t.Fatal(err)
	}
	return c
}

func countDistinct(names []string) int {
	return len(slices.Compact(slices.Sorted(slices.Values(names))))
}

func TestAScanMissesNothingWhileElementsGo(t *testing.T) {
	t.Parallel()
	c, ctx := startUnordered(t, 400), t.Context()
	var members, pairs []string
	var inSet, inHash uint64
	for pages := 0; pages == 0 || inSet != 0; pages++ {
		var page []string
		if page, inSet = c.SScan(ctx, "s", inSet, "", 7).Val(); len(page) == 0 || pages == 0 && len(page) != 7 {
			t.Fatalf("page %d: %q", pages, page)
		}
		members = append(members, page...)
		c.SRem(ctx, "s", page[len(page)-1])
	}
	for pages := 0; pages == 0 || inHash != 0; pages++ {
		var page []string
		page, inHash = c.HScan(ctx, "h", inHash, "11?5", 7).Val()
		pairs = append(pairs, page...)
	}
	if len(members) != 400 || countDistinct(members) != 400 || len(pairs) != 20 || countDistinct(pairs) != 10 {
		t.Errorf("%d members, %d of them different; fields and values %q", len(members), countDistinct(members), pairs)
	}
}

func TestUpTo128ElementsComeInOnePage(t *testing.T) {
	t.Parallel()
	c, ctx := startUnordered(t, 128), t.Context()
	if page, next := c.HScan(ctx, "h", 0, "", 1).Val(); len(page) != 256 || next != 0 {
		t.Errorf("of 128: %d fields and values, and the cursor %d", len(page), next)
	}
	c.HSet(ctx, "h", "one", "more")
	if page, next := c.HScan(ctx, "h", 0, "", 1).Val(); len(page) != 2 || next == 0 {
		t.Errorf("of 129: %d fields and values, and the cursor %d", len(page), next)
	}
}

func TestPicksReachEveryElementAndRepeatOnlyIfAsked(t *testing.T) {
	t.Parallel()
	c, ctx := startUnordered(t, 5), t.Context()
	var singles, firsts []string
	for range 200 { // the chance of missing one of five is below 1 in 10^18
		singles = append(singles, c.HRandField(ctx, "h", 1).Val()[0])
		picked := c.SRandMemberN(ctx, "s", 4).Val()
		if firsts = append(firsts, picked[0]); countDistinct(picked) != 4 {
			t.Fatalf("four different members: %q", picked)
		}
	}
	repeated := c.SRandMemberN(ctx, "s", -200).Val()
	popped := append(c.SPopN(ctx, "s", 3).Val(), c.SPop(ctx, "s").Val())
	for i, names := range [][]string{singles, firsts, repeated, append(popped, c.SMembers(ctx, "s").Val()...)} {
		if countDistinct(names) != 5 || len(names) != []int{200, 200, 200, 5}[i] {
			t.Errorf("case %d: %q", i, names)
		}
	}
}

func TestRepeatsCannotMakeAHugeReply(t *testing.T) {
	t.Parallel()
	c, ctx := startUnordered(t, 0), t.Context()
	c.SAdd(ctx, "s", strings.Repeat("x", 1<<20))
	if err := c.SRandMemberN(ctx, "s", -1000).Err(); err == nil || !strings.Contains(err.Error(), "more than 256 MiB") {
		t.Errorf("a gigabyte of repeats: %v", err)
	}
}
