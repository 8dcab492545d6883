package doors_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"folkmoot/node/internal/nodetest"
)

func (w mcpWire) use(tool, arguments string) string {
	w.t.Helper()
	return w.ask("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
}

// think lets time pass, in steps that a lease survives only if it is renewed after each.
func think(t *testing.T, m *nodetest.Member, task string, d time.Duration) {
	t.Helper()
	const step, lease = 4 * time.Minute, 5 * time.Minute
	for range d / step {
		m.Clock.Advance(step)
		nodetest.Eventually(t, task+" is renewed", func() bool {
			return m.Do(m.Admin, "task.show", nodetest.Object("id", task))["lease_expires_at"] == m.Clock.Now().Add(lease).Format(time.RFC3339Nano)
		})
	}
}

func addTasks(m *nodetest.Member, n int) {
	for range n {
		m.Do(m.Admin, "task.add", `{"team":"t","type":"x"}`)
	}
}

func TestASessionKeepsWhatItTookAndGivesItBack(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	token := m.Agent("worker", "contributor")
	addTasks(m, 2)
	w := open(t, m, token)
	w.use("task_claim", `{"team":"t"}`)
	w.use("invoke", `{"operation":"lock.acquire","input":{"paths":["kept"]}}`)
	m.Do(token, "task.claim", `{"team":"t"}`)
	m.Do(token, "lock.acquire", `{"paths":["not the session's"]}`)

	think(t, m, "task_1", 20*time.Minute)
	m.Want(token, "lock.list", "", `{"items":[{"paths":["kept"]}]}`)
	m.Want(token, "task.show", `{"id":"task_2"}`, `{"state":"pending","attempts":1}`)

	m.Do(token, "task.claim", `{"team":"t"}`)
	response, err := w.send(t.Context(), http.MethodDelete, "")
	check(t, err)
	_, _ = io.Copy(io.Discard, response.Body)
	check(t, response.Body.Close())
	m.WantTrail(`{"op":"lease.release"}`, `[{"actor":"worker"},{"resource":"lock:lock_1"},{"resource":"task:task_1"}]`)
	m.Want(token, "task.list", `{"team":"t"}`, `{"items":[{"state":"pending","attempts":0},{"state":"running"}]}`)
	m.Want(token, "lock.list", "", `{"items":[]}`)
}

func TestWorkWithNoSessionIsKeptToo(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	addTasks(m, 1)
	h := connect(t, m.URL()+"/mcp", m.Agent("worker", "contributor"), versions[1])
	h.use("task_claim", `{"team":"t"}`)
	think(t, m, "task_1", 8*time.Minute)
	contains(t, h.use("task_release", `{"id":"task_1","fence":1}`), `"state":"pending"`, `"attempts":0`)
}

func TestWorkIsLetGoOnceTheHostHasGone(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	addTasks(m, 3)
	token := m.Agent("worker", "contributor")
	silent, streaming, hungUp := open(t, m, token), open(t, m, token), open(t, m, token)
	for _, w := range []mcpWire{streaming, hungUp, silent} {
		w.use("task_claim", `{"team":"t"}`)
	}
	listen := func(w mcpWire) (hangUp func()) {
		ctx, cancel := context.WithCancel(t.Context())
		m.Blocks(func() { // the stream waits for events
			response, err := w.send(ctx, http.MethodGet, "")
			check(t, err)
			t.Cleanup(func() { _ = response.Body.Close() })
		})
		return cancel
	}
	listen(streaming)
	listen(hungUp)()
	state := func(task string) any { return m.Do(m.Admin, "task.show", nodetest.Object("id", task))["state"] }

	// The member may hear of the closed stream only after a renewal, so the test gives it a few.
	for lapsed := false; m.Clock.Elapsed() < 56*time.Minute; lapsed = state("task_2") == "pending" {
		if !lapsed && m.Clock.Elapsed() > 40*time.Minute {
			t.Fatal("the task of the host that closed its stream is still kept")
		}
		think(t, m, "task_3", 4*time.Minute)
		nodetest.Eventually(t, "both are renewed", func() bool {
			list := m.Do(m.Admin, "task.list", `{"team":"t"}`)["items"].([]any)
			return list[0].(map[string]any)["lease_expires_at"] == list[2].(map[string]any)["lease_expires_at"]
		})
	}
	think(t, m, "task_1", 12*time.Minute)
	m.Want(m.Admin, "task.list", `{"team":"t"}`, `{"items":[{"state":"running"},{"state":"pending","attempts":1},{"state":"pending","attempts":1}]}`)
}

func TestASessionThatHoldsNothingLeavesNoTrail(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	addTasks(m, 2)
	idle, busy := open(t, m, m.Agent("idle", "contributor")), open(t, m, m.Agent("busy", "contributor"))
	idle.use("task_claim", `{"team":"t"}`)
	idle.use("task_complete", `{"id":"task_1","fence":1}`)
	busy.use("task_claim", `{"team":"t"}`)
	for range 2 {
		think(t, m, "task_2", 40*time.Minute)
		idle.ask("ping", "{}")
		busy.ask("ping", "{}")
	}
	m.WantTrail(`{"actor":"idle"}`, `[{"op":"task.claim"},{"op":"task.complete"},{"op":"lease.renew"}]`)
}

func TestAWaitIsForWhatIsNewAndResultsMentionMail(t *testing.T) {
	t.Parallel()
	inEachVersion(t, func(t *testing.T, m *nodetest.Member, version string) {
		h := connect(t, m.URL()+"/mcp", m.Agent("worker", "contributor"), version)
		for _, c := range []struct{ tool, send, input string }{
			{"mail_inbox", "mail.send", `{"to":"worker","subject":"s","body":%q}`},
			{"signal_receive", "signal.send", `{"to":"worker","type":"t","data":%q}`},
		} {
			send := func(text string) { m.Do(m.Admin, c.send, fmt.Sprintf(c.input, text)) }
			send("old")
			contains(t, h.use(c.tool, `{"wait":"1h"}`), `"old"`)
			contains(t, h.use(c.tool, `{"wait":"1ms","after":""}`), `"items":[]`)
			send("new")
			if got := h.use(c.tool, `{"wait":"1h"}`); !strings.Contains(got, `"new"`) || strings.Contains(got, `"old"`) {
				t.Errorf("%s gave %s", c.tool, got)
			}
			contains(t, h.use(c.tool, `{}`), `"old"`, `"new"`)
		}

		// A signal that a filter passed over is still new.
		m.Do(m.Admin, "signal.send", `{"type":"passed over"}`)
		m.Do(m.Admin, "signal.send", `{"type":"wanted"}`)
		contains(t, h.use("signal_receive", `{"wait":"1h","type":"wanted"}`), `"wanted"`)
		contains(t, h.use("signal_receive", `{"wait":"1h"}`), `"passed over"`)

		m.Do(m.Admin, "mail.send", `{"to":"worker","subject":"s","body":"third"}`)
		contains(t, h.use("mail_ack", `{"id":"mail_1"}`), `{"unread_mail":1,"id":"mail_1"`)
		if got := h.use("mail_inbox", `{}`) + h.use("whoami", `{}`); strings.Contains(got, "unread_mail") {
			t.Errorf("mail that was shown is still mentioned: %s", got)
		}
	})
}

func TestTheInboxAndAQueueCanBeSubscribedTo(t *testing.T) {
	t.Parallel()
	inEachVersion(t, func(t *testing.T, m *nodetest.Member, version string) {
		h := connect(t, m.URL()+"/mcp", m.Agent("worker", "contributor"), version)
		const inbox, queue, hidden = "folkmoot://inbox", "folkmoot://queue/t", "folkmoot://queue/ward"
		for _, uri := range []string{hidden, inbox, queue} {
			check(t, h.Subscribe(t.Context(), &sdk.SubscribeParams{URI: uri}))
		}
		h.await(queue, func() {
			m.Do(m.Admin, "task.add", `{"team":"ward","type":"x","subjects":["P-1"]}`)
			h.use("mail_send", `{"to":"admin","subject":"s","body":"b"}`)
			addTasks(m, 1)
		})
		if h.hasHeard(hidden) || h.hasHeard(inbox) {
			t.Error("the host heard of a task that it may not read, or of mail that it sent")
		}
		h.await(inbox, func() { m.Do(m.Admin, "mail.send", `{"to":"worker","subject":"s","body":"for you"}`) })
		contains(t, h.read(inbox), "for you")
		contains(t, h.read(queue), `"state":"pending"`)
		contains(t, h.read(hidden), `"items":[]`)
	})
}

func TestAMemberThatStopsLeavesItsSessionsAnHour(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	addTasks(m, 1)
	token := m.Agent("worker", "contributor")
	w := open(t, m, token)
	w.use("task_claim", `{"team":"t"}`)
	w.use("lock_acquire", `{"paths":["a.go"]}`)
	m.Restart()
	m.Clock.Advance(59 * time.Minute)
	contains(t, open(t, m, token).use("task_complete", `{"id":"task_1","fence":1}`), `"state":"completed"`)
	m.Want(token, "lock.list", "", `{"items":[{"paths":["a.go"]}]}`)
	m.Clock.Advance(2 * time.Minute)
	m.Want(token, "lock.list", "", `{"items":[]}`)
}

func TestAModelCannotLockAFileByASecondName(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	m.Do(m.Admin, "lock.acquire", `{"paths":["src/a.go"]}`)
	w := open(t, m, m.Agent("worker", "contributor"))
	for _, path := range []string{"/home/ann/app/src/a.go", `C:\app\src\a.go`, "~/app/src/a.go", "file:///app/src/a.go"} {
		for _, tool := range []string{"lock_acquire", "lock_check"} {
			contains(t, w.use(tool, nodetest.Object("paths", []string{path})), "invalid", "from the project's root")
		}
	}
	contains(t, w.use("lock_acquire", `{"paths":["/deploy"]}`), `"paths":["deploy"]`)
}
