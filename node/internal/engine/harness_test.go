package engine

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/datadir/seal"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redisproto"
	"folkmoot/node/internal/table"
	"folkmoot/replicate"
	"folkmoot/tiers"
	"folkmoot/ttlstore"
)

// The tests run real members with a feature of their own, which uses each thing that op offers.

type parcel struct {
	Text string `json:"text"`
	op.About
}

var (
	parcels = table.New[parcel]("test.parcel")
	posted  = table.Counter("test.posted")
	later   = table.OnExpiry(table.NewSpace("test.later"), func(tx *op.Tx, r op.Record) { post(tx, parcel{Text: r.Name}, op.Never) })
	thrice  = table.NewStepper("test.thrice", func(tx *op.Tx, text string) bool { return post(tx, parcel{Text: text}, op.Never) < 3 })
)

func post(tx *op.Tx, p parcel, expires op.Instant) uint64 {
	n := posted.Next(tx)
	key := fmt.Sprintf("%06d", n)
	if p.Text == "long" {
		key += strings.Repeat("k", 200)
	}
	parcels.PutUntil(tx, key, p, expires)
	tx.Emit("parcel", nil)
	return n
}

func joined[T any](items iter.Seq[T]) (reply.Reply, error) {
	return reply.JSON(strings.Trim(fmt.Sprint(slices.Collect(items)), "[]")), nil
}

var shelves op.PerMember[shelf]

// shelf is an observer that mirrors the parcels' keys.
type shelf struct {
	mu   sync.Mutex
	keys map[string]bool
}

func (s *shelf) Rebuild(tx *op.Tx) {
	s.keys = map[string]bool{}
	s.update(tx, parcels.Keys(tx, table.All))
}

func (s *shelf) Applied(tx *op.Tx, effects op.Effects) { s.update(tx, parcels.Changed(effects)) }

func (s *shelf) update(tx *op.Tx, keys iter.Seq[string]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key := range keys {
		if s.keys[key] = true; !parcels.Has(tx, key) {
			delete(s.keys, key)
		}
	}
}

func command(name, flags string, run func(tx *op.Tx, arg string) (reply.Reply, error)) *op.Row {
	return redisproto.Command(op.Spec{Name: name, Tier: tiers.Contributor}, redisproto.Syntax{Flags: flags}, func(tx *op.Tx, args [][]byte) (reply.Reply, error) {
		return run(tx, string(args[0]))
	})
}

func duration(text string) time.Duration {
	d, _ := time.ParseDuration(text)
	return d
}

var ok = reply.JSON("ok")

var testFeature = op.Feature{
	Observers: []func(*op.Member) op.Observer{shelves.Observer, radios.Observer},
	Rows: []*op.Row{
		command("post", "write", func(tx *op.Tx, text string) (reply.Reply, error) {
			post(tx, parcel{Text: text, About: op.About{Subjects: []op.Subject{op.Subject(fmt.Sprintf("%.20s", text))}}}, op.Never)
			if strings.HasPrefix(text, "hooked") {
				post(tx, parcel{Text: "hook"}, op.Never)
			}
			if text == "hooked!" {
				return nil, op.Denied("refused after two writes")
			}
			return ok, nil
		}),
		command("post-for", "write", func(tx *op.Tx, ttl string) (reply.Reply, error) {
			post(tx, parcel{Text: ttl, About: op.About{Subjects: []op.Subject{"brief"}}}, tx.Now().Add(duration(ttl)))
			return ok, nil
		}),
		command("post-in", "write", func(tx *op.Tx, delay string) (reply.Reply, error) {
			later.Set(tx, "later", tx.Now().Add(duration(delay)))
			return ok, nil
		}),
		command("cancel", "write", func(tx *op.Tx, _ string) (reply.Reply, error) { later.Cancel(tx, "later"); return ok, nil }),
		command("thrice", "write", func(tx *op.Tx, text string) (reply.Reply, error) { thrice.Set(tx, text, tx.Now()); return ok, nil }),
		command("post-and", "write", func(tx *op.Tx, how string) (reply.Reply, error) {
			if _, err := tx.Invoke(call(tx.Member(), "post nested")); err != nil {
				return nil, err
			}
			switch how {
			case "panic":
				panic("on purpose")
			case "dawdle":
				time.Sleep(maxNestedTime)
				return tx.Invoke(call(tx.Member(), "texts"))
			case "flood":
				tx.Emit("flood", make([]byte, tx.Member().Limits.EffectBytes()))
				return ok, nil
			}
			return nil, op.Conflict("on purpose")
		}),
		command("take", "write blocking", func(tx *op.Tx, wait string) (reply.Reply, error) {
			for key, p := range parcels.Scan(tx, table.All) {
				parcels.Delete(tx, key)
				return reply.JSON(p.Text), nil
			}
			tx.Wait(op.Wait{Topics: []string{"parcel"}, For: duration(wait)})
			return reply.JSON("nothing"), nil
		}),
		command("texts", "", func(tx *op.Tx, _ string) (reply.Reply, error) {
			return joined(func(yield func(string) bool) {
				for _, p := range parcels.Scan(tx, table.All) {
					yield(p.Text)
				}
			})
		}),
		command("about", "", func(tx *op.Tx, subject string) (reply.Reply, error) {
			return joined(table.Labelled(tx, op.SubjectLabel(subject)))
		}),
		command("forget", "write", func(tx *op.Tx, subject string) (reply.Reply, error) {
			for ref := range table.Labelled(tx, op.SubjectLabel(subject)) {
				ref.Delete(tx)
			}
			return ok, nil
		}),
		command("shelf", "", func(tx *op.Tx, _ string) (reply.Reply, error) {
			s := shelves.Of(tx.Member())
			s.mu.Lock()
			defer s.mu.Unlock()
			return joined(slices.Values(slices.Sorted(maps.Keys(s.keys))))
		}),
		command("announce", "write", func(tx *op.Tx, text string) (reply.Reply, error) {
			tx.Emit("news", []byte(text))
			return ok, nil
		}),
		command("time", "", func(tx *op.Tx, _ string) (reply.Reply, error) {
			return reply.JSON(tx.Time().Format(time.DateOnly)), nil
		}),
	},
}

func call(m *op.Member, line string) *op.Call {
	name, arg, _ := strings.Cut(line, " ")
	return &op.Call{Row: m.Catalog.Row(name), Args: [][]byte{[]byte(arg)}}
}

type testClock struct{ wall, elapsed atomic.Int64 }

func (c *testClock) Now() time.Time {
	return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(c.wall.Load()) + c.Elapsed())
}

func (c *testClock) Elapsed() time.Duration { return time.Duration(c.elapsed.Load()) }

type testMember struct {
	*Engine
	t     *testing.T
	wall  *testClock
	cfg   replicate.Config
	stop  func()
	crash func() // stops it with no hand-over
}

func (m *testMember) start() {
	must := func(err error) {
		if m.t.Helper(); err != nil {
			m.t.Fatal(err)
		}
	}
	store, err := ttlstore.Open(filepath.Join(m.cfg.Dir, "store"), ttlstore.Options{Sealer: m.cfg.Sealer})
	must(err)
	member := &op.Member{Name: m.cfg.Name, Limits: op.DefaultLimits, Catalog: op.NewCatalog(identity.Feature, access.Feature, audit.Feature, testFeature)}
	e, err := Open(m.t.Context(), Config{Member: member, Store: store, Raft: m.cfg})
	must(err)
	must(e.Start())
	var once sync.Once
	m.Engine = e
	m.stop = func() { once.Do(func() { _, _ = e.Close(); _ = store.Close() }) }
	m.crash = func() {
		once.Do(func() { e.recorder.stop(); close(e.closing); _ = e.raft.Close(); e.running.Wait(); _ = store.Close() })
	}
}

// startCluster returns members of which the first leads.
func startCluster(t *testing.T, size int) (members []*testMember) {
	for i := range size {
		m := &testMember{t: t, wall: &testClock{}}
		m.cfg = replicate.Config{
			Dir: t.TempDir(), Name: fmt.Sprint("m", i+1), Addr: "127.0.0.1:0", Sealer: seal.New(), Clock: m.wall, LogBytes: 64 << 10,
			ElectionTimeout: time.Second, // outlasts a busy machine, yet a call can wait for two elections
			Logger:          slog.New(slog.DiscardHandler), Fatal: func(err error) { t.Errorf("m%d: %v", i+1, err) },
			Admit: func(context.Context, string, string, string) error { return nil },
		}
		if i > 0 {
			m.cfg.Invite = members[0].raft.Invitation("secret")
		}
		m.start()
		t.Cleanup(func() { m.stop() })
		if i == 0 {
			policy := identity.NewPolicy
			policy.Audit, policy.Anonymous = identity.AuditAll, tiers.Steward
			if _, err := op.DoOne(t.Context(), m, op.Server, identity.Founding(policy, "token")); err != nil {
				t.Fatal(err)
			}
			// Every parcel has a subject, and these tests are not about who may read it.
			if _, err := op.Invoke(t.Context(), m, "token", op.Origin{Door: op.DoorGo}, "access.grant", []byte(`{"to":"*","subject":"*"}`)); err != nil {
				t.Fatal(err)
			}
		}
		eventually(t, "it is ready", func() bool { return m.Ready(t.Context()) == nil })
		members = append(members, m)
	}
	return members
}

var (
	anonymousAddr = netip.IPv6Loopback()
	anonymous     = op.Origin{Door: op.DoorGo, Addr: anonymousAddr}.Anonymous()
)

// try returns a result's body, or its error's kind.
func (m *testMember) try(ctx context.Context, line string) string {
	body, err := op.DoOne(ctx, m, anonymous, *call(m.member, line))
	if err != nil {
		return string(op.AsError(err).Kind)
	}
	return string(body)
}

func (m *testMember) want(line, want string) {
	m.t.Helper()
	if got := m.try(m.t.Context(), line); got != want {
		m.t.Fatalf("%.40s on %s: got %.200q, want %q", line, m.cfg.Name, got, want)
	}
}

func (m *testMember) background(ctx context.Context, line string) <-chan string {
	result := make(chan string, 1)
	go func() { result <- m.try(ctx, line) }()
	return result
}

func advance(members []*testMember, d time.Duration) {
	for _, m := range members {
		m.wall.elapsed.Add(int64(d))
	}
}

func eventually(t *testing.T, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !ok(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}
