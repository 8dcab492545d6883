package team_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

func TestTwentyConcurrentAddsLeaveTwentyMembers(t *testing.T) {
	t.Parallel()
	members := nodetest.StartCluster(t, 3).Members
	members[0].Do("", "session.create", `{"name":"pr_42"}`)
	var adding sync.WaitGroup
	for i := range 20 {
		adding.Go(func() {
			if _, err := members[i%3].Try("", "session.add", fmt.Sprintf(`{"session":"pr_42","agent":"agent_%d"}`, i)); err != nil {
				t.Error(err)
			}
		})
	}
	adding.Wait()
	members[1].Do("", "session.add", `{"session":"pr_42","agent":"agent_0"}`)
	for _, m := range members {
		if got := m.Do("", "session.show", `{"session":"pr_42"}`)["members"].([]any); len(got) != 20 {
			t.Errorf("%s shows %d members: %v", m.Name(), len(got), got)
		}
	}
}

func TestASessionKeepsItsIDAndValuesThroughARename(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann, bob := m.Agent("ann", "contributor"), m.Agent("bob", "contributor")
	id := m.Do(ann, "session.create", `{"name":"one"}`)["id"].(string)
	m.Do(ann, "session.create", `{"name":"taken"}`)
	m.WantError(bob, "session.create", `{"name":"one"}`, "conflict", "already")
	m.WantError(bob, "session.create", `{"name":"`+id+`"}`, "invalid", "id")
	m.Do(bob, "session.share", `{"session":"one","key":"diff","value":450}`)
	m.Do(bob, "session.share", `{"session":"one","key":"brief","value":1,"ttl":60}`)

	m.WantError(bob, "session.rename", `{"session":"one","name":"two"}`, "denied", "creator (ann)")
	m.WantError(ann, "session.rename", `{"session":"one","name":"taken"}`, "conflict", "already")
	m.Want(ann, "session.rename", `{"session":"one","name":"two"}`, `{"id":"`+id+`"}`)
	m.WantError(ann, "session.show", `{"session":"one"}`, "not_found", "session.list")
	m.Want(ann, "session.list", ``, `{"items":[{"name":"taken"},{"name":"two"}]}`)

	m.Clock.Advance(48 * time.Hour)
	m.Want(ann, "session.get", `{"session":"`+id+`","key":"diff"}`, `{"value":450,"shared_by":"bob"}`)
	m.WantError(ann, "session.get", `{"session":"two","key":"brief"}`, "not_found", "expired")

	m.WantError(bob, "session.delete", `{"session":"two"}`, "denied", "steward")
	m.Do(m.Admin, "session.delete", `{"session":"two"}`)
	m.Do(bob, "session.create", `{"name":"two"}`)
	m.WantError(bob, "session.get", `{"session":"two","key":"diff"}`, "not_found", "shares nothing")
}

func TestAPrivateSessionIsForItsMembers(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann, bob := m.Agent("ann", "contributor"), m.Agent("bob", "validator")
	m.Do(ann, "session.create", `{"name":"ward","private":true}`)
	m.Do(ann, "session.share", `{"session":"ward","key":"k","value":1}`)

	for operation, input := range map[string]string{
		"session.show":   `{"session":"ward"}`,
		"session.get":    `{"session":"ward","key":"k"}`,
		"session.share":  `{"session":"ward","key":"k","value":2}`,
		"session.add":    `{"session":"ward","agent":"bob"}`,
		"session.delete": `{"session":"ward"}`,
		"signal.send":    `{"session":"ward","type":"t"}`,
		"signal.receive": `{"session":"ward"}`,
	} {
		m.WantError(bob, operation, input, "denied", "private")
	}
	m.WantError(ann, "signal.send", `{"session":"ward","type":"t","to":"bob"}`, "denied", "bob is not in it")
	m.Want(bob, "session.list", ``, `{"items":[]}`)
	m.Want(m.Admin, "session.list", ``, `{"items":[{"name":"ward"}]}`)
	m.WantError(m.Admin, "session.get", `{"session":"ward","key":"k"}`, "denied", "private")

	m.Do(ann, "session.add", `{"session":"ward","agent":"bob"}`)
	m.Want(bob, "session.get", `{"session":"ward","key":"k"}`, `{"value":1}`)
}
