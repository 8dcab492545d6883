package team_test

import (
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/runner/modeltest"
)

func TestATurnKeepsItsAgentsWorkAndAKillGivesItBack(t *testing.T) {
	t.Parallel()
	// The model takes a step each time that the test lets it, and each step is a report.
	steps := make(chan string)
	model := modeltest.Start(t, func(modeltest.Request) modeltest.Reply {
		select {
		case tool := <-steps:
			return modeltest.Use(modeltest.Call{Name: tool, Arguments: <-steps})
		case <-t.Context().Done():
			return modeltest.Say("done")
		}
	})
	u := startUser(t, backends("m="+model.URL))
	step := func(tool, arguments string) {
		t.Helper()
		asked := len(model.Requests())
		steps <- tool
		steps <- arguments
		nodetest.Eventually(t, "the model has the result", func() bool { return len(model.Requests()) > asked })
	}
	u.call("task.add", fields{"team": "t", "type": "x"}, nil)
	a := u.spawn("work")
	nodetest.Eventually(t, "the model is asked", func() bool { return len(model.Requests()) > 0 })
	step("task_claim", `{"team":"t","lease":"1s"}`)
	step("lock_acquire", `{"paths":["a"],"ttl":"20s"}`)
	for range 4 {
		u.Clock.Advance(10 * time.Second)
		step("whoami", "{}")
	}
	u.Want(u.token, "task.show", `{"id":"task_1"}`, `{"state":"running","attempts":1}`)
	u.Want(u.token, "lock.list", "", `{"items":[{"paths":["a"]}]}`)

	u.call("mail.send", fields{"to": a.is.Identity, "subject": "s", "body": "b"}, nil)
	step("whoami", "{}")
	has(t, last(model).Results()[0], `"unread_mail":1`)
	step("mail_inbox", `{"wait":"1h"}`)
	step("mail_inbox", `{"wait":"1ms"}`)
	equal(t, "a second wait", last(model).Results()[0], `{"items":[],"next":""}`)

	a.do("agent.ctl", nil, "command", "kill")
	u.Want(u.token, "task.show", `{"id":"task_1"}`, `{"state":"pending","attempts":0}`)
	u.Want(u.token, "lock.list", "", `{"items":[]}`)
}

func TestAnAgentKeepsItsWorkForAnHourAfterATurn(t *testing.T) {
	t.Parallel()
	model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		if len(r.Results()) == 0 {
			return modeltest.Use(modeltest.Call{Name: "task_claim", Arguments: `{"team":"t"}`})
		}
		return modeltest.Say("Which of the two designs do you want?")
	})
	u := startUser(t, backends("m="+model.URL))
	u.call("task.add", fields{"team": "t", "type": "x"}, nil)
	u.spawn("work").answer()
	u.Clock.Advance(59 * time.Minute)
	u.Want(u.token, "task.show", `{"id":"task_1"}`, `{"state":"running"}`)
	u.Clock.Advance(2 * time.Minute)
	u.Want(u.token, "task.show", `{"id":"task_1"}`, `{"state":"pending"}`)
}
