package govern_test

import (
	"fmt"
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

const chartRule = `{"prefix":"chart:","subject":"{subject}:*"}`

// charts has keys that ann wrote before the rule was set. doc has a grant for MRN-1, and sam has none.
type charts struct {
	firm
	ann, doc, sam, admin *redistest.Conn
}

func startCharts(t *testing.T) charts {
	f := startFirm(t, "")
	w := charts{f, f.redis("ann:"), f.redis("doc:"), f.redis("sam:"), f.redis("admin")}
	pipeline(w.ann, "SET chart:MRN-1:s secret EX 90", "SADD chart:mrn-1:set m", "SET chart:MRN-2:s other", "RPUSH ids s", "SET chart:index 2")
	w.Want(w.Admin, "keyrule.set", chartRule, chartRule)
	w.Do(w.Admin, "access.grant", `{"to":"doc","subject":"Mrn-1"}`)
	return w
}

func TestAPersonsKeysAreReadOnlyWithANeedToKnow(t *testing.T) {
	t.Parallel()
	w := startCharts(t)
	w.refuseCommands(w.sam, "access.grant",
		"GET chart:MRN-1:s", "MGET ids chart:MRN-1:s", "EXISTS chart:MRN-1:s", "TYPE chart:MRN-1:s", "LLEN chart:MRN-1:s", "TTL chart:MRN-1:s",
		"DUMP chart:MRN-1:s", "OBJECT ENCODING chart:MRN-1:s", "MEMORY USAGE chart:MRN-1:s", "KEYOWNER chart:MRN-1:s", "WATCH chart:MRN-1:s",
		"COPY chart:MRN-1:s mine", "SUNION chart:mrn-1:set", "SORT ids BY chart:MRN-1:* ALPHA", "SORT ids BY nosort GET chart:MRN-1:*",
		`EVAL "return redis.call('GET', 'chart:MRN-1:s')" 0`)
	w.sam.Check("KEYS *", `["chart:index", "ids"]`)
	w.sam.Check("SCAN 0 COUNT 2", `["0", ["chart:index", "ids"]]`)
	w.sam.Check("DBSIZE", "2")
	if info := w.sam.Do("INFO keyspace"); !strings.Contains(info, "db0:keys=2,expires=0") {
		t.Errorf("INFO gave %s", info)
	}
	w.sam.Check("DEL ids chart:index", "2")
	w.sam.Check("RANDOMKEY", "(nil)")

	w.doc.Check("KEYS *", `["chart:MRN-1:s", "chart:mrn-1:set"]`)
	w.doc.Check("GET chart:MRN-1:s", `"secret"`)
	w.refuseCommands(w.doc, "access.grant", "GET chart:MRN-2:s")
	for _, c := range []*redistest.Conn{w.ann, w.admin} {
		c.Check("MGET chart:MRN-1:s chart:MRN-2:s", `["secret", "other"]`)
		c.Check("DBSIZE", "3")
	}
	w.refuseCommands(signIn(t, w.Member, w.Agent("bot", "steward")), "access.grant", "FLUSHDB", "SWAPDB 0 1")

	w.ann.Check("SET chart:\xff:s v", "OK")
	w.refuseCommands(w.sam, "access.grant", "GET chart:\xff:s")
	if w.Do(w.Admin, "keyrule.set", `{"prefix":"chart:"}`)["warning"] == nil {
		t.Error("the rule lost its subject with no warning")
	}
	w.sam.Check("GET chart:MRN-1:s", `"secret"`)
}

func TestAStrangerIsNotToldWhichNamesAreTaken(t *testing.T) {
	t.Parallel()
	w := startCharts(t)
	wantAlike := func(commands ...string) {
		t.Helper()
		for _, command := range commands {
			w.refuseCommands(w.sam, "access.grant", fmt.Sprintf(command, "chart:MRN-1:s"))
			w.sam.Check(fmt.Sprintf(command, "chart:MRN-9:s"), w.sam.Do(fmt.Sprintf(command, "chart:MRN-1:s")))
		}
	}
	wantAlike("GET %s", "EXISTS %s", "TYPE %s", "TTL %s", "LLEN %s", "DUMP %s", "KEYOWNER %s", "WATCH %s", "COPY %s mine", "SUNION %s")
	w.sam.Check("SET chart:MRN-8:s mine", "OK")

	w.WantError(w.Admin, "keyrule.set", `{"prefix":"chart:","grant_to_create":true}`, "invalid", "give subject too")
	w.Do(w.Admin, "keyrule.set", `{"prefix":"chart:","subject":"{subject}:*","grant_to_create":true}`)
	w.sam.Check("SET mine 1", "OK")
	wantAlike("SET %s v", "SET %s v NX", "SET %s v XX", "DEL %s", "EXPIRE %s 9", "INCR %s", "LPOP %s", "RENAMENX mine %s", "MSETNX %s v")
	w.sam.Check("GETSET chart:MRN-8:s more", `"mine"`)
	w.doc.Check("GET chart:MRN-1:new", "(nil)")
	w.doc.Check("SET chart:MRN-1:new v", "OK")
}

func TestCreatingAKeyGivesNoViewOfWhatOthersWriteInIt(t *testing.T) {
	t.Parallel()
	w := startCharts(t)
	pipeline(w.sam, "SET chart:MRN-1:note x", "HSET chart:MRN-1:h a 1", "RPUSH chart:MRN-1:queue a b")
	w.sam.Check("GET chart:MRN-1:note", `"x"`)
	pipeline(w.doc, "SET chart:MRN-1:note secret", "HSET chart:MRN-1:h b secret", "LPOP chart:MRN-1:queue")
	w.refuseCommands(w.sam, "access.grant", "GET chart:MRN-1:note", "HGETALL chart:MRN-1:h", "DEL chart:MRN-1:h")
	w.sam.Check("KEYS chart:M*", `["chart:MRN-1:queue"]`)
	w.admin.Check("KEYOWNER chart:MRN-1:note", `"sam"`)
	w.admin.Check("KEYOWNER chart:MRN-1:note sam", "OK")
	w.sam.Check("GET chart:MRN-1:note", `"secret"`)
}

func TestNoCommandTakesDataOutFromUnderItsSubject(t *testing.T) {
	t.Parallel()
	w := startCharts(t)
	w.refuseCommands(w.ann, "not about them",
		"RENAME chart:MRN-1:s out", "RENAME chart:MRN-1:s chart:MRN-2:new", "COPY chart:MRN-1:s out", "COPY chart:mrn-1:set out",
		"SUNIONSTORE out chart:mrn-1:set", "SMOVE chart:mrn-1:set out m", "BITOP NOT out chart:MRN-1:s",
		"SORT ids BY nosort GET chart:MRN-1:* STORE out")
	w.ann.Check("COPY chart:MRN-1:s chart:mrn-1:copy", "1")
	w.ann.Check("MOVE chart:MRN-1:s 1", "1")
	w.ann.Check("MSET chart:MRN-2:s v out v", "OK")
	w.ann.Check("RENAME out chart:MRN-2:in", "OK")
	w.refuseCommands(w.sam, "access.grant", "GET chart:MRN-2:in")
	w.admin.Check("RENAME chart:MRN-2:in chart:MRN-3:in", "OK")
}

func TestWaitersAndSubscribersNeedToKnow(t *testing.T) {
	t.Parallel()
	w := startCharts(t)
	w.admin.Check("CONFIG SET notify-keyspace-events Eg", "OK")
	author := w.redis("ann:")
	for _, c := range []*redistest.Conn{w.sam, w.doc, author} {
		c.Check("SUBSCRIBE __keyevent@0__:del", `["subscribe", "__keyevent@0__:del", 1]`)
	}
	w.ann.Check("DEL chart:MRN-2:s chart:MRN-1:s ids", "3")
	for c, first := range map[*redistest.Conn]string{w.sam: "ids", w.doc: "chart:MRN-1:s", author: "chart:MRN-2:s"} {
		c.Expect(fmt.Sprintf(`["message", "__keyevent@0__:del", %q]`, first))
	}

	blocked := w.redis("sam:")
	block := func(command string) {
		blocked.Send(command + "\r\n")
		nodetest.Eventually(t, "it blocks", func() bool { return strings.Contains(w.admin.Do("INFO clients"), "blocked_clients:1") })
	}
	block("BLPOP chart:MRN-1:queue 0")
	w.ann.Check("RPUSH chart:MRN-1:queue secret", "1")
	blocked.Expect(refused)
	w.ann.Check("LLEN chart:MRN-1:queue", "1")

	w.ann.Check("XADD lab:MRN-1 1 f v", `"1-0"`)
	block("XREAD BLOCK 0 STREAMS lab:MRN-1 $")
	w.Do(w.Admin, "keyrule.set", `{"prefix":"lab:","subject":"{subject}"}`)
	blocked.Expect(refused)
}

func TestWhatIsDerivedFromAPersonsKeyNeedsToKnow(t *testing.T) {
	t.Parallel()
	f := startFirm(t, `roles:
  writer: {writes: ["key:chart:*"], decider: boss}
  helper: {parent: writer, reads: ["key:chart:*"], decider: boss}
  boss: {human: true}`)
	ann, sam := f.redis("ann:"), f.as("sam:helper")
	const staged = `'{"pattern_type":"t","name":"warfarin","description":"d","confidence":0.5}'`
	ann.Check("SET empathy:staged:p1 "+staged, "OK")
	f.redis("writer").Check("SET chart:MRN-1:s secret", "OK")
	f.Do(f.as("helper"), "proposal.open", `{"path":"key:chart:MRN-1:s","content":"new","reason":"r"}`)
	f.Do(sam, "proposal.show", `{"id":"prop_1"}`)

	f.Do(f.Admin, "keyrule.set", chartRule)
	f.Do(f.Admin, "keyrule.set", `{"prefix":"empathy:staged:","subject":"{subject}"}`)
	f.WantError(sam, "proposal.show", `{"id":"prop_1"}`, "denied", "access.grant")
	f.Want(sam, "proposal.list", `{}`, `{"items":[]}`)
	if own := f.Do(sam, "proposal.open", `{"path":"key:chart:MRN-1:s","content":"x","reason":"r"}`); strings.Contains(fmt.Sprint(own), "secret") {
		t.Errorf("a stranger's proposal shows the value: %v", own)
	}
	f.WantError(sam, "pattern.get", `{"id":"p1"}`, "denied", "access.grant")
	f.Want(sam, "pattern.search", `{"query":"warfarin","status":"staged"}`, `{"items":[]}`)
	ann.Check("SET empathy:staged:p1 changed", "OK")
	ann.Check("SET empathy:staged:p2 "+staged, "OK")
	f.WantError(f.Admin, "pattern.get", `{"id":"p2"}`, "not_found", "")

	f.Do(f.Admin, "erase.request", `{"subject":"mrn-1","reason":"r"}`)
	f.Want(f.Admin, "proposal.list", `{}`, `{"items":[]}`)
	f.Do(f.Admin, "erase.request", `{"subject":"P1","reason":"r"}`)
	f.WantError(f.Admin, "pattern.get", `{"id":"p1"}`, "not_found", "")
}

func TestABadTemplateIsRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	for template, cause := range map[string]string{
		"MRN-1": "0 times", "{subject}:{subject}": "2 times", "{patient}:*": "{patient} means nothing", "{subject}*": "where one part ends",
		"{subject}:?": "only wildcard", "{subject}:* ": "space", "chart:{subject}:*": "follows the prefix",
	} {
		m.WantError(m.Admin, "keyrule.set", nodetest.Object("prefix", "chart:", "subject", template), "invalid", cause)
	}
}
