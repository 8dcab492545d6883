package doors_test

import (
	"fmt"
	"slices"
	"testing"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

// startWard keeps notes on MRN-1 and MRN-2. Of MRN-30 it has only a key. lee is a doctor with no grant, and officer a steward.
func startWard(t *testing.T, m *nodetest.Member) (tokens map[string]string) {
	tokens = map[string]string{
		"admin": m.Admin, "officer": m.Human("officer", "steward"), "lee": m.Human("lee", "observer"),
		"scribe": m.Agent("scribe", "contributor"), "pharmacy": m.Agent("pharmacy", "contributor"),
	}
	scribe := tokens["scribe"]
	m.Do(m.Admin, "keyrule.set", `{"prefix":"chart:","subject":"{subject}:*"}`)
	m.Do(scribe, "memory.stash", `{"key":"bed-1","value":"a cough","ttl":"30d","subjects":["MRN-1"]}`)
	m.Do(scribe, "memory.stash", `{"key":"bed-2","value":"a sprain","ttl":"30d","subjects":["MRN-2"]}`)
	m.Do(scribe, "memory.stash", `{"key":"room","value":"beds 1 and 2 share a room","ttl":"30d","subjects":["MRN-1","MRN-2"]}`)
	m.Do(scribe, "task.add", `{"team":"ward","type":"dispense","description":"cough syrup","subjects":["MRN-1"]}`)
	redis := redistest.Dial(t, m.RedisAddr())
	for _, command := range []string{"AUTH " + scribe, "SET chart:MRN-30:pulse 60", "SELECT 2", "SET chart:mrn-1:pulse 72"} {
		redis.Check(command, "OK")
	}
	return tokens
}

func TestAStewardLearnsWhatIsHeldAboutAPerson(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	tokens := startWard(t, m)
	m.Want(m.Admin, "subject.show", `{"subject":"Mrn-1"}`, `{"counts":{"keys":1,"memories":2,"tasks":1}}`)
	m.Want(m.Admin, "subject.records", `{"subject":"MRN-1"}`, `{"items":[
		{"kind":"keys","id":"2/chart:mrn-1:pulse","author":"scribe","expires_at":null},
		{"kind":"memories","id":"scribe/bed-1","others":null}, {"id":"scribe/room","others":["MRN-2"]}, {"id":"task_1"}]}`)

	want := []string{"task_1"}
	for n := 2; n <= 11; n++ {
		m.Do(tokens["scribe"], "task.add", `{"team":"ward","type":"scan","subjects":["MRN-1"]}`)
		want = append(want, fmt.Sprint("task_", n))
	}
	var paged []string
	for after := any(nil); after != ""; {
		page := m.Do(m.Admin, "subject.records", fields("subject", "MRN-1", "kind", "tasks", "limit", 4, "after", after))
		for _, item := range page["items"].([]any) {
			paged = append(paged, item.(map[string]any)["id"].(string))
		}
		after = page["next"]
	}
	if !slices.Equal(paged, want) {
		t.Errorf("the pages have %v", paged)
	}

	m.Want(m.Admin, "subject.find", `{"prefix":"mrn-"}`, `{"subjects":["MRN-1","MRN-2","MRN-30"],"more":null}`)
	m.Want(m.Admin, "subject.find", `{"prefix":"mrn-3"}`, `{"subjects":["MRN-30"]}`)
	m.Want(m.Admin, "subject.find", `{"limit":2}`, `{"subjects":["MRN-1","MRN-2"],"more":true}`)
	m.Want(m.Admin, "subject.find", `{"prefix":"MRN 30"}`, `{"subjects":[],"near":["MRN-30","MRN-1","MRN-2"]}`)

	// Whether anything is held is itself kept from those with no need to know, and the counts from all but stewards.
	for _, subject := range []string{"MRN-1", "MRN-9"} {
		m.WantError(tokens["lee"], "subject.show", fields("subject", subject), "denied", "access.emergency")
	}
	m.WantTrail(`{"subject":"MRN-1","actor":"lee"}`, `[{"op":"subject.show","outcome":"denied"}]`)
	m.Do(tokens["lee"], "access.emergency", `{"subject":"MRN-1","reason":"a fall"}`)
	m.Want(tokens["lee"], "subject.show", `{"subject":"MRN-1"}`, `{"counts":null}`)
}

func TestAStewardLearnsWhoMayReadAndWhoHas(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	tokens := startWard(t, m)
	m.Do(m.Admin, "identity.add", `{"name":"nurse","roles":["nights"]}`)
	m.Do(m.Admin, "identity.add", `{"name":"porter"}`)
	for _, grant := range [][2]string{{"pharmacy", "mrn-1"}, {"role:nights", "MRN-?"}, {"*", "*-1"}, {"porter", "MRN-10"}, {"porter", "MRN-2*"}} {
		m.Do(m.Admin, "access.grant", fields("to", grant[0], "subject", grant[1]))
	}
	m.Do(tokens["lee"], "access.emergency", `{"subject":"MRN-1","reason":"a fall"}`)
	m.Do(tokens["lee"], "access.emergency", `{"subject":"MRN-2","reason":"a fit"}`)
	m.Do(tokens["scribe"], "signal.send", `{"to":"porter","type":"move","data":1,"ttl":"1h","subjects":["MRN-1"]}`)
	m.Do(m.Admin, "identity.update", `{"name":"porter","disabled":true}`)
	m.Want(m.Admin, "subject.readers", `{"subject":"MRN-1"}`, `{"items":[
		{"reader":"lee","why":"emergency","reason":"a fall"},
		{"reader":"*","why":"grant","covers":"*-1"}, {"reader":"pharmacy","grant":"grant_1","covers":null},
		{"reader":"role:nights","covers":"MRN-?","holders":["nurse"]},
		{"reader":"scribe","why":"author","records":5},
		{"reader":"porter","why":"audience","records":1,"disabled":true},
		{"reader":"admin","why":"steward"}, {"reader":"officer","why":"steward"}]}`)
	m.Want(m.Admin, "access.emergencies", `{"subject":"mrn-2"}`, `{"items":[{"id":"emergency_2","by":"lee","reason":"a fit"}]}`)

	_ = m.Refused(tokens["pharmacy"], "memory.retrieve", `{"agent":"scribe","key":"bed-2"}`)
	for range 2 {
		m.Do(tokens["lee"], "memory.retrieve", `{"agent":"scribe","key":"bed-2"}`)
	}
	m.Trail(`{"subject":"MRN-2","op":"memory.retrieve"}`, 3)
	m.Want(m.Admin, "audit.actors", `{"subject":"MRN-2"}`, `{"next":"","items":[
		{"actor":"lee","reads":{"memory.retrieve":2},"changes":{"access.emergency":1}},
		{"actor":"pharmacy","reads":null,"refusals":{"memory.retrieve":1}},
		{"actor":"admin"}, {"actor":"scribe","changes":{"memory.stash":2}}]}`)
	m.WantError(m.Agent("warden", "steward"), "audit.actors", `{"subject":"MRN-2"}`, "denied", "human")
}

func TestHoldsAreListedByWhomTheyKeepSomethingOf(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	startWard(t, m)
	m.Do(m.Admin, "hold.place", `{"subject":"MRN-2"}`)
	m.Do(m.Admin, "hold.place", `{"prefix":"chart:MRN-3"}`)
	m.Want(m.Admin, "hold.list", `{"subject":"MRN-1"}`, `{"items":[{"id":"hold_1","own":null}]}`)
	m.Want(m.Admin, "hold.list", `{"subject":"MRN-30"}`, `{"items":[{"id":"hold_2"}]}`)
	m.Want(m.Admin, "subject.records", `{"subject":"MRN-1","kind":"memories"}`, `{"items":[{"held":null},{"id":"scribe/room","held":true}]}`)
	m.WantError(m.Agent("warden", "steward"), "hold.list", `{"subject":"MRN-1"}`, "denied", "human steward")

	seen := m.Want(m.Admin, "hold.list", `{"subject":"mrn-2"}`, `{"items":[{"own":true}]}`)["items"].([]any)[0].(map[string]any)["seen"]
	m.Do(m.Admin, "hold.release", `{"subject":"MRN-2"}`)
	m.Do(m.Admin, "hold.place", `{"subject":"MRN-2","reason":"another matter"}`)
	m.WantError(m.Admin, "hold.release", fields("subject", "MRN-2", "if_seen", seen), "conflict", "hold_3")
}

func TestAnErasureIsRefusedIfItsPreviewHasChanged(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	scribe := startWard(t, m)["scribe"]
	preview := func() any {
		return m.Do(m.Admin, "erase.request", `{"subject":"MRN-1","reason":"-","dry_run":true}`)["seen"]
	}
	erase := func(shared string, seen any) string {
		return fields("subject", "MRN-1", "reason", "ticket 41", "shared", shared, "if_seen", seen)
	}
	stash := func(key string, subjects ...string) {
		m.Do(scribe, "memory.stash", fields("key", key, "value", 1, "ttl", "1d", "subjects", subjects))
	}
	for _, change := range []func(){
		func() { stash("new", "MRN-1") },
		func() { stash("new", "MRN-1", "MRN-3") },
		func() { stash("room", "MRN-1", "MRN-2") }, // whose new value the other person may need
		func() { m.Do(scribe, "memory.forget", `{"key":"bed-1"}`); stash("as-many", "MRN-1") },
	} {
		seen := preview()
		change()
		for _, shared := range []string{"keep", "erase"} {
			m.WantError(m.Admin, "erase.request", erase(shared, seen), "conflict", "has changed since you saw it")
		}
	}
	seen := preview()
	stash("another's", "MRN-2")
	stash("as-many", "MRN-1")
	m.Want(m.Admin, "erase.request", erase("keep", seen), `{"kept":{"memories":2}}`)
}
