package team_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

func TestChangesAndExpiryAreAnnounced(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann, f := m.Agent("ann", "contributor"), follow(t, m, m.Agent("olga", "observer"))
	do(t, m, ann, "pattern.stage", `{"id":"p","type":"t","name":"n","reasoning":"r","confidence":0.5}`)
	do(t, m, m.Admin, "pattern.promote", `{"id":"p"}`)
	do(t, m, ann, "pattern.outcome", `{"ids":["p"],"success":true}`)
	do(t, m, ann, "pattern.revise", `{"id":"p","name":"better","reasoning":"r"}`)
	f.want("%s", strings.TrimSpace(strings.Repeat("pattern:p ", 4)))

	do(t, m, ann, "memory.stash", `{"key":"k","value":1}`)
	do(t, m, ann, "task.add", `{"team":"a","type":"t"}`)
	do(t, m, ann, "task.claim", `{"team":"a","lease":10}`)
	do(t, m, ann, "task.claim", `{"team":"a"}`)
	do(t, m, ann, "lock.acquire", `{"paths":["src/**"],"ttl":"20s"}`)
	do(t, m, ann, "presence.beat", `{"team":"a","ttl":30}`)
	do(t, m, ann, "signal.send", `{"type":"hi","ttl":40}`)
	f.want("task:task_1 task:task_1 lock:lock_1 presence:a/ann signal:1")
	for _, operation := range []string{"whoami", "pattern.list", "lock.list", "signal.receive", "queue.list", "cluster.status", "policy.show", "identity.list", "audit.list", "audit.verify", "keyrule.list", "memory.list"} {
		do(t, m, m.Admin, operation, `{}`)
	}
	do(t, m, ann, "pattern.search", `{"query":"n"}`)
	do(t, m, ann, "pattern.history", `{"id":"p"}`)
	do(t, m, ann, "trust.show", `{"name":"ann"}`)

	m.Clock.Advance(time.Minute)
	do(t, m, m.Admin, "policy.set", `{"audit":"all"}`)
	do(t, m, m.Admin, "identity.update", `{"name":"ann","tier":"validator"}`)
	do(t, m, m.Admin, "identity.update", `{"name":"olga","roles":["x"]}`)
	f.want("task:task_1 lock:lock_1 presence:a/ann signal:1 policy:policy identity:olga")

	m.Want(ann, "event.list", `{"after":"0","kinds":["LOCK"],"limit":1}`, `{"items":[{"kind":"lock"}]}`)
	m.WantError(ann, "event.list", `{"kinds":["locks"]}`, "invalid",
		"conflict, contract, doc, escalation, flag, identity, lock, mail, pattern, policy, presence, proposal, recommendation, run, session, signal, task")
	m.WantError(ann, "event.list", `{"after":"1-x"}`, "invalid", "after must be")
	m.Want(ann, "event.list", `{"after":"999999","wait":"1h"}`, `{"items":[],"reset":true}`)
}

func TestALockIsAnnouncedUntilItIsLost(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	f := follow(t, m, m.Admin)
	do(t, m, m.Admin, "lock.acquire", `{"paths":["a"],"ttl":"1m"}`)
	do(t, m, m.Admin, "lock.acquire", `{"paths":["b"],"ttl":"1m"}`)
	do(t, m, m.Admin, "lock.renew", `{"id":"lock_1","ttl":"2m"}`)
	do(t, m, m.Admin, "lock.release", `{"id":"lock_2"}`)
	f.want("lock:lock_1 lock:lock_2 lock:lock_1 lock:lock_2")

	m.Clock.Advance(2 * time.Minute)
	m.WantError(m.Admin, "lock.renew", `{"id":"lock_1"}`, "conflict", "lapsed")
	f.want("lock:lock_1")

	m.Clock.Advance(time.Hour)
	m.WantError(m.Admin, "lock.renew", `{"id":"lock_1"}`, "not_found", "over an hour ago")
	do(t, m, m.Admin, "signal.send", `{"type":"last"}`)
	f.want("signal:1")
}

func TestOnlyMembersHearOfAPrivateSession(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann, bob, eve := m.Agent("ann", "contributor"), m.Agent("bob", "contributor"), m.Agent("eve", "validator")
	member, outsider := follow(t, m, bob), follow(t, m, eve)
	id := do(t, m, ann, "session.create", `{"name":"s","private":true}`)["id"]
	do(t, m, ann, "session.add", `{"session":"s","agent":"bob"}`)
	do(t, m, ann, "session.share", `{"session":"s","key":"k","value":null}`)
	member.want("session:%s session:%[1]s session:%[1]s", id) // by its present rights
	do(t, m, ann, "signal.send", `{"type":"hi","session":"s"}`)
	do(t, m, bob, "signal.send", `{"type":"hi","to":"ann"}`)
	const advice = `{"session":"s","suggestion":"s","reasoning":"r","confidence":0.5,"interests":["speed"]}`
	a, b := do(t, m, ann, "recommendation.add", advice)["id"], do(t, m, bob, "recommendation.add", advice)["id"]
	conflict := do(t, m, ann, "conflict.open", object("between", []any{a, b}))["id"]
	do(t, m, ann, "recommendation.withdraw", object("id", a))
	do(t, m, ann, "conflict.list", `{}`)
	member.want("signal:1 recommendation:%s recommendation:%s conflict:%s recommendation:%[1]s", a, b, conflict)
	outsider.want("")
	do(t, m, ann, "session.delete", `{"session":"s"}`)
	member.want("session:%s", id)

	id = do(t, m, ann, "session.create", `{"name":"open"}`)["id"]
	outsider.want("session:%s", id)
	do(t, m, ann, "session.delete", `{"session":"open"}`)
	outsider.want("session:%s", id)
}

func TestACursorMeansTheSameOnEveryMember(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(t, 3)
	m := c.Leader()
	start := follow(t, m, m.Admin).after
	for i := range 6 {
		m.Do(m.Admin, "presence.beat", object("team", fmt.Sprint("t", i)))
	}
	m.Clock.Advance(time.Hour) // they expire in one entry
	m.Do(m.Admin, "signal.send", `{"type":"last"}`)
	whole := m.Do(m.Admin, "event.list", object("after", start))["items"].([]any)
	var paged []any
	for i, after := 0, start; i < len(whole); i++ {
		page := c.Members[i%3].Do(m.Admin, "event.list", object("after", after, "limit", 1, "wait", 20))
		paged, after = append(paged, page["items"].([]any)...), page["next"].(string)
	}
	if len(whole) != 13 || !reflect.DeepEqual(whole, paged) {
		t.Errorf("at once: %v\none at a time: %v", whole, paged)
	}
}

func TestARestartResetsOlderCursors(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	f := follow(t, m, m.Admin)
	m.Do(m.Admin, "signal.send", `{"type":"missed"}`)
	m.Restart()
	f.after = m.Want(m.Admin, "event.list", object("after", f.after, "wait", "1h"), `{"items":[],"reset":true}`)["next"].(string)
	m.Do(m.Admin, "signal.send", `{"type":"seen"}`)
	f.want("signal:2")
}

func TestBulkABusyKindResetsOnlyItsOwnReaders(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	m.Do(m.Admin, "session.create", `{"name":"s"}`)
	start := follow(t, m, m.Admin).after
	share := object("session", "s", "key", strings.Repeat("k", 64<<10), "value", 1)
	for range 257 { // past 16 MiB of keys
		m.Do(m.Admin, "session.share", share)
	}
	m.Do(m.Admin, "signal.send", `{"type":"hi"}`)
	m.Want(m.Admin, "event.list", object("after", start), `{"items":[],"reset":true}`)
	m.Want(m.Admin, "event.list", object("after", start, "kinds", []string{"signal"}), `{"items":[{"name":"1"}],"reset":false}`)
}
