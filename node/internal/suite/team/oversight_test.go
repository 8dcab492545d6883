package team_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/runner/modeltest"
)

func TestAHumanStewardSeesAndStopsAPrivateAgentButDoesNotReadIt(t *testing.T) {
	t.Parallel()
	s := newStage(t, nodetest.Start(t))
	cursor := s.Do(s.Admin, "event.list", "")["next"]
	top := s.Do(s.ada, "agent.spawn", `{"name":"top","text":"secret","private":true}`)["id"]
	parent := s.claim()
	kid := s.Do(parent.Token, "agent.spawn", `{"name":"kid","text":"part"}`)["id"]
	parent.answer("the kid has it")
	child := s.claim()

	s.Want(s.Admin, "agent.list", "", `{"items":[{"name":"top","state":"idle"},{"name":"kid","state":"thinking"}]}`)
	s.Want(s.Admin, "agent.list", `{"session":"top"}`, `{"items":[{"name":"top"}]}`)
	s.Want(s.Admin, "agent.list", fmt.Sprintf(`{"under":%q}`, top), `{"items":[{"name":"kid"}]}`)
	s.Want(s.Admin, "agent.show", `{"session":"top"}`, `{"name":"top","yours":false}`)
	if events := s.Do(s.Admin, "event.list", fmt.Sprintf(`{"after":%q,"kinds":["agent"]}`, cursor))["items"].([]any); len(events) == 0 {
		t.Error("the steward hears nothing of the agents")
	}
	for operation, more := range map[string]string{
		"agent.chat": "", "agent.log": "", "agent.plan": "", "agent.wait": "", "session.env": "",
		"agent.prompt": `,"text":"say it again"`, "agent.set": `,"model":"other"`, "agent.ctl": `,"command":"compact"`,
	} {
		s.WantError(s.Admin, operation, `{"session":"top"`+more+`}`, "denied", "private")
	}
	for _, other := range []string{s.Agent("bot", "steward"), s.Human("val", "validator")} {
		s.Want(other, "agent.list", "", `{"items":[]}`)
		s.WantError(other, "agent.list", fmt.Sprintf(`{"under":%q}`, kid), "not_found", "that you may see")
		s.WantError(other, "agent.show", `{"session":"top"}`, "denied", "private")
		s.WantError(other, "agent.ctl", `{"session":"top","command":"stop"}`, "denied", "private")
	}

	s.Want(s.Admin, "agent.ctl", `{"session":"top","command":"stop"}`, `{"stopped":1,"last_turn":null}`)
	child.record(`"text":"late"`, false)
	s.Want(s.ada, "agent.list", "", `{"items":[{"name":"top"},{"state":"idle","last_turn":"stopped"}]}`)
	s.WantTrail(`{"actor":"admin","op":"agent.ctl","outcome":"ok"}`, `[{"resource":"agent:top/top","detail":"stop from outside its private session"}]`)
	s.WantTrail(`{"actor":"admin","op":"agent.show"}`, `[{"detail":"from outside its private session"}]`)
	s.Do(s.Admin, "agent.ctl", `{"session":"top","command":"kill"}`)
	s.Want(s.ada, "agent.list", "", `{"items":[]}`)
}

func TestDisablingAnIdentityStopsItsAgentsTurns(t *testing.T) {
	t.Parallel()
	s := newStage(t, nodetest.Start(t))
	s.Do(s.ada, "agent.spawn", `{"name":"top","text":"one"}`)
	parent := s.claim()
	s.Do(s.ada, "agent.prompt", `{"session":"top","text":"two"}`)
	kid := s.Do(parent.Token, "agent.spawn", `{"name":"kid","text":"part"}`)["identity"]
	child := s.claim()
	s.Do(s.Agent("ada2", "contributor"), "agent.spawn", `{"name":"other","text":"three"}`)
	other := s.claim()
	generation := s.Do(s.ada, "generate", `{"text":"four","wait":"1ms"}`)["id"]

	s.Want(s.Admin, "identity.update", fmt.Sprintf(`{"name":%q,"disabled":true}`, kid), `{"stopped":1}`)
	child.record(`"text":"late"`, false)
	parent.record(`"text":"on"`, true)

	s.Want(s.Admin, "identity.update", `{"name":"ada","disabled":true}`, `{"stopped":2}`)
	parent.record(`"text":"late"`, false)
	other.record(`"text":"on"`, true)
	s.Want(s.runner, "turn.claim", `{"backends":["small"]}`, `{"turn":null}`)
	s.wantChat("top", "user: one\nassistant: on\nerror: stopped by admin\n")
	s.WantError(s.Admin, "agent.prompt", `{"session":"top","text":"five"}`, "precondition", "disabled")

	s.Do(s.Admin, "identity.update", `{"name":"ada","disabled":false}`)
	s.WantError(s.ada, "generate", fmt.Sprintf(`{"id":%q}`, generation), "precondition", "stopped by admin")
	s.Do(s.ada, "agent.prompt", `{"session":"top","text":"six"}`)
	s.Want(s.ada, "agent.show", `{"session":"top"}`, `{"state":"queued","last_turn":null}`)
}

func TestTurnsEndAtTheirNextStepOnceTheirAuthorsTokenHas(t *testing.T) {
	t.Parallel()
	s := newStage(t, nodetest.Start(t))
	locum := s.Do(s.Admin, "identity.add", `{"name":"locum","tier":"contributor","ttl":"5s"}`)["token"].(string)
	s.Do(locum, "agent.spawn", `{"name":"running","text":"one"}`)
	running := s.claim()
	s.Do(locum, "agent.spawn", `{"name":"waiting","text":"two"}`)
	s.Clock.Advance(6 * time.Second)
	running.record(`"text":"late"`, false)
	s.Want(s.runner, "turn.claim", `{"backends":["small"]}`, `{"turn":null}`)
	s.Want(s.Admin, "agent.list", "", `{"items":[{"last_turn":"stopped"},{"last_turn":"stopped"}]}`)
}

func TestTheTrailHasATurnsStepsAndCountsThePiecesOfItsText(t *testing.T) {
	t.Parallel()
	s := newStage(t, nodetest.Start(t))
	for range 3 {
		s.Do(s.runner, "turn.claim", `{"backends":["small"]}`)
		s.offer()
	}
	s.Do(s.ada, "agent.spawn", `{"name":"w","text":"one"}`)
	u := s.claim()
	for _, first := range []string{`"text":"a"`, `"text":"a","subjects":["patient-7"]`} {
		u.record(first, true)
		for range 2 {
			u.record(`"text":"a"`, true)
			u.record(`"text":""`, true)
		}
	}
	u.answer("aaaaaa")
	s.Clock.Advance(time.Hour)
	s.Do(s.Admin, "whoami", "")
	s.WantTrail(`{"actor":"gpu","op":"turn.claim"}`, `[{"count":1},{"count":null},{"count":2}]`)
	s.WantTrail(`{"actor":"gpu","op":"runner.offer"}`, `[{"count":null},{"count":1},{"count":2}]`)
	s.WantTrail(`{"actor":"gpu","op":"turn.record"}`,
		`[{"count":null},{"count":1,"resource":"runner:gpu"},{"count":null},{"count":null},{"count":7,"resource":"runner:gpu"}]`)
	s.WantTrail(`{"subject":"patient-7","op":"turn.record"}`, `[{"count":null},{"count":null}]`)
}

func TestATaskIsFreedFromAWorkerThatHasDied(t *testing.T) {
	t.Parallel()
	c := startCrew(t)
	c.add(`"type":"a"`)
	claim := c.claim(c.ann, `,"lease":"1h"`, 1)
	c.Do(c.ann, "lock.acquire", `{"paths":["src"],"task":"task_1"}`)
	c.WantError(c.bob, "task.release", "{"+claim+`,"reason":"I want it"}`, "denied", "or a validator")
	c.WantError(c.lead, "task.release", "{"+claim+"}", "denied", "give a reason")
	c.Want(c.lead, "task.release", "{"+claim+`,"reason":"its machine is gone"}`, `{"state":"pending","attempts":0}`)
	c.WantTrail(`{"op":"task.release","outcome":"ok"}`, `[{"actor":"lead","detail":"taken from ann; reason: its machine is gone"}]`)
	c.Want(c.bob, "lock.list", "", `{"items":[]}`)

	c.Clock.Advance(time.Second)
	c.claim(c.bob, "", 1)
	c.WantError(c.ann, "task.complete", "{"+claim+"}", "conflict", "bob has under fence")
	c.WantError(c.Admin, "task.release", "{"+claim+`,"reason":"ann has gone"}`, "conflict", "bob has under fence")
}

func TestThePiecesOfAMembersOwnRunnerAreCountedToo(t *testing.T) {
	t.Parallel()
	words, shown := strings.SplitAfter("one two three four five", " "), make(chan struct{})
	var pieces []modeltest.Reply
	for _, word := range words {
		pieces = append(pieces, modeltest.Words(word), modeltest.Await(shown))
	}
	model := modeltest.Start(t, func(modeltest.Request) modeltest.Reply {
		return modeltest.Sequence(append(pieces, modeltest.Finish("stop"))...)
	})
	u := startUser(t, backends("m="+model.URL))
	a := u.spawn("go", "subjects", []string{"patient-7"})
	for _, word := range words {
		a.awaitChat(word)
		shown <- struct{}{}
	}
	a.answer()
	u.WantTrail(`{"op":"turn.record"}`, `[{},{},{"count":null}]`) // the first piece, the count of the others, and the end
}
