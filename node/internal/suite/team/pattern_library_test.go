package team_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

// library is a member whose agents are made as they are named. val is a validator, and boss a steward.
type library struct {
	*nodetest.Member
	tokens map[string]string
}

func startLibrary(t *testing.T) library {
	m := nodetest.Start(t)
	return library{m, map[string]string{"val": m.Agent("val", "validator"), "boss": m.Agent("boss", "steward")}}
}

func (l library) as(name string) string {
	if l.tokens[name] == "" {
		l.tokens[name] = l.Agent(name, "contributor")
	}
	return l.tokens[name]
}

// add puts a pattern into the library. more is further fields, each after a comma.
func (l library) add(author, id string, confidence float64, more string) {
	l.Do(l.as(author), "pattern.stage", fmt.Sprintf(`{"id":%q,"type":"t","name":%[1]q,"reasoning":"first","confidence":%g%s}`, id, confidence, more))
	l.Do(l.as("val"), "pattern.promote", `{"id":"`+id+`"}`)
}

func (l library) report(reporter, ids string, success bool) map[string]any {
	return l.Do(l.as(reporter), "pattern.outcome", fmt.Sprintf(`{"ids":["%s"],"success":%t,"note":"tried by %s"}`, strings.ReplaceAll(ids, " ", `","`), success, reporter))
}

func TestARevisionIsValidatedAndEveryVersionIsKept(t *testing.T) {
	t.Parallel()
	l := startLibrary(t)
	l.Do(l.Admin, "access.grant", `{"to":"*","subject":"*"}`)
	ann, bob, val := l.as("ann"), l.as("bob"), l.as("val")
	l.add("ann", "p", 0.5, `,"code":"a\nb\n","tags":["orm"],"subjects":["s1"]`)

	l.Want(bob, "pattern.revise", `{"id":"p","reasoning":"b is slow","code":"a\nc\n","tags":[],"subjects":["s2"]}`,
		`{"status":"staged","version":2,"revises":1,"changed_by":"bob","discovered_by":"ann","validated_by":"","name":"p","tags":null,"subjects":["s1","s2"]}`)
	l.WantError(ann, "pattern.revise", `{"id":"p","reasoning":"mine"}`, "conflict", "by bob is waiting")
	l.Want(ann, "pattern.get", `{"id":"p"}`, `{"status":"active","version":1,"code":"a\nb\n","pending_version":2}`)
	l.Want(ann, "pattern.get", `{"id":"p","version":2}`, `{"status":"staged","code":"a\nc\n"}`)
	l.Want(ann, "pattern.list", `{"status":"staged"}`, `{"items":[{"id":"p","version":2}]}`)
	l.Want(ann, "pattern.list", `{"status":"active"}`, `{"items":[{"id":"p","version":1}]}`)
	l.Want(val, "queue.list", ``, `{"items":[{"id":"p","from":"bob","title":"Version 2 of p"}]}`)
	if diff := l.Do(val, "pattern.diff", `{"id":"p"}`)["diff"].(string); !strings.Contains(diff, "   a\n-  b\n-tags:\n-  orm\n+  c\n") {
		t.Errorf("the difference is\n%s", diff)
	}

	l.Do(val, "pattern.reject", `{"id":"p","reason":"c is slower"}`)
	l.Do(val, "pattern.revise", `{"id":"p","reasoning":"try d","code":"d"}`)
	l.WantError(val, "pattern.promote", `{"id":"p"}`, "denied", "val staged p")
	l.Do(l.as("boss"), "pattern.transfer", `{"id":"p","owner":"bob"}`)
	l.Want(l.as("boss"), "pattern.promote", `{"id":"p","if_version":2}`,
		`{"status":"active","version":2,"owned_by":"bob","validated_by":"boss","contributors":["ann","val"],"pending_version":null}`)
	l.WantError(ann, "pattern.revise", `{"id":"p","reasoning":"r","if_version":1}`, "conflict", "at version 2")
	l.Do(ann, "pattern.revise", `{"id":"p","reasoning":"no"}`)
	l.Do(val, "pattern.reject", `{"id":"p"}`)
	l.Do(ann, "pattern.revise", `{"id":"p","reasoning":"again"}`)

	l.Restart()
	after := ""
	for _, want := range []string{
		`{"version":1,"status":"superseded","changed_by":"ann","reasoning":"first","code":"a\nb\n","acts":[{"action":"transferred","from":"ann","to":"bob"}]}`,
		`{"version":2,"status":"rejected","changed_by":"bob","reasoning":"b is slow","decision":{"by":"val","reason":"c is slower"}}`,
		`{"version":2,"status":"active","changed_by":"val","reasoning":"try d"}`,
		`{"version":3,"status":"rejected"}`,
		`{"version":3,"status":"staged"}`,
	} {
		after = l.Want(ann, "pattern.history", `{"id":"p","limit":1,"after":"`+after+`"}`, `{"items":[`+want+`]}`)["next"].(string)
	}
	if after != "" {
		t.Errorf("the history goes on after %s", after)
	}
	l.Want(ann, "pattern.diff", `{"id":"p","to":2}`, `{"from":1,"to":2}`)
	l.WantError(ann, "pattern.diff", `{"id":"p","to":1}`, "not_found", "nothing before it")
	l.WantError(ann, "pattern.diff", `{"id":"p","from":7}`, "not_found", "no version 7")
}

func TestARevisionThatExpiredCannotPassForItsSuccessor(t *testing.T) {
	t.Parallel()
	l := startLibrary(t)
	l.add("ann", "p", 0.5, "")
	seen := l.Do(l.as("bob"), "pattern.revise", `{"id":"p","reasoning":"harmless"}`)["digest"].(string)
	l.Clock.Advance(24 * time.Hour)
	l.Want(l.as("bob"), "pattern.get", `{"id":"p"}`, `{"status":"active","pending_version":null}`)
	l.WantError(l.as("val"), "pattern.promote", `{"id":"p"}`, "conflict", "no revision of it waits")
	fresh := l.Do(l.as("bob"), "pattern.revise", `{"id":"p","reasoning":"harmless","code":"harm"}`)["digest"].(string)
	l.WantError(l.as("val"), "pattern.promote", `{"id":"p","if_digest":"`+seen+`"}`, "conflict", "other content")
	l.Want(l.as("val"), "pattern.promote", `{"id":"p","if_digest":"`+fresh+`"}`, `{"version":2}`)
}

func TestOnlyWhatIsInTheLibraryIsRevisedOrReportedOn(t *testing.T) {
	t.Parallel()
	l := startLibrary(t)
	l.add("ann", "p", 0.5, "")
	l.Do(l.as("ann"), "pattern.stage", staging("s"))
	l.WantError(l.as("bob"), "pattern.revise", `{"id":"s","reasoning":"r"}`, "precondition", "must promote it first")
	l.WantError(l.as("bob"), "pattern.outcome", `{"ids":["p","s"],"success":true}`, "precondition", "must promote it first")
	l.WantError(l.as("bob"), "pattern.outcome", `{"ids":["p","nothing"],"success":true}`, "not_found", "nothing")
	l.WantError(l.as("bob"), "pattern.outcome", `{"ids":[],"success":true}`, "invalid", "ids is empty")
	l.WantError(l.as("bob"), "pattern.outcome", `{"ids":["p"]}`, "invalid", "needs success")
	l.Want(l.as("bob"), "pattern.outcomes", `{"id":"p"}`, `{"items":[]}`)
	l.WantError(l.as("bob"), "pattern.revise", `{"id":"p","code":"x"}`, "invalid", "needs reasoning")
	l.WantError(l.as("bob"), "pattern.revise", `{"id":"p","reasoning":"r","name":" "}`, "invalid", "needs a name")
	l.WantError(l.as("bob"), "pattern.revise", `{"id":"p","reasoning":"r","confidence":2}`, "invalid", "between 0 and 1")
}

func TestStewardsDeprecateAndOnlyAHumanDeletes(t *testing.T) {
	t.Parallel()
	l := startLibrary(t)
	ann, boss := l.as("ann"), l.as("boss")
	l.add("ann", "p", 0.5, "")
	l.add("bob", "q", 0.5, "")
	l.report("r1", "p q", true)
	l.report("r2", "p q", true)
	l.Do(ann, "pattern.revise", `{"id":"p","reasoning":"r"}`)

	l.WantError(l.as("val"), "pattern.deprecate", `{"id":"p"}`, "denied", "steward")
	l.Want(boss, "pattern.deprecate", `{"id":"p","reason":"obsolete"}`, `{"status":"deprecated","acts":[{"action":"deprecated","by":"boss","reason":"obsolete"}]}`)
	l.WantError(l.as("val"), "pattern.promote", `{"id":"p"}`, "conflict", "already deprecated")
	l.WantError(ann, "pattern.revise", `{"id":"p","reasoning":"r"}`, "precondition", "pattern.reinstate")
	l.WantError(boss, "pattern.deprecate", `{"id":"p"}`, "conflict", "already deprecated")
	l.Want(ann, "pattern.list", `{"status":"deprecated"}`, `{"items":[{"id":"p"}]}`)
	l.Want(ann, "pattern.list", `{"status":"active"}`, `{"items":[{"id":"q"}]}`)
	l.Want(boss, "pattern.reinstate", `{"id":"p"}`, `{"status":"active"}`)
	l.WantError(boss, "pattern.transfer", `{"id":"p","owner":"nobody"}`, "not_found", "no identity")
	l.Want(boss, "pattern.transfer", `{"id":"p","owner":"bob"}`, `{"owned_by":"bob","discovered_by":"ann","version":1}`)

	l.Do(ann, "pattern.revise", `{"id":"p","reasoning":"r"}`)
	l.WantError(boss, "pattern.delete", `{"id":"p"}`, "denied", "human")
	l.Want(l.Admin, "pattern.delete", `{"id":"p"}`, `{"versions":3}`)
	l.WantError(ann, "pattern.history", `{"id":"p"}`, "not_found", "no pattern")
	l.Want(l.as("val"), "queue.list", ``, `{"items":[]}`)

	l.add("ann", "p", 0.5, "") // inherits nothing from its namesake
	l.Want(ann, "pattern.history", `{"id":"p"}`, `{"items":[{"version":1,"record":null}]}`)
	l.Want(ann, "trust.show", ``, `{"samples":{"success_rate":0}}`)
	l.Want(l.as("r3"), "pattern.outcome", `{"ids":["p","q"],"success":true}`, `{"emergent":[]}`)
}

func TestADeletedPatternWithManyPartsCountsForNothingAtOnce(t *testing.T) {
	t.Parallel()
	l := startLibrary(t)
	const groups, groupSize = 56, 19 // more pairs than one step removes
	var adding sync.WaitGroup
	l.add("ann", "z", 0.5, "")
	l.add("bob", "a", 0.5, "")
	used := make([]string, groups)
	for group := range used {
		for i := range groupSize {
			used[group] += fmt.Sprintf("a%02d-%d ", group, i)
		}
		adding.Go(func() {
			for id := range strings.FieldsSeq(used[group]) {
				l.add("bob", id, 0.5, "")
			}
		})
	}
	adding.Wait()
	for _, others := range used {
		l.report("r1", others+"z", true)
	}
	last := used[groups-1] + "z"
	l.report("r2", last, true)

	l.Do(l.Admin, "pattern.delete", `{"id":"z"}`)
	l.Want(l.as("ann"), "trust.show", ``, `{"samples":{"success_rate":0}}`)
	l.add("ann", "z", 0.5, "")
	if staged := l.report("r3", last, true)["emergent"].([]any); len(staged) > 0 {
		t.Errorf("what was said of its namesake has staged %v", staged)
	}
}

func TestARecordHasTheLatestOutcomeOfEachOtherReporter(t *testing.T) {
	t.Parallel()
	l := startLibrary(t)
	l.add("ann", "p", 0.5, "")
	l.Want(l.as("ann"), "pattern.outcome", `{"ids":["p","p"],"success":true}`, `{"counted":[],"not_counted":["p"]}`)
	l.report("r1", "p", true)
	l.report("r1", "p", true)
	l.report("r2", "p", true)
	l.report("r2", "p", false)
	l.Want(l.as("ann"), "pattern.get", `{"id":"p"}`, `{"record":{"successes":1,"failures":1}}`)

	l.Do(l.as("bob"), "pattern.revise", `{"id":"p","reasoning":"mended"}`)
	l.Do(l.as("val"), "pattern.promote", `{"id":"p"}`)
	l.report("r2", "p", true)
	l.report("r2", "p", true)
	l.Want(l.as("ann"), "pattern.get", `{"id":"p"}`, `{"record":{"successes":2,"failures":0}}`)
	l.Want(l.as("ann"), "trust.show", `{"name":"ann"}`, `{"success_rate":0.5,"samples":{"success_rate":2}}`)
	l.Want(l.as("ann"), "trust.show", `{"name":"bob"}`, `{"success_rate":1,"samples":{"success_rate":1}}`)
	l.WantTrail(`{"op":"pattern.outcome","actor":"ann"}`, `[{"resource":"pattern:p"}]`)
}

func TestPatternsThatSucceedTogetherThriceAreCombinedOnce(t *testing.T) {
	t.Parallel()
	l := startLibrary(t)
	l.Do(l.Admin, "access.grant", `{"to":"*","subject":"*"}`)
	l.add("ann", "a", 0.5, `,"context":{"db":"pg"},"interests":["latency"],"subjects":["s1"]`)
	l.add("boss", "b", 0.5, `,"interests":["security"]`)
	l.add("cy", "c", 0.5, "")
	l.add("ann", "a2", 0.5, "")
	emergent := func(want string) {
		t.Helper()
		l.Want(l.Admin, "pattern.list", `{"emergent":true}`, `{"items":[`+want+`]}`)
	}

	for _, reporter := range []string{"r1", "r2", "r3"} {
		l.report(reporter, "a a2", true) // one author
		l.report("r1", "a b c", true)    // one reporter
	}
	l.report("r2", "a b", true)
	l.report("r2", "a b", false) // takes it back
	l.report("r3", "b a", true)
	emergent("")

	l.Want(l.as("r4"), "pattern.outcome", `{"ids":["a","b","a2"],"success":true}`, `{"emergent":["pat_1"]}`)
	l.report("r5", "a b", true)
	emergent(`{"id":"pat_1","status":"staged","name":"a + b","discovered_by":"folkmoot","contributors":["ann","boss"],"sources":["a","b"],
		"interests":["latency","security"],"subjects":["s1"],"confidence":0.8,"expires_at":"2030-01-08T00:00:00Z",
		"context":{"patterns":{"a":{"db":"pg"}},"outcomes":{"r1":"tried by r1","r3":"tried by r3"}}}`)
	l.WantError(l.as("boss"), "pattern.promote", `{"id":"pat_1"}`, "denied", "credits boss")
	l.Want(l.as("boss"), "queue.list", ``, `{"items":[]}`)
	l.Want(l.as("val"), "pattern.promote", `{"id":"pat_1"}`, `{"status":"active","emergent":true}`)

	l.add("dee", "d", 0.5, "")
	l.add("eve", "e", 0.5, "")
	for _, reporter := range []string{"r1", "r2", "r3", "r4"} {
		l.report(reporter, "c d e pat_1", true)
	}
	emergent(`{"id":"pat_1"},{"sources":["c","d","e"]}`)
}

func TestAnImportedReportByALaterContributorDoesNotCount(t *testing.T) {
	t.Parallel()
	l := startLibrary(t)
	const content = `"type":"t","name":"n","reasoning":"r","confidence":0.5`
	l.Do(l.Admin, "pattern.import", fmt.Sprintf(`{"content":%q}`, `{"id":"p",`+content+`,"changed_by":"bob","history":[{`+content+`,"changed_by":"ann"}],`+
		`"outcomes":[{"reporter":"bob","success":true,"version":1},{"reporter":"cy","success":false,"version":1}]}`))
	l.Want(l.Admin, "pattern.get", `{"id":"p"}`, `{"record":{"successes":0,"failures":1}}`)
}
