// Package nodetest starts real members for tests.
package nodetest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/custody/backup/archive"
	"folkmoot/node/internal/datadir"
)

const (
	// patience is generous, because it only bounds a test that is failing.
	patience  = 30 * time.Second
	pollEvery = 10 * time.Millisecond
)

// SteadyElections is longer than a busy machine keeps a member waiting, so the lead moves only when a test
// moves it. An election at any other moment could rightly answer a write with "unknown", or reorder waiters.
// It costs little time, because a leader that is stopped hands over at once.
const SteadyElections = 2 * time.Second

// A real passphrase's stretching takes seconds under the race detector.
func init() { archive.Iterations = 1000 }

// Member is a running member, with its doors on free loopback ports.
type Member struct {
	*node.Node
	Config node.Config
	Admin  string // the token of a human steward
	Clock  *Clock

	t testing.TB
	// peers is shared by all that were started for one cluster, this one included.
	peers   *peers
	stopped atomic.Bool
}

// Start starts a cluster of one, which ends with the test.
func Start(t testing.TB, opts ...func(*node.Config)) *Member {
	t.Helper()
	m := start(t, "m1", "", &Clock{}, &peers{}, opts)
	token, err := os.ReadFile(filepath.Join(m.Config.DataDir, datadir.AdminTokenFile))
	if err != nil {
		t.Fatal(err)
	}
	m.Admin = strings.TrimSpace(string(token))
	return m
}

// Join adds a member to m's cluster.
func (m *Member) Join(name string, opts ...func(*node.Config)) *Member {
	m.t.Helper()
	joined := start(m.t, name, m.Do(m.Admin, "cluster.invite", "")["invite"].(string), m.Clock, m.peers, opts)
	joined.Admin = m.Admin
	return joined
}

func start(t testing.TB, name, invite string, clock *Clock, peers *peers, opts []func(*node.Config)) *Member {
	t.Helper()
	m := &Member{t: t, peers: peers, Config: node.Config{
		DataDir: dataDir(t), Name: name, Join: invite, RedisAddr: "127.0.0.1:0", HTTPAddr: "127.0.0.1:0", Clock: clock,
		ElectionTimeout: SteadyElections,
	}}
	if name == "m2" { // so that every cluster is mixed
		m.Config.LogStore = "wal"
	}
	for _, opt := range opts {
		opt(&m.Config)
	}
	m.Clock, _ = m.Config.Clock.(*Clock)
	m.Resume()
	peers.add(m)
	t.Cleanup(func() {
		peers.drained.Do(peers.drain)
		m.Stop()
	})
	return m
}

// dataDir is in memory where there is ample room. A member in this process never loses
// what it has not synced, so a disk would only make a test as slow as its syncs.
func dataDir(t testing.TB) string {
	const memory, ample = "/dev/shm", 2 << 30
	if free, _ := datadir.FreeBytes(memory); free >= ample {
		if dir, err := os.MkdirTemp(memory, "folkmoot-test-"); err == nil {
			t.Cleanup(func() { Must(t, os.RemoveAll(dir)) })
			return dir
		}
	}
	return t.TempDir()
}

// Stop stops the member cleanly.
func (m *Member) Stop() {
	m.t.Helper()
	m.stopped.Store(true)
	if err := m.Close(); err != nil {
		m.t.Errorf("stopping %s: %v", m.Name(), err)
	}
}

// Kill is a crash as the other members see one. The member falls silent with no handover, and only then are its doors closed.
func (m *Member) Kill() {
	m.stopped.Store(true)
	_ = engineOf(m.Node).Raft().Close()
	_ = m.Close() // it cannot be clean
}

// Resume starts a stopped member from its Config, without waiting for its cluster. Its ports change.
func (m *Member) Resume() {
	m.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	started, err := node.Start(ctx, m.Config)
	if err != nil {
		m.t.Fatalf("starting %s: %v", m.Config.Name, err)
	}
	m.Node = started
	m.t.Cleanup(m.Stop) // before any folder that the test has made since is removed
	m.stopped.Store(false)
}

// Restart stops the member if it is running, starts it, and waits until it is ready.
func (m *Member) Restart() {
	m.t.Helper()
	m.Stop()
	m.Resume()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := m.WaitReady(ctx); err != nil {
		m.t.Fatalf("waiting for %s: %v", m.Name(), err)
	}
}

// Lead makes m the leader, for now.
func (m *Member) Lead() {
	m.t.Helper()
	Eventually(m.t, m.Name()+" leads", func() bool {
		_, err := m.Try(m.Admin, "cluster.transfer", Object("name", m.Name()))
		return err == nil
	})
}

// Try runs an operation through the Go door. Empty input is none.
func (m *Member) Try(token, operation, input string) (output map[string]any, err error) {
	var in any
	if input != "" {
		in = json.RawMessage(input)
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	err = m.Call(ctx, token, operation, in, &output)
	return output, err
}

// Do runs an operation that must succeed.
func (m *Member) Do(token, operation, input string) map[string]any {
	m.t.Helper()
	output, err := m.Try(token, operation, input)
	if err != nil {
		m.t.Fatalf("%s %.200s on %s: %v", operation, input, m.Name(), err)
	}
	return output
}

// Refused runs an operation that must fail.
func (m *Member) Refused(token, operation, input string) *node.Error {
	m.t.Helper()
	output, err := m.Try(token, operation, input)
	refusal, ok := errors.AsType[*node.Error](err)
	if !ok {
		m.t.Fatalf("%s %.200s on %s: want a refusal, got %v, %v", operation, input, m.Name(), output, err)
	}
	return refusal
}

// Agent adds an agent and returns its token.
func (m *Member) Agent(name, tier string) string { m.t.Helper(); return m.add(name, tier, "agent") }

// Human adds a person and returns their token.
func (m *Member) Human(name, tier string) string { m.t.Helper(); return m.add(name, tier, "human") }

func (m *Member) add(name, tier, kind string) string {
	m.t.Helper()
	return m.Do(m.Admin, "identity.add", fmt.Sprintf(`{"name":%q,"tier":%q,"kind":%q}`, name, tier, kind))["token"].(string)
}

// Cluster is members named m1, m2 and so on, which share a clock.
type Cluster struct{ Members []*Member }

// StartCluster starts a cluster, which ends with the test.
func StartCluster(t testing.TB, size int, opts ...func(*node.Config)) *Cluster {
	t.Helper()
	first := Start(t, opts...)
	c := &Cluster{Members: []*Member{first}}
	for len(c.Members) < size {
		c.Members = append(c.Members, first.Join(fmt.Sprint("m", len(c.Members)+1), opts...))
	}
	return c
}

// Leader returns the running member that says it leads.
func (c *Cluster) Leader() *Member { return c.find(true) }

// Follower returns a running member that follows another.
func (c *Cluster) Follower() *Member { return c.find(false) }

func (c *Cluster) find(leads bool) (found *Member) {
	Eventually(c.Members[0].t, "a leader is known", func() bool {
		for _, found = range c.Members {
			status, err := found.Try(found.Admin, "cluster.status", "")
			if err == nil && status["leader"] != "" && (status["leader"] == found.Name()) == leads {
				return true
			}
		}
		return false
	})
	return found
}

// Eventually waits for something that another goroutine brings about.
func Eventually(t testing.TB, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !ok(); time.Sleep(pollEvery) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}
