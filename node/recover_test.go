package node_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
	"folkmoot/replicate"
)

func resetAdmin(t *testing.T, m *nodetest.Member) {
	t.Helper()
	succeed(t, node.ResetAdmin(t.Context(), m.Config))
	token, err := os.ReadFile(filepath.Join(m.Config.DataDir, "admin.token"))
	succeed(t, err)
	m.Admin = strings.TrimSpace(string(token))
}

func TestASurvivorIsRecoveredAndFormerMembersStop(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(t, 3)
	first, survivor, third := c.Members[0], c.Members[1], c.Members[2]
	for _, m := range first.Do(first.Admin, "cluster.status", "")["members"].([]any) {
		if m := m.(map[string]any); m["name"] == "m2" {
			survivor.Config.RaftAddr = m["address"].(string)
		}
	}
	oldInvite := survivor.Do(survivor.Admin, "cluster.invite", "")["invite"].(string)

	// The last token is lost, and the member at hand is a running follower.
	lost := survivor.Admin
	resetAdmin(t, survivor)
	first.WantError(lost, "whoami", "", "unauthenticated", "")
	survivor.WantTrail(`{"op":"admin.reset"}`, `[{"resource":"identity:admin"},{"resource":"member:m2"}]`)
	wrongKey := survivor.Config
	wrongKey.KeyFile = filepath.Join(first.Config.DataDir, "key")
	wantFailure(t, node.ResetAdmin(t.Context(), wrongKey), "--key-file")

	survivor.Clock.Advance(time.Minute)
	succeed(t, dial(t, survivor, survivor.Admin).Set(t.Context(), "kept", "yes", 0).Err())
	survivor.Do(survivor.Admin, "whoami", "") // a read, so the write has reached it
	agree := func(node.Survivor) error { return nil }
	wantFailure(t, node.Recover(t.Context(), survivor.Config, agree), "locked")
	survivor.Stop()
	wantFailure(t, node.Recover(t.Context(), survivor.Config, agree), "majority within reach")
	wantFailure(t, node.ResetAdmin(t.Context(), survivor.Config), "one of several")
	first.Stop()
	third.Stop()

	declined := errors.New("declined")
	err := node.Recover(t.Context(), survivor.Config, func(s node.Survivor) error {
		if slices.Sort(s.GivenUp); !slices.Equal(s.GivenUp, []string{"m1", "m3"}) || !s.HeardAt.Equal(survivor.Clock.Now()) {
			t.Errorf("it says %+v", s)
		}
		return declined
	})
	if !errors.Is(err, declined) {
		t.Fatal(err)
	}
	succeed(t, node.Recover(t.Context(), survivor.Config, agree))
	resetAdmin(t, survivor) // it is alone now, so it need not run
	survivor.Config.Join = ""
	survivor.Restart()
	survivor.Want(survivor.Admin, "cluster.status", "", `{"members":[{"name":"m2"}]}`)
	survivor.WantTrail(`{"op":"cluster.recover"}`, `[{"resource":"member:m1"},{"resource":"member:m3"},{"resource":"survivor:m2"}]`)

	first.Resume()
	select {
	case err := <-first.Failed():
		if !errors.Is(err, replicate.ErrRemoved) {
			t.Errorf("a former member stopped with %v", err)
		}
	case <-time.After(30 * time.Second):
		t.Error("a former member runs on")
	}
	wantKeys(t, first) // it may hold what the survivor lost
	wantOwed(t, survivor, "m1", "m3")
	_, err = node.Start(t.Context(), node.Config{DataDir: t.TempDir(), Name: "late", Join: oldInvite})
	wantFailure(t, err, "used or has expired")
	if got := dial(t, survivor.Join("m4"), survivor.Admin).Get(t.Context(), "kept").Val(); got != "yes" {
		t.Errorf("a new member reads %q", got)
	}
}
