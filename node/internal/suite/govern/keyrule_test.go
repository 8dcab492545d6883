package govern_test

import (
	"slices"
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

const refused = "(error) NOPERM …"

func signIn(t *testing.T, m *nodetest.Member, token string) *redistest.Conn {
	c := redistest.Dial(t, m.RedisAddr())
	c.Check("AUTH "+token, "OK")
	return c
}

func refuseAll(t *testing.T, c *redistest.Conn, commands ...string) {
	t.Helper()
	for _, command := range commands {
		if got := c.Do(command); len(got) < 14 || got[:14] != "(error) NOPERM" {
			t.Errorf("%s: got %s", command, got)
		}
	}
}

func TestNoCommandReadsPastARule(t *testing.T) {
	t.Parallel()
	m := nodetest.StartCluster(t, 2).Follower()
	admin, c := signIn(t, m, m.Admin), signIn(t, m, m.Agent("ann", "contributor"))
	m.Do(m.Admin, "keyrule.set", `{"prefix":"x:","read":"validator"}`)
	m.Do(m.Admin, "keyrule.set", `{"prefix":"x:open:","read":"observer"}`) // cannot widen the other
	admin.Check("MSET a 1 x:s secret x:open:s secret y 2", "OK")
	for _, setup := range []string{"SADD x:set m", "ZADD x:z 1 m", "RPUSH x:l e", "HSET x:h f v", "PFADD x:p m", "RPUSH ids s"} {
		admin.Check(setup, "1")
	}

	refuseAll(t, c,
		"GET x:s", "GET x:open:s", "GET x:absent", "MGET a x:s", "EXISTS x:s", "TYPE x:s", "TTL x:s", "STRLEN x:s", "LLEN x:s",
		"GETSET x:s v", "GETDEL x:s", "GETEX x:s", "SET x:s v GET", "APPEND x:s ''", "INCR x:s", "SETBIT x:s 0 0", "LCS a x:s",
		"RENAME x:s mine", "COPY x:s mine", "MOVE x:s 1", "DUMP x:s", "OBJECT ENCODING x:s", "KEYOWNER x:s", "WATCH x:s",
		"SUNIONSTORE mine x:set", "ZUNIONSTORE mine 1 x:z", "ZRANGESTORE mine x:z 0 -1", "BITOP NOT mine x:s", "PFMERGE mine x:p",
		"SMOVE x:set mine m", "LMOVE x:l mine LEFT LEFT", "BLPOP x:l 1", "XREAD STREAMS x:stream 0",
		"SORT x:l ALPHA", "SORT ids BY x:* ALPHA", "SORT ids BY nosort GET x:*", "SORT ids BY nosort GET x:*->f",
		`EVAL "return redis.call('GET', 'x:' .. 's')" 0`,
	)
	c.Check("MULTI", "OK")
	c.Check("GET x:s", "QUEUED")
	c.Check("EXEC", "[(error) NOPERM …")

	c.Check("KEYS *", `["a", "ids", "y"]`)
	c.Check("SCAN 0 MATCH x:*", `["0", []]`)
	c.Check("DBSIZE", "3")
	c.Check("DEL a ids y", "3")
	c.Check("RANDOMKEY", "(nil)")
	c.Check("SET x:s blind", "OK")
	m.WantTrail(`{"actor":"ann","op":"copy"}`, `[{"resource":"key:mine"},{"resource":"key:x:s","outcome":"denied"}]`)
	m.WantTrail(`{"actor":"ann","op":"set","outcome":"ok"}`, `[{"resource":"key:x:s"}]`)

	m.Do(m.Admin, "keyrule.remove", `{"prefix":"x:"}`)
	c.Check("GET x:open:s", `"secret"`)
	c.Check("KEYS x:o*", `["x:open:s"]`)
	m.WantTrail(`{"op":"keys"}`, `[{"resource":"keys:x:open:"}]`)
}

// Each of these would change or remove the string x:s or the collections beside it.
var (
	changes = []string{
		"SET x:s v", "MSET a 1 x:s v", "APPEND x:s v", "SETRANGE x:s 0 v", "RENAME a x:s", "COPY a x:s REPLACE", "BITOP NOT x:s a",
		"SUNIONSTORE x:s set", "SUNIONSTORE x:s none", "SORT set ALPHA STORE x:s", "ZUNIONSTORE x:s 1 set", "SADD x:set n", "SMOVE set x:set n",
		"XADD x:stream * f v", "XGROUP CREATE x:stream g 0", "JSON.SET x:json $ 1", `EVAL "redis.call('SET', 'x:s', 'v')" 0`,
	}
	deletions = []string{
		"DEL a x:s", "UNLINK x:s", "GETDEL x:s", "RENAME x:s b", "MOVE x:s 1", "EXPIRE x:s 100", "EXPIRE x:s -1", "GETEX x:s PX 1",
		"SET x:s v PX 1", "SET x:s v PXAT 1", "SPOP x:set", "SREM x:set m", "JSON.DEL x:json", "JSON.DEL x:json $[0]",
	}
)

func fill(c *redistest.Conn) {
	c.Check("MSET a 1 x:s kept", "OK")
	c.Check("SADD set n", "1")
	c.Check("SADD x:set m", "1")
	c.Check("XADD x:stream 1-1 f v", `"1-1"`)
	c.Check("JSON.SET x:json $ [1]", "OK")
}

func TestNoCommandChangesPastARule(t *testing.T) {
	t.Parallel()
	for rule, forbidden := range map[string][][]string{
		`"write":"validator"`:  {changes, deletions},
		`"owner_only":true`:    {changes, deletions},
		`"delete":"validator"`: {deletions},
	} {
		t.Run(rule, func(t *testing.T) {
			m := nodetest.Start(t)
			owner, c := signIn(t, m, m.Agent("val", "validator")), signIn(t, m, m.Agent("ann", "contributor"))
			m.Do(m.Admin, "keyrule.set", `{"prefix":"x:",`+rule+`}`)
			fill(owner)
			for _, commands := range forbidden {
				refuseAll(t, c, commands...)
			}
			c.Check("MGET a x:s", `["1", "kept"]`)
			c.Check("TTL x:s", "-1")
			c.Check("SMEMBERS x:set", `["m"]`)
			c.Check("SMEMBERS set", `["n"]`)
			owner.Check("DEL x:s x:set", "2")
		})
	}
}

func TestAFlushIsRefusedIfOneKeyWouldBe(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	laptop := redistest.Dial(t, m.RedisAddr())
	laptop.Check("SET a 1", "OK")
	laptop.Check("FLUSHALL", "OK")

	ann, steward := signIn(t, m, m.Agent("ann", "validator")), signIn(t, m, m.Agent("bot", "steward"))
	m.Do(m.Admin, "keyrule.set", `{"prefix":"own:","owner_only":true}`)
	m.Do(m.Admin, "memory.stash", `{"key":"native","value":1}`)
	steward.Check("MSET plain 1 own:bot 1", "OK")
	ann.Check("SELECT 2", "OK")
	ann.Check("SET own:ann 1", "OK")
	refuseAll(t, ann, "FLUSHDB", "FLUSHALL", "SWAPDB 0 1")
	refuseAll(t, steward, "FLUSHALL", "SWAPDB 0 2", "SWAPDB 2 3", "KEYOWNER plain ann")
	steward.Check("DBSIZE", "2")

	admin := signIn(t, m, m.Admin)
	admin.Check("SELECT 2", "OK")
	admin.Check("KEYOWNER own:ann", `"ann"`)
	admin.Check("KEYOWNER own:ann nobody", "(error) NOTFOUND …")
	admin.Check("KEYOWNER own:ann bot", "OK")
	ann.Check("DEL own:ann", refused)
	steward.Check("FLUSHALL", "OK")
	ann.Check("DBSIZE", "0")
	m.Do(m.Admin, "memory.retrieve", `{"key":"native"}`)
	m.WantTrail(`{"op":"flushall","resource":"db:2","outcome":"ok"}`, `[{"actor":"default"},{"actor":"bot"}]`)
}

func TestRulesAreListedInPagesAndSetByHumans(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	m.WantError(m.Agent("bot", "steward"), "keyrule.set", `{"prefix":"a"}`, "denied", "human")
	m.Do(m.Admin, "keyrule.set", `{"prefix":"","write":"Validator"}`)
	if m.Do(m.Admin, "keyrule.set", `{"prefix":"z:*"}`)["warning"] == nil {
		t.Error("a prefix that looks like a pattern drew no warning")
	}
	page := m.Want(m.Admin, "keyrule.list", `{"limit":1}`, `{"items":[{"prefix":"","write":"validator"}]}`)
	m.Want(m.Admin, "keyrule.list", `{"after":"`+page["next"].(string)+`"}`,
		`{"items":[{"prefix":"empathy:"},{"prefix":"empathy:staged:","owner_only":true,"delete":"validator"},{"prefix":"z:*"}]}`)
	m.WantError(m.Admin, "keyrule.remove", `{"prefix":"a"}`, "not_found", "keyrule.list")
	m.WantError(m.Admin, "keyrule.set", `{"read":"steward"}`, "invalid", "needs prefix")
}

func TestAnObserverCannotMakeATransactionThatWrites(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := signIn(t, m, m.Agent("eve", "observer"))
	c.Check("KEYOWNER k", "(nil)")
	c.Send("MULTI\r\nKEYOWNER k\r\nEXEC\r\n")
	c.Expect("OK", "QUEUED", "(error) EXECABORT Transaction discarded because of: NOPERM keyowner needs the contributor tier…")
}

func TestAnObserverMakesItsOwnWritesInAShortTransaction(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := signIn(t, m, m.Human("lee", "observer"))
	const begin = "MULTI\r\n" + `ACCESS.EMERGENCY '{"subject":"a","reason":"r"}'` + "\r\n"
	const aborted = "(error) EXECABORT Transaction discarded because of: NOPERM "
	c.Send(begin + "EVAL_RO return 0\r\nEXEC\r\n")
	c.Expect("OK", "QUEUED", "QUEUED", aborted+"eval_ro needs the contributor tier…")
	c.Send(begin + strings.Repeat("GET k\r\n", 16) + "EXEC\r\n")
	c.Expect("OK")
	c.Expect(slices.Repeat([]string{"QUEUED"}, 17)...)
	c.Expect(aborted + "a transaction that writes and has more than 16 commands needs the contributor tier…")

	c.Send(begin + "GET k\r\nEXEC\r\n")
	c.Expect("OK", "QUEUED", "QUEUED", `["{\"id\":\"grant_1\"…`)
	m.Want(m.Admin, "queue.list", `{"kind":"emergency"}`, `{"items":[{"id":"emergency_1"}]}`)
}
