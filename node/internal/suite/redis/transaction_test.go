package redis_test

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

func TestWatchLosesNoIncrementAcrossMembers(t *testing.T) {
	t.Parallel()
	const each = 10
	cluster := nodetest.StartCluster(t, 3)
	var workers sync.WaitGroup
	for i := range 6 {
		c := goredis.NewClient(&goredis.Options{Addr: cluster.Members[i%3].RedisAddr(), ReadTimeout: time.Minute})
		t.Cleanup(func() { _ = c.Close() })
		increment := func(tx *goredis.Tx) error {
			n, _ := tx.Get(t.Context(), "n").Int()
			_, err := tx.TxPipelined(t.Context(), func(p goredis.Pipeliner) error { return p.Set(t.Context(), "n", n+1, 0).Err() })
			return err
		}
		workers.Go(func() {
			for done := 0; done < each; {
				if err := c.Watch(t.Context(), increment, "n"); err == nil {
					done++
				} else if !errors.Is(err, goredis.TxFailedErr) {
					t.Error(err)
					return
				}
			}
		})
	}
	workers.Wait()
	dial(t, cluster.Follower()).Check("GET n", `"60"`)
}

func TestWatchHoldsWithinABatchAndAcrossFailover(t *testing.T) {
	t.Parallel()
	cluster := nodetest.StartCluster(t, 3)
	leader, follower := cluster.Leader(), cluster.Follower()
	touched, untouched := dial(t, follower), dial(t, follower)
	touched.Check("WATCH k", "OK")
	touched.Send("SET k 1\r\nDEL k\r\nMULTI\r\nSET k 2\r\nEXEC\r\nMULTI\r\nINCR n\r\nEXEC\r\n")
	touched.Expect("OK", "1", "OK", "QUEUED", "(nil array)", "OK", "QUEUED", "[1]")

	touched.Check("WATCH k", "OK")
	untouched.Check("WATCH n absent", "OK")
	other := dial(t, leader)
	other.Check("SET k 1", "OK")
	other.Check("DEL k", "1")
	leader.Stop()
	for c, want := range map[*redistest.Conn]string{touched: "(nil array)", untouched: "[2]"} {
		c.Send("MULTI\r\nINCR n\r\nEXEC\r\n")
		c.Expect("OK", "QUEUED", want)
	}
}

func TestATierThatForbidsOneCommandDiscardsAll(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	observer, writer := dial(t, m), dial(t, m)
	observer.Check("AUTH "+m.Agent("reader", "observer"), "OK")
	observer.Send("MULTI\r\nGET k\r\nWHOAMI\r\nEXEC\r\nMULTI\r\nGET k\r\nSET k 1\r\nEXEC\r\n")
	observer.Expect("OK", "QUEUED", "QUEUED", `[(nil), "{\"name\":\"reader\"…`, "OK", "QUEUED", "(error) NOPERM …", "(error) EXECABORT …")

	writer.Check("AUTH "+m.Agent("writer", "contributor"), "OK")
	writer.Send("MULTI\r\nSET k 1\r\n")
	writer.Expect("OK", "QUEUED")
	m.Do(m.Admin, "identity.update", `{"name":"writer","tier":"observer"}`)
	writer.Check("EXEC", "(error) EXECABORT Transaction discarded because of: NOPERM …")
	writer.Check("GET k", "(nil)")

	var trail []any
	nodetest.Eventually(t, "both refusals are in the trail", func() bool {
		trail = m.Do(m.Admin, "audit.list", `{"op":"set","resource":"key:k"}`)["items"].([]any)
		return len(trail) >= 2
	})
	if text := fmt.Sprint(trail); len(trail) != 2 || strings.Count(text, "outcome:denied") != 2 {
		t.Errorf("the trail has %s", text)
	}
}

func TestPassingTheCapOnEffectsUndoesAll(t *testing.T) {
	t.Parallel()
	c := dial(t, nodetest.Start(t, func(c *node.Config) { c.MaxValueSize = 1 << 20 }))
	c.Check("SETRANGE zeros 1000000 x", "1000001")
	c.Send("MULTI\r\nSETRANGE big 2000000 x\r\nSET k 1\r\nEXEC\r\nMULTI\r\nSET k 2\r\n")
	c.Expect("OK", "QUEUED", "QUEUED", "[(error) ERR string exceeds…", "OK", "QUEUED")
	for i := range 70 {
		c.Check("BITOP NOT big"+strconv.Itoa(i)+" zeros", "QUEUED")
	}
	c.Check("EXEC", "(error) ERR the transaction had no effect…")
	c.Check("MGET k big0", `["1", (nil)]`)
}

func TestBulkATransactionIsBounded(t *testing.T) {
	t.Parallel()
	c := dial(t, nodetest.Start(t))
	c.Check("MULTI", "OK")
	c.Send(strings.Repeat(redistest.Frame("SET", "k", strings.Repeat("x", 16<<20)), 4) + "EXEC\r\n")
	c.Expect("QUEUED", "QUEUED", "QUEUED", "(error) ERR a transaction may have…", "(error) EXECABORT …")
}
