package custody_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

// emptyPolls are what an agent with nothing to do calls, by operation.
var emptyPolls = [][2]string{
	{"signal.receive", `{}`}, {"mail.inbox", `{}`}, {"task.claim", `{"team":"idle"}`}, {"event.list", `{}`},
	{"presence.beat", `{"team":"idle","ttl":"3h"}`}, {"lease.renew", `{"leases":[]}`},
}

func poll(m *nodetest.Member, token string) {
	for _, call := range emptyPolls {
		m.Do(token, call[0], call[1])
	}
}

func TestEmptyPollsAreCountedAndCostNoEntry(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann := m.Agent("ann", "contributor")
	m.Do(m.Admin, "policy.set", `{"audit":"all"}`)
	redis := redistest.Dial(t, m.RedisAddr())
	redis.Check("AUTH "+ann, "OK")
	round := func() {
		poll(m, ann)
		redis.Check("LPOP jobs", "(nil)")
		redis.Check("PING", "PONG")
	}
	round()
	round() // a second beat is the first that changes nothing
	m.Trail(`{"op":"ping"}`, 1)
	m.Trail(`{"op":"audit.list"}`, 1)
	before := m.Settled()
	for range 50 {
		round()
	}
	if after := m.Settled(); after.Trail > before.Trail+1 || after.Entries > before.Entries+1 { // the last audit.list may be on its way
		t.Errorf("400 polls took the member from %+v to %+v", before, after)
	}

	m.Clock.Advance(time.Hour)
	for _, operation := range []string{"signal.receive", "mail.inbox", "task.claim", "event.list", "lease.renew", "lpop", "ping"} {
		m.WantTrail(fmt.Sprintf(`{"op":%q}`, operation), `[{"actor":"ann","count":1},{"actor":"ann","count":51,"detail":"until 2030-01-01T00:00:00.000Z"}]`)
	}
	m.WantTrail(`{"op":"presence.beat"}`, `[{"count":null},{"count":1},{"count":50,"resource":"team:idle"}]`)

	// The next period has no first call, and a member that stops commits its counts.
	round()
	round()
	m.Restart()
	m.WantTrail(`{"op":"mail.inbox"}`, `[{"count":1},{"count":51},{"count":2,"at":"2030-01-01T01:00:00Z"}]`)
	m.Want(m.Admin, "audit.verify", `{}`, `{"ok":true}`)
	counted := 0.0
	for _, item := range m.Do(m.Admin, "audit.export", `{}`)["items"].([]any) {
		if record := item.(map[string]any); record["op"] == "mail.inbox" {
			counted += record["count"].(float64)
		}
	}
	if counted != 54 {
		t.Errorf("the export counts %v calls of mail.inbox, and there were 54", counted)
	}
}

func TestEmptyPollsAreCountedUnderTheHipaaProfile(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t, func(c *node.Config) {
		c.Profile, c.TLSNames, c.KeyFile = "hipaa", []string{"ward.example"}, filepath.Join(t.TempDir(), "key")
	})
	ann := m.Agent("ann", "contributor")
	poll(m, ann)
	poll(m, ann)
	before := m.Settled()
	poll(m, ann)
	if after := m.Settled(); after != before {
		t.Errorf("polls took the member from %+v to %+v", before, after)
	}
	m.Want(m.Admin, "audit.list", `{"op":"mail.inbox"}`, `{"items":[{"count":1}]}`) // committed before its reply
	m.Clock.Advance(time.Hour)
	m.WantTrail(`{"op":"mail.inbox"}`, `[{"count":1},{"count":2}]`)
}

func TestWhatShowsOrNamesAnythingIsNeverCounted(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.grantAll()
	observer := w.Agent("olga", "observer")
	w.Do(w.ann, "session.create", `{"name":"rounds","subjects":["MRN-1"]}`)
	w.Do(w.ann, "mail.send", `{"to":"bob","subject":"s","body":"b"}`)
	w.Do(w.Admin, "keyrule.set", `{"prefix":"chart:","subject":"{subject}:*"}`)
	for range 3 {
		w.Do(w.bob, "mail.inbox", `{}`)
		w.Do(w.ann, "signal.receive", `{"session":"rounds"}`)
		w.Do(w.vera, "access.list", `{"subject":"MRN-2","to":"vera"}`)
		w.Do(w.ann, "memory.recall", `{"query":"Smith"}`)
		_ = w.Refused(observer, "task.claim", `{"team":"idle"}`)
		w.redis.Check("GET chart:MRN-1:notes", "(nil)")
	}
	for _, operation := range []string{"mail.inbox", "signal.receive", "access.list", "memory.recall", "task.claim", "get"} {
		w.WantTrail(fmt.Sprintf(`{"op":%q}`, operation), `[{"count":null},{"count":null},{"count":null}]`)
	}
}

func TestQuickBeatsAreSeldomStoredAndNeverEndEarly(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann := m.Agent("ann", "contributor")
	before := m.Settled()
	for range 60 {
		m.Clock.Advance(time.Second)
		m.Do(ann, "presence.beat", `{"team":"ward"}`)
	}
	if entries := m.Settled().Entries - before.Entries; entries > 8 {
		t.Errorf("60 beats in a minute took %d entries", entries)
	}
	m.Clock.Advance(time.Minute - time.Millisecond)
	m.Want(ann, "presence.list", `{"team":"ward"}`, `{"items":[{"agent":"ann"}]}`)
	m.Clock.Advance(10*time.Second + time.Millisecond)
	m.Want(ann, "presence.list", `{"team":"ward"}`, `{"items":[]}`)
}

func TestOtherMembersLearnThatAPollerIsThere(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	other, ann := m.Join("m2"), m.Agent("ann", "contributor")
	m.Do(ann, "mail.inbox", `{}`)
	m.Clock.Advance(10 * time.Minute)
	m.Do(ann, "mail.inbox", `{}`)
	m.Clock.Advance(time.Minute)
	nodetest.Eventually(t, "the other member has the counted poll's time", func() bool {
		for _, item := range other.Do(m.Admin, "team.roster", `{}`)["items"].([]any) {
			if who := item.(map[string]any); who["name"] == "ann" {
				return who["last_seen"] == "2030-01-01T00:10:00Z"
			}
		}
		return false
	})
}
