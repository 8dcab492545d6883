//go:build real

package main

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// Each client caches through one follower, while the other follower and the leader take the writes.
func TestRealClientSideCachesFollowWritesOnOtherMembers(t *testing.T) {
	rueidis := filepath.Join(t.TempDir(), "rueidis")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-C", "testdata/clients/rueidis", "-o", rueidis, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	_, leader, followers := startCluster(t, 3)
	token := addAgent(t, leader, "app", "contributor")
	for name, command := range map[string][]string{
		"node-redis": {"node", "node_redis_cache.js"},
		"redis-py":   {"python3", "redis_py_cache.py"},
		"rueidis":    {rueidis},
	} {
		t.Run(name, func(t *testing.T) { useScript(command...)(t, append(followers, leader), token) })
	}
}

func TestRealPythonOfTheCachingPageSeesItsOwnWrite(t *testing.T) {
	_, leader, followers := startCluster(t, 3)
	printed := runClient(t, followers, addAgent(t, leader, "app", "contributor"), "python3", "-c", pythonOf(t, "caching.md"))
	same(t, "output", printed, "b'soup' b'soup'\nb'stew'\n")
}
