package custody_test

import (
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/custody/export"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

const chartRule = `{"prefix":"chart:","subject":"{subject}:*"}`

func TestASubjectsKeysAreInTheTrailAndErased(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	r := w.redis
	w.Do(w.Admin, "keyrule.set", `{"prefix":"chart:"}`)
	r.Check("SET chart:Zed-1:early warfarin", "OK")
	w.Do(w.Admin, "keyrule.set", chartRule)
	r.Check("MSET a 1 chart:B:1 1 chart:B:2 1 chart:B:3 1 chart:B:4 1 chart:B:5 1 chart:B:6 1 chart:B:7 1 chart:Zed-10:s 1 chart:zed-1:s warfarin", "OK")
	r.Check("KEYS chart:z*", `["chart:zed-1:s"]`)
	r.Check("SELECT 3", "OK")
	r.Check("HSET chart:ZED-1:h drug warfarin", "1")
	observer := redistest.Dial(t, w.RedisAddr())
	observer.Check("AUTH "+w.Agent("olga", "observer"), "OK")
	observer.Check("DEL chart:zed-1:s", "(error) NOPERM…")
	for _, command := range []string{"set", "mset", "keys", "hset", "del"} {
		w.WantTrail(nodetest.Object("subject", "zed-1", "op", command), `[{"door":"redis"}]`)
	}
	if shown := text(w.Do(w.Agent("bot", "steward"), "audit.list", `{}`)); strings.Contains(strings.ToLower(shown), "zed-1") {
		t.Errorf("an agent with no grant sees %s", shown)
	}

	w.Want(w.Admin, "erase.request", `{"subject":"zed-1","reason":"r","dry_run":true}`, `{"counts":{"keys":3}}`)
	w.await(w.erase(`"subject":"zed-1"`))
	r.Check("DBSIZE", "0")
	r.Check("SELECT 0", "OK")
	r.Check("KEYS chart:[Zz]*", `["chart:Zed-10:s"]`)
	if trail := strings.ToLower(w.trail()); strings.Contains(trail, "zed-1:") || !strings.Contains(trail, "chart:b:1") {
		t.Errorf("the trail is %s", trail)
	}
	for _, needle := range []string{"warfarin", "Zed-1:", "zed-1:"} {
		if files := w.Remnants(needle); files != nil {
			t.Errorf("%s is still in %v", needle, files)
		}
	}
}

func TestAHoldOnASubjectKeepsItsKeysAndTheirRule(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	r := w.redis
	r.Check("SET chart:MRN-1:s v EX 10", "OK")
	r.Check("SET lab:mrn-1 v EX 10", "OK")
	r.Check("SET chart:MRN-2:s v EX 10", "OK")
	w.Do(w.Admin, "keyrule.set", chartRule)
	w.Want(w.Admin, "hold.place", `{"subject":"Mrn-1"}`, `{"counts":{"keys":1}}`)
	w.Do(w.Admin, "keyrule.set", `{"prefix":"lab:","subject":"{subject}"}`)
	r.Check("SET chart:MRN-1:later v EX 10", "OK")
	w.Clock.Advance(time.Minute)
	r.Check("KEYS *", `["chart:MRN-1:later", "chart:MRN-1:s", "lab:mrn-1"]`)

	r.Check("FLUSHALL", "(error) NOPERM a legal hold…")
	w.WantError(w.Admin, "erase.request", `{"prefix":"chart:","reason":"r"}`, "denied", "hold_1")
	w.WantError(w.Admin, "keyrule.remove", `{"prefix":"chart:"}`, "denied", "legal hold")
	w.WantError(w.Admin, "keyrule.set", `{"prefix":"chart:"}`, "denied", "legal hold")
	w.WantError(w.Admin, "keyrule.set", `{"prefix":"chart:","subject":"*:{subject}"}`, "denied", "legal hold")
	w.Do(w.Admin, "keyrule.set", `{"prefix":"chart:","subject":"{subject}:*","read":"validator"}`)

	w.Do(w.Admin, "hold.release", `{"subject":"Mrn-1"}`)
	w.Clock.Advance(time.Second)
	nodetest.Eventually(t, "the keys have expired", func() bool { return r.Do("DBSIZE") == "0" })
	w.Do(w.Admin, "hold.place", `{"prefix":"chart:"}`)
	w.WantError(w.Admin, "hold.release", `{"subject":"Mrn-1"}`, "not_found", "")
	r.Check("SET chart:MRN-1:s v", "OK")
	w.WantError(w.Admin, "erase.request", `{"subject":"MRN-1","reason":"r"}`, "denied", "hold_2")
	w.Do(w.Admin, "keyrule.remove", `{"prefix":"chart:"}`)
}

func TestASubjectsExportHasItsKeysAndTheirRule(t *testing.T) {
	t.Parallel()
	from := newTeam(t, nodetest.Start(t))
	from.Do(from.Admin, "keyrule.set", chartRule)
	signIn := func(m *nodetest.Member, token string) *redistest.Conn {
		c := redistest.Dial(t, m.RedisAddr())
		c.Check("AUTH "+token, "OK")
		return c
	}
	signIn(from.Member, from.ann).Check("MSET chart:MRN-1:own warfarin chart:mrn-1:both x chart:MRN-2:s aspirin", "OK")
	from.redis.Check("SET chart:mrn-1:both heparin", "OK")
	file := at(t, from.Member).export(`{"subject":"Mrn-1"}`)
	wantText(t, file, []string{"warfarin", "heparin", "{subject}:*"}, []string{"aspirin"})

	to := newTeam(t, nodetest.Start(t))
	at(t, to.Member).load(file, export.Options{})
	ann := signIn(to.Member, to.ann)
	ann.Check("GET chart:MRN-1:own", `"warfarin"`)
	ann.Check("GET chart:mrn-1:both", "(error) NOPERM…")
	signIn(to.Member, to.bob).Check("GET chart:MRN-1:own", "(error) NOPERM…")
}
