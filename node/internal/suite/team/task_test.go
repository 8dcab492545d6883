package team_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

// crew is a member with a lead who adds tasks, and two workers.
type crew struct {
	*nodetest.Member
	lead, ann, bob string
}

func newCrew(m *nodetest.Member) crew {
	return crew{m, m.Agent("lead", "contributor"), m.Agent("ann", "contributor"), m.Agent("bob", "contributor")}
}

func startCrew(t *testing.T) crew {
	return newCrew(nodetest.Start(t))
}

// add adds tasks to the team t, from the rest of their fields.
func (c crew) add(fields ...string) {
	for _, f := range fields {
		c.Do(c.lead, "task.add", `{"team":"t",`+f+`}`)
	}
}

// claim must get the numbered task, and returns the fields that name the claim.
func (c crew) claim(token, fields string, number int) string {
	got := c.Want(token, "task.claim", `{"team":"t"`+fields+`}`, fmt.Sprintf(`{"task":{"id":"task_%d","state":"running"}}`, number))
	return fmt.Sprintf(`"id":"task_%d","fence":%v`, number, got["fence"])
}

func (c crew) wantNothing() { c.Want(c.ann, "task.claim", `{"team":"t"}`, `{"task":null,"fence":0}`) }

func TestClaimsGoByPriorityThenAge(t *testing.T) {
	t.Parallel()
	c := startCrew(t)
	c.add(`"type":"a","priority":-5`, `"type":"a"`, `"type":"a/1","priority":7`, `"type":"a","priority":7`,
		`"type":"b","priority":-9223372036854775808`, `"type":"b","priority":9223372036854775807`, `"type":"b","priority":-1`)
	c.add(`"type":"b"`, `"type":"b"`, `"type":"b"`)
	c.Do(c.lead, "task.add", `{"team":"t2","type":"a","priority":99}`)
	c.claim(c.ann, `,"type":"a"`, 4)
	for _, number := range []int{6, 3, 2, 8, 9, 10, 7, 1, 5} {
		c.claim(c.bob, "", number)
	}
	c.wantNothing()
	c.Want(c.ann, "task.count", `{"team":"t"}`, `{"pending":0,"running":10}`)
}

func TestOnlyTheHolderWithTheCurrentFenceActs(t *testing.T) {
	t.Parallel()
	c := startCrew(t)
	c.add(`"type":"a"`)
	old := c.claim(c.ann, `,"lease":"10s"`, 1)
	c.WantError(c.bob, "task.complete", "{"+old+"}", "denied", "ann holds task_1")
	c.Clock.Advance(9 * time.Second)
	c.Want(c.ann, "task.renew", "{"+old+"}", `{"fence":1,"lease_expires_at":"2030-01-01T00:00:19Z"}`)
	c.Restart()
	c.Clock.Advance(9 * time.Second)
	c.wantNothing()

	c.Clock.Advance(time.Second)
	c.Want(c.bob, "task.list", `{"team":"t","state":"Pending"}`, `{"items":[{"holder":null,"attempts":1,"last_failure":{"by":"ann","reason":"the lease lapsed"}}]}`)
	c.WantError(c.ann, "task.renew", "{"+old+"}", "conflict", "which is pending")
	current := c.claim(c.bob, "", 1)
	for _, operation := range []string{"task.renew", "task.complete", "task.fail"} {
		c.WantError(c.ann, operation, "{"+old+"}", "conflict", "bob has under fence 2")
		c.WantError(c.bob, operation, "{"+old+"}", "conflict", "fence 1 does not hold")
	}
	c.Want(c.bob, "task.complete", "{"+current+`,"result":[1]}`, `{"state":"completed","completed_by":"bob","attempts":2}`)
	c.WantError(c.bob, "task.complete", "{"+current+"}", "conflict", "which is completed")
	c.Clock.Advance(time.Hour)
	c.wantNothing()
}

func TestALapseCountsBeforeItsTimerRuns(t *testing.T) {
	t.Parallel()
	c := startCrew(t)
	// Each of these fills a batch's share of timers, so the last lease's timer is several batches away.
	const ahead = 6
	for n := 1; n <= ahead; n++ {
		c.add(`"type":"large","context":"` + strings.Repeat("x", 300<<10) + `"`)
		c.claim(c.ann, `,"lease":"1s"`, n)
	}
	c.add(`"type":"a"`, `"type":"b"`)
	c.claim(c.ann, `,"lease":"2s"`, ahead+1)
	last := c.claim(c.ann, `,"lease":"2s"`, ahead+2)
	c.Clock.Advance(2 * time.Second)
	c.claim(c.bob, `,"type":"a"`, ahead+1)
	c.WantError(c.ann, "task.complete", "{"+last+"}", "conflict", "which is pending")
	nodetest.Eventually(t, "the timers have run", func() bool { return c.Do(c.ann, "task.count", `{"team":"t"}`)["running"] == 1.0 })
	c.Want(c.ann, "task.show", `{"id":"task_7"}`, `{"holder":"bob","attempts":2}`)
}

func TestADeadTaskWaitsForSomeoneToDecide(t *testing.T) {
	t.Parallel()
	c := startCrew(t)
	validator := c.Agent("val", "validator")
	c.add(`"type":"a","max_attempts":2`, `"type":"b","depends_on":["task_1"]`, `"type":"c"`)
	c.Want(c.ann, "task.fail", "{"+c.claim(c.ann, "", 1)+`,"reason":"no disk"}`, `{"state":"pending","last_failure":{"reason":"no disk"}}`)
	c.claim(c.ann, "", 1)
	c.Want(c.bob, "task.fail", "{"+c.claim(c.bob, "", 3)+`,"permanent":true}`, `{"state":"dead","attempts":1}`)
	c.Clock.Advance(90 * 24 * time.Hour)

	c.Want(c.lead, "queue.list", "", `{"items":[{"kind":"task","id":"task_1","from":"lead"},{"id":"task_3"}]}`)
	c.Want(validator, "queue.list", `{"after":"task/task_1"}`, `{"items":[{"id":"task_3"}]}`)
	c.Want(c.ann, "queue.list", "", `{"items":[]}`)
	c.Want(c.ann, "task.show", `{"id":"task_2"}`, `{"state":"blocked","stuck_on":["task_1"]}`)
	c.wantNothing()

	c.WantError(c.ann, "task.retry", `{"id":"task_1"}`, "denied", "only lead")
	c.WantError(c.lead, "task.retry", `{"id":"task_2"}`, "conflict", "only a dead task")
	c.Want(validator, "task.retry", `{"id":"task_1"}`, `{"state":"pending","attempts":0}`)
	c.Do(c.lead, "task.cancel", `{"id":"task_3"}`)
	c.Want(c.lead, "queue.list", "", `{"items":[]}`)
	c.Do(c.ann, "task.complete", "{"+c.claim(c.ann, "", 1)+"}")
	c.claim(c.ann, "", 2)
}

func TestATaskWaitsForEveryDependency(t *testing.T) {
	t.Parallel()
	c := startCrew(t)
	c.WantError(c.lead, "task.add", `{"team":"t","type":"a","depends_on":["task_1"]}`, "not_found", "add it first")
	c.add(`"type":"a"`, `"type":"a"`, `"type":"b","priority":9,"depends_on":["task_1","task_2","task_1"]`)
	c.Do(c.ann, "task.complete", "{"+c.claim(c.ann, "", 1)+"}")
	c.Want(c.ann, "task.show", `{"id":"task_3"}`, `{"state":"blocked","depends_on":["task_1","task_2"],"waiting_for":["task_2"]}`)
	c.Do(c.ann, "task.complete", "{"+c.claim(c.ann, "", 2)+"}")
	c.claim(c.ann, "", 3)
	c.Want(c.lead, "task.add", `{"team":"t","type":"a","depends_on":["task_1"]}`, `{"state":"pending"}`)
}

func TestCancellingReachesAllThatDependOnATask(t *testing.T) {
	t.Parallel()
	c := startCrew(t)
	c.add(`"type":"a"`, `"type":"a"`, `"type":"b","depends_on":["task_1","task_2"]`, `"type":"c","depends_on":["task_3"]`)
	held := c.claim(c.ann, "", 1)
	c.WantError(c.ann, "task.cancel", `{"id":"task_1"}`, "denied", "task.fail")
	c.Want(c.lead, "task.cancel", `{"id":"task_1","reason":"moot"}`, `{"state":"cancelled","cancelled":{"by":"lead","reason":"moot"}}`)
	c.WantError(c.ann, "task.renew", "{"+held+"}", "conflict", "which is cancelled")
	c.WantError(c.lead, "task.cancel", `{"id":"task_1"}`, "conflict", "already cancelled")
	c.WantError(c.lead, "task.add", `{"team":"t","type":"a","depends_on":["task_1"]}`, "precondition", "never complete")
	c.Do(c.ann, "task.complete", "{"+c.claim(c.ann, "", 2)+"}")
	c.Clock.Advance(time.Hour)
	c.wantNothing()
	c.Want(c.ann, "task.show", `{"id":"task_4"}`, `{"state":"cancelled","cancelled":{"reason":"it depends on task_3, which was cancelled"}}`)
}

func TestManyDependantsAreToldInSteps(t *testing.T) {
	t.Parallel()
	c := startCrew(t)
	c.add(`"type":"a"`, `"type":"a"`)
	for n := range 10 { // two of these fill a step
		c.add(fmt.Sprintf(`"type":"b","depends_on":["task_%d"],"context":%q`, 1+n%2, strings.Repeat("x", 520<<10)))
	}
	c.Do(c.ann, "task.complete", "{"+c.claim(c.ann, "", 1)+"}")
	c.Do(c.lead, "task.cancel", `{"id":"task_2"}`)
	nodetest.Eventually(t, "none is blocked", func() bool { return c.Do(c.ann, "task.count", `{"team":"t"}`)["blocked"] == 0.0 })
	c.Want(c.ann, "task.count", `{"team":"t"}`, `{"pending":5,"completed":1,"cancelled":6}`)
}

func TestResultsAreGatheredAndKeptForATime(t *testing.T) {
	t.Parallel()
	c := startCrew(t)
	c.grant("*", "*")
	c.add(`"type":"a","subjects":["p1"]`, `"type":"b","keep":"1h"`, `"type":"a"`, `"type":"a"`)
	for n := 1; n <= 3; n++ {
		c.Do(c.ann, "task.complete", fmt.Sprintf(`{%s,"result":{"n":%d},"subjects":["r%[2]d"]}`, c.claim(c.ann, "", n), n))
	}
	observer := c.Agent("obs", "observer")
	c.WantError(observer, "task.claim", `{"team":"t"}`, "denied", "contributor")
	c.Want(observer, "task.results", `{"team":"t","limit":2}`, `{"items":[{"result":{"n":1},"subjects":["p1","r1"]},{"result":{"n":2}}],"next":"task_2"}`)
	c.Want(observer, "task.results", `{"team":"t","type":"a","after":"task_1"}`, `{"items":[{"id":"task_3"}],"next":""}`)
	c.WantError(observer, "task.list", `{"team":"t","after":"x"}`, "invalid", "after must be")
	c.WantTrail(`{"subject":"p1","actor":"ann"}`, `[{"op":"task.claim","resource":"task:task_1"},{"op":"task.complete"}]`)

	c.Clock.Advance(time.Hour)
	c.Want(observer, "task.list", `{"team":"t"}`, `{"items":[{"id":"task_1"},{"id":"task_3"},{"id":"task_4"}]}`)
	c.Clock.Advance(30*24*time.Hour - time.Hour)
	c.WantError(observer, "task.show", `{"id":"task_1"}`, "not_found", "no longer kept")
	c.Want(observer, "task.count", `{"team":"t"}`, `{"completed":0,"pending":1}`)
}

func TestPresenceLastsWhileAnAgentBeats(t *testing.T) {
	t.Parallel()
	c := startCrew(t)
	c.Do(c.ann, "presence.beat", `{"team":"t","capabilities":["Review"]}`)
	c.Do(c.bob, "presence.beat", `{"team":"t"}`)
	c.Do(c.lead, "presence.beat", `{"team":"t2"}`)
	c.WantError(c.bob, "presence.beat", `{"team":"t","capabilities":["`+strings.Repeat("x", 257)+`"]}`, "too_large", "256 bytes")
	c.Want(c.lead, "presence.list", `{"team":"t"}`, `{"items":[{"agent":"ann"},{"agent":"bob","capabilities":[]}]}`)
	c.Want(c.lead, "presence.list", `{"team":"t","capability":"review"}`, `{"items":[{"agent":"ann"}]}`)
	c.Clock.Advance(30 * time.Second)
	c.Do(c.ann, "presence.beat", `{"team":"t"}`)
	c.Clock.Advance(30 * time.Second)
	c.Want(c.lead, "presence.list", `{"team":"t"}`, `{"items":[{"agent":"ann","capabilities":["Review"],"since":"2030-01-01T00:00:00Z"}]}`)
	c.Do(c.ann, "presence.leave", `{"team":"t"}`)
	c.Want(c.lead, "presence.list", `{"team":"t"}`, `{"items":[]}`)
}
