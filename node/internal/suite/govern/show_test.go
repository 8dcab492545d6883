package govern_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/custody/export"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op"
)

// wantPhrases wants each phrase in the text, or out of it if it starts with "!".
func wantPhrases(t *testing.T, text any, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if words, unwanted := strings.CutPrefix(phrase, "!"); strings.Contains(fmt.Sprint(text), words) == unwanted {
			t.Errorf("want %q in\n%.6000v", phrase, text)
		}
	}
}

// changeLines has a line for each change, less its empty fields.
func changeLines(result map[string]any) (text string) {
	for _, item := range result["changes"].([]any) {
		c := item.(map[string]any)
		text += strings.Join(strings.Fields(fmt.Sprintln(c["kind"], c["name"], c["change"], c["what"], c["resource"], c["note"])), " ") + "\n"
	}
	return text
}

func (f firm) dryRun(contract string) map[string]any {
	f.t.Helper()
	return f.Do(f.Admin, "contract.apply", in("content", contract, "dry_run", true))
}

func TestTheTemplateIsTheManualsContract(t *testing.T) {
	t.Parallel()
	if contracts.Template != example(t) {
		t.Error("copy docs/contract.yaml to node/internal/core/access/contracts/template.yaml")
	}
}

func TestShowGivesARoleItsContract(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "")
	wantPhrases(t, f.Want(f.Admin, "contract.show", `{}`, `{"version":0,"roles":[]}`)["text"], "no contract", "contract template")
	f.as("sales:department,retired")
	f.apply(example(t))
	text := func(who, input string) any { return f.Do(f.as(who), "contract.show", input)["text"] }

	wantPhrases(t, text("weekly", `{}`), "You may read state/operational.md, plan/month/goals.md.", "read and write plan/week/**",
		"parent is monthly", "proposal.open; director decides", "requires plan/month/goals.md (at most 35d old)",
		"changed plan/week/focus.md, plan/week/log.md", "gate, in order: review", "Each role below serves", "flag.raise", "!plan/quarter")
	wantPhrases(t, text("sales:department,retired", `{}`), "state/operational.md#sales, key:work:sales:*", "role retired, but the contract does not", "!{self}")
	wantPhrases(t, text("weekly", `{"role":"department"}`), "key:work:{self}:*", "{self} stands for", "!plan/week")
	wantPhrases(t, text("weekly", `{"role":"director"}`), "You decide for director, yearly", "!gives you nothing")
	wantPhrases(t, text("admin", `{}`), "Role: yearly", "Role: dashboard", "add to decisions.md")
	f.WantError(f.Admin, "contract.show", `{"role":"Weekly"}`, "not_found", "no role")

	const second = "roles: {a: {human: true, writes: [a.md], output: a.md}, b: {parent: a, requires: [{path: a.md, fresh: 48h}], gates: [g]}}"
	f.Do(f.Admin, "contract.apply", in("content", second, "reason", "Start again."))
	f.Want(f.Admin, "contract.show", `{}`, `{"version":2,"content":"`+second+`","roles":[{"name":"a","human":true,"decider":"a","reads":[],"gates":[]},
		{"parent":"a","decider":"","reads":["a.md"],"writes":[],"requires":[{"path":"a.md","fresh":"2d"}],"gates":["g"]}]}`)
	wantPhrases(t, text("weekly", `{"version":1}`), "plan/week/**")
	f.WantError(f.Admin, "contract.show", `{"version":3}`, "not_found", "no version 3")
	f.Want(f.as("weekly"), "contract.history", `{"limit":1}`, `{"items":[{"version":1}],"next":"1"}`)
	f.Want(f.as("weekly"), "contract.history", `{"after":"1"}`, `{"items":[{"version":2,"applied_by":"admin","reason":"Start again."}]}`)
}

func TestNamesStayTextInTheDiagram(t *testing.T) {
	t.Parallel()
	f := startFirm(t, `roles:
  end: {human: true, writes: ['x"] --> <b>.md#direction TB', out.md], output: out.md}
  a.b: {parent: end, decider: end, appends: ['log/**']}`)
	diagram := f.Do(f.Admin, "contract.show", `{}`)["diagram"].(string)
	wantPhrases(t, diagram, `role0(["end (human)"])`, `role1("a.b")`, "role0 ==>|parent of| role1", "role0 -.->|decides for| role1",
		"role0 -->|output| item1", "item1 -->|read by| role1", `item2[/"log/#42;#42;"/]`, "role1 -->|appends to| item2", "!direction TB")
	if !regexp.MustCompile(`item0\[/"([\w.-]|#\d+;)+"/]\n`).MatchString(diagram) {
		t.Errorf("a resource is not escaped in\n%s", diagram)
	}
}

func TestADryRunShowsWhoGainsAndLoses(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "")
	f.as("wes:weekly")
	f.as("sales:department")
	wantPhrases(t, changeLines(f.dryRun(example(t))), "everyone added view dashboard/**\n", "no_role loses read, write key:work:*:*\n",
		"role weekly gains read, write plan/week/**\n", "role director gains read **\n", "!director gains read plan",
		"identity sales loses write ** except state/operational.md#sales\n", "identity wes gains propose plan/month/**\n")
	f.Want(f.Admin, "contract.history", `{}`, `{"items":[]}`)
	f.WantTrail(`{"op":"contract.apply"}`, `[{"resource":"contract:dry_run"}]`)
	f.WantError(f.as("root:"), "contract.apply", in("content", "roles: {}", "dry_run", true), "denied", "human")

	f.apply(example(t))
	f.Want(f.Admin, "contract.apply", in("content", example(t), "dry_run", true), `{"version":1,"changes":[]}`)
	edited := strings.NewReplacer(
		"reads: [state/operational.md]", "reads: [company/context.md]",
		"marketing/**", "marketing/ads/**",
		"append_only: [plan/month/goals.md]", "append_only: []",
		"decider: director\n    writes: [plan/day/**]", "decider: monthly\n    writes: [plan/day/**]",
	).Replace(example(t))
	const want = `everyone removed append_only plan/month/goals.md
no_role gains read, write marketing/** except marketing/ads/**
role director loses decide plan/day/**
role director loses decide marketing/** except marketing/ads/**
role monthly loses propose plan/month/goals.md
role monthly gains decide plan/day/**
role weekly gains read company/context.md
role weekly loses read state/operational.md
role daily changed decider from director to monthly
role marketing loses read, write marketing/** except marketing/ads/**
identity wes gains read company/context.md
identity wes loses read state/operational.md
`
	for _, result := range []map[string]any{f.dryRun(edited), f.Want(f.Admin, "contract.apply", in("content", edited), `{"version":2}`)} {
		if got := changeLines(result); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
}

func TestADryRunFollowsNamesAndNesting(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "roles: {a: {reads: [n/ann.md], writes: ['n/{self}.md']}}")
	f.as("ann:a")
	f.as("bob:a")
	wantPhrases(t, changeLines(f.dryRun("roles: {a: {writes: ['n/{self}.md']}}")), "identity bob loses read n/ann.md\n", "!identity ann")

	f.apply("roles: {a: {}, b: {writes: ['key:x:*']}}")
	wantPhrases(t, changeLines(f.dryRun("roles: {a: {reads: ['key:x:y:z']}, b: {writes: ['key:x:y:*']}}")),
		"identity ann gains write key:x:* except key:x:y:*\n", "identity ann gains read key:x:y:z\n")
	wantPhrases(t, changeLines(f.dryRun("roles: {}")), "role b removed role\n", "identity ann gains read, write **\n")
}

func TestApplyWarnsOfWhatIsUnlikelyToBeMeant(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "")
	for _, name := range []string{"sales", "Sales"} {
		nodetest.Must(t, importIdentity(t, f.Member, name))
	}
	for _, who := range []string{"lost:typo", "bot:boss", "lead", "off:typo,boss"} {
		f.as(who)
	}
	f.Do(f.Admin, "identity.update", `{"name":"off","disabled":true}`)
	wantPhrases(t, f.dryRun("roles: {boss: {human: true}, lead: {}, own: {decider: lead, gates: [g], writes: ['a.md#{self}']}}")["warnings"],
		"Sales and sales differ only", "lost has the role typo", "bot is an agent", "nobody holds boss", "no human holds lead", "!off ")
	f.Want(f.Admin, "contract.apply", in("content", "roles: {boss: {}, lead: {}, typo: {}, own: {decider: lead, writes: ['key:{self}']}}"), `{"warnings":[]}`)
}

// importIdentity is the one way left to names that differ only in case, as an older cluster may have them.
func importIdentity(t *testing.T, to *nodetest.Member, name string) error {
	from := nodetest.Start(t)
	from.Do(from.Admin, "identity.add", in("name", name, "tier", "contributor", "roles", []string{"own"}))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, from.URL()+"/v1/export", strings.NewReader(in("agent", name)))
	nodetest.Must(t, err)
	request.Header.Set("Authorization", "Bearer "+from.Admin)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	nodetest.Must(t, err)
	defer response.Body.Close()
	file, err := io.ReadAll(response.Body)
	nodetest.Must(t, err)
	step := func(body []byte) ([]byte, error) { return to.Post(to.Admin, "import", string(body)) }
	_, err = export.Import(func(string) (io.Reader, error) { return bytes.NewReader(file), nil }, step, export.Options{})
	return err
}

func TestOlderNamesThatDifferOnlyInCaseKeepWorking(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	nodetest.Must(t, errors.Join(importIdentity(t, m, "bob"), importIdentity(t, m, "Bob")))
	for _, name := range []string{"bob", "Bob"} {
		token := m.Do(m.Admin, "identity.rotate", in("name", name))["token"].(string)
		m.Want(token, "whoami", "", in("name", name))
	}
	if err := importIdentity(t, m, "BOB"); op.KindOf(err) != op.KindConflict {
		t.Errorf("importing BOB beside a bob who has a token gave %v", err)
	}
}

func TestComparingIsBounded(t *testing.T) {
	t.Parallel()
	wide, dense := "roles:\n", "roles:\n"
	for i := range 250 {
		wide += fmt.Sprintf("  r%d: {reads: [shared/**, r%d/a/**], writes: [r%[1]d/a/**, r%[1]d/b.md]}\n", i, i+1)
		dense += fmt.Sprintf("  r%d: {reads: ['**/*a%[1]d*', '**/*b%[1]d*', '**/*c%[1]d*', '**/*d%[1]d*']}\n", i)
	}
	f := startFirm(t, "")
	f.Want(f.Admin, "contract.apply", in("content", dense, "dry_run", true), `{"truncated":true}`)
	f.Want(f.Admin, "contract.apply", in("content", wide), `{"truncated":null}`)
	f.Want(f.Admin, "contract.apply", in("content", strings.Replace(wide, "shared/**, r8/a/**", "shared/**", 1)),
		`{"truncated":null,"changes":[{"name":"r7","change":"loses","what":"read","resource":"r8/a/**"}]}`)
}
