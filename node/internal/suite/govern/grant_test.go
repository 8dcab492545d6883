package govern_test

import (
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

// The reads are compared with a plain list of the grants in force, through random grants, revocations and expiry.
func TestAReadFollowsTheGrantsInForce(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	reader := m.Do(m.Admin, "identity.add", `{"name":"reader","kind":"human","tier":"contributor","roles":["nurse"]}`)["token"].(string)
	m.Agent("other", "observer")
	subjects := []string{"a", "ab", "abc", "abd", "b", "ba", "é", strings.Repeat("b", 30) + "c", strings.Repeat("b", 30) + "d"}
	for _, subject := range subjects {
		m.Do(m.Admin, "memory.stash", fmt.Sprintf(`{"key":%q,"value":1,"ttl":"30d","subjects":[%[1]q]}`, subject))
	}
	type grant struct {
		id, to, pattern string
		ends            time.Duration
	}
	var inForce []grant
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	conn := signIn(t, m, reader)
	for round := range 300 {
		switch step := random.IntN(5); {
		case step < 2:
			g := grant{to: pick("reader", "reader", "role:nurse", "*", "other"), ends: m.Clock.Elapsed() + time.Duration(1+random.IntN(3))*time.Minute}
			g.pattern = pick(append([]string{"a", "ab", "a*", "ab?", "*a", "?", "abb*", "b*c"}, subjects...)...)
			input := fmt.Sprintf(`{"to":%q,"subject":%q,"ttl":%q}`, g.to, g.pattern, g.ends-m.Clock.Elapsed())
			g.id = m.Do(m.Admin, "access.grant", input)["id"].(string)
			inForce = append(inForce, g)
		case step == 2 && len(inForce) > 0:
			i := random.IntN(len(inForce))
			m.Do(m.Admin, "access.revoke", fmt.Sprintf(`{"id":%q}`, inForce[i].id))
			inForce = slices.Delete(inForce, i, i+1)
		default:
			m.Clock.Advance(15 * time.Second)
			inForce = slices.DeleteFunc(inForce, func(g grant) bool { return g.ends <= m.Clock.Elapsed() })
		}
		for i, subject := range subjects {
			want := slices.ContainsFunc(inForce, func(g grant) bool {
				matches, _ := path.Match(g.pattern, subject)
				return matches && g.to != "other"
			})
			input := fmt.Sprintf(`{"agent":"admin","key":%q}`, subject)
			if _, err := m.Try(reader, "memory.retrieve", input); (err == nil) != want {
				t.Fatalf("reading %s under %v: %v", subject, inForce, err)
			}
			if i != round%len(subjects) {
				continue
			}
			// A batch that has changed a grant cannot use the grants in memory.
			emergency := fmt.Sprintf(`ACCESS.EMERGENCY '{"subject":"someone-%d","reason":"r"}'`, round)
			if got := pipeline(conn, "MULTI", emergency, "MEMORY.RETRIEVE '"+input+"'", "EXEC")[3]; strings.Contains(got, "value") != want {
				t.Fatalf("reading %s in a transaction under %v: %s", subject, inForce, got)
			}
		}
	}
}

func TestAGrantCountsInItsOwnBatchAndAfterARestart(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	lee := m.Human("lee", "contributor")
	for _, subject := range []string{"a", "b"} {
		m.Do(m.Admin, "memory.stash", fmt.Sprintf(`{"key":%q,"value":"chart","ttl":"2h","subjects":[%[1]q]}`, subject))
	}
	const read = `{"agent":"admin","key":"a"}`
	got := pipeline(signIn(t, m, lee), "MULTI", `ACCESS.EMERGENCY '{"subject":"a","reason":"r"}'`, "MEMORY.RETRIEVE '"+read+"'", "EXEC")
	if !strings.Contains(got[3], "chart") {
		t.Errorf("the transaction gave %q", got)
	}
	m.Restart()
	m.WantError(lee, "memory.retrieve", `{"agent":"admin","key":"b"}`, "denied", "access.grant")
	m.Clock.Advance(time.Hour - time.Millisecond)
	m.Do(lee, "memory.retrieve", read)
	m.Clock.Advance(time.Millisecond)
	m.WantError(lee, "memory.retrieve", read, "denied", "access.grant")
}

func TestAGrantOrAnEmergencyThatMakesNoSenseIsRefused(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	agent, doctor, officer := m.Agent("scribe", "steward"), m.Human("lee", "observer"), m.Human("kim", "steward")
	m.WantError(m.Admin, "access.grant", `{"to":"scrbe","subject":"a"}`, "not_found", "no identity")
	m.WantError(m.Admin, "access.grant", `{"to":"role:nures","subject":"a"}`, "not_found", "no role")
	m.WantError(m.Admin, "access.grant", `{"to":"scribe.agent-1","subject":"a"}`, "invalid", "was spawned")
	m.WantError(agent, "access.emergency", `{"subject":"a","reason":"r"}`, "denied", "human")
	m.WantError(doctor, "access.emergency", `{"subject":"a*","reason":"r"}`, "invalid", "one person")

	m.Do(m.Admin, "memory.stash", `{"key":"k","value":1,"ttl":"2h","subjects":["a"]}`)
	m.Do(doctor, "access.emergency", `{"subject":"A","reason":"r"}`)
	m.Do(officer, "access.emergency", `{"subject":"a","reason":"r"}`)
	m.Do(m.Admin, "hold.place", `{"subject":"a"}`)
	m.Want(doctor, "access.list", "", `{"items":[{"to":"lee"}]}`)
	m.Do(doctor, "memory.retrieve", `{"agent":"admin","key":"k"}`)
	m.Clock.Advance(time.Hour)
	m.WantError(doctor, "memory.retrieve", `{"agent":"admin","key":"k"}`, "denied", "access.emergency")
	m.Want(officer, "queue.list", `{"kind":"emergency"}`, `{"items":[{"id":"emergency_1"}]}`)
	m.WantError(officer, "access.acknowledge", `{"id":"emergency_2"}`, "denied", "your own")
	m.Do(officer, "access.acknowledge", `{"id":"emergency_1"}`)
	m.Want(m.Admin, "queue.list", `{"kind":"emergency"}`, `{"items":[{"id":"emergency_2"}]}`)
}
