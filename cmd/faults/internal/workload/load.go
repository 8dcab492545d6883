package workload

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"folkmoot/cmd/internal/process"
)

// Workload is one kind of use. All clients work on one key of it for a while, and then
// move on, so that no check has more than a few hundred operations to explain.
type Workload struct {
	Name        string
	weight      int // its share of the steps
	stepsPerKey int64
	step        func(c *client, key string)
	readFinal   func(c *client, o *Op) error
	// finalOnAll has every member give the final read, since each answers from an index of its own.
	finalOnAll bool
	// refusals are the outcomes that it provokes on purpose.
	refusals []Outcome
	// check is given one key's operations in the order of their calls, the final read last.
	check func(ops []Op) *Anomaly
}

// All are the workloads of a campaign.
var All = []*Workload{
	registers, appends, counters, bank, expiry, queues, messages, tasks, locks, promotions, revocations, grants, recalls, searches, tracked,
}

func workloadOf(key string) *Workload {
	name, _, _ := strings.Cut(key, "-")
	return All[slices.IndexFunc(All, func(w *Workload) bool { return w.Name == name })]
}

// The identities that clients use.
const (
	admin  = "admin"
	worker = "worker"
	author = "author"
)

var validators = []string{"validator1", "validator2", "validator3"}

// Load is clients at work on a cluster.
type Load struct {
	Workloads []*Workload
	Clients   int
	Seed      uint64
	// Members returns those that clients should use now, whether or not they are up.
	Members func() []*process.Member
	// Watch, if set, is told of each operation, from many goroutines.
	Watch func(Op)
	// Forgetful keeps no history.
	Forgetful bool

	started  time.Time
	tokens   map[string]string
	guests   sync.Map // a token for each key of the revocations
	granting sync.Map // the keys of the grants that have, or may have, one in force
	ids      atomic.Int64
	answered atomic.Int64
	clients  []*client
	stopping atomic.Bool
	running  sync.WaitGroup
}

// Now is the time on the history's clock.
func (l *Load) Now() time.Duration { return time.Since(l.started) }

// Answered counts the operations that have had a definite answer.
func (l *Load) Answered() int64 { return l.answered.Load() }

func (l *Load) note(o Op) {
	if o.Answered() {
		l.answered.Add(1)
	}
	if l.Watch != nil {
		l.Watch(o)
	}
}

// Start makes the clients' identities, and sets them to work until Stop.
func (l *Load) Start(ctx context.Context) error {
	if err := l.prepare(ctx, l.Members()[0]); err != nil {
		return err
	}
	var deck []int
	for i, w := range l.Workloads {
		deck = append(deck, slices.Repeat([]int{i}, w.weight)...)
	}
	steps := make([]atomic.Int64, len(l.Workloads))
	l.started = time.Now()
	for id := range l.Clients {
		c := &client{load: l, id: id, rand: rand.New(rand.NewPCG(l.Seed, uint64(id)+1))}
		l.clients = append(l.clients, c)
		l.running.Go(func() {
			defer c.detach()
			for !l.stopping.Load() {
				members, i := l.Members(), deck[c.rand.IntN(len(deck))]
				c.attach(members[id%len(members)])
				w := l.Workloads[i]
				w.step(c, fmt.Sprint(w.Name, "-", steps[i].Add(1)/w.stepsPerKey))
			}
		})
	}
	return nil
}

func (l *Load) prepare(ctx context.Context, m *process.Member) error {
	l.tokens = map[string]string{admin: m.Token}
	for _, name := range append([]string{worker, author}, validators...) {
		var added struct{ Token string }
		if err := m.Call(ctx, "identity.add", input{"name": name, "tier": "validator"}, &added); err != nil {
			return err
		}
		l.tokens[name] = added.Token
	}
	client := m.Redis()
	defer client.Close()
	for index, prefix := range map[string]string{noteIndex: notePrefix, chartIndex: chartPrefix} {
		if err := client.Do(ctx, "FT.CREATE", index, "PREFIX", 1, prefix, "SCHEMA", "batch", "TEXT").Err(); err != nil {
			return err
		}
	}
	if err := m.Call(ctx, "keyrule.set", input{"prefix": chartPrefix, "subject": "{subject}"}, nil); err != nil {
		return err
	}
	// A rule makes the counters' commands governed, so that the trail has them.
	return m.Call(ctx, "keyrule.set", input{"prefix": "counter-", "write": "contributor"}, nil)
}

// Stop waits for the requests that are under way.
func (l *Load) Stop() {
	l.stopping.Store(true)
	l.running.Wait()
}

// History returns every operation in the order of their calls. The load must have stopped.
func (l *Load) History() (ops []Op) {
	for _, c := range l.clients {
		ops = append(ops, c.ops...)
	}
	slices.SortFunc(ops, byCall)
	return ops
}

// ReadFinals reads each key for the last time. The load must have stopped, and the cluster be whole.
func (l *Load) ReadFinals(ctx context.Context) error {
	keys := make(chan string)
	failures := make([]error, len(l.clients))
	history, members := l.History(), l.Members()
	for i, c := range l.clients {
		l.running.Go(func() {
			defer c.detach()
			for key := range keys {
				for j, m := range members {
					if failures[i] == nil && (j == i%len(members) || workloadOf(key).finalOnAll) {
						failures[i] = c.readFinal(ctx, m, key)
					}
				}
			}
		})
	}
	for key := range byKey(history) {
		keys <- key
	}
	close(keys)
	l.running.Wait()
	return errors.Join(failures...)
}

func (c *client) readFinal(ctx context.Context, m *process.Member, key string) error {
	return m.Until(ctx, func(context.Context) error {
		c.attach(m)
		if o := c.record(key, final, func(o *Op) error { return workloadOf(key).readFinal(c, o) }); o.Outcome != OK {
			return fmt.Errorf("the final read of %s on %s: %s %s", key, m.Name, o.Outcome, o.Error)
		}
		return nil
	})
}
