package team_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

// lineUp has a caller wait for a path, and returns what waits for the grant and gives its fence.
func lineUp(t *testing.T, m *nodetest.Member, token, path string, more ...any) (granted func() any) {
	t.Helper()
	answer := make(chan any, 1)
	m.Blocks(func() {
		go func() {
			l, err := m.Try(token, "lock.acquire", nodetest.Object(append(more, "paths", []string{path}, "wait", "1h")...))
			if err != nil {
				l = map[string]any{"fence": err}
			}
			answer <- l["fence"]
		}()
	})
	return func() any { return <-answer }
}

func wantFence(t *testing.T, granted func() any, want float64) {
	t.Helper()
	if got := granted(); got != want {
		t.Fatalf("the waiter got %v, want the fence %v", got, want)
	}
}

func TestAWideRequestIsPassedOnlyByThoseWhoWereInItsWay(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann, bob, cat := m.Agent("ann", "contributor"), m.Agent("bob", "contributor"), m.Agent("cat", "contributor")
	m.Do(ann, "lock.acquire", `{"paths":["src/a.go","docs"]}`)
	wide := lineUp(t, m, bob, "src/**")
	m.WantError(cat, "lock.acquire", `{"paths":["src/c.go"]}`, "conflict", "src/c.go is locked for bob")
	narrow := lineUp(t, m, cat, "src/c.go")

	m.Do(ann, "lock.acquire", `{"paths":["src/b.go"]}`)
	m.Do(ann, "lock.release", `{"paths":["src/a.go"]}`)
	m.WantError(ann, "lock.acquire", `{"paths":["src/d.go"],"wait":"1h"}`, "conflict", "you for bob, who waits for your src/b.go (lock_2)")
	m.Do(ann, "lock.release", `{"id":"lock_2"}`)
	wantFence(t, wide, 3)
	m.Do(bob, "lock.release", `{"paths":["src"]}`)
	wantFence(t, narrow, 4)
}

func TestAWaiterThatGivesUpHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann, bob := m.Agent("ann", "contributor"), m.Agent("bob", "contributor")
	m.Do(m.Admin, "lock.acquire", `{"paths":["src/a.go"]}`)
	m.WantError(ann, "lock.acquire", `{"paths":["src"],"wait":"1ms"}`, "conflict", "admin holds")
	m.Do(bob, "lock.acquire", `{"paths":["src/b.go"]}`)

	ctx, hangUp := context.WithCancel(t.Context())
	m.Blocks(func() {
		go func() {
			_ = m.Call(ctx, ann, "lock.acquire", json.RawMessage(`{"paths":["src"],"wait":"1h","subjects":["P-1"]}`), nil)
		}()
	})
	cat := m.Agent("cat", "contributor")
	m.WantError(cat, "lock.acquire", `{"paths":["src/c.go"]}`, "conflict", "src/c.go is locked; wait")
	behind := lineUp(t, m, cat, "src/c.go")
	hangUp()
	wantFence(t, behind, 3)
}

func TestTheLineOutlastsTheLeader(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(t, 3)
	leader, m := c.Leader(), c.Follower()
	m.Do(m.Admin, "lock.acquire", `{"paths":["src/a.go"]}`)
	var tokens []string
	var line []func() any
	for i, path := range []string{"src", "src/b.go", "src/*.go", "src/c.go"} {
		tokens = append(tokens, m.Agent(fmt.Sprint("agent", i), "contributor"))
		line = append(line, lineUp(t, m, tokens[i], path))
	}
	late := m.Agent("late", "contributor")
	leader.Stop()
	c.Leader()
	m.WantError(late, "lock.acquire", `{"paths":["src/z.md"]}`, "conflict", "locked for agent0")
	m.Do(m.Admin, "lock.release", `{"id":"lock_1"}`)
	for i, granted := range line {
		wantFence(t, granted, float64(i+2))
		m.Do(tokens[i], "lock.release", fmt.Sprintf(`{"id":"lock_%d"}`, i+2))
	}
}

func TestThePlaceOfAWaiterThatDoesNotReturnIsGivenUp(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann, bob := m.Agent("ann", "contributor"), m.Agent("bob", "contributor")
	m.Do(m.Admin, "lock.acquire", `{"paths":["src/a.go"]}`)
	gone := lineUp(t, m, ann, "src")
	m.Restart()
	gone()
	behind := lineUp(t, m, bob, "src/b.go")
	m.Clock.Advance(5 * time.Second)
	m.Do(bob, "lock.list", "")
	wantFence(t, behind, 2)
}

func TestThoseWhoWouldWaitForEachOtherAreToldSo(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann, bob, cat := m.Agent("ann", "contributor"), m.Agent("bob", "contributor"), m.Agent("cat", "contributor")
	m.Do(ann, "lock.acquire", `{"paths":["a"]}`)
	m.Do(bob, "lock.acquire", `{"paths":["b"]}`)
	m.Do(cat, "lock.acquire", `{"paths":["c"]}`)
	forB := lineUp(t, m, ann, "b")
	m.WantError(bob, "lock.acquire", `{"paths":["a"],"wait":"1h"}`, "conflict", "deadlock")
	forC := lineUp(t, m, bob, "c")
	m.WantError(cat, "lock.acquire", `{"paths":["a"],"wait":"1h"}`, "conflict", "you for ann, who waits for bob, who waits for your c (lock_3)")
	m.Do(cat, "lock.release", `{"paths":["c"]}`)
	wantFence(t, forC, 4)

	// The words leave out a waiter that is about a person.
	lineUp(t, m, cat, "a", "subjects", []string{"P-1"})
	m.Do(bob, "lock.release", `{"paths":["b"]}`)
	wantFence(t, forB, 5)
	m.Do(cat, "lock.acquire", `{"paths":["d"]}`)
	m.WantError(ann, "lock.acquire", `{"paths":["d"]}`, "conflict", "you for someone, who waits for your a")
}

func TestAFolderThatIsNamedLikeAFileIsFoundAmongManyLocks(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	paths := []string{"etc/old.js", "etc/Makefile"}
	for i := range 98 {
		paths = append(paths, fmt.Sprintf("etc/*.x%d", i))
	}
	m.Do(m.Admin, "lock.acquire", nodetest.Object("paths", paths))
	m.Do(m.Admin, "lock.acquire", `{"paths":["etc/new.js/a.conf"]}`)
	m.WantError(m.Admin, "lock.acquire", `{"paths":["etc/old.js/a.conf"]}`, "conflict", "holds etc/old.js")
	m.WantError(m.Admin, "lock.acquire", `{"paths":["etc/Makefile/a.conf"]}`, "conflict", "holds etc/Makefile")
	m.WantError(m.Admin, "lock.acquire", `{"paths":["etc/new.js"]}`, "conflict", "holds etc/new.js/a.conf")
}
