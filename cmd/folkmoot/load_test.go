package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"folkmoot/cmd/internal/process"
)

// client is one sequence of writes, and what it was told of them.
type client struct {
	name   string
	member *process.Member
	redis  *redis.Client // nil for a client that sends signals

	acknowledged atomic.Int64
	maybe        int64   // writes that may have been applied, and were not sent again
	counter      int64   // the last reply to INCR
	failures     []error // every answer that was not a success
	cutOff       error   // what ended the client early
}

// write sends the next write. An error means that the client cannot go on.
func (c *client) write(t *testing.T) error {
	if c.redis != nil {
		return c.increment(t)
	}
	return c.signal(t)
}

func (c *client) increment(t *testing.T) error {
	counter, err := c.redis.Incr(t.Context(), c.name).Result()
	if err == nil {
		sure := c.acknowledged.Add(1)
		if counter <= c.counter || counter < sure || counter > sure+c.maybe {
			t.Errorf("%s: INCR gave %d after %d, with %d acknowledged and %d unknown", c.name, counter, c.counter, sure, c.maybe)
			return errors.New("the counter is wrong")
		}
		c.counter = counter
		return nil
	}
	c.failures = append(c.failures, err)
	switch code, _, _ := strings.Cut(err.Error(), " "); code {
	case "TRYAGAIN":
		return nil
	case "UNKNOWN":
		c.maybe++
		return nil
	}
	c.maybe++
	return err
}

// signal sends its number in the sequence, under the same request_id until that is acknowledged.
func (c *client) signal(t *testing.T) error {
	number := c.acknowledged.Load()
	err := c.member.Call(t.Context(), "signal.send", map[string]any{
		"type": c.name, "to": "admin", "data": number, "ttl": "1h", "request_id": fmt.Sprint(c.name, "-", number),
	}, nil)
	if err == nil {
		c.acknowledged.Add(1)
		c.maybe = 0
		return nil
	}
	c.failures, c.maybe = append(c.failures, err), 1
	if refusal, ok := errors.AsType[*process.Refusal](err); ok && (refusal.Kind == "unavailable" || refusal.Kind == "unknown") {
		return nil
	}
	return err
}

// applied returns how many of the client's writes a member holds.
func (c *client) applied(t *testing.T, m *process.Member) int64 {
	t.Helper()
	if c.redis != nil {
		reader := m.Redis()
		defer reader.Close()
		counter, err := reader.Get(t.Context(), c.name).Int64()
		check(t, err)
		return counter
	}
	var count int64
	input := map[string]any{"type": c.name, "limit": 1000}
	for {
		var page struct {
			Items []struct{ Data int64 }
			Next  string
		}
		check(t, m.Call(t.Context(), "signal.receive", input, &page))
		if len(page.Items) == 0 {
			return count
		}
		for _, signal := range page.Items {
			if signal.Data != count {
				t.Fatalf("%s has signal %d of %s in place %d", m.Name, signal.Data, c.name, count)
			}
			count++
		}
		input["after"] = page.Next
	}
}

// load is clients that write as fast as they are answered.
type load struct {
	clients  []*client
	stopping atomic.Bool
	running  sync.WaitGroup
}

func startLoad(t *testing.T, members ...*process.Member) *load {
	l := &load{}
	for _, m := range members {
		for i := range 3 {
			counting := &client{name: fmt.Sprint("counter-", m.Name, "-", i), member: m, redis: m.Redis()}
			t.Cleanup(func() { _ = counting.redis.Close() })
			l.clients = append(l.clients, counting, &client{name: fmt.Sprint("signals-", m.Name, "-", i), member: m})
		}
	}
	for _, c := range l.clients {
		l.running.Go(func() {
			for c.cutOff == nil && !l.stopping.Load() {
				c.cutOff = c.write(t)
			}
		})
	}
	t.Cleanup(l.stop)
	return l
}

func (l *load) stop() {
	l.stopping.Store(true)
	l.running.Wait()
}

// advance waits until every client has had more writes acknowledged.
func (l *load) advance(t *testing.T) {
	t.Helper()
	const more = 50
	goals := map[*client]int64{}
	for _, c := range l.clients {
		goals[c] = c.acknowledged.Load() + more
	}
	for c, goal := range goals {
		err := c.member.Until(t.Context(), func(context.Context) error {
			if c.acknowledged.Load() < goal {
				return errors.New("writes are not being acknowledged")
			}
			return nil
		})
		if err != nil {
			l.stop()
			t.Fatalf("%s: %v; its last failure: %v", c.name, err, c.failures[max(0, len(c.failures)-1):])
		}
	}
}

// audit checks that the member holds each acknowledged write once, and returns the count for each client.
func (l *load) audit(t *testing.T, m *process.Member) (counts []int64) {
	t.Helper()
	for _, c := range l.clients {
		applied, sure := c.applied(t, m), c.acknowledged.Load()
		if applied < max(sure, c.counter) || applied > sure+c.maybe {
			t.Errorf("%s holds %d writes of %s, which had %d acknowledged and %d unknown", m.Name, applied, c.name, sure, c.maybe)
		}
		counts = append(counts, applied)
	}
	var trail struct{ OK bool }
	if check(t, m.Call(t.Context(), "audit.verify", nil, &trail)); !trail.OK {
		t.Errorf("the audit trail on %s does not verify", m.Name)
	}
	return counts
}

// agree audits every member while it leads, since any other might pass a read on to the leader.
func (l *load) agree(t *testing.T, cluster process.Cluster) {
	t.Helper()
	var first []int64
	for _, m := range cluster {
		check(t, m.Until(t.Context(), func(ctx context.Context) error {
			leader, _, err := cluster.Settle(ctx)
			if err != nil || leader == m {
				return err
			}
			return errors.Join(errors.New(m.Name+" does not lead"), m.Call(ctx, "cluster.transfer", map[string]any{"name": m.Name}, nil))
		}))
		counts := l.audit(t, m)
		if first == nil {
			first = counts
		}
		if !slices.Equal(counts, first) {
			t.Errorf("%s holds %v writes, and %s holds %v", m.Name, counts, cluster[0].Name, first)
		}
	}
}
