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
