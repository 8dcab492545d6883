package node_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
	"folkmoot/replicate"
)

func goAhead(node.Survivor) error { return nil }

// pinAddresses makes each member listen for the others where it does now, after a restart too.
func pinAddresses(members ...*nodetest.Member) {
	for _, m := range members {
		for _, seat := range m.Do(m.Admin, "cluster.status", "")["members"].([]any) {
			if seat := seat.(map[string]any); seat["name"] == m.Name() {
				m.Config.RaftAddr = seat["address"].(string)
			}
		}
	}
}

func filesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	succeed(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func wantKeys(t *testing.T, m *nodetest.Member) {
	t.Helper()
	m.Stop()
	if files := filesIn(t, m.Config.DataDir); slices.Contains(files, "removed") || !slices.Contains(files, "keyring") {
		t.Errorf("%s should have destroyed nothing, and has %q", m.Name(), files)
	}
}

func wantRetired(t *testing.T, cfg node.Config) {
	t.Helper()
	_, err := node.Start(t.Context(), cfg)
	for _, err := range []error{err, node.Recover(t.Context(), cfg, goAhead), node.ResetAdmin(t.Context(), cfg)} {
		wantFailure(t, err, "was removed from the cluster, and has destroyed its keys")
	}
	if files := filesIn(t, cfg.DataDir); !slices.Equal(files, []string{"format", "key", "lock", "removed"}) {
		t.Errorf("%s still has %q", cfg.Name, files)
	}
}

// wantOwed checks that cluster.status and doctor name exactly these removed members.
func wantOwed(t *testing.T, m *nodetest.Member, names ...string) {
	t.Helper()
	m.Do(m.Admin, "whoami", "") // a confirmed read, which those two are not
	owed, _ := m.Do(m.Admin, "cluster.status", "")["owed"].([]any)
	findings := fmt.Sprint(m.Do(m.Admin, "doctor", "")["findings"])
	if len(owed) != len(names) || strings.Count(findings, "a reissue is owed") != len(names) {
		t.Fatalf("want a reissue owed for %q, got %q and %s", names, owed, findings)
	}
	for _, name := range names {
		if words := "since " + name + " was removed"; !strings.Contains(fmt.Sprint(owed), words) || !strings.Contains(findings, words) {
			t.Errorf("%s is not named in %q and %s", name, owed, findings)
		}
	}
}

func copyOf(t *testing.T, m *nodetest.Member) node.Config {
	t.Helper()
	cfg := m.Config
	cfg.DataDir = filepath.Join(t.TempDir(), "copy")
	succeed(t, os.CopyFS(cfg.DataDir, os.DirFS(m.Config.DataDir)))
	return cfg
}

func TestARemovedMemberDestroysItsKeys(t *testing.T) {
	t.Parallel()
	members := nodetest.StartCluster(t, 4).Members
	founder, away, last, leaving := members[0], members[1], members[2], members[3]

	// One that learns at its next start, and a copy of it that learns from recover.
	away.Stop()
	carried, interrupted := copyOf(t, away), copyOf(t, away)
	removal := last.Want(last.Admin, "cluster.remove", `{"name":"m2"}`, `{"keys_destroyed":false}`)
	if !strings.Contains(fmt.Sprint(removal["warning"]), "a reissue is owed") {
		t.Errorf("cluster.remove said %v", removal)
	}
	wantOwed(t, last, "m2")
	away.Resume()
	wantFailure(t, awaitFailure(t, away), "has destroyed its keys")
	away.Stop()
	wantRetired(t, away.Config)
	wantOwed(t, last)
	wantFailure(t, node.Recover(t.Context(), carried, goAhead), "has destroyed its keys")
	wantRetired(t, carried)

	// One that was killed just after it wrote the mark.
	succeed(t, os.WriteFile(filepath.Join(interrupted.DataDir, "removed"), nil, 0o600))
	wantRetired(t, interrupted)

	// The leader, with admin.token, and then one that is asked to remove itself.
	last.Want(last.Admin, "cluster.remove", `{"name":"m1"}`, `{"keys_destroyed":true}`)
	if files := filesIn(t, founder.Config.DataDir); slices.Contains(files, "keyring") || slices.Contains(files, "admin.token") {
		t.Errorf("it confirmed while it had %q", files)
	}
	leaving.Want(last.Admin, "cluster.remove", `{"name":"m4"}`, `{"keys_destroyed":true}`)
	for _, m := range []*nodetest.Member{founder, leaving} {
		m.Stop()
		wantRetired(t, m.Config)
	}
	wantOwed(t, last)
	last.WantTrail(`{"op":"cluster.retired"}`, `[{"resource":"member:m2"},{"resource":"member:m2"},{"resource":"member:m1"},{"resource":"member:m4"}]`)
}

func TestAMemberDestroysNothingOnTheWordOfAMinority(t *testing.T) {
	t.Parallel()
	members := nodetest.StartCluster(t, 3).Members
	m1, m2, m3 := members[0], members[1], members[2]
	pinAddresses(m2)
	m3.Stop()
	m1.Do(m1.Admin, "cluster.remove", `{"name":"m3"}`)
	nodetest.Drain(m1.Node, m2.Node)
	m2.Stop()
	m3.Resume()
	if err := awaitFailure(t, m3); !errors.Is(err, replicate.ErrRemoved) || !strings.Contains(err.Error(), "still has its data and keys") {
		t.Errorf("it stopped with %v", err)
	}
	wantKeys(t, m3)

	// Nor does one that is under repair, whoever says so.
	m2.Restart()
	succeed(t, os.WriteFile(filepath.Join(m3.Config.DataDir, "repairing"), nil, 0o600))
	_, err := node.Start(t.Context(), m3.Config)
	wantFailure(t, err, "it is under repair")
	wantKeys(t, m3)
	wantOwed(t, m1, "m3")
	nodetest.Drain(m1.Node, m2.Node)
}
