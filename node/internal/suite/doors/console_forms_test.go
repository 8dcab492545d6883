package doors_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"folkmoot/node/internal/catalog"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/redis/redistest"
)

const consolePages = "../../door/console/pages/"

// consoleForm is one place to which a form of a template posts.
type consoleForm struct{ file, action, source string }

func (f consoleForm) name() string { return f.file + " " + f.action }

func readText(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// consoleForms finds the forms that change something, other than those that sign in or out, or pass another on.
func consoleForms(t *testing.T) (all []consoleForm) {
	paths, _ := filepath.Glob(consolePages + "*.html")
	for _, path := range paths {
		file := filepath.Base(path)
		for _, source := range forms.FindAllString(readText(t, path), -1) {
			if !strings.Contains(source, `method="post"`) || slices.Contains([]string{"layout.html", "sign-in.html", "confirm.html"}, file) {
				continue
			}
			actions := action.FindAllStringSubmatch(source, -1)
			if actions == nil {
				t.Errorf("%s has a form with no action", file)
			}
			for _, found := range actions {
				all = append(all, consoleForm{file, found[1], source})
			}
		}
	}
	return all
}

var guardComesFirst = regexp.MustCompile(`^<form [^>]*>\s*\{\{template "guard"`)

func TestEveryFormHasItsGuardVersionNoticeAndCase(t *testing.T) {
	t.Parallel()
	rows, notices, cases := catalog.New(), readText(t, consolePages+"notices.txt"), readText(t, "testdata/form_cases.js")
	all := consoleForms(t)
	if want := strings.Count(cases, `.html /`); len(all) != want {
		t.Errorf("the templates have %d forms, and testdata/form_cases.js has %d cases", len(all), want)
	}
	for _, form := range all {
		if !strings.Contains(cases, `"`+form.name()+`":`) {
			t.Errorf("%s has no case in testdata/form_cases.js", form.name())
		}
		if !guardComesFirst.MatchString(form.source) {
			t.Errorf("%s does not start with the guard, so Enter would send it", form.name())
		}
		operation, _, _ := strings.Cut(strings.TrimPrefix(form.action, "/do/"), "?")
		row := rows.Row(operation)
		if row == nil {
			continue
		}
		if !strings.Contains(notices, `{{define "`+operation+`"}}`) {
			t.Errorf("%s has no wording in notices.txt", form.name())
		}
		guarded := slices.ContainsFunc(row.Native.Input, func(f op.Field) bool { return f.Name == "if_seen" })
		if guarded != strings.Contains(form.source, `{{template "seen" `) {
			t.Errorf("%s must carry a version if, and only if, its operation takes if_seen", form.name())
		}
	}
}

// The guard is in the operations, so these go through no page.
func TestEachDecisionIsRefusedOnceWhatWasSeenHasChanged(t *testing.T) {
	t.Parallel()
	m, tokens := startOffice(t)
	tokens["admin"] = m.Admin
	for _, c := range []struct{ who, read, id, other, change, changeInput, decide, input, words string }{
		{"boss", "conflict.show", "con_1", "ann", "conflict.option", `{"id":"con_1","suggestion":"s","reasoning":"r","confidence":0.5,"serves":["x"]}`,
			"conflict.resolve", `"option":"rec_1","reason":"r"`, "(its options)"},
		{"admin", "conflict.show", "con_1", "boss", "conflict.resolve", `{"id":"con_1","option":"rec_2","reason":"r"}`,
			"conflict.resolve", `"option":"rec_1","reason":"r"`, "it is now settled for rec_2, by boss"},
		{"admin", "pattern.get", "old", "val", "pattern.promote", `{"id":"old"}`, "pattern.deprecate", `"reason":"r"`, "(its content, revision)"},
		{"boss", "proposal.show", "prop_1", "boss", "doc.write", `{"path":"goals.md","content":"new"}`, "proposal.reject", `"reason":"r"`, "(its target)"},
		{"boss", "task.show", "task_1", "ann", "task.retry", `{"id":"task_1"}`, "task.cancel", `"reason":"r"`, "it is now pending"},
	} {
		seen := func() string {
			return fmt.Sprintf(`{"id":%q,"if_seen":%q,%s}`, c.id, m.Do(tokens[c.who], c.read, fields("id", c.id))["seen"], c.input)
		}
		stale := seen()
		m.Do(tokens[c.other], c.change, c.changeInput)
		m.WantError(tokens[c.who], c.decide, stale, "conflict", c.words)
		if c.who == "admin" || c.read != "conflict.show" { // the next case needs the conflict unsettled
			m.Do(tokens[c.who], c.decide, seen())
		}
	}
}

func TestOneHumanDecisionSettlesAConflictAndItsNoticeSaysWhatHappened(t *testing.T) {
	t.Parallel()
	m, tokens := startOffice(t)
	boss := signIn(t, m, tokens["boss"])
	open := func(who string) (id string) {
		var sides []any
		for _, author := range []string{"ann", who} {
			sides = append(sides, m.Do(tokens[author], "recommendation.add",
				fields("session", "s", "suggestion", "By "+author, "reasoning", "r", "confidence", 0.5, "interests", []string{author}))["id"])
		}
		return m.Do(tokens["ann"], "conflict.open", fields("between", sides, "context", "high_stakes"))["id"].(string)
	}
	boss.press(boss.get("/conflicts/"+open("clerk")), "Resolve", "option=rec_3&reason=safer").want(200, "con_2 is settled for rec_3.")
	m.Want(m.Admin, "conflict.show", `{"id":"con_2"}`, `{"state":"decided","chosen":"rec_3","reason":"safer","override":null}`)

	// The author of a side may only escalate it, and is offered nothing else.
	page := boss.get("/conflicts/"+open("boss")).want(200, "What the rules give", `!value="rec_6"`)
	boss.press(page, "Resolve", "option=rec_6&reason=mine").want(200, "con_3 is not settled: it is escalated", "!>Resolve<")
}

func TestASlipIsNotFinal(t *testing.T) {
	t.Parallel()
	m, tokens := startOffice(t)
	m.WantError(tokens["boss"], "escalation.settle", `{"id":"esc_1","answer":" "}`, "invalid", "needs an answer")

	admin := signIn(t, m, m.Admin)
	m.Do(m.Admin, "identity.update", `{"name":"ann","tier":"steward","reason":"on call"}`)
	admin.get("/trust/ann").want(200, "Too little evidence", "!/do/identity.update")
	m.Want(m.Admin, "identity.update", `{"name":"ann","disabled":true}`, `{"reason":"on call"}`)
	admin.press(admin.get("/identities?edit=ann"), "Enable", "reason=back").want(200, "ann is enabled")
	m.Want(m.Admin, "identity.list", `{"name":"ann"}`, `{"items":[{"reason":"back","tier":"steward"}]}`)

	// A form that is sent twice, as by a double click with scripts off, is done once.
	inbox := signIn(t, m, tokens["boss"])
	page := inbox.get("/")
	for range 2 {
		inbox.press(page, "Send", "body=Thanks").want(200, "Sent to clerk.")
	}
	m.Want(tokens["clerk"], "mail.inbox", "", `{"items":[{"body":"Thanks"}]}`)
}

func TestAGateCardShowsValuesAndThatChangesAreHidden(t *testing.T) {
	t.Parallel()
	m, tokens := startOffice(t)
	m.Do(m.Admin, "contract.apply", fields("content", `roles:
 boss: {human: true, reads: [plan.md, "key:open:*"]}
 clerk: {decider: boss, writes: [plan.md, pay.md, "key:open:*"], gates: [review]}`))
	m.Do(tokens["boss"], "gate.reject", `{"run":"run_1","gate":"review","reason":"Give the dose"}`)
	m.Do(tokens["clerk"], "doc.write", `{"path":"pay.md","content":"a raise for me"}`)
	clerk := redistest.Dial(t, m.RedisAddr())
	clerk.Check("AUTH "+tokens["clerk"], "OK")
	clerk.Check("SET open:dose 5mg", "OK")
	m.Do(tokens["clerk"], "gate.request", `{"run":"run_1","gate":"review"}`)

	boss, admin := signIn(t, m, tokens["boss"]), signIn(t, m, m.Admin)
	boss.get("/").want(200, "1 change that you may not read", "5mg", "Give the dose", "unchanged since", ">Send back<", "!>Release<", "!pay.md")
	boss.do("gate.approve", "run=run_1&gate=review").want(403, "cannot read")
	admin.press(admin.get("/").want(200, "a raise for me", "5mg"), "Release", "").want(200, "run_1 has passed")
}
