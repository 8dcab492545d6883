package node_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
	"folkmoot/replicate"
)

func TestAnInviteWorksOnceAndNotForLong(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	join := func(name, invite string) error {
		cfg := node.Config{DataDir: t.TempDir(), Name: name, Join: invite, Clock: m.Clock, ElectionTimeout: m.Config.ElectionTimeout}
		joined, err := node.Start(t.Context(), cfg)
		if err == nil {
			t.Cleanup(func() { _ = joined.Close() })
		}
		return err
	}
	invited := m.Do(m.Admin, "cluster.invite", ``)
	if warning, _ := invited["warning"].(string); !strings.Contains(warning, "--raft-addr") {
		t.Errorf("the warning about loopback is %q", warning)
	}
	if err := join("m2", invited["invite"].(string)); err != nil {
		t.Fatal(err)
	}
	late := m.Do(m.Admin, "cluster.invite", `{"ttl":"1m"}`)["invite"].(string)
	spent := join("m3", invited["invite"].(string))
	m.Clock.Advance(time.Minute)
	for _, err := range []error{spent, join("m3", late)} {
		if err == nil || !strings.Contains(err.Error(), "used or has expired") || !strings.Contains(err.Error(), "cluster invite") {
			t.Errorf("got %v", err)
		}
	}
	awaitProbes(t, m, m.Admin)
	m.Want(m.Admin, "cluster.status", ``, `{"leader":"m1","members":[{"name":"m1"},{"name":"m2","voter":true,"reachable":true}]}`)
	m.WantTrail(`{"op":"cluster.join"}`, `[{"resource":"member:m2","outcome":"ok"},{"outcome":"denied"},{"outcome":"denied"}]`)
	m.Do(m.Admin, "cluster.remove", `{"name":"m2"}`) // or m1 waits for its majority as it stops
}

// awaitProbes returns once m has found every member to be a voter that it can reach.
func awaitProbes(t *testing.T, m *nodetest.Member, token string) {
	t.Helper()
	nodetest.Eventually(t, m.Name()+" reaches every member", func() bool {
		for _, member := range m.Do(token, "cluster.status", ``)["members"].([]any) {
			if seen := member.(map[string]any); seen["voter"] != true || seen["reachable"] != true {
				return false
			}
		}
		return true
	})
}

func TestTransferAndRemoveWorkFromAnyMember(t *testing.T) {
	t.Parallel()
	members := nodetest.StartCluster(t, 3).Members
	m1, m2, m3 := members[0], members[1], members[2]
	for _, m := range members {
		awaitProbes(t, m, m1.Admin)
	}
	m2.WantError(m1.Admin, "cluster.transfer", `{"name":"m9"}`, "not_found", "cluster.status")
	m2.Do(m1.Admin, "cluster.transfer", `{"name":"m2","request_id":"once"}`)
	m2.Do(m1.Admin, "cluster.transfer", `{"name":"m3"}`)
	m2.WantError(m1.Admin, "cluster.transfer", `{"name":"m2","request_id":"once"}`, "conflict", "has moved")
	m2.Want(m1.Admin, "cluster.status", ``, `{"leader":"m3"}`)

	m3.Do(m1.Admin, "cluster.remove", `{"name":"m3"}`)
	if err := <-m3.Failed(); !errors.Is(err, replicate.ErrRemoved) {
		t.Errorf("m3 failed with %v", err)
	}
	m1.Do(m1.Admin, "cluster.remove", `{"name":"m2"}`)
	m1.WantError(m1.Admin, "cluster.remove", `{"name":"m1"}`, "conflict", "last voter")
	m1.Want(m1.Admin, "cluster.status", ``, `{"leader":"m1","members":[{"name":"m1"}]}`)
	m1.WantTrail(`{"op":"cluster.remove","outcome":"ok"}`, `[{"resource":"member:m3"},{"resource":"member:m2"}]`)
}

func TestAFarBehindMemberComesBackBySnapshot(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(t, 3, func(c *node.Config) { c.LogSize = 64 << 10 })
	leader, away := c.Leader(), c.Follower()
	keys := redistest.Dial(t, leader.RedisAddr())
	keys.Check("FT.CREATE i SCHEMA t TAG", "OK")
	keys.Check("HSET before t x", "1")
	redistest.Dial(t, away.RedisAddr()).Check("FT.SEARCH i @t:{x} NOCONTENT", `[1, "before"]`)
	away.Stop()
	keys.Check("RENAME before after", "OK")
	value := strings.Repeat("x", 16<<10)
	for i := range 100 {
		leader.Do("", "memory.stash", fmt.Sprintf(`{"key":"k%d","value":%q}`, i, value))
	}
	away.Restart()
	away.Lead()
	if items := away.Do("", "memory.list", ``)["items"].([]any); len(items) != 100 {
		t.Errorf("%d values came back, want 100", len(items))
	}
	redistest.Dial(t, away.RedisAddr()).Check("FT.SEARCH i @t:{x} NOCONTENT", `[1, "after"]`)
	away.Want(leader.Admin, "audit.verify", ``, `{"ok":true}`)
}
