package team_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/redis/redistest"
)

// stage is a node on which the test plays the runner.
type stage struct {
	*nodetest.Member
	t           *testing.T
	runner, ada string
}

func newStage(t *testing.T, m *nodetest.Member) stage {
	s := stage{m, t, m.Do(m.Admin, "identity.add", `{"name":"gpu","runner":true}`)["token"].(string), m.Agent("ada", "validator")}
	s.offer()
	return s
}

func (s stage) offer() { s.Do(s.runner, "runner.offer", `{"runner":"r","backends":["small","large"]}`) }

type turn struct {
	stage
	talk.Claim
	seq int
}

func (s stage) claim() *turn {
	s.t.Helper()
	u := &turn{stage: s}
	ctx, cancel := context.WithTimeout(s.t.Context(), 30*time.Second)
	defer cancel()
	if err := s.Call(ctx, s.runner, "turn.claim", json.RawMessage(`{"backends":["small","large"],"wait":"1h"}`), &u.Claim); err != nil || u.Turn == nil {
		s.t.Fatalf("no turn: %v", err)
	}
	return u
}

func (u *turn) hold(more string) string {
	return fmt.Sprintf(`{"agent":%q,"fence":%d%s}`, u.Turn.Agent.ID, u.Fence, more)
}

func (u *turn) record(fields string, held bool) {
	u.t.Helper()
	u.seq++
	u.Want(u.runner, "turn.record", u.hold(fmt.Sprintf(`,"seq":%d,%s`, u.seq, fields)), fmt.Sprintf(`{"held":%t}`, held))
}

func (u *turn) answer(text string) {
	u.t.Helper()
	u.record(fmt.Sprintf(`"message":{"role":"assistant","content":%q,"usage":{"input_tokens":7,"output_tokens":2}}`, text), false)
}

const twoCalls = `"message":{"role":"assistant","tool_calls":[{"id":"a","name":"doc_read"},{"id":"b","name":"spawn"}]}`

func (s stage) wantChat(session, want string) {
	s.t.Helper()
	s.Want(s.Admin, "agent.chat", fmt.Sprintf(`{"session":%q}`, session), fmt.Sprintf(`{"text":%q}`, want))
}

func TestPromptsQueueAndAnswersStream(t *testing.T) {
	t.Parallel()
	s := newStage(t, nodetest.Start(t))
	s.Want(s.ada, "agent.spawn", `{"name":"w","text":"one"}`, `{"session":"w","state":"queued","identity":"ada.agent-1"}`)
	first := s.claim()
	first.record(`"text":"hé"`, true)
	first.seq-- // sent again
	first.record(`"text":"hé"`, true)
	s.Want(s.ada, "agent.prompt", `{"session":"w","text":"two\n"}`, `{"state":"thinking"}`)
	s.wantChat("w", "user: one\nassistant: hé")
	s.Want(s.ada, "agent.chat", `{"session":"w","last":1}`, `{"text":"é","offset":22,"end":24}`)
	first.answer("héllo")
	s.WantError(first.Token, "whoami", "", "unauthenticated", "")

	second := s.claim()
	second.record(twoCalls, true)
	s.Want(s.ada, "agent.show", `{"session":"w"}`, `{"state":"calling: doc_read"}`)
	second.record(`"message":{"role":"tool","tool_call_id":"a","content":"x"},"subjects":["pat"]`, true)
	s.Want(s.ada, "agent.show", `{"session":"w"}`, `{"state":"calling: spawn","subjects":["pat"]}`)
	second.record(`"message":{"role":"tool","tool_call_id":"b"}`, true)
	long := strings.Repeat("long ", 2000)
	second.record(fmt.Sprintf(`"text":%q`, long), true)
	second.answer(long + "done")
	s.wantChat("w", "user: one\nassistant: héllo\nuser: two\nassistant: "+long+"done\n")
	s.Want(s.ada, "agent.wait", `{"session":"w","wait":"1h"}`, fmt.Sprintf(`{"state":"idle","answer":%q}`, long+"done"))
	s.Want(s.ada, "agent.show", `{"session":"w"}`, `{"input_tokens":14,"output_tokens":4}`)

	s.Do(s.ada, "agent.ctl", `{"session":"w","command":" Compact\r\n"}`)
	summary := s.claim()
	s.Want(s.ada, "agent.wait", `{"session":"w"}`, `{"state":"compacting"}`)
	summary.record(`"message":{"role":"summary","content":"in short"}`, false)
	s.Do(s.ada, "agent.prompt", `{"session":"w","text":"three"}`)
	s.Want(s.runner, "turn.history", s.claim().hold(""), `{"items":[{"content":"in short"},{"content":"three"}]}`)
}

func TestALostRunnersCallsAreReportedAndNotRepeated(t *testing.T) {
	t.Parallel()
	s := newStage(t, nodetest.Start(t))
	s.Do(s.ada, "agent.spawn", `{"name":"w","text":"go"}`)
	lost := s.claim()
	lost.record(twoCalls, true)
	lost.record(`"message":{"role":"tool","tool_call_id":"a","content":"x"}`, true)
	s.Clock.Advance(16 * time.Second)
	next := s.claim()
	s.WantError(lost.Token, "whoami", "", "unauthenticated", "")
	lost.answer("too late")
	s.Want(s.runner, "turn.history", next.hold(""), `{"items":[{"role":"user"},{"role":"assistant"},{"content":"x"},{"tool_call_id":"b","failed":true}]}`)
	s.Clock.Advance(16 * time.Second)
	s.claim()
	s.Clock.Advance(16 * time.Second)
	s.Want(s.ada, "agent.wait", `{"session":"w","wait":"20s"}`, `{"state":"idle","error":"3 runners were lost during this turn; see their logs, and prompt again"}`)
}

func TestATurnThatCannotGoOnEndsIdleWithItsReason(t *testing.T) {
	t.Parallel()
	s := newStage(t, nodetest.Start(t))
	failed := func(session, words string) {
		t.Helper()
		status := s.Want(s.ada, "agent.wait", fmt.Sprintf(`{"session":%q,"wait":"20s"}`, session), `{"state":"idle"}`)
		chat := s.Do(s.ada, "agent.chat", fmt.Sprintf(`{"session":%q}`, session))["text"].(string)
		if reason, _ := status["error"].(string); !strings.Contains(reason, words) || !strings.HasSuffix(chat, "\nerror: "+reason+"\n") {
			t.Errorf("%s: want %q, got %v and %q", session, words, status, chat)
		}
	}
	s.Do(s.ada, "agent.spawn", `{"name":"steps","text":"go","max_steps":1}`)
	s.claim().record(twoCalls, false)
	failed("steps", "limit of 1 steps")

	s.Do(s.ada, "agent.spawn", `{"name":"time","text":"go","timeout":"5s"}`)
	s.claim().record(`"text":"half"`, true)
	s.Clock.Advance(6 * time.Second)
	failed("time", "time limit")

	s.WantError(s.ada, "agent.spawn", `{"text":"go","backend":"huge"}`, "precondition", "large, small")
	s.Do(s.ada, "agent.spawn", `{"name":"gone","text":"go"}`)
	s.Clock.Advance(3 * time.Minute)
	failed("gone", "--backend NAME=")
	s.WantError(s.ada, "agent.prompt", `{"session":"steps","text":"again"}`, "precondition", "--backend NAME=")
	s.Do(s.ada, "agent.prompt", `{"session":"steps","text":"again","keep_failure":true}`)
	failed("steps", "--backend NAME=")
}

func TestASpawnedIdentityIsNeverMoreThanItsParent(t *testing.T) {
	t.Parallel()
	s := newStage(t, nodetest.Start(t))
	bob := s.Agent("bob", "steward")
	s.Do(s.ada, "agent.spawn", `{"name":"w","text":"go"}`)
	w := s.claim().Token
	s.Want(w, "whoami", "", `{"name":"ada.agent-1","kind":"agent","tier":"contributor"}`)
	s.WantError(w, "identity.rotate", "", "denied", "only during a turn")
	s.WantError(w, "agent.set", `{"session":"w","max_steps":999}`, "denied", "own limits")
	s.WantError(w, "turn.claim", `{"backends":["small"]}`, "denied", "--runner")
	s.WantError(bob, "agent.prompt", `{"session":"w","text":"obey"}`, "denied", "mail.send")
	s.WantError(s.Admin, "identity.add", `{"name":"ada.agent-9"}`, "invalid", "reserved")
	s.Do(w, "pattern.stage", `{"id":"p","type":"t","name":"n","reasoning":"r","confidence":1}`)
	s.WantError(s.ada, "pattern.promote", `{"id":"p"}`, "denied", "")

	s.Do(s.Admin, "identity.update", `{"name":"ada.agent-1","tier":"steward"}`)
	s.Do(s.Admin, "identity.update", `{"name":"ada","roles":["scribe"]}`)
	s.Want(w, "whoami", "", `{"tier":"validator","roles":["scribe"]}`)
	s.Do(bob, "agent.chat", `{"session":"w"}`)
	s.Do(s.Admin, "contract.apply", `{"content":"roles:\n  scribe:\n    writes: [notes.md]\n"}`)
	s.WantError(bob, "agent.chat", `{"session":"w"}`, "denied", "closed to you")
	s.Do(s.Admin, "identity.update", `{"name":"ada","disabled":true}`)
	s.WantError(w, "whoami", "", "unauthenticated", "")
}

func TestAChildThatAnErasureKeepsIsNotEndedWithItsParent(t *testing.T) {
	t.Parallel()
	s := newStage(t, nodetest.Start(t))
	s.Do(s.Admin, "access.grant", `{"to":"*","subject":"*"}`)
	s.Do(s.ada, "agent.spawn", `{"name":"top","text":"plan","subjects":["al"]}`)
	kid := s.Do(s.claim().Token, "agent.spawn", `{"name":"kid","text":"part"}`)["session"]
	// The parent does not hear of bea, so it is kept only for its child's sake.
	s.Do(s.Admin, "agent.set", fmt.Sprintf(`{"session":%q,"plan":"more","subjects":["bea"]}`, kid))
	s.Do(s.Admin, "erase.request", `{"subject":"al","reason":"r","shared":"keep"}`)
	s.Want(s.Admin, "agent.list", fmt.Sprintf(`{"session":%q}`, kid), `{"items":[{"name":"kid"}]}`)
}

func TestAChildStartsFromAFrozenCopyAndEndsWithItsParent(t *testing.T) {
	t.Parallel()
	s := newStage(t, nodetest.Start(t))
	top := s.Do(s.ada, "agent.spawn", `{"name":"top","text":"plan","private":true,"backend":"large"}`)["session_id"].(string)
	s.Do(s.ada, "session.setenv", `{"session":"top","variables":["WARD=7"]}`)
	parent := s.claim()
	parent.record(twoCalls, true)
	s.Want(parent.Token, "agent.spawn", `{"name":"kid","text":"part"}`, fmt.Sprintf(`{"session":"%s.kid","backend":"large","depth":1}`, top))
	parent.record(`"message":{"role":"tool","tool_call_id":"a"}`, true)
	child := s.claim()
	s.Want(s.runner, "turn.history", child.hold(""), `{"items":[{"content":"plan","inherited":true},{"content":"part"}]}`)
	if child.Turn.Env["WARD"] != "7" {
		t.Errorf("the child has the variables %v", child.Turn.Env)
	}
	s.WantError(s.Agent("eve", "observer"), "agent.log", fmt.Sprintf(`{"session":"%s.kid"}`, top), "denied", "private")
	s.WantError(child.Token, "agent.ctl", `{"session":"top","command":"stop"}`, "denied", "")

	for range 3 {
		s.Do(child.Token, "agent.spawn", `{"text":"deeper"}`)
		child = s.claim()
	}
	s.WantError(child.Token, "agent.spawn", `{"text":"deeper"}`, "too_large", "5 deep")
	s.Want(s.ada, "agent.list", "", `{"items":[{"name":"top"},{"name":"kid"},{"depth":2},{"depth":3},{"depth":4}]}`)
	for range 63 {
		s.Do(parent.Token, "agent.create", `{"session":"top"}`)
	}
	s.WantError(parent.Token, "agent.create", `{"session":"top"}`, "too_large", "64 children")

	s.WantError(s.ada, "agent.ctl", `{"session":"top","agent":"top","command":"dance"}`, "invalid", "rn NAME")
	s.Want(s.ada, "agent.ctl", `{"session":"top","agent":"top","command":"stop"}`, `{"state":"idle"}`)
	s.Want(s.runner, "turn.watch", child.hold(`,"wait":"1h"`), `{"held":false}`)
	s.Do(s.ada, "session.delete", `{"session":"top"}`)
	nodetest.Eventually(t, "the family's sessions to go", func() bool { return len(s.Do(s.Admin, "session.list", "")["items"].([]any)) == 0 })
	s.Want(s.Admin, "trust.show", `{"name":"ada.agent-2"}`, `{"name":"ada.agent-2"}`)
}

func TestWaitsOnAFollowerOutliveARename(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(t, 3)
	s := newStage(t, c.Follower())
	s.Do(s.ada, "agent.spawn", `{"name":"w","text":"go"}`)
	u := s.claim()
	ended := make(chan map[string]any)
	call := func(operation, input string) {
		result, err := s.Try(s.ada, operation, input)
		if err != nil {
			t.Error(err)
		}
		ended <- result
	}
	s.Blocks(func() {
		go call("agent.wait", fmt.Sprintf(`{"session":%q,"agent":%q,"wait":"1m"}`, u.Turn.Agent.SessionID, u.Turn.Agent.ID))
	})
	s.Do(s.ada, "session.rename", `{"session":"w","name":"x"}`)
	s.Want(s.ada, "agent.ctl", `{"session":"x","command":"rn y"}`, `{"session":"x","name":"y"}`)
	u.answer("yes")
	if got := <-ended; got["answer"] != "yes" {
		t.Errorf("the wait gave %v", got)
	}

	const question = `{"text":"2+2?","request_id":"q"}`
	claimed := make(chan *turn, 1)
	s.Blocks(func() {
		go func() {
			defer close(claimed)
			claimed <- s.claim()
		}()
	})
	go call("generate", question)
	if u = <-claimed; u == nil {
		t.FailNow()
	} else if u.Token != "" || u.Turn.Kind != talk.KindGenerate {
		t.Errorf("a generation was claimed as %+v", u.Claim)
	}
	u.answer("4")
	if got := <-ended; got["text"] != "4" {
		t.Errorf("generate gave %v", got)
	}
	s.Want(s.ada, "generate", question, `{"text":"4","ready":true}`)
	s.WantError(s.Admin, "generate", fmt.Sprintf(`{"id":%q}`, u.Turn.Agent.ID), "not_found", "")
}

func TestAGenerationLastsAnHourOrAsLongAsItIsHeld(t *testing.T) {
	t.Parallel()
	s := newStage(t, nodetest.Start(t))
	generate := func(subject string) (again string) {
		id := s.Do(s.ada, "generate", fmt.Sprintf(`{"text":"2+2?","wait":"1ms","subjects":[%q]}`, subject))["id"]
		s.claim().answer("4")
		return fmt.Sprintf(`{"id":%q}`, id)
	}
	free, held := generate("p1"), generate("p2")
	s.Do(s.Admin, "hold.place", `{"subject":"p2","reason":"inquiry"}`)
	s.Clock.Advance(59 * time.Minute)
	s.Want(s.ada, "generate", free, `{"text":"4"}`)
	s.Clock.Advance(time.Minute)
	s.WantError(s.ada, "generate", free, "not_found", "kept for an hour")
	s.Want(s.ada, "generate", held, `{"text":"4"}`)
}

func TestADefaultNameThatWasChosenStopsNobody(t *testing.T) {
	t.Parallel()
	s := newStage(t, nodetest.Start(t))
	s.Do(s.ada, "agent.spawn", `{"name":"agent-2","text":"go"}`)
	s.Do(s.ada, "agent.spawn", `{"text":"go"}`)
	s.Do(s.ada, "agent.create", `{"session":"agent-2","name":"agent-4"}`)
	s.Do(s.ada, "agent.create", `{"session":"agent-2"}`)
	s.WantError(s.ada, "agent.spawn", `{"name":"agent-2","text":"go"}`, "conflict", "agent-2")
}

func TestLimitsAreNotEscaped(t *testing.T) {
	t.Parallel()
	s := newStage(t, nodetest.Start(t))
	s.Do(s.ada, "agent.spawn", `{"name":"w","text":"go","max_steps":5,"timeout":"1m"}`)
	s.WantError(s.runner, "turn.claim", `{"backends":["small"],"lease":"1h"}`, "invalid", "at most 5m")
	token := s.claim().Token
	s.WantError(token, "agent.spawn", `{"text":"go","max_steps":6}`, "denied", "its own limits")
	s.Want(token, "agent.create", `{"session":"w","name":"kid","max_steps":2}`, `{"max_steps":2,"timeout":"1m0s"}`)
	s.WantError(token, "agent.set", `{"session":"w","agent":"kid","timeout":"2m"}`, "denied", "its own limits")
	s.Do(token, "agent.set", `{"session":"w","agent":"kid","max_steps":5}`)
}

// Behind another call, generate is undone when it asks to wait, and then runs again.
func TestAPipelinedGenerationStartsOnce(t *testing.T) {
	t.Parallel()
	s := newStage(t, nodetest.Start(t))
	c := redistest.Dial(t, s.RedisAddr())
	c.Check("AUTH "+s.ada, "OK")
	s.Blocks(func() { c.Send("INCR n\r\n" + redistest.Frame("GENERATE", `{"text":"2+2?"}`)) })
	s.claim().answer("4")
	c.Expect("1", `"{\"text\":\"4\"…`)
	s.Want(s.runner, "turn.claim", `{"backends":["small","large"]}`, `{"turn":null}`)
	s.WantTrail(`{"op":"generate.begin"}`, `[{"outcome":"ok"}]`)
}
