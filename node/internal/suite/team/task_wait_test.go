package team_test

import (
	"fmt"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

// await starts a blocking claim, and returns a function that gives the id and fence that it got.
func (c crew) await(kind string) func() string {
	got := make(chan string, 1)
	c.Blocks(func() {
		go func() {
			out, err := c.Try(c.bob, "task.claim", `{"team":"t","type":"`+kind+`","wait":"1h","lease":"1m"}`)
			task, _ := out["task"].(map[string]any)
			if err != nil {
				task = map[string]any{"id": err}
			}
			got <- fmt.Sprintf(`"id":"%v","fence":%v`, task["id"], out["fence"])
		}()
	})
	c.Want(c.ann, "task.claim", `{"team":"t","type":"`+kind+`","wait":"30ms"}`, `{"task":null}`)
	return func() string { return <-got }
}

func TestABlockedClaimOnAFollowerIsWoken(t *testing.T) {
	t.Parallel()
	cluster := nodetest.StartCluster(t, 3)
	c := newCrew(cluster.Follower())
	want := func(when string, got func() string, number, fence int) string {
		t.Helper()
		claim := got()
		if claim != fmt.Sprintf(`"id":"task_%d","fence":%d`, number, fence) {
			t.Fatalf("%s, the waiter got %s", when, claim)
		}
		return claim
	}
	other := c.await("other") // first in line throughout, and in nobody's way

	got := c.await("a")
	c.add(`"type":"a"`, `"type":"b","depends_on":["task_1"]`)
	claim := want("on an add", got, 1, 1)

	got = c.await("")
	c.Do(c.bob, "task.fail", "{"+claim+"}")
	want("on a failure", got, 1, 2)

	got = c.await("a")
	c.Clock.Advance(time.Minute)
	claim = want("on a lapse", got, 1, 3)

	got = c.await("b")
	c.Do(c.bob, "task.complete", "{"+claim+"}")
	want("on a dependency's completion", got, 2, 4)

	c.Lead()
	c.add(`"type":"other"`)
	want("under a new leader", other, 3, 5)
}

func TestWaitingClaimsFollowAnAssignment(t *testing.T) {
	t.Parallel()
	c := newCrew(nodetest.Start(t))
	c.Do(c.ann, "task.add", `{"team":"t","type":"a","assignee":"ann"}`)
	got := c.await("b")
	c.Do(c.ann, "task.add", `{"team":"t","type":"b","assignee":"ann","depends_on":["task_1"]}`)
	c.Do(c.ann, "task.update", `{"id":"task_2","assignee":"bob"}`)
	c.Do(c.ann, "task.add", `{"team":"t","type":"c","depends_on":["task_2"]}`)
	byID := make(chan error, 1)
	c.Blocks(func() {
		go func() {
			_, err := c.Try(c.ann, "task.claim", `{"id":"task_3","wait":"1h"}`)
			byID <- err
		}()
	})
	c.Do(c.ann, "task.claim", `{"id":"task_1"}`)
	c.Do(c.ann, "task.complete", `{"id":"task_1","fence":1}`)
	if claim := got(); claim != `"id":"task_2","fence":2` {
		t.Fatalf("the assignee got %s", claim)
	}
	c.Do(c.ann, "task.update", `{"id":"task_3","assignee":"ann"}`)
	c.Do(c.bob, "task.complete", `{"id":"task_2","fence":2}`)
	nodetest.Must(t, <-byID)
}

func TestEveryMemberKnowsWhoWasSeen(t *testing.T) {
	t.Parallel()
	cluster := nodetest.StartCluster(t, 3)
	leader, follower := cluster.Leader(), cluster.Follower()
	leader.Do(leader.Agent("ann", "contributor"), "signal.send", `{"type":"t"}`)
	follower.Want(follower.Admin, "team.roster", "", `{"items":[{"name":"admin"},{"name":"ann","last_seen":"2030-01-01T00:00:00Z"}]}`)
}
