package team_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"folkmoot/node/client"
	"folkmoot/node/internal/catalog"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/runner"
	"folkmoot/node/internal/runner/backend"
	"folkmoot/node/internal/runner/modeltest"
)

// network stands between a runner and its cluster. It sends a call by running send.
type network func(ctx context.Context, operation string, send func() error) error

func sound(_ context.Context, _ string, send func() error) error { return send() }

func (n network) carry(call runner.Call) runner.Call {
	return func(ctx context.Context, operation string, in, out any) error {
		return n(ctx, operation, func() error { return call(ctx, operation, in, out) })
	}
}

// remote starts a runner that calls over HTTP. Its stop returns what Run did.
func (u user) remote(name, target string, over network, urls ...string) (stop func() error) {
	token := u.Do(u.Admin, "identity.add", fmt.Sprintf(`{"name":%q,"runner":true}`, name))["token"].(string)
	r, err := runner.New(runner.Config{
		Name: name, Backends: backend.Config{Targets: []string{"m=" + target}}, Catalog: catalog.New(), Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		u.t.Fatal(err)
	}
	direct, done, err := runner.Over(client.Config{URLs: append(urls, u.URL()), Token: token})
	if err == nil {
		err = r.Offer(u.t.Context(), direct)
	}
	if err != nil {
		u.t.Fatal(err)
	}
	link := runner.Link{Call: over.carry(direct.Call), As: func(token string) (runner.Call, func(), error) {
		call, done, err := direct.As(token)
		return over.carry(call), done, err
	}}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- r.Run(ctx, link) }()
	stop = sync.OnceValue(func() error { defer done(); cancel(); return <-ended })
	u.t.Cleanup(func() { _ = stop() })
	return stop
}

const addTask = `task_add {"team":"ward","type":"round"}`

func (u user) tasks() int { return len(u.Do(u.token, "task.list", `{"team":"ward"}`)["items"].([]any)) }

func TestACallIsNotRepeatedWhenItsRunnerDies(t *testing.T) {
	t.Parallel()
	model, u := modeltest.Start(t, obey), startUser(t)
	var dead atomic.Bool
	stop := u.remote("doomed", model.URL, func(_ context.Context, operation string, send func() error) error {
		if dead.Load() {
			return op.Unauthenticated("nothing leaves a dead runner")
		}
		err := send()
		if operation == "task.add" {
			dead.Store(true)
		}
		return err
	})
	a := u.spawn(addTask)
	nodetest.Eventually(t, "the call has run", dead.Load)
	_ = stop()
	equal(t, "the state", a.show().State, talk.Calling+"task_add")

	u.remote("heir", model.URL, sound)
	u.Clock.Advance(16 * time.Second)
	has(t, a.answer(), "The outcome of this call is unknown")
	has(t, a.chat(), "note: the runner was lost")
	equal(t, "the tasks", u.tasks(), 1)
}

func TestLostAnswersRepeatReportsButNoToolCall(t *testing.T) {
	t.Parallel()
	model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		return modeltest.Sequence(modeltest.Words("Well. "), obey(r))
	})
	u := startUser(t)
	var reports atomic.Int32
	u.remote("flaky", model.URL, func(_ context.Context, operation string, send func() error) error {
		err := send()
		if operation == "task.add" || operation == "turn.record" && reports.Add(1)%2 == 1 {
			return op.Unknown("the answer was lost")
		}
		return err
	})
	a := u.spawn(addTask)
	answer := a.answer()
	has(t, answer, "may have taken effect")
	equal(t, "the chat", a.chat(), "user: "+addTask+"\nassistant: Well. \nassistant: "+answer+"\n")
	equal(t, "the messages", len(a.log()), 4)
	equal(t, "the tasks", u.tasks(), 1)
}

func TestARunnerThatLosesItsRightSaysSo(t *testing.T) {
	t.Parallel()
	u := startUser(t)
	refused := make(chan struct{})
	note := sync.OnceFunc(func() { close(refused) })
	stop := u.remote("gpu", "exec:cat", func(_ context.Context, _ string, send func() error) error {
		err := send()
		if err != nil {
			note()
		}
		return err
	})
	u.Do(u.Admin, "identity.update", `{"name":"gpu","runner":false}`)
	u.spawn("for nobody")
	<-refused
	has(t, fmt.Sprint(stop()), "gpu is not a runner")
}

func TestTurnsGoOnThroughTheLossOfAMember(t *testing.T) {
	t.Parallel()
	resume := make(chan struct{})
	var attempts atomic.Int32
	model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		switch {
		case r.Prompt() == "stream":
			return modeltest.Sequence(modeltest.Words("before "), modeltest.Await(resume), modeltest.Say("after"))
		case r.Results() != nil && attempts.Add(1) == 1:
			return modeltest.Sequence(modeltest.Words("interrupted"), modeltest.Await(nil))
		}
		return obey(r)
	})
	cluster := nodetest.StartCluster(t, 3)
	leader := cluster.Leader()
	others := slices.DeleteFunc(slices.Clone(cluster.Members), func(m *nodetest.Member) bool { return m == leader })
	u := user{others[0], t, leader.Human("ada", "contributor")}

	// A member's own runner hands over as it stops, with the clock standing still.
	own := others[1]
	own.Config.Backends = []string{"m=" + model.URL}
	own.Restart()
	a := u.spawn(addTask)
	a.awaitChat("interrupted")
	stop := u.remote("gpu", model.URL, sound, leader.URL())
	own.Config.Backends = nil
	own.Restart()
	has(t, a.answer(), `"id":`)
	has(t, a.chat(), "note: the runner stopped")
	equal(t, "the tasks", u.tasks(), 1)

	// A runner elsewhere keeps its turn when the member that it calls goes.
	a = u.spawn("stream")
	a.awaitChat("before ")
	leader.Stop()
	close(resume)
	a.answer()
	equal(t, "the chat", a.chat(), "user: stream\nassistant: before after\n")

	equal(t, "a clean stop", stop(), nil)
	if refusal := u.Refused(u.token, "agent.spawn", `{"text":"anyone?"}`); !strings.Contains(refusal.Message, "no model backend") {
		t.Errorf("with every runner stopped: %v", refusal)
	}
	u.Stop() // while it has a majority for its audit records
}
