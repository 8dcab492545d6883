package custody_test

import (
	"testing"
	"time"

	"folkmoot/node/internal/custody/export"
	"folkmoot/node/internal/nodetest"
)

func TestAHoldStopsTheExpiryOfFields(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	r := w.redis
	r.Check(`EVAL "for i=1,2000 do redis.call('HSETEX','h:many','EX',5,'FIELDS',1,i,i) end" 0`, "(nil)")
	for _, key := range []string{"h:many", "h:whole", "lab:mrn-1"} {
		r.Check("HSETEX "+key+" EX 10 FIELDS 1 soon 1", "1")
	}
	r.Check("HSETEX h:many EX 100 FIELDS 1 late 1", "1")
	r.Check("HSET lab:mrn-1 kept 1", "1")
	w.Do(w.Admin, "hold.place", `{"subject":"mrn-1"}`)
	w.Do(w.Admin, "keyrule.set", `{"prefix":"lab:","subject":"{subject}"}`)

	// The hold comes in the middle of a sweep, and what had expired by then stays gone.
	r.Check("MULTI", "OK")
	r.Check(`HOLD.PLACE '{"prefix":"h:"}'`, "QUEUED")
	w.Clock.Advance(5 * time.Second)
	r.Check("EXEC", `["{…`)
	w.Clock.Advance(time.Minute)
	r.Check("HKEYS h:many", `["late", "soon"]`)
	r.Check("HPTTL h:whole FIELDS 1 soon", "[1]")
	r.Check("HLEN lab:mrn-1", "2")
	for _, command := range []string{"HEXPIRE h:many 0 FIELDS 1 soon", "HGETDEL h:many FIELDS 1 soon", "HSETEX h:many FIELDS 1 soon 2"} {
		r.Check(command, "(error) NOPERM a legal hold…")
	}
	r.Check("HSETEX h:many EX 1 FIELDS 2 added 1 2000 again", "1")
	r.Check("HPERSIST h:many FIELDS 1 2000", "[1]")
	w.Clock.Advance(5 * time.Second)
	r.Check("HLEN h:many", "4")

	w.Do(w.Admin, "hold.release", `{"prefix":"h:"}`)
	nodetest.Eventually(t, "the fields that were due have expired", func() bool {
		return r.Do("HKEYS h:many") == `["2000", "late"]` && r.Do("EXISTS h:whole") == "0"
	})
	r.Check("HTTL h:many FIELDS 1 late", "[30]")
}

func TestAnExportCarriesTheExpiryOfFields(t *testing.T) {
	t.Parallel()
	from, to := newTeam(t, nodetest.Start(t)), newTeam(t, nodetest.Start(t))
	from.redis.Check(`EVAL "for i=1,100 do redis.call('HSETEX','h','EX',i,'FIELDS',1,i,string.rep('v',1000)) end" 0`, "(nil)")
	at(t, to.Member).load(at(t, from.Member).export(`{"prefix":"h"}`), export.Options{})
	to.redis.Check("HTTL h FIELDS 2 1 99", "[1, 99]")
	to.Clock.Advance(99 * time.Second)
	to.redis.Check("HKEYS h", `["100"]`)
	to.Clock.Advance(time.Second)
	to.redis.Check("EXISTS h", "0")
}

func TestErasingAHashLeavesNoNameOfAFieldThatExpires(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.redis.Check("HSETEX chart:zebulon EX 100 FIELDS 1 warfarin 1", "1")
	w.redis.Check("RENAME chart:zebulon chart:quentin", "OK")
	w.await(w.erase(`"prefix":"chart:"`))
	for _, word := range []string{"zebulon", "quentin", "warfarin"} {
		if files := w.Remnants(word); len(files) > 0 {
			t.Errorf("%s is still in %v", word, files)
		}
	}
}
