package custody_test

import (
	"fmt"
	"strings"
	"testing"

	"folkmoot/node/internal/custody/export"
	"folkmoot/node/internal/nodetest"
)

var fieldsOf = nodetest.Object

// writeAbout has ann run an operation on a document, with some subjects.
func (w *team) writeAbout(operation, path, content string, subjects ...string) {
	w.t.Helper()
	w.Do(w.ann, operation, fieldsOf("path", path, "content", content, "subjects", append([]string{}, subjects...)))
}

// eraseShared erases the subject A, which must take a choice, and whose dry run must list what is given.
func (w *team) eraseShared(choice, shared string) {
	w.t.Helper()
	w.WantError(w.Admin, "erase.request", `{"subject":"A","reason":"r"}`, "conflict", "shared")
	w.Want(w.Admin, "erase.request", `{"subject":"A","reason":"r","dry_run":true}`, `{"shared":`+shared+`}`)
	w.await(w.erase(`"subject":"A","shared":"` + choice + `"`))
}

func TestErasingOnePatientLeavesAnotherHerDose(t *testing.T) {
	t.Parallel()
	for choice, want := range map[string]string{"keep": "warfarin 2 mg\n", "erase": ""} {
		w := newTeam(t, nodetest.Start(t))
		w.writeAbout("doc.write", "meds.md", "warfarin 5 mg\n", "B")
		w.writeAbout("doc.write", "meds.md", "warfarin 2 mg\nZebra has a rash\n", "A")
		w.eraseShared(choice, `[{"kind":"documents","id":"meds.md","line":"warfarin 2 mg","subjects":["B"]}]`)
		w.wantDoc("meds.md", 1, "warfarin 5 mg\n")
		w.wantDoc("meds.md", 0, want)
		if files := w.Remnants("Zebra"); files != nil {
			t.Errorf("with %s, there are traces in %v", choice, files)
		}
		if choice == "keep" {
			w.WantError(w.bob, "doc.read", `{"path":"meds.md"}`, "denied", "access.grant")
			w.Do(w.Admin, "access.grant", `{"to":"bob","subject":"B"}`)
			w.Want(w.bob, "doc.read", `{"path":"meds.md"}`, fieldsOf("content", want, "subjects", []string{"B"}))
			wantText(t, at(t, w.Member).export(`{"subject":"B"}`), []string{"2 mg"}, nil)
		}
	}
}

func TestUntaggedLinesAreNeverErasedUnseen(t *testing.T) {
	t.Parallel()
	for _, choice := range []string{"keep", "erase"} {
		w := newTeam(t, nodetest.Start(t))
		w.writeAbout("doc.write", "board.md", "Zebra in bed 4\n", "A")
		w.writeAbout("doc.append", "board.md", "bed 5: no penicillin")
		w.writeAbout("doc.write", "notes.md", "## Rota\nnights\n")
		w.writeAbout("doc.append", "notes.md", "## Bed 4\nZebra has flu", "A")
		w.writeAbout("doc.append", "notes.md", "and a fever")
		w.eraseShared(choice, `[{"id":"board.md","line":"bed 5: no penicillin"},{"id":"notes.md","line":"and a fever"},{"line":"## Bed 4"}]`)
		w.Want(w.bob, "doc.read", `{"path":"notes.md"}`, `{"content":"## Rota\nnights\n"}`)
		if choice == "erase" {
			w.WantError(w.Admin, "doc.read", `{"path":"board.md"}`, "not_found", "")
			continue
		}
		w.Want(w.bob, "doc.read", `{"path":"board.md"}`, `{"content":"bed 5: no penicillin\n"}`)
		w.wantDoc("notes.md", 0, "## Rota\nnights\n## Bed 4\nand a fever\n")
	}
}

func TestLinesThatAreOnePersonsNeedNoChoice(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.writeAbout("doc.write", "beds.md", "## Four\nZebra\n", "A")
	for range 205 { // more than an erasure takes in one step
		w.writeAbout("doc.append", "beds.md", "## Five\nquokka", "B")
	}
	w.await(w.erase(`"subject":"A"`))
	w.wantDoc("beds.md", 2, "## Five\nquokka\n")
	w.WantError(w.bob, "doc.read", `{"path":"beds.md","version":205}`, "denied", "access.grant")
	w.Want(w.ann, "doc.append", `{"path":"beds.md","content":"more"}`, `{"version":207,"subjects":["B"]}`)
}

func TestWhatConcernsTwoPeopleIsKeptForTheOther(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.applyContract()
	w.Do(w.Admin, "identity.update", `{"name":"admin","roles":["boss"]}`)
	w.Do(w.ann, "mail.send", `{"to":"bob","subject":"s","body":"first","subjects":["B"]}`)
	w.Do(w.bob, "mail.send", `{"to":"ann","subject":"s","body":"second","reply_to":"mail_1","subjects":["A"]}`)
	w.Do(w.ann, "flag.raise", `{"to":"boss","text":"raised","subjects":["B"]}`)
	w.Do(w.Admin, "flag.ack", `{"id":"flag_1","answer":"answered","subjects":["A"]}`)
	w.Do(w.ann, "proposal.open", `{"path":"plan.md","content":"both","reason":"r","subjects":["A","B"]}`)
	w.Do(w.ann, "run.begin", `{"role":"writer","subjects":["A","B"]}`)
	w.eraseShared("keep", `[{},{},{},{}]`)
	w.Want(w.ann, "mail.show", `{"id":"mail_2"}`, `{"body":"second","subjects":["[erased]","B"]}`)
	w.Want(w.ann, "flag.show", `{"id":"flag_1"}`, `{"text":"raised"}`)
	w.Want(w.ann, "proposal.show", `{"id":"prop_1"}`, `{"content":"both"}`)
	w.Want(w.ann, "run.show", `{"id":"run_1"}`, `{"state":"open"}`)
}

func TestAnImportClosesTheSameSections(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.writeAbout("doc.write", "ward.md", "## Rota\nnights\n")
	w.writeAbout("doc.append", "ward.md", "## Bed 4\nflu", "A")
	w.writeAbout("doc.write", "ward.md", "## Rota\ndays\n## Cot\nflu\n")
	from := at(t, w.Member)
	to := from.beside()
	to.load(from.export(""), export.Options{})
	sam := to.Agent("sam", "observer")
	to.Want(sam, "doc.read", `{"path":"ward.md"}`, `{"content":"## Rota\ndays\n"}`)
	to.WantError(sam, "doc.read", `{"path":"ward.md","version":2}`, "denied", "access.grant")
}

func TestNoWriteTakesAHeldDocumentFlagOrRunOutOfItsExport(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.applyContract()
	w.Do(w.Admin, "identity.update", `{"name":"admin","roles":["boss"]}`)
	w.Do(w.ann, "run.begin", `{"role":"writer","subjects":["B"]}`)
	w.writeAbout("doc.write", "notes/b.md", "warfarin", "B")
	w.Do(w.ann, "flag.raise", `{"to":"writer","text":"raised","subjects":["B"]}`)
	w.Do(w.ann, "gate.request", `{"run":"run_1","gate":"review"}`)
	w.Do(w.Admin, "gate.reject", `{"run":"run_1","gate":"review","reason":"too much"}`)
	w.Do(w.Admin, "hold.place", `{"subject":"B"}`)

	w.writeAbout("doc.write", "notes/b.md", "", "b")
	w.WantError(w.ann, "doc.append", `{"path":"notes/b.md","content":"x","subjects":["A"]}`, "denied", "legal hold")
	w.WantError(w.ann, "flag.ack", `{"id":"flag_1","subjects":["A"]}`, "denied", "legal hold")
	w.Want(w.ann, "gate.request", `{"run":"run_1","gate":"review"}`, `{"state":"pending"}`)
	w.WantError(w.ann, "run.abandon", `{"id":"run_1","subjects":["A"]}`, "denied", "legal hold")
	wantText(t, at(t, w.Member).export(`{"subject":"B"}`), []string{"warfarin", "raised", "too much"}, nil)
}

func TestAnErasedPersonsHeadingOverOthersLinesNeedsAChoice(t *testing.T) {
	t.Parallel()
	for choice, want := range map[string]string{
		"keep":  "# Zebra and others\nZebra Roe\n---\n### Cot\nquokka\nwombat\n",
		"erase": "# [erased] title\n## [erased]\n### Cot\nquokka\nwombat\n",
	} {
		w := newTeam(t, nodetest.Start(t))
		w.writeAbout("doc.write", "ward.md", "# Zebra and others\nZebra Roe\n---\nflu\n", "A")
		w.writeAbout("doc.append", "ward.md", "### Cot\nquokka", "B")
		w.writeAbout("doc.append", "ward.md", "wombat", "B")
		w.eraseShared(choice, `[{"id":"ward.md","line":"# Zebra and others"},{"id":"ward.md","line":"Zebra Roe"}]`)
		w.Do(w.Admin, "access.grant", `{"to":"bob","subject":"B"}`)
		w.Want(w.bob, "doc.read", `{"path":"ward.md"}`, fieldsOf("content", want, "version", 3))
		w.Want(w.bob, "doc.read", `{"path":"ward.md","section":"Cot"}`, `{"version":3}`)
		w.WantError(w.vera, "doc.read", `{"path":"ward.md"}`, "denied", "access.grant")
		if files := w.Remnants("Zebra"); choice == "erase" && files != nil {
			t.Errorf("there are traces in %v", files)
		}
	}
}

func TestAHeadingThatTheContractGoesByOutlivesAnErasure(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.writeAbout("doc.write", "ward.md", "## Psychiatry\nZebra\n", "A")
	w.writeAbout("doc.append", "ward.md", "quokka", "B")
	w.Do(w.Admin, "contract.apply", fieldsOf("content", `roles: {psychiatrist: {writes: ["ward.md#Psychiatry"]}}`))
	w.await(w.erase(`"subject":"A"`))
	w.wantDoc("ward.md", 0, "## Psychiatry\nquokka\n")
}

func TestAnErasedAgentsEditOfAnothersLineNeedsAChoice(t *testing.T) {
	t.Parallel()
	for choice, want := range map[string]string{"keep": "bed 5 takes no penicillin or latex\nnights\n", "erase": "nights\n"} {
		w := newTeam(t, nodetest.Start(t))
		write := func(token, content string) { w.Do(token, "doc.write", fieldsOf("path", "a.md", "content", content)) }
		write(w.ann, "bed 5 takes no nuts\n")
		write(w.bob, "bed 5 takes no nuts\nZebra was here\n")
		write(w.bob, "bed 5 takes no penicillin\nZebra was here again\n")
		write(w.bob, "bed 5 takes no penicillin or latex\nZebra was here again\n")
		w.writeAbout("doc.append", "a.md", "nights")
		w.WantError(w.Admin, "erase.request", `{"agent":"bob","reason":"r"}`, "conflict", "shared")
		w.Want(w.Admin, "erase.request", `{"agent":"bob","reason":"r","dry_run":true}`,
			`{"shared":[{"line":"bed 5 takes no penicillin"},{"line":"bed 5 takes no penicillin or latex"}]}`)
		w.await(w.erase(`"agent":"bob","shared":"` + choice + `"`))
		w.wantDoc("a.md", 0, want)
		if files := w.Remnants("Zebra"); files != nil {
			t.Errorf("with %s, there are traces in %v", choice, files)
		}
	}
}

func TestAnErasureWaitsForADocumentThatAnotherIsMending(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.writeAbout("doc.write", "beds.md", "## Four\nZebra\n", "A")
	w.writeAbout("doc.append", "beds.md", "## Six\nwombat", "B", "C")
	for i := range 12 { // more than an erasure takes in one batch
		long := strings.Repeat(fmt.Sprintf("%02d", i), 200_000)
		w.Do(w.ann, "doc.write", fieldsOf("path", "beds.md", "section", "Five", "content", long, "subjects", []string{"B"}))
	}
	w.redis.Check("MULTI", "OK") // so that no step runs between the two
	w.redis.Check(`ERASE.REQUEST '{"subject":"A","reason":"r"}'`, "QUEUED")
	w.redis.Check(`ERASE.REQUEST '{"subject":"C","reason":"r"}'`, "QUEUED")
	wantText(t, w.redis.Do("EXEC"), []string{"erase_", "TRYAGAIN an erasure"}, nil)
	w.await(w.Do(w.Admin, "erase.list", `{}`)["items"].([]any)[0].(map[string]any)["id"].(string))
	w.WantError(w.Admin, "erase.request", `{"subject":"C","reason":"r"}`, "conflict", "shared")
}
