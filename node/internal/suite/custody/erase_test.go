package custody_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

func TestASubjectGoesFromEveryAnswerAtOnceAndAnotherStaysWhole(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.applyContract()
	w.fill("Jane Roe", "zebra")
	w.fill("John Doe", "quokka")
	for call, answer := range w.sight("zebra") {
		if !strings.Contains(answer, "zebra") {
			t.Errorf("before the erasure, %s shows nothing: %.200s", call, answer)
		}
	}
	cursor := w.Do(w.Admin, "event.list", `{}`)["next"]

	w.WantError(w.vera, "erase.request", `{"subject":"Jane Roe","reason":"r"}`, "denied", "")
	w.WantError(w.Admin, "erase.request", `{"subject":"Jane Roe","agent":"ann","reason":"r"}`, "invalid", "exactly one")
	w.WantError(w.Admin, "erase.request", `{"prefix":"","reason":"r"}`, "invalid", "not an empty one")
	const counts = `{"counts":{"memories":1,"sessions":1,"session_values":1,"agents":1,"recommendations":2,"conflicts":1,
		"patterns":2,"pattern_versions":1,"outcomes":1,"tasks":1,"locks":1,"mail":1,"proposals":1,"documents":2}}`
	w.Want(w.Admin, "erase.request", `{"subject":"Jane Roe","reason":"r","dry_run":true}`, counts)
	w.Want(w.ann, "memory.retrieve", `{"key":"zebra"}`, `{"value":"zebra"}`)
	id := w.Want(w.Admin, "erase.request", `{"subject":"Jane Roe","reason":"JANE ROE asked","shared":"erase"}`, counts)["id"].(string)
	w.erase(`"prefix":"zebra:"`)

	if trail := w.trail(); strings.Contains(trail, "zebra") || !strings.Contains(trail, "memory:ann/quokka") || !strings.Contains(trail, "key:quokka:name") {
		t.Errorf("the trail: %s", trail)
	}
	for call, answer := range w.sight("zebra") {
		if strings.Contains(answer, "zebra") || strings.Contains(answer, "Jane") {
			t.Errorf("%s still shows it: %s", call, answer)
		}
	}
	for call, answer := range w.sight("quokka") {
		if !strings.Contains(answer, "quokka") {
			t.Errorf("%s has lost another's data: %s", call, answer)
		}
	}
	w.redis.Check("KEYS *", `["quokka:name"]`)
	w.Want(w.Admin, "event.list", fmt.Sprintf(`{"after":%q}`, cursor), `{"items":[],"reset":true}`)
	w.WantError(w.ann, "memory.stash", fmt.Sprintf(`{"key":"zebra","value":"zebra","subjects":["Jane Roe"],"request_id":"zebra memory.stash %.40x"}`, `"key":"@","value":"@"`), "conflict", "erased")

	receipt := w.await(id)["receipt"].(map[string]any)
	key, _ := base64.StdEncoding.DecodeString(w.Do(w.bob, "signing.key", `{}`)["public_key"].(string))
	signature, _ := base64.StdEncoding.DecodeString(receipt["signature"].(string))
	if statement := receipt["statement"].(string); !ed25519.Verify(key, []byte(statement), signature) || !strings.Contains(statement, id) {
		t.Errorf("the receipt does not verify: %v", receipt)
	}
	w.Want(w.Admin, "erase.list", `{"subject":"Jane Roe"}`, `{"items":[{"kind":"subject","reason":"[erased] asked","members":[{"name":"m1","done":true}]}]}`)
	w.Want(w.Admin, "audit.verify", `{}`, `{"ok":true}`)
	w.Want(w.Admin, "audit.list", `{"subject":"Jane Roe"}`, `{"items":[{"op":"memory.stash","outcome":"conflict"}]}`) // only the late retry, which named her anew

	// Every name and index is free again.
	w.Clock.Advance(2 * time.Hour)
	w.fill("Jane Roe", "zebra")
	w.Want(w.ann, "task.list", `{"team":"zebra"}`, `{"items":[{"state":"running"}]}`)
}

func TestAnAgentsHistoryGoesAndOthersWorkStays(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.Do(w.ann, "pattern.stage", `{"id":"p","type":"t","name":"first","reasoning":"r","confidence":0.5}`)
	w.Do(w.vera, "pattern.promote", `{"id":"p"}`)
	w.Do(w.bob, "pattern.outcome", `{"ids":["p"],"success":false}`)
	w.Do(w.vera, "pattern.outcome", `{"ids":["p"],"success":true}`)
	w.Do(w.bob, "pattern.revise", `{"id":"p","name":"second","reasoning":"r"}`)
	w.Do(w.vera, "pattern.promote", `{"id":"p"}`)
	w.Do(w.ann, "task.add", `{"team":"a","type":"t"}`)
	w.do(w.bob, "task.complete", `{"id":"task_1","fence":%v,"result":"bob's"}`, w.Do(w.bob, "task.claim", `{"team":"a"}`)["fence"])
	w.Do(w.bob, "task.add", `{"team":"a","type":"t"}`)
	w.Do(w.ann, "task.add", `{"team":"a","type":"t","depends_on":["task_2"]}`)
	w.Do(w.bob, "session.create", `{"name":"shared","purpose":"bob's"}`)
	w.Do(w.ann, "session.share", `{"session":"shared","key":"k","value":1}`)
	w.Do(w.bob, "session.create", `{"name":"own"}`)
	w.Do(w.bob, "agent.create", `{"session":"own"}`)
	w.Do(w.ann, "doc.write", `{"path":"a.md","content":"one\n"}`)
	w.Do(w.bob, "doc.append", `{"path":"a.md","content":"two","reason":"bob's"}`)
	w.Do(w.ann, "doc.append", `{"path":"a.md","content":"three"}`)
	w.Do(w.bob, "memory.list", `{}`) // whose record is still in the member's buffer

	w.await(w.erase(`"agent":"bob"`))
	w.Want(w.ann, "pattern.get", `{"id":"p"}`, `{"name":"first","version":1,"status":"active","record":{"successes":1,"failures":0}}`)
	w.Want(w.ann, "pattern.search", `{"query":"second"}`, `{"items":[]}`)
	w.Want(w.ann, "task.list", `{"team":"a"}`, `{"items":[{"id":"task_1","result":null,"completed_by":"[erased]"},{"id":"task_3","state":"cancelled"}]}`)
	w.Want(w.ann, "session.list", `{}`, `{"items":[{"name":"shared","purpose":"","created_by":"[erased]"}]}`)
	w.Want(w.ann, "session.get", `{"session":"shared","key":"k"}`, `{"value":1}`)
	w.Want(w.ann, "doc.history", `{"path":"a.md"}`, `{"items":[{"updated_by":"ann"},{"updated_by":"[erased]","reason":null},{"updated_by":"ann"}]}`)
	w.wantDoc("a.md", 0, "one\nthree\n")
	w.WantTrail(`{"op":"memory.list"}`, `[{"actor":"[erased]","resource":"[erased]"}]`)
	w.Want(w.Admin, "audit.list", `{"actor":"bob"}`, `{"items":[]}`)
	w.Want(w.Admin, "audit.verify", `{}`, `{"ok":true}`)

	w.erase(`"agent":"admin"`)
	w.Want(w.Admin, "audit.list", `{"op":"erase.request"}`, `{"items":[{"actor":"admin"},{"actor":"admin"}]}`)
}

func TestASessionTakesItsSynthesisAndAPatternItsKey(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.applyContract()
	w.fill("Jane Roe", "zebra")
	w.Want(w.Admin, "erase.request", `{"session":"zebra","reason":"r"}`, `{"counts":{"sessions":1,"agents":1,"conflicts":1,"patterns":1,"memories":null}}`)
	w.Want(w.ann, "pattern.list", `{}`, `{"items":[{"id":"zebra"}]}`)
	w.Want(w.ann, "session.list", `{}`, `{"items":[]}`)

	for _, id := range []string{"a", "b"} {
		w.redis.Check(`SET empathy:staged:`+id+` '{"pattern_type":"t","name":"n","description":"d","confidence":0.5}'`, "OK")
		w.do(w.vera, "pattern.promote", `{"id":%q}`, id)
	}
	w.Clock.Advance(48 * time.Hour)
	w.erase(`"pattern":"a"`)
	w.redis.Check("KEYS empathy:*", `["empathy:staged:b"]`)
	w.erase(`"prefix":"empathy:"`)
	w.erase(`"pattern":"zebra"`)
	w.Want(w.ann, "pattern.list", `{}`, `{"items":[]}`)
	w.Want(w.ann, "trust.list", `{}`, `{"items":[]}`)
}

func TestASharedDocumentLosesOnlyTheSubjectsLines(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.grantAll()
	const jane, john = `,"subjects":["jane"]`, `,"subjects":["john"]`
	for _, v := range [][2]string{
		{"# Ward\n\nrota\n", ""},
		{"# Ward\n\nrota\n\n## Jane\nflu\n\n## Beds\nJane in 4\n", jane},
		{"# Ward\n\nrota\n\n## Jane\nflu\n\n## Beds\nJane in 4\nJohn in 5\n", john},
		{"# Ward\n\nrota\nnight shift\n\n## Jane\nflu\nfever\n\n## Beds\nJane in 4\nJohn in 5\n", ""},
		{"# Ward\n\nrota\nnight shift\n\n## Jane\nflu\nfever\n\n## Beds\nJohn in 5\nJane in 4\n", john},
		{"# Ward\n\nrota\nnight shift\n\n## Jane\nflu\nfever\n\n## Beds\nJohn in 5\nJane now in 6\n", ""},
	} {
		w.do(w.ann, "doc.write", `{"path":"ward.md","content":%q%s}`, v[0], v[1])
	}
	w.erase(`"subject":"jane","shared":"erase"`)
	w.wantDoc("ward.md", 1, "# Ward\n\nrota\n")
	w.wantDoc("ward.md", 3, "# Ward\n\nrota\n\n## [erased]\nJohn in 5\n")
	w.wantDoc("ward.md", 0, "# Ward\n\nrota\nnight shift\n\n## [erased]\nJohn in 5\n")
	w.Want(w.ann, "doc.append", `{"path":"ward.md","content":"more"}`, `{"version":7,"subjects":["john"]}`)
}

func TestBulkErasureIsUnreadableBeforeItIsRemoved(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	for from := 0; from < 20000; from += 2000 { // in pieces, since a script's time is limited
		w.redis.Check(fmt.Sprintf(`EVAL "for i=%d,%d do redis.call('SET','p:'..i,i) end" 0`, from+1, from+2000), "(nil)")
	}
	w.redis.Check("SET q kept", "OK")
	var want strings.Builder
	for i := range 450 {
		subject := []string{"john", "jane"}[i%2]
		w.redis.Send(fmt.Sprintf("DOC.APPEND '{\"path\":\"log.md\",\"content\":\"%s %d\",\"subjects\":[%[1]q]}'\r\n", subject, i))
		if subject == "john" {
			fmt.Fprintln(&want, subject, i)
		}
	}
	for range 450 {
		w.redis.Reply()
	}
	w.Do(w.ann, "memory.stash", `{"key":"k","value":1,"subjects":["jane"]}`)

	// In a transaction, no step of the erasure runs between the commands.
	w.redis.Check("MULTI", "OK")
	for _, command := range []string{
		`ERASE.REQUEST '{"prefix":"p:","reason":"r"}'`, `ERASE.REQUEST '{"subject":"jane","reason":"r"}'`,
		`GET p:9999`, `SET p:9999 new`, `KEYS *`, `SET other 1`,
		`MEMORY.RETRIEVE '{"agent":"ann","key":"k"}'`, `DOC.READ '{"path":"log.md"}'`,
	} {
		w.redis.Check(command, "QUEUED")
	}
	const requested, erasing = `"{.*}"`, `\(error\) TRYAGAIN an erasure[^(]*`
	replies := []string{requested, requested, `\(nil\)`, erasing, `\["q"\]`, "OK", `\(error\) NOTFOUND[^(]*`, erasing}
	if got := w.redis.Do("EXEC"); !regexp.MustCompile(`^\[` + strings.Join(replies, ", ") + `\]$`).MatchString(got) {
		t.Errorf("got %s", got)
	}

	for _, e := range w.Do(w.Admin, "erase.list", `{}`)["items"].([]any) {
		w.await(e.(map[string]any)["id"].(string))
	}
	w.redis.Check("DBSIZE", "2")
	w.redis.Check("SET p:1 new", "OK")
	w.wantDoc("log.md", 0, want.String())
	w.wantDoc("log.md", 203, want.String()[:strings.Index(want.String(), "john 204")])
}

func TestARefusedRequestIsErasedFromTheTrailByItsTag(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.applyContract()
	w.WantError(w.Agent("olga", "observer"), "memory.stash", `{"key":"Zebra","value":1,"subjects":["jane"]}`, "denied", "")
	w.WantError(w.ann, "doc.write", `{"path":"closed/Zebra.md","content":"x","subjects":["jane"]}`, "denied", "")
	w.WantTrail(`{"subject":"jane"}`, `[{"outcome":"denied"},{"outcome":"denied"}]`)
	w.await(w.erase(`"subject":"jane"`))
	if trail := w.trail(); strings.Contains(trail, "Zebra") {
		t.Errorf("the trail keeps the name: %s", trail)
	}
}
