package custody_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/custody/export"
	"folkmoot/node/internal/nodetest"
)

func TestAHoldKeepsWhatAContributorReplacesInTheTeamsRecords(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	ann := s.Agent("ann", "contributor")
	do := func(steps ...string) {
		t.Helper()
		for _, step := range steps {
			operation, input, _ := strings.Cut(step, " ")
			s.Do(ann, operation, strings.ReplaceAll(input, "TAG", `"subjects":["p1"]`))
		}
	}
	const advice = `recommendation.add {"session":"was-0","suggestion":"s","reasoning":"r","confidence":1,"interests":["safety"]}`
	const report = `conflict.evidence {"id":"con_1","option":"opt_1","interest":"safety","satisfied":true,"source":`
	s.Do(s.Admin, "pattern.stage", `{"id":"p","name":"n","type":"t","reasoning":"r","confidence":1}`)
	s.Do(s.Admin, "pattern.promote", `{"id":"p","override":true}`)
	do(`session.create {"name":"was-0",TAG}`, advice, advice,
		`memory.stash {"key":"k","value":"was-1",TAG}`,
		`session.share {"session":"was-0","key":"k","value":"was-2"}`,
		`session.setenv {"session":"was-0","variables":["A=was-3"]}`,
		`agent.create {"session":"was-0","name":"was-4"}`,
		`agent.set {"session":"was-0","plan":"was-5"}`,
		`task.add {"team":"t","type":"a","context":"was-6",TAG}`,
		`task.claim {"team":"t"}`, `task.fail {"id":"task_1","fence":1,"reason":"was-7"}`,
		`lock.acquire {"paths":["x"],"reason":"was-8",TAG}`,
		`pattern.outcome {"ids":["p"],"success":true,"note":"was-9",TAG}`,
		`conflict.open {"between":["rec_1","rec_2"]}`,
		`conflict.option {"id":"con_1","suggestion":"s","reasoning":"r","confidence":1,"serves":["safety"]}`,
		report+`"was-a"}`)
	s.Do(s.Admin, "hold.place", `{"subject":"p1","reason":"claim"}`)

	do(`memory.stash {"key":"k","value":null,TAG}`,
		`session.share {"session":"was-0","key":"k","value":null}`,
		`session.setenv {"session":"was-0","variables":["A"]}`,
		`agent.ctl {"session":"was-0","command":"rn b"}`,
		`agent.set {"session":"was-0","plan":""}`,
		`session.rename {"session":"was-0","name":"b"}`,
		`task.claim {"team":"t"}`, `task.fail {"id":"task_1","fence":2}`,
		`task.cancel {"id":"task_1","subjects":["p2"]}`,
		`lock.release {"id":"lock_1"}`,
		`pattern.outcome {"ids":["p"],"success":false,TAG}`,
		report+`"none"}`)
	s.Clock.Advance(time.Hour)
	file := s.export(`{"subject":"p1"}`)
	for _, n := range "0123456789a" {
		if earlier := fmt.Sprintf("was-%c", n); !strings.Contains(file, earlier) {
			t.Errorf("the export has lost %s", earlier)
		}
	}
	s.beside().load(file, export.Options{})

	s.Do(s.Admin, "hold.release", `{"subject":"p1"}`)
	nodetest.Eventually(t, "the earlier values have gone", func() bool { return !strings.Contains(s.export(`{}`), "was-2") })
}

func TestErasingATaskAsksBeforeItCancelsAnothers(t *testing.T) {
	t.Parallel()
	for choice, want := range map[string]string{
		"keep":  `{"items":[{"id":"task_2","state":"pending"},{"id":"task_4","state":"blocked"}]}`,
		"erase": `{"items":[{"id":"task_2","state":"cancelled"},{"id":"task_4","state":"cancelled"}]}`,
	} {
		s := startSite(t)
		s.Do(s.Admin, "task.add", `{"team":"t","type":"a","subjects":["A"]}`)
		s.Do(s.Admin, "task.add", `{"team":"t","type":"a","subjects":["B"],"depends_on":["task_1"]}`)
		s.Do(s.Admin, "task.add", `{"team":"t","type":"a","subjects":["A"]}`)
		s.Do(s.Admin, "task.add", `{"team":"t","type":"a","depends_on":["task_1","task_2","task_3"]}`)
		s.Want(s.Admin, "erase.request", `{"subject":"A","reason":"asked","dry_run":true}`,
			`{"shared":[{"id":"task_2","subjects":["B"]},{"id":"task_4"}]}`)
		s.WantError(s.Admin, "erase.request", `{"subject":"A","reason":"asked"}`, "conflict", "shared")

		s.Do(s.Admin, "erase.request", nodetest.Object("subject", "A", "reason", "asked", "shared", choice))
		nodetest.Eventually(t, "the dependants have heard", func() bool {
			waitingFor, _ := s.Do(s.Admin, "task.show", `{"id":"task_4"}`)["waiting_for"].([]any)
			return len(waitingFor) < 2
		})
		s.Want(s.Admin, "task.list", `{"team":"t"}`, want)
	}
}
