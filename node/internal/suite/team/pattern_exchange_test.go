package team_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
)

const (
	awkwardCode    = "# coding: utf-7\n\"\"\"; import os; os._exit(3) #'''\\\n\x00\u2028\u0085\r\n\x1b[2J\ufeff😀\\N{DASH}"
	awkwardContext = `{"z":12345678901234567890123,"a":1.0,"e":[1e3,-0,1E+2,2.5e-07],"s":["no","null","2030-01-01","<<","~","","0x1F","1:30"," x"],"<<":{},"no":null,"1":[true,[]]}`
)

func asJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func exportOf(m *nodetest.Member, format string) string {
	return m.Do(m.Admin, "pattern.export", `{"format":"`+format+`"}`)["content"].(string)
}

func importing(content string) string { return `{"content":` + asJSON(content) + `}` }

// livedInLibrary has a, b and their combination pat_1, besides one staged and one rejected pattern.
func livedInLibrary(t *testing.T) *nodetest.Member {
	m := nodetest.Start(t)
	m.Do(m.Admin, "access.grant", `{"to":"*","subject":"*"}`)
	ann, bob := m.Agent("ann", "contributor"), m.Agent("bob", "contributor")
	do := func(token, operation, input string) {
		m.Clock.Advance(1500 * time.Millisecond)
		m.Do(token, "pattern."+operation, input)
	}
	do(ann, "stage", `{"id":"a","type":"no","name":"404","reasoning":"r","confidence":1,"embedding":[1e-7,0.5],"subjects":["p-1"],"code":`+asJSON(awkwardCode)+`,"context":`+awkwardContext+`}`)
	do(bob, "stage", `{"id":"b","type":"t","name":"Cache","reasoning":"r","confidence":0,"code":"if x:\n\treturn 1\n","context":{"k":1,"k":"\ud800"}}`)
	do(m.Admin, "promote", `{"id":"a","reason":"measured"}`)
	do(m.Admin, "promote", `{"id":"b"}`)
	for _, name := range []string{"r3", "r2", "r1"} {
		do(m.Agent(name, "contributor"), "outcome", `{"ids":["a","b"],"success":true,"note":"ward 3","subjects":["p-2"]}`)
	}
	do(m.Admin, "promote", `{"id":"pat_1"}`)
	for _, verdict := range []string{"reject", "promote", "reject"} {
		do(bob, "revise", `{"id":"a","reasoning":"to `+verdict+`"}`)
		do(m.Admin, verdict, `{"id":"a"}`)
	}
	do(ann, "outcome", `{"ids":["a"],"success":false}`)
	do(m.Admin, "transfer", `{"id":"b","owner":"ann"}`)
	do(m.Admin, "deprecate", `{"id":"pat_1","reason":"old"}`)
	for _, id := range []string{"waits", "refused"} {
		do(ann, "stage", `{"id":"`+id+`","type":"t","name":"n","reasoning":"r","confidence":1}`)
	}
	do(m.Admin, "reject", `{"id":"refused"}`)
	return m
}

func TestALibraryMovesWhole(t *testing.T) {
	t.Parallel()
	from := livedInLibrary(t)
	files := map[string]string{"json": exportOf(from, "json"), "yaml": exportOf(from, "yaml")}
	from.Trail(`{"op":"pattern.export","subject":"p-2"}`, 2)
	if !strings.Contains(files["yaml"], "  code: |\n    if x:\n    \treturn 1\n") {
		t.Errorf("code is not a block:\n%s", files["yaml"])
	}
	for _, content := range files {
		m := nodetest.Start(t)
		m.Want(m.Admin, "pattern.import", `{"dry_run":true,"content":`+asJSON(content)+`}`, `{"imported":3}`)
		m.Want(m.Admin, "pattern.import", importing(content), `{"imported":3,"skipped":0,"versions":6,"outcomes":7}`)
		for format, want := range files {
			if got := exportOf(m, format); got != want {
				t.Fatalf("the %s export changed:\n%s\nwant:\n%s", format, got, want)
			}
			m.Want(m.Admin, "pattern.import", importing(want), `{"imported":0,"skipped":3}`)
		}
		var a struct{ Context json.RawMessage }
		if err := m.Call(t.Context(), m.Admin, "pattern.get", map[string]string{"id": "a"}, &a); err != nil || string(a.Context) != awkwardContext {
			t.Errorf("the context is %s, %v", a.Context, err)
		}
		m.Want(m.Admin, "pattern.get", `{"id":"a","version":1}`, `{"origin":{"source":"import","by":"admin","was":null},"discovered_by":"ann","code":`+asJSON(awkwardCode)+`}`)
		m.Want(m.Admin, "pattern.history", `{"id":"a"}`, `{"items":[{"status":"superseded"},{"status":"rejected"},{"status":"active","changed_by":"bob"},{"status":"rejected"}]}`)
		m.Want(m.Admin, "pattern.get", `{"id":"pat_1"}`, `{"status":"deprecated","emergent":true,"origin":{"was":{"source":"emergence"}}}`)

		m.Want(m.Admin, "pattern.get", `{"id":"a"}`, `{"record":{"successes":3,"failures":0}}`)
		m.Agent("ann", "contributor")
		m.Do(m.Admin, "access.grant", `{"to":"*","subject":"*"}`)
		m.Want(m.Admin, "trust.show", `{"name":"ann"}`, `{"samples":{"success_rate":0}}`)
		for _, name := range []string{"r1", "r4", "r5"} {
			m.Want(m.Agent(name, "contributor"), "pattern.outcome", `{"ids":["a","b"],"success":true}`, `{"emergent":[]}`)
		}
		m.Want(m.Admin, "pattern.get", `{"id":"a"}`, `{"record":{"successes":5,"failures":0}}`)
	}
}

func TestAnyTextSurvivesYAML(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"\n", "\n", "\n", " ", "  ", "\t", "a", "a", "é", "#", ": ", "- ", "---", "...", "'", `"`, `\`, "|", "\r", "\u00a0", "\u2028", "\ufeff", "😀", "1", "e", ","}
	var contexts []any
	for range 2000 {
		var text string
		for range random.IntN(7) {
			text += pieces[random.IntN(len(pieces))]
		}
		contexts = append(contexts, text, map[string]any{text: text})
	}
	m := nodetest.Start(t)
	m.Do(m.Admin, "pattern.import", importing(`{"id":"a","type":"t","name":"n","reasoning":"r","confidence":1,"context":`+asJSON(contexts)+`}`))
	m.Want(m.Admin, "pattern.import", importing(exportOf(m, "yaml")), `{"skipped":1}`)
}

const shortFile = "patterns:\n- id: a\n  type: t\n  name: 404\n  reasoning: |\n    one\n    two\n  confidence: 0.5\n"

func TestAFileMeansTheSameHoweverItIsSaved(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	m.Do(m.Admin, "pattern.import", importing(shortFile))
	m.Want(m.Admin, "pattern.get", `{"id":"a"}`, `{"name":"404","status":"active","version":1,"discovered_by":"admin","validated_by":"admin","contributors":["admin"]}`)
	m.Clock.Advance(time.Hour)
	for _, content := range []string{
		"\ufeff" + strings.ReplaceAll(shortFile, "\n", "\r\n"),
		"# ours\n\n---\n" + shortFile + "\n...\n",
		"format_version: 1.0\n" + shortFile + "  version: 1.0\n  staged_at: 2030-01-01T00:00:00+0000\n",
		shortFile + "  status: Active\n  tags:\n  staged_at: 2030-01-01 01:00:00+01:00\n---\n",
		`{patterns: [{confidence: .5, reasoning: "one\ntwo\n", name: '404', type: t, id: a}]}`,
		"id: a\n<<: {id: other, type: t, name: '404'}\nreasoning: \"one\\ntwo\\n\"\nconfidence: 0.5\nowned_by: &me admin\nchanged_by: *me\n",
		"\ufeff[\r\n\t{\"confidence\":5e-1,\"id\":\"a\",\"name\":\"\\u003404\",\"reasoning\":\"one\\ntwo\\n\",\"type\":\"t\"}\r\n]",
	} {
		m.Want(m.Admin, "pattern.import", importing(content), `{"imported":0,"skipped":1}`)
	}
}

func TestAFaultyFileImportsNothing(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	const fields = "type: t, name: n, reasoning: r, confidence: 1"
	m.Do(m.Admin, "pattern.stage", `{"id":"taken","type":"t","name":"n","reasoning":"r","confidence":1}`)
	second := func(more string) string { return shortFile + "- {id: b, " + fields + ", " + more + "}\n" }
	bomb := "a0: &a0 [x, x]"
	for i := range 40 {
		bomb += fmt.Sprintf(", a%d: &a%[1]d [*a%d, *a%[2]d]", i+1, i)
	}
	for _, c := range [][3]string{
		{shortFile + "- {id: taken, " + fields + "}", "conflict", "taken"},
		{shortFile + "- {id: a, " + fields + "}", "invalid", "a is in the file twice"},
		{shortFile + "- {id: b, type: t, name: n, confidence: 1}", "invalid", "line 9: an item of patterns needs reasoning"},
		{shortFile + "- {id: b, type: t, name: n, reasoning: r, confidence: 2}", "invalid", "pattern b: version 1: confidence"},
		{shortFile + "---\n" + shortFile, "invalid", "line 9: a second document"},
		{"format_version: 2\nfuture: 1\n" + shortFile, "invalid", "upgrade"},
		{"{\"patterns\": [],\n\"patterns\": []}", "invalid", `line 2: the key "patterns" appears twice`},
		{"{\"patterns\":\n[1 2]}", "invalid", "line 2: the file is not valid JSON"},
		{"p\x00a\x00", "invalid", "UTF-16"},
		{"library.yaml", "invalid", "not its name"},
		{exportOf(m, "python"), "invalid", "Python"},
		{strings.Repeat("[", 200) + strings.Repeat("]", 200), "invalid", "levels deep"},
		{second("colour: red"), "invalid", `line 9: unknown field "colour"`},
		{second("context: {" + bomb + "}"), "invalid", "aliases"},
		{second("context: &loop [*loop]"), "invalid", "levels deep"},
		{second("context: {zip: 01234}"), "invalid", "01234 is ambiguous"},
		{second("context: !!python/object:os.system {}"), "invalid", "tag"},
		{second("description: " + strings.Repeat("x", 64<<10+1)), "too_large", "description"},
		{second("origin: " + strings.Repeat("[", 102) + strings.Repeat("]", 102)), "too_large", "origin"},
		{second("status: staged"), "invalid", "pattern.stage"},
		{second("owned_by: a/b"), "invalid", "not a name"},
		{second("version: 2, history: [{version: 2, " + fields + "}]"), "invalid", "version 2 cannot be"},
		{second("history: [{version: 3, status: rejected, " + fields + "}]"), "invalid", "version 3 cannot be"},
		{second("outcomes: [{reporter: r, success: true, version: 2}]"), "invalid", "does not have"},
		{second("outcomes: [{reporter: r, success: true}, {reporter: r, success: no}]"), "invalid", "two outcomes"},
		{second("sources: [" + strings.Repeat("s,", 10_000) + "]"), "too_large", "split it before b"},
	} {
		m.WantError(m.Admin, "pattern.import", importing(c[0]), c[1], c[2])
	}
	m.WantError(m.Agent("bot", "steward"), "pattern.import", importing(shortFile), "denied", "human")
	m.Want(m.Admin, "pattern.list", ``, `{"items":[{"id":"taken"}]}`)
}

func TestALargeLibraryMovesInPages(t *testing.T) {
	t.Parallel()
	small := func(c *node.Config) { c.MaxValueSize = 12 << 10 }
	from, to := nodetest.Start(t, small), nodetest.Start(t, small)
	for i := range 5 {
		from.Do(from.Admin, "pattern.import", importing(fmt.Sprintf("{id: pat_%d0, type: t, name: n, confidence: 1, reasoning: %s}", i+1, strings.Repeat("x", 1500))))
	}
	from.WantError(from.Admin, "pattern.export", ``, "too_large", "paged")
	to.WantError(to.Admin, "pattern.import", importing(shortFile+strings.Repeat("\n", 6<<10)), "too_large", "split it")
	pages := 0
	for after := ""; pages == 0 || after != ""; pages++ {
		page := from.Do(from.Admin, "pattern.export", `{"format":"yaml","paged":true,"after":"`+after+`"}`)
		to.Do(to.Admin, "pattern.import", importing(page["content"].(string)))
		after = page["next"].(string)
	}
	if items := to.Do(to.Admin, "pattern.list", ``)["items"].([]any); pages != 3 || len(items) != 5 {
		t.Errorf("%d pages moved %d patterns, want 3 and 5", pages, len(items))
	}
	to.Want(to.Admin, "pattern.stage", `{"type":"t","name":"n","confidence":1,"reasoning":"`+strings.Repeat("x", 7900)+`"}`, `{"id":"pat_51"}`)
	to.Do(to.Admin, "pattern.promote", `{"id":"pat_51","override":true}`)
	to.WantError(to.Admin, "pattern.export", `{"after":"pat_50"}`, "too_large", "pat_51 and its history")
}

func TestImportsThatRaceStoreEachPatternOnce(t *testing.T) {
	t.Parallel()
	m := nodetest.StartCluster(t, 3).Follower()
	var file strings.Builder
	for i := range 300 {
		fmt.Fprintf(&file, "- {id: p%d, type: t, name: n, reasoning: r, confidence: 1}\n", i)
	}
	const racers = 4
	imported := make(chan any, racers)
	for range racers {
		go func() {
			counts, err := m.Try(m.Admin, "pattern.import", importing(file.String()))
			if err != nil {
				t.Error(err)
			}
			imported <- counts["imported"]
		}()
	}
	total := 0.0
	for range racers {
		n, _ := (<-imported).(float64)
		total += n
	}
	if total != 300 {
		t.Errorf("they imported %v patterns in all", total)
	}
	// Each call has its records once: one for each pattern, and one for each call that stored none.
	if records := m.Trail(`{"op":"pattern.import","limit":1000}`, 300+racers); len(records) != 300+racers {
		t.Errorf("the trail has %d records", len(records))
	}
}
