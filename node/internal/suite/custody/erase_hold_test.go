package custody_test

import (
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

func TestAHoldRefusesErasureAndDeletionAndSuspendsExpiry(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.grantAll()
	const stage = `{"id":%q,"type":"t","name":"n","reasoning":"r","confidence":0.5,"subjects":["jane"]}`
	w.Do(w.ann, "memory.stash", `{"key":"before","value":1,"subjects":["jane"]}`)
	w.Do(w.ann, "memory.stash", `{"key":"long","value":1,"ttl":"100d","subjects":["jane"]}`)
	w.Do(w.ann, "memory.stash", `{"key":"other","value":1}`)
	w.do(w.ann, "pattern.stage", stage, "before")
	w.Do(w.ann, "session.create", `{"name":"s"}`)
	w.Do(w.bob, "session.share", `{"session":"s","key":"k","value":1,"subjects":["jane"]}`)
	w.Do(w.ann, "lock.acquire", `{"paths":["a"],"subjects":["jane"]}`)
	w.Want(w.Admin, "hold.place", `{"subject":"jane","reason":"a claim"}`, `{"id":"hold_1","counts":{"memories":2,"patterns":1,"locks":null}}`)
	w.WantError(w.Admin, "hold.place", `{"subject":"jane"}`, "conflict", "hold_1")
	w.Do(w.ann, "memory.stash", `{"key":"after","value":1,"subjects":["jane"]}`)
	w.do(w.ann, "pattern.stage", stage, "after")
	w.do(w.ann, "pattern.stage", stage, "promoted")
	w.Do(w.vera, "pattern.promote", `{"id":"promoted"}`)
	w.Do(w.ann, "task.add", `{"team":"a","type":"t","subjects":["jane"]}`)
	w.Do(w.ann, "task.cancel", `{"id":"task_1","reason":"r"}`)

	w.Want(w.Admin, "erase.request", `{"agent":"ann","reason":"r","dry_run":true}`, `{"held_by":["hold_1"]}`)
	for _, selector := range []string{`"subject":"jane"`, `"agent":"ann"`, `"session":"s"`, `"pattern":"after"`} {
		w.WantError(w.Admin, "erase.request", `{`+selector+`,"reason":"r"}`, "denied", "hold_1")
	}
	w.WantError(w.ann, "memory.forget", `{"key":"before"}`, "denied", "legal hold")
	w.WantError(w.ann, "memory.stash", `{"key":"before","value":2}`, "denied", "legal hold")
	w.WantError(w.ann, "session.delete", `{"session":"s"}`, "denied", "legal hold")
	w.WantError(w.Admin, "pattern.delete", `{"id":"promoted"}`, "denied", "legal hold")
	w.erase(`"agent":"vera"`)

	w.Clock.Advance(40 * 24 * time.Hour)
	w.Restart()
	w.Want(w.ann, "memory.list", `{}`, `{"items":[{"key":"after"},{"key":"before"},{"key":"long"}]}`)
	w.Want(w.ann, "pattern.list", `{"status":"staged"}`, `{"items":[{"id":"after"},{"id":"before"}]}`)
	w.Want(w.ann, "task.list", `{"team":"a"}`, `{"items":[{"id":"task_1"}]}`)
	w.Want(w.ann, "lock.list", `{}`, `{"items":[]}`)

	w.Do(w.Admin, "hold.place", `{"pattern":"before"}`)
	w.Want(w.Admin, "hold.release", `{"subject":"jane"}`, `{"id":"hold_1"}`)
	w.WantError(w.Admin, "hold.release", `{"subject":"jane"}`, "not_found", "hold.list")
	w.Want(w.Admin, "hold.list", `{}`, `{"items":[{"kind":"pattern","name":"before","placed_by":"admin"}]}`)
	w.Want(w.ann, "memory.list", `{}`, `{"items":[{"key":"long"}]}`)
	w.Want(w.ann, "pattern.list", `{}`, `{"items":[{"id":"before"},{"id":"promoted"}]}`)
	w.Want(w.ann, "task.list", `{"team":"a"}`, `{"items":[]}`)
	w.Clock.Advance(61 * 24 * time.Hour)
	w.Want(w.ann, "memory.list", `{}`, `{"items":[]}`)
}

func TestAHoldKeepsRedisKeys(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	r := w.redis
	r.Check(`EVAL "for i=1,1500 do redis.call('SET','h:many:'..i,i,'EX',10) end" 0`, "(nil)")
	r.Check("MSET h:a 1 free 1", "OK")
	r.Check("RPUSH h:list x", "1")
	r.Check("EXPIRE h:list 10", "1")
	w.Want(w.Admin, "hold.place", `{"prefix":"h:"}`, `{"counts":{"keys":1502}}`)
	for _, command := range []string{
		"DEL free h:a", "UNLINK h:a", "GETDEL h:a", "EXPIRE h:a 0", "RENAME h:a b", "RENAME free h:a", "COPY free h:a REPLACE", "MOVE h:a 1",
		"LPOP h:list", "SET h:list x", "SORT h:list ALPHA STORE h:a", "FLUSHDB", "FLUSHALL",
	} {
		r.Check(command, "(error) NOPERM a legal hold…")
	}
	for _, prefix := range []string{"h", "h:", "h:a"} {
		w.WantError(w.Admin, "erase.request", `{"prefix":"`+prefix+`","reason":"r"}`, "denied", "hold_1")
	}
	r.Check("SET h:later 1 EX 10", "OK")
	r.Check("SET h:kept 1 EX 10", "OK")
	r.Check("SET h:long 1 EX 100", "OK")

	w.Clock.Advance(time.Minute)
	r.Check("APPEND h:later 0", "2")
	r.Check("RPUSH h:list y", "2")
	r.Check("PERSIST h:kept", "1")
	r.Check("DBSIZE", "1506")

	w.Do(w.Admin, "hold.release", `{"prefix":"h:"}`)
	w.Clock.Advance(time.Second)
	nodetest.Eventually(t, "the keys that were due have expired", func() bool { return r.Do("DBSIZE") == "4" })
	r.Check("TTL h:long", "39")
	r.Check("DEL h:a h:kept", "2")
}

func TestAHeldKeyIsNotErasedWithThePatternThatItOutlived(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.redis.Check(`SET empathy:staged:p '{"pattern_type":"t","name":"n","description":"d","confidence":0.5}'`, "OK")
	w.Clock.Advance(40 * 24 * time.Hour)
	w.WantError(w.Admin, "pattern.get", `{"id":"p"}`, "not_found", "")
	w.Do(w.Admin, "hold.place", `{"prefix":"empathy:"}`)
	w.WantError(w.Admin, "erase.request", `{"pattern":"p","reason":"r"}`, "denied", "hold_1")
	w.Do(w.Admin, "hold.release", `{"prefix":"empathy:"}`)
	w.erase(`"pattern":"p"`)
	w.redis.Check("EXISTS empathy:staged:p", "0")
}

func TestALargeHoldProtectsFromTheMomentThatItIsAcknowledged(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.redis.Check(`EVAL "for i=1,12000 do redis.call('SET',(i%2==0 and 'h:' or 'free:')..i,i,'PX',10000+i%7000) end" 0`, "(nil)")
	w.Want(w.Admin, "hold.place", `{"prefix":"h:"}`, `{"counts":{"keys":6000}}`)
	// Every key falls due at once, while most expiries have yet to be suspended.
	w.Clock.Advance(time.Hour)
	w.redis.Check("DBSIZE", "6000")
	w.Restart()
	w.dial()
	w.redis.Check("DBSIZE", "6000")

	w.Do(w.Admin, "hold.release", `{"prefix":"h:"}`)
	w.Clock.Advance(time.Second)
	nodetest.Eventually(t, "the keys have expired", func() bool { return w.redis.Do("DBSIZE") == "0" })
}

func TestAHoldBringsBackNothingThatHadExpired(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.redis.Check(`EVAL "for i=1,8000 do redis.call('SET','h:'..i,i,'EX',10) end" 0`, "(nil)")
	w.redis.Check("SET h:alive 1 EX 100", "OK")
	w.Clock.Advance(time.Minute)
	w.Want(w.Admin, "hold.place", `{"prefix":"h:"}`, `{"counts":{"keys":1}}`)
	w.Clock.Advance(time.Hour)
	w.redis.Check("KEYS *", `["h:alive"]`)
}
