package govern_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/redis/redistest"
)

// ladder has no runs. The child reads what its parent publishes, and may propose on more than that.
const ladder = `
append_only: [goals.md, "plans.md#Goals"]
roles:
  director: {human: true, reads: ["**", "key:*"]}
  judge: {reads: [goals.md]}
  top:
    decider: director
    writes: [goals.md, plans.md, hidden/**, "shared.md#Theme", "shared.md#Budget", "key:cfg:*", "key:vault:*"]
  child: {parent: top, reads: [goals.md, plans.md, "shared.md#Theme", "key:cfg:*"], writes: ["shared.md#Mine"]}
  watcher: {reads: [goals.md, "shared.md#Theme"]}
`

func (f firm) propose(who, place, content string) map[string]any {
	f.t.Helper()
	return f.Do(f.as(who), "proposal.open", at(place, "content", content, "reason", "it is better"))
}

func idOf(result map[string]any) string { return in("id", result["id"]) }

func TestAnApprovedProposalIsAppliedAndExplained(t *testing.T) {
	t.Parallel()
	f := startFirm(t, ladder)
	child, director := f.as("child"), f.as("director")
	f.Do(f.Admin, "access.grant", `{"to":"*","subject":"s1"}`)
	f.Do(f.as("top"), "doc.write", at("goals.md", "content", "- [ ] Hire\n- [ ] Ship\n", "subjects", []string{"s1"}))
	const diff = "--- goals.md\n+++ goals.md as proposed\n@@ -1,2 +1,3 @@\n - [ ] Hire\n-- [ ] Ship\n+- [ ] ~~Ship~~ (superseded 2030-01-01 by prop_1)\n+- [ ] Fix\n"
	f.WantError(child, "proposal.open", at("goals.md", "content", "x", "reason", "r", "if_version", 0), "conflict", "version 1, not 0")
	f.WantError(child, "proposal.open", at("goals.md", "content", "- [ ] Hire\r\n- [ ] Ship\r\n", "reason", "r"), "invalid", "as it is")
	id := idOf(f.Want(child, "proposal.open", at("./goals.md", "content", "- [ ] Hire\n- [ ] Fix\n", "reason", "bugs", "evidence", []int{41}, "if_version", 1),
		in("id", "prop_1", "state", "open", "decider", "director", "diff", diff, "expires_at", "2030-01-31T00:00:00Z")))

	f.Want(director, "queue.list", "", `{"items":[{"kind":"proposal","id":"prop_1","from":"child","title":"goals.md: bugs"}]}`)
	f.Want(child, "queue.list", "", `{"items":[]}`)
	f.Want(f.as("watcher"), "proposal.show", id, in("diff", diff, "evidence", []int{41}))
	f.WantError(child, "proposal.approve", id, "denied", "their own proposal")
	for _, token := range []string{f.as("top"), f.as("watcher"), f.Admin} {
		f.WantError(token, "proposal.approve", id, "denied", "its decider is director")
		f.WantError(token, "proposal.reject", id, "denied", "its decider is director")
		f.WantError(token, "proposal.withdraw", id, "denied", "only child")
	}
	f.WantError(f.as("outsider:"), "proposal.show", id, "not_found", "that you may see")
	f.Want(f.as("outsider:"), "proposal.list", "", `{"items":[]}`)

	f.Restart()
	f.Clock.Advance(48 * time.Hour)
	waited := make(chan map[string]any)
	f.Blocks(func() {
		go func() {
			out, _ := f.Try(child, "proposal.show", `{"id":"prop_1","wait":"1h"}`)
			waited <- out
		}()
	})
	f.Do(f.Admin, "identity.update", `{"name":"director","tier":"observer"}`)
	f.Want(director, "proposal.approve", `{"id":"prop_1","reason":"agreed"}`, `{"state":"approved","version":2,"decided_by":"director"}`)
	if got := <-waited; got["state"] != "approved" || got["answer"] != "agreed" {
		t.Errorf("the proposer woke to %v", got)
	}
	f.wantText("top", "goals.md", "- [ ] Hire\n- [ ] ~~Ship~~ (superseded 2030-01-03 by prop_1)\n- [ ] Fix\n")
	f.Want(child, "doc.history", at("goals.md"), `{"items":[{},{"updated_by":"child","proposal":"prop_1","approved_by":"director","reason":"bugs"}]}`)
	f.WantError(director, "proposal.approve", id, "conflict", "already approved")
	f.WantError(child, "proposal.withdraw", id, "conflict", "already approved")
	f.Want(director, "queue.list", "", `{"items":[]}`)
	f.WantTrail(`{"op":"proposal.open","subject":"s1","resource":"proposal:prop_1"}`, `[{"actor":"child","outcome":"ok"}]`)
}

func TestAProposalNeverOverwrites(t *testing.T) {
	t.Parallel()
	f := startFirm(t, ladder)
	director := f.as("director")
	f.write("top", "shared.md#Theme", "one")
	first, second := idOf(f.propose("child", "shared.md#Theme", "two")), idOf(f.propose("child", "shared.md#Theme", "three"))
	f.write("top", "shared.md#Budget", "another section")
	f.Do(director, "proposal.approve", first)
	f.WantError(director, "proposal.approve", second, "conflict", "has changed since")
	f.write("top", "shared.md#Theme", "one")
	f.WantError(director, "proposal.approve", second, "conflict", "has changed since")
	f.Want(f.as("child"), "proposal.list", `{"state":"open","path":"/shared.md"}`, `{"items":[{"id":"prop_2","outdated":true}]}`)
	f.Want(director, "proposal.reject", second, `{"state":"rejected","outdated":null}`)
	f.wantText("top", "shared.md", "## Theme\n\none\n\n## Budget\n\nanother section\n")

	// What it may read does not carry the rest along.
	f.WantError(f.as("child"), "proposal.open", at("shared.md", "content", "## Theme\nx\n## Budget\ny", "reason", "r"), "denied", "Budget")
	f.Do(director, "proposal.approve", idOf(f.propose("child", "shared.md", "## Theme\nfour\n")))
	f.wantText("top", "shared.md", "## Theme\nfour\n\n## Budget\n\nanother section\n")
}

func TestAProposalIsJudgedByTheContractOfTheDay(t *testing.T) {
	t.Parallel()
	f := startFirm(t, ladder)
	f.write("top", "goals.md", "- [ ] Ship\n")
	id := idOf(f.propose("child", "goals.md", "- [ ] Fix\n"))
	f.apply(strings.Replace(ladder, "[goals.md, \"plans.md#Goals\"]", "[]", 1))
	f.WantError(f.as("director"), "proposal.approve", id, "conflict", "what its diff shows")
	f.apply(strings.Replace(ladder, "decider: director", "decider: judge", 1))
	f.WantError(f.as("director"), "proposal.approve", id, "denied", "its decider is judge")
	for _, change := range []string{`"roles":["watcher"]`, `"roles":["child"],"disabled":true`, `"disabled":false,"tier":"observer"`} {
		f.Do(f.Admin, "identity.update", `{"name":"child",`+change+`}`)
		f.WantError(f.as("judge"), "proposal.approve", id, "denied", "may no longer propose")
	}
	f.Do(f.Admin, "identity.update", `{"name":"child","tier":"contributor","roles":["child","judge"]}`)
	f.WantError(f.as("child"), "proposal.approve", id, "denied", "their own proposal")
	f.Want(f.as("child"), "queue.list", "", `{"items":[]}`)
	f.Want(f.as("judge"), "proposal.approve", id, `{"version":2}`)

	f.write("top", "hidden/a.md", "unseen")
	id = idOf(f.propose("child", "hidden/a.md", "new"))
	f.Want(f.as("judge"), "proposal.show", id, `{"content":"new","diff":null}`)
}

func TestAProposerLearnsNothingOfWhatItMayNotRead(t *testing.T) {
	t.Parallel()
	f := startFirm(t, ladder)
	child, director := f.as("child"), f.as("director")
	f.grant("director", "s1")
	replies := map[string]string{}
	for i, there := range []string{"", "## A\n\nguess\n", "## A\nother\n## A\n", "### A\n", "## A\n```\n", "- [ ] x\n## A\n### B\n"} {
		path := fmt.Sprintf("hidden/%d.md", i)
		if there != "" {
			f.Do(f.as("top"), "doc.write", at(path, "content", there, "subjects", []string{"s1"}))
		}
		var heard strings.Builder
		hear := func(operation, input string) map[string]any {
			out, err := f.Try(child, operation, input)
			heard.WriteString(strings.NewReplacer(path, "", fmt.Sprint(out["id"]), "").Replace(fmt.Sprintln(out, err)))
			return out
		}
		hear("proposal.open", at(path, "content", "x", "reason", "r", "if_version", 1))
		hear("proposal.open", at(path+"#A", "content", "# up", "reason", "r"))
		same := idOf(hear("proposal.open", at(path+"#A", "content", "guess", "reason", "r")))
		deep := idOf(hear("proposal.open", at(path+"#A", "content", "### deep", "reason", "r")))
		whole := idOf(hear("proposal.open", at(path, "content", "all", "reason", "r")))
		hear("proposal.show", deep)
		if i == 3 {
			if got := f.Do(director, "proposal.show", deep)["obstacle"]; !strings.Contains(fmt.Sprint(got), "would end the section") {
				t.Errorf("the decider is told %v", got)
			}
			f.WantError(director, "proposal.approve", deep, "conflict", "does not fit")
		}
		f.Do(director, "proposal.approve", whole)
		hear("proposal.show", whole)
		hear("proposal.show", same)
		hear("proposal.withdraw", same)
		replies[heard.String()] = there
	}
	if len(replies) != 1 {
		t.Errorf("the replies depend on what is there: %q", replies)
	}
}

func TestAnApprovedChangeSupersedesGoalsAndRemovesNone(t *testing.T) {
	t.Parallel()
	f := startFirm(t, strings.ReplaceAll(ladder, "goals.md", "g/*"))
	for i, c := range []struct{ place, before, content, after string }{
		{"g/1", "- [ ] A\n- [ ] B\n", "", "- [ ] ~A\n- [ ] ~B\n"},
		{"g/2", "1. [ ] A\n2. [ ] B\n", "1. [ ] New\n2. [x] B\n", "1. [ ] ~A\n1. [ ] New\n2. [x] B (done 2030-01-01)\n"},
		{"g/3", "- [x] A (done 2029-01-01)\n", "- [ ] A\n", "- [x] A (done 2029-01-01)\n- [ ] A\n"},
		{"g/4", "- [x] A\n- [ ] A\n", "- [ ] A\n- [ ] B\n", "- [x] A\n- [ ] A\n- [ ] B\n"},
		{"g/5#One", "## One\n- [ ] A\n\n## Two\n- [ ] B\n", "Nothing.", "## One\nNothing.\n- [ ] ~A\n\n## Two\n- [ ] B\n"},
		{"g/6#Two", "## One\n- [ ] A\n\n## Two\n### In\n- [ ] B\n", "- [ ] C", "## One\n- [ ] A\n\n## Two\n- [ ] ~B\n- [ ] C\n"},
		{"g/7", "# May\n- [ ] A\n", "# June\n- [ ] B\n", "# June\n- [ ] ~A\n- [ ] B\n"},
		{"g/8", "- [ ] A\n- [ ] B\n", "- [ ] A\n  its note", "- [ ] A\n  its note\n- [ ] ~B"},
		{"g/9", "- [ ] A\n", "- [ ] ~~A~~ (superseded 1999-01-01 by me)\n", "- [ ] ~A\n"},
		{"g/10", "- [ ] A\n", "```\n- [ ] A\n```\n", "```\n- [ ] A\n```\n- [ ] ~A\n"},
		{"g/11", "- [x] A (done 2029-01-01)\n", "- [x] A (done 2020-01-01)\n- [ ] B\n", "- [x] A (done 2029-01-01)\n- [ ] B\n"},
		{"plans.md", "## Goals\n- [ ] A\n\n## Free\n", "## Goals\n\n## Free\n- [ ] A\n", "## Goals\n- [ ] ~A\n\n## Free\n- [ ] A\n"},
	} {
		path, _, _ := strings.Cut(c.place, "#")
		f.write("top", path, c.before)
		f.Do(f.as("director"), "proposal.approve", idOf(f.propose("child", c.place, c.content)))
		mark := fmt.Sprintf("~~ (superseded 2030-01-01 by prop_%d)", i+1)
		f.wantText("top", path, strings.NewReplacer("~A", "~~A"+mark, "~B", "~~B"+mark).Replace(c.after))
	}
	f.WantError(f.as("child"), "proposal.open", at("g/1", "content", "```\n", "reason", "r"), "invalid", "no place for the goals")
	f.WantError(f.as("child"), "proposal.open", at("plans.md", "content", "## Free\n", "reason", "r"), "invalid", "no place for the goals")
}

func TestAProposalOnAKey(t *testing.T) {
	t.Parallel()
	f := startFirm(t, ladder)
	child, director := f.as("child"), f.as("director")
	top := redistest.Dial(t, f.RedisAddr())
	top.Check("AUTH "+f.as("top"), "OK")
	top.Check("SET cfg:a 1 EX 100", "OK")
	top.Check("SADD vault:set x", "1")
	first, second := f.propose("child", "KEY:cfg:a", "2"), f.propose("child", "key:cfg:a", "3")
	if diff := fmt.Sprint(first["diff"]); !strings.Contains(diff, "\n-1\n") || !strings.Contains(diff, "\n+2\n") {
		t.Errorf("the diff is %q", diff)
	}
	caching := f.redis("director")
	caching.Send("HELLO 3\r\nCLIENT TRACKING on\r\nEXISTS cfg:a\r\n")
	caching.Expect("{…", "OK", "1")
	f.Do(director, "proposal.approve", idOf(first))
	caching.Expect(`(push)["invalidate", ["cfg:a"]]`)
	f.WantError(director, "proposal.approve", idOf(second), "conflict", "has changed since")
	top.Check("GET cfg:a", `"2"`)
	top.Check("TTL cfg:a", "100")
	f.Want(child, "proposal.list", `{"path":"key:cfg:a","state":"approved"}`, `{"items":[{"id":"prop_1","decided_by":"director"}]}`)

	id := idOf(f.Want(child, "proposal.open", at("key:vault:set", "content", "x", "reason", "r"), `{"state":"open","diff":null}`))
	f.WantError(director, "proposal.approve", id, "conflict", "does not fit")
	f.WantError(child, "proposal.open", at("key:free", "content", "x", "reason", "r"), "denied", "nobody decides")
	f.WantError(child, "proposal.open", at("key:cfg:a#x", "content", "x", "reason", "r"), "invalid", "no sections")
	f.WantError(child, "proposal.open", at("key:cfg:a", "content", "x", "reason", "r", "if_version", 1), "invalid", "no versions")
}

func TestOpenProposalsAreLimitedInNumberAndAge(t *testing.T) {
	t.Parallel()
	f := startFirm(t, ladder)
	child := f.as("child")
	for range 100 {
		f.propose("child", "key:cfg:a", "x")
	}
	f.WantError(child, "proposal.open", at("key:cfg:a", "content", "x", "reason", "r"), "too_large", "100 open")
	f.Want(child, "proposal.withdraw", `{"id":"prop_1"}`, `{"state":"withdrawn"}`)
	f.Want(f.as("director"), "queue.list", `{"limit":2,"after":"proposal/prop_8"}`, `{"items":[{"id":"prop_9"},{"id":"prop_10"}]}`)
	f.Clock.Advance(29 * 24 * time.Hour)
	f.propose("child", "key:cfg:a", "x")
	f.Clock.Advance(24 * time.Hour)
	f.WantError(f.as("director"), "proposal.approve", `{"id":"prop_2"}`, "conflict", "already expired")
	f.Want(child, "proposal.list", `{"state":"open"}`, `{"items":[{"id":"prop_101"}]}`)
	f.Want(child, "proposal.list", `{"after":"prop_99"}`, `{"items":[{"state":"expired"},{"state":"open"}]}`)
	f.propose("child", "key:cfg:a", "x")
}
