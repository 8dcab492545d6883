package redis_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

type wizard struct{ *redistest.Conn }

func signIn(t *testing.T, m *nodetest.Member, token string) wizard {
	c := redistest.Dial(t, m.RedisAddr())
	c.Check("AUTH "+token, "OK")
	return wizard{c}
}

// staging is the command with which the client stages a pattern.
func staging(id, description string) string {
	return fmt.Sprintf(`SETEX empathy:staged:%s 86400 '{"pattern_id": "%[1]s", "agent_id": "claimed_name", "pattern_type": "optimization", `+
		`"name": "Batch the lookups", "description": "%s", "code": null, "context": {"ward": 4}, "confidence": 0.88, `+
		`"staged_at": "2030-01-01T00:00:00.000001", "interests": []}'`, id, description)
}

// workday has a command of each shape that the client sends, with its reply on an empty server.
var workday = []struct {
	command, reply string
	writes         bool
}{
	{`CLIENT SETINFO LIB-NAME redis-py`, `OK`, false},
	{`CLIENT SETINFO LIB-VER 7.4.0`, `OK`, false},
	{`PING`, `PONG`, false},
	{`SETEX empathy:session:s 1800 {}`, `OK`, true},
	{`GET empathy:session:s`, `"{}"`, false},
	{`SETEX empathy:working:a:notes 3600 1`, `OK`, true},
	{`SETEX empathy:coord:done:a:broadcast 300 2`, `OK`, true},
	{`KEYS empathy:coord:done:*:lead`, `[]`, false},
	{`KEYS empathy:coord:*:*:broadcast`, `["empathy:coord:done:a:broadcast"]`, false},
	{staging("p", "Why"), `OK`, true},
	{`KEYS empathy:staged:*`, `["empathy:staged:p"]`, false},
	{`SCAN 0 MATCH empathy:staged:* COUNT 10`, `["0", ["empathy:staged:p"]]`, false},
	{`MGET empathy:working:a:notes empathy:working:a:none`, `["1", (nil)]`, false},
	{`DEL empathy:working:a:notes`, `1`, true},
	{`DEL empathy:staged:p`, `1`, true},
	{`INFO memory`, `"# Memory…`, false},
	{`DBSIZE`, `2`, false},
	{`MULTI`, `OK`, false},
	{`EXEC`, `[]`, false},
	{`SETEX empathy:conflict:c 604800 {}`, `OK`, true},
	{`PUBLISH empathy:pubsub:t {}`, `0`, true},
	{`SUBSCRIBE empathy:pubsub:t`, `["subscribe", "empathy:pubsub:t", 1]`, false},
	{`UNSUBSCRIBE empathy:pubsub:t`, `["unsubscribe", "empathy:pubsub:t", 0]`, false},
	{`XADD empathy:stream:t MAXLEN ~ 10000 * agent_id a`, `"1893456000000-0"`, true},
	{`XRANGE empathy:stream:t 0 + COUNT 100`, `[["1893456000000-0", ["agent_id", "a"]]]`, false},
	{`XREAD BLOCK 10 COUNT 100 STREAMS empathy:stream:t $`, `(nil…`, false},
	{`ZADD empathy:timeline:t 1893456000.25 {}`, `1`, true},
	{`ZRANGEBYSCORE empathy:timeline:t -inf inf LIMIT 0 100`, `["{}"]`, false},
	{`ZCOUNT empathy:timeline:t -inf inf`, `1`, false},
	{`ZREVRANGE empathy:timeline:t 0 9`, `["{}"]`, false},
	{`EXPIRE empathy:timeline:t 86400`, `1`, true},
	{`RPUSH empathy:queue:t last`, `1`, true},
	{`LPUSH empathy:queue:t first`, `2`, true},
	{`LRANGE empathy:queue:t 0 1`, `["first", "last"]`, false},
	{`LLEN empathy:queue:t`, `2`, false},
	{`LPOP empathy:queue:t`, `"first"`, true},
	{`BLPOP empathy:queue:t 1`, `["empathy:queue:t", "last"]`, true},
	{`HSET empathy:summary:t working_on 'auth rewrite'`, `1`, true},
	{`HGETALL empathy:summary:t`, `["working_on", "auth rewrite"]`, false},
	{`SADD empathy:topic:auth t`, `1`, true},
	{`SMEMBERS empathy:topic:auth`, `["t"]`, false},
	{`SREM empathy:topic:auth t`, `1`, true},
}

func TestTheClientsCommandsUnderEachTier(t *testing.T) {
	t.Parallel()
	for _, tier := range []string{"contributor", "validator"} {
		t.Run(tier, func(t *testing.T) {
			m := nodetest.Start(t)
			writer, observer := signIn(t, m, m.Agent("writer", tier)), signIn(t, m, m.Agent("watcher", "observer"))
			for _, step := range workday {
				if step.writes {
					observer.Check(step.command, "(error) NOPERM …")
				} else {
					observer.Check(step.command, step.reply)
				}
				writer.Check(step.command, step.reply)
			}
			m.WantTrail(`{"resource":"empathy:session:s","outcome":"ok"}`, `[{"op":"setex","actor":"writer"},{"op":"get"},{"op":"get"}]`)
		})
	}
}

func TestAStagedKeyIsAPatternThatOutlivesIt(t *testing.T) {
	t.Parallel()
	m := nodetest.StartCluster(t, 2).Follower()
	annToken, valToken := m.Agent("ann", "contributor"), m.Agent("val", "validator")
	ann, bob, val := signIn(t, m, annToken), signIn(t, m, m.Agent("bob", "contributor")), signIn(t, m, valToken)
	ann.Check(staging("p", "Fewer queries"), "OK")
	ann.Check("EXPIRE empathy:staged:p 600", "1")
	m.Want(valToken, "pattern.get", `{"id":"p"}`, `{"status":"staged","version":1,"discovered_by":"ann","reasoning":"Fewer queries",
		"confidence":0.88,"context":{"ward":4},"origin":{"agent_id":"claimed_name","key":"empathy:staged:p"}}`)

	bob.Check(staging("p", "Mine now"), "(error) NOPERM …")
	bob.Check("DEL empathy:staged:p", "(error) NOPERM …")
	val.Check(staging("p", "Mine now"), "(error) NOPERM …")
	ann.Check(staging("p", "Far fewer queries"), "OK")
	m.WantError(valToken, "pattern.promote", `{"id":"p","if_version":1}`, "conflict", "version 2")

	val.Send("MULTI\r\nDEL empathy:staged:p\r\nEXEC\r\n")
	val.Expect("OK", "QUEUED", "[1]")
	m.Want(valToken, "pattern.list", `{"status":"withdrawn"}`, `{"items":[{"id":"p","withdrawn_by":"val"}]}`)
	m.Clock.Advance(23 * time.Hour)
	m.Want(valToken, "pattern.promote", `{"id":"p"}`, `{"status":"active","reasoning":"Far fewer queries","validated_by":"val"}`)

	// The key can be used again, and cannot touch what was promoted.
	bob.Check(staging("p", ""), "OK")
	m.WantError(valToken, "pattern.promote", `{"id":"pat_1"}`, "invalid", "give a reason")
	m.Want(valToken, "pattern.promote", `{"id":"pat_1","reason":"I checked"}`, `{"discovered_by":"bob","reasoning":"I checked"}`)
	bob.Check("DEL empathy:staged:p", "1")
	ann.Check(staging("lapses", "Why"), "OK")
	ann.Check("DEL empathy:staged:lapses", "1")
	m.Clock.Advance(24 * time.Hour)
	m.Want(valToken, "pattern.list", ``, `{"items":[{"id":"p","status":"active","discovered_by":"ann"},{"id":"pat_1","status":"active"}]}`)
}

func TestWhatIsNotAPatternIsAnOrdinaryKey(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := redistest.Dial(t, m.RedisAddr())
	for _, command := range []string{
		"SET empathy:staged:a text", "SET empathy:staged:b {}", "SET empathy:staged:c null",
		strings.Replace(staging("d", "Why"), "0.88", "88", 1), strings.Replace(staging("e", "Why"), "Batch the lookups", "", 1),
	} {
		c.Check(command, "OK")
	}
	c.Check("SADD empathy:staged:f m", "1")
	c.Check("DBSIZE", "6")
	m.Want("", "pattern.list", ``, `{"items":[]}`)

	for _, id := range []string{"flushed", "not:a:name", "replaced"} {
		c.Check(staging(id, "Why"), "OK")
	}
	c.Check("SET empathy:staged:replaced text", "OK")
	m.Want("", "pattern.list", ``, `{"items":[{"status":"staged"},{"id":"pat_1","status":"staged"},{"status":"withdrawn"}]}`)
	c.Check("FLUSHDB", "OK")
	m.Want("", "pattern.list", `{"status":"staged"}`, `{"items":[]}`)
}

func TestAKeyHiddenFromObserversIsNotMirrored(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := signIn(t, m, m.Agent("val", "validator"))
	c.Check(staging("before", "Why"), "OK")
	m.Do(m.Admin, "keyrule.set", `{"prefix":"empathy:","read":"validator"}`)
	c.Check(staging("after", "Why"), "OK")
	m.Want(m.Admin, "pattern.list", ``, `{"items":[{"id":"before"}]}`)
}

func TestAChangeOfExpiryStagesNothing(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann, val := signIn(t, m, m.Agent("ann", "contributor")), signIn(t, m, m.Agent("val", "validator"))
	ann.Check(strings.Replace(staging("p", "Why"), "86400", "259200", 1), "OK")
	m.Clock.Advance(25 * time.Hour)
	val.Check("EXPIRE empathy:staged:p 600", "1")
	m.Want(m.Admin, "pattern.list", ``, `{"items":[]}`)
}

func TestADeleteAfterSwapDBWithdraws(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := signIn(t, m, m.Admin)
	c.Check(staging("p", "Why"), "OK")
	c.Check("SWAPDB 0 1", "OK")
	c.Check("SELECT 1", "OK")
	c.Check("DEL empathy:staged:p", "1")
	m.Want(m.Admin, "pattern.list", ``, `{"items":[{"id":"p","status":"withdrawn"}]}`)
}
