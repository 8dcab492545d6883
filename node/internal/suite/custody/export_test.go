package custody_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/custody/export"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op"
)

func TestEveryFeaturesDataComesBackWhole(t *testing.T) {
	t.Parallel()
	from := furnished(t)
	file := from.export("")
	counts := survey(t, file).Counts
	for _, table := range carried() {
		// A body is in its proposal's line, and only a subject's export has excerpts.
		if counts[table] == 0 && table != "proposal.body" && table != "doc.excerpt" {
			t.Errorf("no record of %s is tested; add one to testdata/after.txt", table)
		}
	}
	for _, token := range from.tokens {
		wantText(t, file, nil, []string{token, fmt.Sprintf("%x", sha256.Sum256([]byte(token)))})
	}
	wantText(t, file, []string{`{"who":"Jane Roe <&>","n":12345678901234567890}`}, []string{"Erased words"})

	// With no lease left to lapse, the two stores hold the same, indexes included.
	from.Do(from.tokens["migration_agent"], "task.fail", `{"id":"task_3","fence":3,"reason":"r"}`)
	from.Do(from.tokens["weekly_agent"], "run.abandon", `{"id":"run_4"}`)
	from.Do(from.tokens["test_agent"], "agent.ctl", `{"session":"ward","agent":"scribe","command":"stop"}`)
	file = from.export("")
	to := from.beside()
	if r := to.load(file, export.Options{}); r.InUse+r.Orphaned != 0 || r.Expired != counts["lock"]+counts["presence"] {
		t.Errorf("%+v", r)
	}
	lapsesOrIsOwn := func(line string) bool {
		return strings.HasPrefix(line, `{"table":"lock"`) || strings.HasPrefix(line, `{"table":"presence"`) || strings.HasPrefix(line, `{"table":"identity","key":"admin"`)
	}
	wantSame(t, slices.DeleteFunc(records(file), lapsesOrIsOwn), slices.DeleteFunc(records(to.export("")), lapsesOrIsOwn))
	if r := to.load(file, export.Options{Again: true}); r.Imported != 0 {
		t.Errorf("a second time: %+v", r)
	}
	was, is := from.redis("admin"), to.redis("admin")
	for _, command := range []string{
		"KEYS *", `MGET own:text "bin\xff" empty`, "PTTL own:text", "PTTL hash", "LRANGE list 0 -1", "LPOS list c", "SMEMBERS set", "HGETALL hash",
		"ZRANGE zset 0 -1 WITHSCORES", "ZSCORE zset a", "PFCOUNT hll", "GEOPOS geo here", "XINFO STREAM stream FULL", "XINFO STREAM bare FULL",
		"XPENDING stream g - + 9 reader", "FCALL seven 0", "FT.SEARCH alias @f:{v}", "SELECT 3", "GET own:text",
	} {
		if before, after := was.Do(command), is.Do(command); before != after || strings.HasPrefix(after, "(error)") {
			t.Errorf("%s gave %s, and now %s", command, before, after)
		}
	}
	wantSame(t, from.stored(), to.stored())
}

// The file was written by the first version that had exports. Never replace it: add another.
func TestAnExportOfTheFirstFormatStillOpensAndWorks(t *testing.T) {
	t.Parallel()
	file, err := os.ReadFile("../../../testdata/format1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	s := startSite(t)
	s.Clock.Advance(survey(t, string(file)).TakenAt.Sub(s.Clock.Now()) + time.Minute/2)
	if r := s.load(string(file), export.Options{}); r.InUse+r.Orphaned != 0 || r.Expired != 4 {
		t.Errorf("%+v", r)
	}
	s.WantError("", "whoami", "", "unauthenticated", "token")
	agent := s.issue("test_agent")
	s.Want(agent, "memory.retrieve", `{"key":"visit"}`, `{"value":{"who":"Jane Roe <&>"}}`)
	s.Want(agent, "pattern.search", `{"query":"sleeps","limit":1}`, `{"items":[{"pattern":{"id":"inject-clock"}}]}`)
	s.Want(s.Admin, "doc.read", `{"path":"notes/jane.md","version":1}`, `{"content":"# Chart\n"}`)
	s.Want(agent, "agent.show", `{"session":"ward"}`, `{"name":"scribe","state":"idle"}`)
	s.Want(s.Admin, "run.show", `{"id":"run_4"}`, `{"state":"lapsed"}`)
	s.WantError(s.issue("docs_agent"), "memory.forget", `{"key":"visit"}`, "denied", "legal hold")

	// A running task is there to be claimed, and no id or fence is given out again.
	s.Want(agent, "task.claim", `{"team":"release_2.4"}`, `{"task":{"id":"task_3"},"fence":4}`)
	s.Do(agent, "task.complete", `{"id":"task_3","fence":4}`)
	s.Want(agent, "task.show", `{"id":"task_4"}`, `{"state":"pending"}`)
	s.Want(agent, "task.add", `{"team":"t","type":"t"}`, `{"id":"task_6"}`)
	s.Want(agent, "lock.acquire", `{"paths":["db/migrations/1"]}`, `{"fence":2}`)
	s.Want(agent, "signal.send", `{"type":"t"}`, `{"id":"4"}`)

	r := s.redis("docs_agent")
	r.Check("TTL own:text", "3570")
	r.Check("SET own:text mine", "(error) NOPERM…")
	s.redis("test_agent").Check("SET own:text still", "OK")
	r.Check("XACK stream g 1-1", "1")
	s.Do(s.Admin, "erase.request", `{"pattern":"p1","reason":"r"}`)
	r.Check("EXISTS empathy:staged:p1", "0")
	s.Clock.Advance(time.Hour)
	s.WantError(agent, "memory.retrieve", `{"key":"visit"}`, "not_found", "")
}

func TestASelectedExportHasThatAndNoMore(t *testing.T) {
	t.Parallel()
	from := furnished(t)
	janes := []string{"Jane Roe <&>", "Jane Roe slept", "Jane Roe left", "Call Jane Roe", "Jane Roe has a cough", "It helped Jane Roe", "Sum up Jane Roe"}
	for request, c := range map[string]struct{ has, lacks []string }{
		`{"subject":"jane"}`:               {append(janes, `"withheld":2`, "bed 1"), []string{"John", "john", "bed 2", "Backfill", `"table":"identity",`, `"table":"key"`}},
		`{"subject":"jane","shared":true}`: {append(janes, "shares with John Doe", "bed 1"), []string{"John Doe slept", "John Doe is awake", "withheld"}},
		`{"agent":"docs_agent"}`:           {[]string{`"table":"identity","key":"docs_agent"`, "shares with", "One in fifty", "Do not"}, []string{"Cache it", "Jane Roe slept"}},
		`{"session":"ward"}`:               {[]string{"Jane Roe slept", "John Doe slept", "WARD", "Write up", `"table":"conflict"`}, []string{"release_2.4", "has a cough"}},
		`{"pattern":"p1"}`:                 {[]string{`"table":"pattern","key":"p1"`, `"table":"key","key":"0/empathy:staged:p1"`}, []string{"canary"}},
		`{"prefix":"own:"}`:                {[]string{`"0/own:text"`, `"3/own:text"`}, []string{"stream", "Jane"}},
	} {
		file := from.export(request)
		wantText(t, file, c.has, c.lacks)
		if request == `{"subject":"jane"}` {
			to := from.beside()
			to.load(file, export.Options{})
			waits := func(line string) bool {
				return strings.HasPrefix(line, `{"table":"agent.request"`) || strings.HasPrefix(line, `{"table":"agent",`) || isExcerpt(line)
			}
			wantSame(t, slices.DeleteFunc(records(file), waits), slices.DeleteFunc(records(to.export(request)), waits))
			to.Want(to.Admin, "doc.read", `{"path":"notes/jane.md"}`, `{"content":"# Chart\nJane Roe has a cough.\n"}`)
			to.WantTrail(`{"subject":"jane","op":"import.apply"}`, `[{"actor":"admin","outcome":"ok"}]`)
		}
	}
	from.WantTrail(`{"op":"export.take","resource":"subject:jane"}`, `[{"actor":"admin"},{"actor":"admin"}]`)
}

func TestASubjectsExportHasTheirOwnLinesOfADocumentAboutOthersToo(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.grantAll()
	write := func(operation, path, content string, subjects ...string) {
		w.Do(w.ann, operation, text(map[string]any{"path": path, "content": content, "subjects": subjects}))
	}
	write("doc.write", "ward.md", "Handover.\n")
	write("doc.append", "ward.md", "warfarin 5 mg", "Bea")
	write("doc.append", "ward.md", "a cough\nslept well", "Al")
	write("doc.append", "ward.md", "share a room", "Al", "Bea")
	write("doc.write", "ward.md", "Handover.\nwarfarin 2 mg\nslept well\nshare a room\n", "Al")
	write("doc.append", "ward.md", "slept well", "al")
	write("doc.write", "quokka.md", "a sprain\n", "Bea")
	write("doc.append", "quokka.md", "visited", "Al")
	write("doc.write", "own.md", "whole\n", "Al")

	s := at(t, w.Member)
	file := s.export(`{"subject":"AL"}`)
	wantText(t, file, []string{`"key":"own.md"`, `"withheld":2`}, []string{"Bea", "warfarin", "room", "sprain", "quokka", "Handover"})
	line := func(text string, version int) string {
		return fmt.Sprintf(`{"text":%q,"version":%d,"updated_at":%q,"updated_by":"ann"}`, text, version, nodetest.Epoch.Format(time.RFC3339))
	}
	const start = `{"table":"doc.excerpt","key":"AL","labels":["subject:AL"],"value":`
	wantSame(t, []string{
		fmt.Sprintf(start+`{"lines":[%s]}}`+"\n", line("visited", 2)),
		fmt.Sprintf(start+`{"path":"ward.md","lines":[%s,%[1]s],"earlier":[%s],"withheld":2}}`+"\n", line("slept well", 3), line("a cough", 3)),
	}, slices.DeleteFunc(records(file), func(record string) bool { return !isExcerpt(record) }))
	wantText(t, s.export(`{"subject":"Al","shared":true}`)+s.export(""), nil, []string{"doc.excerpt"})

	to := s.beside()
	to.load(file, export.Options{})
	to.Want(to.Admin, "doc.list", `{}`, `{"items":[{"path":"own.md"}]}`)
}

func isExcerpt(record string) bool { return strings.HasPrefix(record, `{"table":"doc.excerpt"`) }

func TestOnlyAHumanStewardExportsOrImports(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	file := s.export("")
	for _, token := range []string{s.Agent("robot", "steward"), s.Human("val", "validator")} {
		_, err := s.post(token, "export", nil)
		wantError(t, err, op.KindDenied)
		_, err = send(file, func(body []byte) ([]byte, error) { return s.post(token, "import", body) }, export.Options{})
		wantError(t, err, op.KindDenied)
		for _, do := range []string{"check", "apply"} {
			_, err = s.post(token, "import", []byte(`{"do":"`+do+`"}`))
			wantError(t, err, op.KindDenied, "import."+do)
		}
	}
	s.WantTrail(`{"op":"export.take"}`, `[{"actor":"admin","outcome":"ok"},{"actor":"robot","outcome":"denied"},{"actor":"val","outcome":"denied"}]`)
	s.WantTrail(`{"op":"import.apply"}`, `[{"outcome":"denied"},{"outcome":"denied"}]`)

	// An unset variable must not turn into an export of everything.
	for _, request := range []string{`{"agent":""}`, `{"subject":""}`, `{"subject":null}`, `{"agent":"a","session":"s"}`, `{"shared":true}`, `{"subjects":"x"}`} {
		_, err := s.post(s.Admin, "export", []byte(request))
		wantError(t, err, op.KindInvalid)
	}
}

func TestBulkAnExportIsOneStateAndHeedsErasures(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	r := s.redis("admin")
	// More than the sockets between can hold, so the member is still writing when the test goes on.
	r.Check(`EVAL "for i=1,16 do redis.call('SET','a:'..i,string.rep('x',1048576)) end" 0`, "(nil)")
	r.Check("SET z before", "OK")
	rest := func(meanwhile func()) (string, error) {
		body, err := s.open(s.Admin, "export", nil)
		if err != nil {
			t.Fatal(err)
		}
		defer body.Close()
		meanwhile()
		file, err := io.ReadAll(body)
		return string(file), err
	}
	file, err := rest(func() { r.Check("SET z after", "OK") })
	if wantText(t, file, []string{`"string":"before"`, `{"records":`}, nil); err != nil {
		t.Error(err)
	}
	file, err = rest(func() { s.Do(s.Admin, "erase.request", `{"prefix":"z","reason":"r"}`) })
	if wantText(t, file, nil, []string{`"0/z"`, `{"records":`}); err == nil {
		t.Error("the export went on after an erasure")
	}

	for part := range 20 { // each far within a script's time
		r.Check(fmt.Sprintf(`EVAL "for i=1,500 do redis.call('SET','p:%d:'..i,'hidden') end" 0`, part), "(nil)")
	}
	s.Do(s.Admin, "erase.request", `{"prefix":"p:","reason":"r"}`)
	wantText(t, s.export(`{"prefix":"p:","wait":"30s"}`), []string{`{"records":0`}, []string{"hidden"})
}
