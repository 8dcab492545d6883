package custody_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"folkmoot/node/internal/custody/reseal"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op"
	"folkmoot/replicate"
)

const (
	gone = "the diagnosis that was deleted"
	kept = "the diagnosis that was kept"
)

func dial(t *testing.T, m *nodetest.Member) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: m.RedisAddr(), Password: m.Admin, MaxRetries: -1, ReadTimeout: -1})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func wantValue(t *testing.T, m *nodetest.Member, key, want string) {
	t.Helper()
	if got, err := dial(t, m).Get(t.Context(), key).Result(); got != want {
		t.Fatalf("%s on %s is %.40q, %v; want %.40q", key, m.Name(), got, err, want)
	}
}

// plant leaves a deleted value in the member's log, and in a free page of its store.
func plant(t *testing.T, m *nodetest.Member) {
	t.Helper()
	must(t, dial(t, m).MSet(t.Context(), "gone", strings.Repeat(gone, 20000), "kept", kept).Err())
	wantValue(t, m, "kept", kept) // so a follower has applied it
	m.Restart()
	must(t, dial(t, m).Del(t.Context(), "gone").Err())
	m.Restart()
	if found := m.Remnants(gone); len(found) != 2 || found[0] != "raft.db" && filepath.Ext(found[0]) != ".wal" || found[1] != "store.db" {
		t.Fatalf("before the round, the deleted value is in %q", found)
	}
}

func wantClean(t *testing.T, members ...*nodetest.Member) {
	t.Helper()
	for _, m := range members {
		if found := m.Remnants(gone); found != nil {
			t.Errorf("the deleted value is still in %q on %s", found, m.Name())
		}
		if found := m.Remnants(kept); !slices.Contains(found, "store.db") {
			t.Errorf("the search finds the live value only in %q on %s", found, m.Name())
		}
		wantValue(t, m, "kept", kept)
	}
}

func awaitDone(m *nodetest.Member, members string) {
	m.Want(m.Admin, "key.status", `{"wait":"25s"}`, `{"state":"done","members":`+members+`}`)
}

func TestARoundLeavesNoTraceAndGivesSpaceBack(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	m.Want(m.Admin, "key.status", ``, `{"round":0,"state":"done","self":"m1"}`)
	m.WantError(m.Admin, "key.status", `{"round":1}`, "not_found", "the latest is 0")
	agent := m.Agent("bot", "steward")
	for _, operation := range []string{"key.rotate", "key.rewrap", "store.compact"} {
		m.WantError(agent, operation, ``, "denied", "human")
	}
	m.WantError(m.Human("val", "validator"), "key.status", ``, "denied", "steward")

	must(t, dial(t, m).Set(t.Context(), "large", make([]byte, 2<<20), 0).Err())
	plant(t, m)
	must(t, dial(t, m).Del(t.Context(), "large").Err())
	// This stands for what the medium keeps of a replaced file. Only the loss of its key makes it unreadable.
	writeFile(t, filepath.Join(m.Config.DataDir, "stray"), string(readFile(t, filepath.Join(m.Config.DataDir, "store.db"))))
	if found := m.Remnants(gone); !slices.Contains(found, "stray") {
		t.Fatalf("the deleted value is only in %q", found)
	}
	m.Want(m.Admin, "store.compact", ``, `{"round":1}`)
	awaitDone(m, `[{"name":"m1","done":true,"epoch":2,"at":"2030-01-01T00:00:00Z"}]`)
	sizes := m.Do(agent, "key.status", ``)["members"].([]any)[0].(map[string]any)
	if before, after := sizes["bytes_before"].(float64), sizes["bytes_after"].(float64); before < 4<<20 || after > 2<<20 {
		t.Errorf("the files went from %v to %v bytes", before, after)
	}
	wantClean(t, m)
	m.Restart()
	wantClean(t, m)
	m.Want(m.Admin, "audit.verify", ``, `{"ok":true}`)
	m.WantTrail(`{"op":"key.resealed"}`, `[{"resource":"member:m1"}]`)
}

// finished has what OnDone saw: the round, whether it was done, and how many members it had.
var finished sync.Map

var _ = reseal.OnDone(func(tx *op.Tx, round uint64) {
	members, done := reseal.Status(tx, round)
	finished.Store(fmt.Sprint(round, done, len(members)), true)
})

func TestARoundWaitsForEveryCurrentMember(t *testing.T) {
	t.Parallel()
	members := nodetest.StartCluster(t, 3).Members
	m1, m2, m3 := members[0], members[1], members[2]
	plant(t, m3)
	m3.Stop()
	m2.Want(m2.Admin, "key.rotate", ``, `{"round":1,"state":"pending"}`)
	m2.Want(m2.Admin, "key.rotate", ``, `{"round":2}`)
	awaitOthers := func(want string) {
		nodetest.Eventually(t, "the members that are up have reported", func() bool {
			return strings.Count(fmt.Sprint(m1.Do(m1.Admin, "key.status", ``)), "done:true") == strings.Count(want, "true")
		})
		m1.Want(m1.Admin, "key.status", `{"wait":"10ms"}`, `{"state":"pending","members":`+want+`}`)
	}
	awaitOthers(`[{"done":true},{"done":true},{"name":"m3","done":false}]`)

	// The log is cut, so the one that joins and the one that returns are both sent a snapshot.
	m4 := m1.Join("m4")
	awaitOthers(`[{"done":true},{"done":true},{"done":false},{"name":"m4","done":true}]`)
	// A leader keeps resending what m3 first missed, which may be round 1 alone. m4 has never had that entry.
	m4.Lead()
	m3.Restart()
	awaitDone(m3, `[{"done":true},{"done":true},{"done":true,"epoch":2},{"done":true}]`)
	wantClean(t, m1, m2, m3, m4)

	m4.Stop()
	m1.Want(m1.Admin, "key.rotate", ``, `{"round":3}`)
	awaitOthers(`[{"done":true},{"done":true},{"done":true},{"name":"m4","done":false}]`)
	m1.Want(m1.Admin, "key.status", `{"round":1}`, `{"state":"done"}`)
	m1.Do(m1.Admin, "cluster.remove", `{"name":"m4"}`)
	awaitDone(m2, `[{"name":"m1"},{"name":"m2"},{"name":"m3"}]`)
	for _, want := range []string{"2 true 4", "3 true 3"} {
		if _, ok := finished.Load(want); !ok {
			t.Errorf("OnDone did not see %s", want)
		}
	}

	// The removed member starts with its certificate and the authority's key, and is sent nothing.
	must(t, dial(t, m1).Set(t.Context(), "later", "written after the removal", 0).Err())
	m4.Resume()
	if err := m4.WaitReady(t.Context()); !errors.Is(err, replicate.ErrRemoved) {
		t.Errorf("the removed member's start gave %v", err)
	}
	m4.Stop()
	if found := m4.Remnants("written after the removal"); found != nil {
		t.Errorf("the removed member has a later write in %q", found)
	}

	// Votes and identities came through too: they elect a leader again.
	for _, m := range members {
		m.Restart()
		// Its port has changed. If all three moved before they heard of it, they would never find each other.
		for _, other := range members {
			nodetest.Eventually(t, other.Name()+" reaches the others", func() bool {
				return strings.Count(fmt.Sprint(other.Do(other.Admin, "cluster.status", "")), "reachable:true") == len(members)
			})
		}
	}
	wantClean(t, members...)
}

func TestWritesAndReadsGoOnThroughRounds(t *testing.T) {
	t.Parallel()
	cluster := nodetest.StartCluster(t, 3)
	m := cluster.Follower()
	client, stop := dial(t, m), make(chan struct{})
	var count int64
	var writing sync.WaitGroup
	writing.Go(func() {
		for {
			n, err := client.Incr(t.Context(), "count").Result()
			read, readErr := client.Get(t.Context(), "count").Int64()
			if count++; n != count || read != count {
				t.Errorf("write %d gave %d, %v, and then read %d, %v", count, n, err, read, readErr)
				return
			}
			select {
			case <-stop:
				return
			default:
			}
		}
	})
	finish := sync.OnceFunc(func() { close(stop); writing.Wait() })
	defer finish()
	for epoch := 2; epoch <= 4; epoch++ {
		m.Do(m.Admin, "key.rotate", ``)
		awaitDone(m, fmt.Sprintf(`[{"epoch":%d},{"epoch":%[1]d},{"epoch":%[1]d}]`, epoch))
	}
	finish()
	for _, m := range cluster.Members {
		wantValue(t, m, "count", fmt.Sprint(count))
	}
}
