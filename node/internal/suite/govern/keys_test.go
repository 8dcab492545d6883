package govern_test

import (
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

const noPerm = "(error) NOPERM"

const keyContract = `
append_only: ["key:ledger:*", "key:guestbook"]
roles:
  writer: {writes: ["key:own:*", "key:ledger:*", "key:empathy:staged:own*"]}
  reader: {reads: ["key:own:*"]}
  scribe: {appends: ["key:own:*"], reads: ["key:s", "key:set", "key:list"]}
  gated: {writes: ["key:draft:*"], gates: [review], decider: director}
  director: {human: true, reads: ["key:draft:*"]}
  department: {writes: ["key:work:{self}:*"]}
`

// redis connects as one whom firm.as names.
func (f firm) redis(who string) *redistest.Conn {
	c := redistest.Dial(f.t, f.RedisAddr())
	c.Check("AUTH "+f.as(who), "OK")
	return c
}

func (f firm) refuseCommands(c *redistest.Conn, words string, commands ...string) {
	f.t.Helper()
	for _, command := range commands {
		if got := c.Do(command); !strings.HasPrefix(got, noPerm) || !strings.Contains(got, words) {
			f.t.Errorf("%s: got %s, want a refusal with %q", command, got, words)
		}
	}
}

func TestClosedKeysAreInvisible(t *testing.T) {
	t.Parallel()
	f := startFirm(t, example(t))
	sales, legal, bot, admin := f.redis("sales:department"), f.redis("legal:department"), f.redis("bot:"), f.redis("admin")
	pipeline(sales, "SET work:sales:s secret EX 90", "SADD work:sales:set m", "SET work:open 1", "RPUSH ids s")
	legal.Check("SET work:legal:s mine", "OK")

	for _, c := range []*redistest.Conn{legal, bot} {
		f.refuseCommands(c, "outside the read surface",
			"GET work:sales:s", "GET work:sales:absent", "MGET ids work:sales:s", "EXISTS work:sales:s", "TYPE work:sales:s", "LLEN work:sales:s",
			"TTL work:sales:s", "DUMP work:sales:s", "OBJECT ENCODING work:sales:s", "MEMORY USAGE work:sales:s", "KEYOWNER work:sales:s",
			"WATCH work:sales:s", "PFCOUNT work:sales:s", "COPY work:sales:s mine", "SUNIONSTORE mine work:sales:set",
			"SORT ids BY work:sales:* ALPHA", "SORT ids BY nosort GET work:sales:*", `EVAL "return redis.call('GET', 'work:sales:s')" 0`)
	}
	legal.Check("KEYS *", `["work:legal:s"]`)
	legal.Check("DBSIZE", "1")
	bot.Check("SCAN 0 COUNT 2", `["0", ["ids", "work:open"]]`)
	if info := bot.Do("INFO keyspace"); !strings.Contains(info, "db0:keys=2,expires=0") {
		t.Errorf("INFO gave %s", info)
	}
	bot.Check("DEL ids work:open", "2")
	bot.Check("RANDOMKEY", "(nil)")
	legal.Check("RANDOMKEY", `"work:legal:s"`)
	admin.Check("DBSIZE", "3")
	admin.Check("GET work:sales:s", `"secret"`)
	f.refuseCommands(admin, "mail.send", "DEL work:sales:s")

	bot.Check("SELECT 3", "OK")
	f.refuseCommands(bot, "may not write key:work:sales:s", "SET work:sales:s v NX", "DEL work:sales:s")
	f.WantTrail(`{"actor":"sales","op":"set"}`, `[{"resource":"key:work:sales:s","outcome":"ok"}]`)
	f.WantTrail(`{"actor":"legal","op":"keys"}`, `[{"resource":"keys:work:"}]`)
}

func TestNothingTellsOfAChangeToAClosedKey(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "")
	writer, waiting, watching, listening := f.redis("writer"), f.redis("bot:"), f.redis("bot:"), f.redis("bot:")
	f.redis("admin").Check("CONFIG SET notify-keyspace-events E$", "OK")
	listening.Check("SUBSCRIBE __keyevent@0__:set", `["subscribe"…`)
	watching.Check("WATCH own:untouched", "OK")
	f.Blocks(func() { waiting.Send("BLPOP own:jobs 0\r\n") })
	nodetest.Eventually(t, "it blocks", func() bool { return strings.Contains(writer.Do("INFO clients"), "blocked_clients:1") })

	f.apply(keyContract)
	waiting.Expect(noPerm + "…")
	watching.Send("MULTI\r\nPING\r\nEXEC\r\n")
	watching.Expect("OK", "QUEUED", "(nil array)")
	const staged = ` '{"agent_id":"a","pattern_type":"t","name":"n","description":"d","confidence":0.5}'`
	pipeline(writer, "SET own:s v", "SET empathy:staged:own1"+staged, "SET empathy:staged:open"+staged)
	listening.Expect(`["message", "__keyevent@0__:set", "empathy:staged:open"]`)
	if items := f.Do(f.Admin, "queue.list", `{}`)["items"].([]any); len(items) != 1 {
		t.Errorf("only the open key should be mirrored, and there are %v", items)
	}
}

func TestAReaderIsRefusedOnlyWhatWouldChangeAKey(t *testing.T) {
	t.Parallel()
	f := startFirm(t, keyContract)
	f.redis("writer").Check("PFADD own:p m", "1")
	reader := f.redis("reader")
	reader.Send("PFCOUNT own:p\r\nSETNX own:p v\r\nDEL own:absent\r\nEXPIRE own:absent 9\r\n")
	reader.Expect("1", "0", "0", "0")
	f.refuseCommands(reader, "reader may not write key:own:absent: its writer is writer", "SETNX own:absent v")
}

func TestAnAppendOnlyKeyBindsItsWriter(t *testing.T) {
	t.Parallel()
	f := startFirm(t, keyContract)
	writer, bot := f.redis("writer"), f.redis("bot:")
	writer.Send("RPUSH ledger:l a\r\nRPUSH ledger:l b\r\nSET ledger:s a\r\n")
	writer.Expect("1", "2", "OK")
	f.refuseCommands(writer, "append-only", "LPOP ledger:l", "EXPIRE ledger:l 9", "RENAME ledger:l ledger:m")
	f.refuseCommands(writer, "proposal.open", "SET ledger:s b")
	bot.Check("SADD guestbook bot", "1")
	f.refuseCommands(bot, "change the contract", "SREM guestbook bot")
}

func TestKeyRulesHoldBesideTheContract(t *testing.T) {
	t.Parallel()
	f := startFirm(t, keyContract)
	f.Do(f.Admin, "keyrule.set", `{"prefix":"own:high","write":"validator"}`)
	f.refuseCommands(f.redis("writer"), "key rule", "SET own:high v")
	f.refuseCommands(f.redis("reader"), "its writer is writer", "SET own:low v")
}

func TestKeysChangeOnlyInsideARun(t *testing.T) {
	t.Parallel()
	f := startFirm(t, keyContract)
	c, token := f.redis("gated"), f.as("gated")
	f.refuseCommands(c, "run.begin", "SET draft:a v")
	run := f.beginRun("gated")
	c.Check("SET draft:a v", "OK")
	f.Do(token, "gate.request", atGate(run, "review"))
	f.refuseCommands(c, "waits at the gate", "DEL draft:a")
	c.Check("GET draft:a", `"v"`)
	f.Do(f.as("director"), "gate.approve", atGate(run, "review"))
	c.Check("SET draft:a unseen", "OK")
	f.WantError(token, "run.finish", in("id", run), "precondition", "review")
	f.passGate("gated", run, "review")
	f.Want(token, "run.finish", in("id", run), `{"state":"finished"}`)
}

func TestAFlushLeavesGovernedKeys(t *testing.T) {
	t.Parallel()
	f := startFirm(t, keyContract)
	writer, admin := f.redis("writer"), f.redis("admin")
	f.refuseCommands(f.redis("bot:"), "needs a human steward", "FLUSHDB", "FLUSHALL", "SWAPDB 4 5") // though there is no key
	pipeline(writer, "SET work:open v", "SELECT 2", "SET own:s v")
	f.refuseCommands(admin, "contract.apply", "FLUSHALL", "SWAPDB 0 2", "SWAPDB 2 3")
	admin.Send("DBSIZE\r\nFLUSHDB\r\nDBSIZE\r\n")
	admin.Expect("1", "OK", "0")
	writer.Check("DEL own:s", "1")
	admin.Check("FLUSHALL", "OK")
}

func TestTheTrailHidesClosedNamesFromAnAgentSteward(t *testing.T) {
	t.Parallel()
	f := startFirm(t, example(t))
	f.Do(f.as("marketing"), "doc.write", at("marketing/merger.md", "content", "x", "subjects", []string{"ann"}))
	f.write("admin", "open.md", "x")
	f.redis(sales).Check("SET work:sales:merger v", "OK")
	bot := f.as("bot:")
	f.Want(bot, "audit.list", `{"op":"doc.write"}`, `{"items":[{"actor":"marketing","resource":"doc:[hidden]"},{"resource":"doc:open.md"}]}`)
	f.Want(bot, "audit.list", `{"op":"set"}`, `{"items":[{"resource":"key:[hidden]"}]}`)
	for _, filter := range []string{`{"resource":"marketing/merger.md"}`, `{"resource":"key:work:sales:merger"}`, `{"subject":"ann","op":"doc.write"}`} {
		f.Want(bot, "audit.list", filter, `{"items":[]}`)
		f.Want(f.Admin, "audit.list", filter, `{"items":[{"outcome":"ok"}]}`)
	}
}

func TestAWaiterHearsAtOnceThatItsRightsHaveGone(t *testing.T) {
	t.Parallel()
	f := startFirm(t, keyContract)
	popping, following, reading, admin := f.redis("writer"), f.redis("reader"), f.redis("scribe"), f.redis("admin")
	f.Blocks(func() { popping.Send("BLPOP own:jobs 0\r\n") })
	f.Blocks(func() { following.Send("XREAD BLOCK 0 STREAMS own:log $\r\n") })
	f.Blocks(func() { reading.Send(`MAIL.INBOX '{"wait":"1h"}'` + "\r\n") })
	nodetest.Eventually(t, "they block", func() bool { return strings.Contains(admin.Do("INFO clients"), "blocked_clients:3") })
	f.Do(f.Admin, "identity.update", `{"name":"writer","roles":[]}`)
	popping.Expect(noPerm + "…")
	f.Do(f.Admin, "identity.update", `{"name":"reader","roles":[]}`)
	following.Expect(noPerm + "…")
	f.Do(f.Admin, "identity.rotate", `{"name":"scribe"}`)
	reading.Expect("(error) NOAUTH…")
}

func TestARoleReadsOnlyTheKeysInItsSurfaceAndThoseThatItCreated(t *testing.T) {
	t.Parallel()
	f := startFirm(t, `roles: {cook: {reads: ["key:menu:*"]}}`)
	free, cook, listener := f.redis("bot:"), f.redis("cook"), f.redis("cook")
	pipeline(free, "SET menu:today soup", "SET chart secret EX 90", "RPUSH list secret")
	pipeline(cook, "SET mine 1", "RPUSH ids chart")
	f.refuseCommands(cook, "outside the read surface",
		"GET chart", "MGET mine chart", "EXISTS chart", "TTL chart", "DUMP chart", "MEMORY USAGE chart", "WATCH chart", "GETSET chart v",
		"RENAME chart mine", "COPY chart copy", "BLPOP list 0", "SORT ids BY nosort GET *", `EVAL "return redis.call('GET', 'chart')" 0`)
	cook.Check("MGET menu:today mine absent", `["soup", "1", (nil)]`)
	cook.Check("KEYS *", `["ids", "menu:today", "mine"]`)
	cook.Check("DBSIZE", "3")
	if info := cook.Do("INFO keyspace"); !strings.Contains(info, "db0:keys=3,expires=0") {
		t.Errorf("INFO gave %s", info)
	}
	if got := pipeline(cook, "WATCH absent", "MULTI", "SET absent 1", "EXEC"); got[3] != "[OK]" {
		t.Errorf("creating a watched key gave %q", got)
	}
	free.Check("DBSIZE", "6")

	f.redis("admin").Check("CONFIG SET notify-keyspace-events Eg", "OK")
	listener.Check("SUBSCRIBE __keyevent@0__:del", `["subscribe", "__keyevent@0__:del", 1]`)
	free.Check("DEL chart mine", "2")
	listener.Expect(`["message", "__keyevent@0__:del", "mine"]`)
}

func TestARoleChangesNoKeyThatItMayNotRead(t *testing.T) {
	t.Parallel()
	f := startFirm(t, `{roles: {cook: {reads: ["key:menu:*"]}}}`)
	free, cook := f.redis("bot:"), f.redis("cook")
	pipeline(free, "SET menu:today soup", "SET chart secret")
	pipeline(cook, "SET mine 1", "SADD set m")
	f.refuseCommands(cook, "outside the read surface",
		"SET chart v", "MSET mine 2 chart v", "DEL chart", "UNLINK chart", "EXPIRE chart 0", "RENAME mine chart", "COPY mine chart REPLACE",
		"SUNIONSTORE chart set", "SUNIONSTORE chart absent", `EVAL "return redis.call('DEL', 'chart')" 0`)
	f.Do(f.Admin, "identity.update", `{"name":"cook","tier":"steward"}`)
	f.refuseCommands(cook, "outside the read surface", "FLUSHDB", "FLUSHALL", "SWAPDB 0 1")
	free.Check("MGET chart mine", `["secret", "1"]`)
	cook.Check("DEL mine menu:today absent", "2")
	wantPhrases(t, f.Do(f.as("cook"), "contract.check", `{"action":"write","resource":"key:chart"}`)["reason"], "unless another has created it")

	f.apply(`{roles: {cook: {reads: ["open:key:*"]}}}`)
	cook.Check("FLUSHDB", "OK")
	f.apply(`{roles: {cook: {}}, append_only: ["key:log*"]}`)
	cook.Check("APPEND log2 a", "1")
	cook.Check("APPEND log2 b", "2")
	free.Check("APPEND log secret", "6")
	f.refuseCommands(cook, "outside the read surface", "APPEND log x", "GETEX log")
}

func TestARoleMayNameEveryKeyThatNoRoleWrites(t *testing.T) {
	t.Parallel()
	const doctor = `doctor: {writes: ["key:chart:*"], appends: ["key:log"]}`
	f := startFirm(t, "roles: {cook: {}, "+doctor+"}")
	f.Want(f.Admin, "contract.apply", in("content", `roles: {cook: {reads: ["open:key:*"]}, `+doctor+"}"),
		`{"changes":[{"name":"cook","change":"gains","what":"read","resource":"key:*","note":"except key:chart:*, key:log"}]}`)
	cook := f.redis("cook")
	pipeline(f.redis("doctor"), "SET chart:1 secret", "RPUSH log secret")
	f.redis("bot:").Check("SET menu soup", "OK")
	cook.Check("GETSET menu stew", `"soup"`)
	cook.Check("KEYS *", `["menu"]`)
	f.refuseCommands(cook, "outside the read surface", "GET chart:1", "LRANGE log 0 -1")
	wantPhrases(t, f.Do(f.as("cook"), "contract.show", ``)["text"], "read open:key:*", "that no role writes or appends to")
	f.WantError(f.Admin, "contract.apply", in("content", `roles: {a: {writes: ["open:key:*"]}}`), "invalid", "only in a role's reads")
	f.WantError(f.Admin, "contract.apply", in("content", `roles: {a: {reads: ["open:key:a:"]}}`), "invalid", "add * for all")
}
