package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"testing"

	"folkmoot/cmd/internal/process"
)

var program string

func TestMain(m *testing.M) {
	runtime.KeepAlive(main) // links the product in, so that a change to it voids cached results
	dir, err := os.MkdirTemp("", "folkmoot-test")
	if err == nil {
		defer os.RemoveAll(dir)
		program, err = process.Build(dir)
	}
	if err != nil {
		panic(fmt.Errorf("build the program under test: %w", err))
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startCluster(t *testing.T, size int) (cluster process.Cluster, leader *process.Member, followers process.Cluster) {
	t.Helper()
	cluster, err := process.StartCluster(t.Context(), program, t.TempDir(), size)
	check(t, err)
	t.Cleanup(func() {
		cluster.Kill()
		for _, m := range cluster {
			if t.Failed() {
				t.Logf("%s printed:\n%s", m.Name, m.Log())
			}
		}
	})
	leader, followers, err = cluster.Settle(t.Context())
	check(t, err)
	return cluster, leader, followers
}

func TestKillingTheLeaderLosesNothingAndRepeatsNothing(t *testing.T) {
	cluster, leader, followers := startCluster(t, 3)
	load := startLoad(t, followers...) // one of them will lead, and one will not
	load.advance(t)

	leader.Kill()
	load.advance(t)
	check(t, leader.Serve(t.Context()))
	load.advance(t)
	load.stop()

	for _, c := range load.clients {
		if c.cutOff != nil {
			t.Errorf("%s was cut off by a member that stayed up: %v", c.name, c.cutOff)
		}
	}
	load.agree(t, cluster)
}

func TestStoppingTheLeaderFailsNoRequestElsewhere(t *testing.T) {
	cluster, leader, followers := startCluster(t, 3)
	load := startLoad(t, followers...)
	load.advance(t)

	check(t, leader.Stop())
	load.advance(t)
	load.stop()

	for _, c := range load.clients {
		if len(c.failures) > 0 {
			t.Errorf("%s saw %d failures, first: %v", c.name, len(c.failures), c.failures[0])
		}
	}
	check(t, leader.Serve(t.Context()))
	load.agree(t, cluster)
}

func TestAKilledLoneMemberKeepsItsWritesAndAdmitsAGap(t *testing.T) {
	_, m, _ := startCluster(t, 1)
	gaps := func(ctx context.Context) int {
		var trail struct{ Items []struct{} }
		check(t, m.Call(ctx, "audit.list", map[string]any{"op": "audit.gap"}, &trail))
		return len(trail.Items)
	}
	check(t, m.Stop())
	check(t, m.Serve(t.Context()))
	load := startLoad(t, m)
	load.advance(t)
	if n := gaps(t.Context()); n != 0 {
		t.Errorf("a clean restart left %d gap records", n)
	}

	m.Kill()
	load.stop()
	check(t, m.Serve(t.Context()))

	load.audit(t, m)
	check(t, m.Until(t.Context(), func(ctx context.Context) error {
		if gaps(ctx) == 0 {
			return errors.New("the audit trail shows no gap after a crash")
		}
		return nil
	}))
}
