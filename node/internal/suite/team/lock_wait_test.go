package team_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

// await asks for a path in the background, and returns once a later request has waited in vain for it.
func await(t *testing.T, m *nodetest.Member, path string) (granted func()) {
	t.Helper()
	answer := make(chan error, 1)
	m.Blocks(func() {
		go func() {
			_, err := m.Try(m.Admin, "lock.acquire", fmt.Sprintf(`{"paths":[%q],"wait":"1h","ttl":"1h"}`, path))
			answer <- err
		}()
	})
	m.WantError(m.Admin, "lock.acquire", fmt.Sprintf(`{"paths":[%q],"wait":"20ms"}`, path), "conflict", "is locked")
	return func() {
		t.Helper()
		if err := <-answer; err != nil {
			t.Fatalf("waiting for %s: %v", path, err)
		}
	}
}

func TestAWaiterIsWokenByAnyPathThatItOverlaps(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	const deep = "1/2/3/4/5/6/7/8/9/"
	for _, pair := range [][2]string{{"a/**", "a/b/c"}, {"b/c/d", "b/**"}, {"cd", "c*"}, {"**/*.x", "d/e.x"}, {"e/**", "e"}, {deep + "a/b", deep + "**"}} {
		id := m.Do(m.Admin, "lock.acquire", fmt.Sprintf(`{"paths":[%q]}`, pair[0]))["id"]
		granted := await(t, m, pair[1])
		m.Do(m.Admin, "lock.release", fmt.Sprintf(`{"id":%q}`, id))
		granted()
		id = m.Do(m.Admin, "lock.list", "")["items"].([]any)[0].(map[string]any)["id"]
		m.Do(m.Admin, "lock.release", fmt.Sprintf(`{"id":%q}`, id))
	}
}

func TestWaitersPassOneAnotherAndOutlastTheLeader(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(t, 3)
	leader, m := c.Leader(), c.Follower()
	m.Do(m.Admin, "lock.acquire", `{"paths":["src/a.go"],"ttl":"2m"}`)
	m.Do(m.Admin, "lock.acquire", `{"paths":["src/b.md"],"ttl":"1m"}`)
	first, second := await(t, m, "src/*.go"), await(t, m, "src/*.md")
	m.Clock.Advance(time.Minute)
	m.Do(m.Admin, "lock.list", "")
	second()

	leader.Stop()
	c.Leader()
	m.Do(m.Admin, "lock.release", `{"id":"lock_1"}`)
	first()
	m.Want(m.Admin, "lock.list", "", `{"items":[{"paths":["src/*.md"],"fence":3},{"paths":["src/*.go"],"fence":4}]}`)
}

func TestRacersHoldALockOneAtATimeWithRisingFences(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	var inside, lastFence atomic.Int64
	var racers sync.WaitGroup
	for _, path := range []string{"src/**", "src/*.go", "src/a.go", "**/a.*"} {
		racers.Go(func() {
			for range 10 {
				l, err := m.Try(m.Admin, "lock.acquire", fmt.Sprintf(`{"paths":[%q],"wait":"1m"}`, path))
				if err != nil {
					t.Error(err)
					return
				}
				fence := int64(l["fence"].(float64))
				if n, before := inside.Add(1), lastFence.Swap(fence); n != 1 || before >= fence {
					t.Errorf("%d hold it at once, and fence %d follows %d", n, fence, before)
				}
				_, renewErr := m.Try(m.Admin, "lock.renew", fmt.Sprintf(`{"id":%q}`, l["id"]))
				inside.Add(-1)
				if _, err := m.Try(m.Admin, "lock.release", fmt.Sprintf(`{"id":%q}`, l["id"])); err != nil || renewErr != nil {
					t.Error(err, renewErr)
				}
			}
		})
	}
	racers.Wait()
}

func TestWaitersKeepTheirOrderAsTheyMoveFromOneBlockerToTheNext(t *testing.T) {
	t.Parallel()
	for _, order := range [][]string{{"lock_1", "lock_2"}, {"lock_2", "lock_1"}, nil} {
		m := nodetest.Start(t)
		// The first waiter finds lock_1 in its way, and the second finds lock_2.
		m.Do(m.Admin, "lock.acquire", `{"paths":["src/b"],"ttl":"2m"}`)
		first := await(t, m, "src/**")
		m.Do(m.Admin, "lock.acquire", `{"paths":["src/a"],"ttl":"1m"}`)
		second := await(t, m, "src/**")
		for _, id := range order {
			m.Do(m.Admin, "lock.release", nodetest.Object("id", id))
		}
		if order == nil { // both lapse in one batch, the second waiter's blocker first
			m.Clock.Advance(2 * time.Minute)
			m.Do(m.Admin, "lock.list", "")
		}
		first()
		m.Do(m.Admin, "lock.release", `{"id":"lock_3"}`)
		second()
	}
}

func TestARequestIsComparedWithTheFewPathsThatEndAsItDoes(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	for n := range 101 { // more paths than one request may be compared with
		paths := make([]string, 100)
		for i := range paths {
			paths[i] = fmt.Sprintf("src/%d/%d.go", n, i)
		}
		m.Do(m.Admin, "lock.acquire", nodetest.Object("paths", paths))
	}
	m.Do(m.Admin, "lock.acquire", `{"paths":["src/z/readme.md"]}`)
	m.WantError(m.Admin, "lock.acquire", `{"paths":["src/**/*.md"]}`, "conflict", "src/z/readme.md")
	m.Want(m.Admin, "lock.list", `{"path":"**/*.md"}`, `{"items":[{"id":"lock_102"}]}`)
	m.Do(m.Admin, "lock.acquire", `{"paths":["**/*.txt"]}`)
	m.Do(m.Admin, "lock.acquire", `{"paths":["src/zz/*.c"]}`)
	m.WantError(m.Admin, "lock.acquire", `{"paths":["**/main.c"]}`, "conflict", "src/zz/*.c")
}
