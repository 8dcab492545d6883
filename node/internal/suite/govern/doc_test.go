package govern_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestADocumentKeepsEveryVersion(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "")
	ann := f.as("ann") // her role means nothing without a contract
	f.Want(ann, "doc.write", at("notes/a.md", "content", "\ufeffé one\r\n", "if_version", 0, "reason", "start", "subjects", []string{"s1"}), `{"version":1,"updated_by":"ann"}`)
	f.WantError(ann, "doc.write", at("notes/a.md", "content", "x", "if_version", 0), "conflict", "version 1, not 0")
	f.WantError(ann, "doc.write", at("notes/a.md", "content", "x", "if_version", 2), "conflict", "version 1, not 2")
	texts := []string{"é one\n"}
	for i := 2; i <= 104; i++ { // past a version that is stored whole, and differing within a character
		texts = append(texts, fmt.Sprintf("%c one %c\n", 'à'+i%7, 'à'+i%5))
		f.Do(ann, "doc.write", at(`/notes\.\x/../a.md`, "content", texts[i-1], "if_version", i-1))
	}
	f.Restart()
	for _, version := range []int{1, 2, 3, 99, 100, 101, 102, 103, 104} {
		f.Want(ann, "doc.read", at("notes/a.md", "version", version), in("content", texts[version-1], "version", version, "subjects", []string{"s1"}))
	}
	f.Want(ann, "doc.history", at("notes/a.md", "limit", 2), `{"items":[{"version":1,"reason":"start"},{"version":2}]}`)
	f.Want(ann, "doc.diff", at("notes/a.md", "to", 2), in("diff", "--- notes/a.md before\n+++ notes/a.md version 2\n@@ -1 +1 @@\n-é one\n+â one â\n"))
	f.WantError(ann, "doc.read", at("notes/a.md", "version", 105), "not_found", "no version 105")
	f.WantError(ann, "doc.read", at("notes/b.md"), "not_found", "no document")
	f.WantError(f.Agent("eye", "observer"), "doc.write", at("x.md", "content", ""), "denied", "contributor")

	f.write("ann", "notes2.md", "")
	f.wantText("ann", "notes2.md", "")
	f.Want(ann, "doc.list", `{"path":"notes/"}`, `{"items":[{"path":"notes/a.md","version":104}]}`)
	f.Want(ann, "doc.list", `{"after":"notes/a.md"}`, `{"items":[{"path":"notes2.md"}]}`)
	f.WantTrail(`{"op":"doc.write","subject":"s1","limit":1}`, `[{"resource":"doc:notes/a.md"}]`)
}

func TestSectionsGoByHeading(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "")
	f.write("ann", "a.md", "# Title\n\nOne\n---\n```\n## Two\n```\n### Inner\nx\n## *Two* ##\ny\n")
	f.wantText("ann", "a.md#one", "```\n## Two\n```\n### Inner\nx\n")
	f.wantText("ann", "a.md### TWO", "y\n")

	f.write("bob", "a.md#Two", "## Two\nz")
	f.Do(f.as("bob"), "doc.append", at("a.md#Inner", "content", "more"))
	f.Do(f.as("bob"), "doc.append", at("a.md#C# notes", "content", "new"))
	f.wantText("ann", "a.md", "# Title\n\nOne\n---\n```\n## Two\n```\n\n### Inner\nx\nmore\n\n## *Two* ##\nz\n\n## C# notes\n\nnew\n")
	f.Want(f.as("ann"), "doc.read", at("a.md#Two"), `{"version":2,"updated_by":"bob"}`)
	f.Want(f.as("ann"), "doc.history", at("a.md#One"), `{"items":[{"version":1},{"version":3}]}`)
	f.WantError(f.as("ann"), "doc.write", at("a.md#One", "content", "x", "if_version", 2), "conflict", "version 3, not 2")
	f.Do(f.as("ann"), "doc.write", at("a.md#Two", "content", "x", "if_version", 3))

	f.WantError(f.as("ann"), "doc.write", at("a.md#Two", "content", "x\n# Other"), "invalid", "would end the section")
	f.WantError(f.as("ann"), "doc.write", at("a.md#Two", "content", "```\nx"), "invalid", "close it")
	f.WantError(f.as("ann"), "doc.read", at("a.md#Three"), "not_found", "no section")
	f.write("ann", "b.md", "## A\n## A\n")
	f.WantError(f.as("ann"), "doc.write", at("b.md#A", "content", "x"), "invalid", "2 headings")
}

func TestADocumentHasLimits(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "")
	for words, content := range map[string]string{
		"1 MiB":    strings.Repeat("x", 1<<20+1),
		"lines":    strings.Repeat("\n", 50_001),
		"headings": strings.Repeat("# a\n", 5001),
		"nest":     strings.Repeat("> ", 100_000),
		"32 deep":  strings.Repeat("- ", 100) + "x",
	} {
		f.WantError(f.Admin, "doc.write", at("a.md", "content", content), "too_large", words)
	}
	for path, words := range map[string]string{"../a": "above the root", "key:a": "Redis key", "a\u200b.md": "invisible", "a /b": "space", "a#b": "has a #"} {
		f.WantError(f.Admin, "doc.write", in("path", path, "content", "x"), "invalid", words)
	}
}

const sharing = `
append_only: [goals.md]
roles:
  theme: {writes: ["s.md#Theme", goals.md]}
  prio: {reads: ["s.md#Summary"], writes: ["s.md#Priorities"]}
  both: {reads: [s.md, o.md], writes: ["s.md#Notes"], appends: [log.md]}
  dept: {writes: ["o.md#{self}", "own/{self}/**"]}
`

func TestAWholeDocumentIsJudgedSectionBySection(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "")
	f.write("admin", "s.md", "# Strategy\n\n## Theme\nsecret\n### Summary\nshort\n## Priorities\np\n## Notes\nn\n")
	f.apply(sharing)

	f.wantText("prio", "s.md", "### Summary\nshort\n## Priorities\np\n")
	f.wantText("theme", "s.md", "## Theme\nsecret\n### Summary\nshort\n")
	f.write("theme", "s.md", "## Theme\nhidden\n### Summary\nshort\n### More\nm")
	const whole = "# Strategy\n\n## Theme\nhidden\n### Summary\nshort\n### More\nm\n\n## Priorities\np\n## Notes\nn\n"
	f.wantText("admin", "s.md", whole)

	f.refuseWrite("both", "s.md", strings.Replace(whole, "hidden", "mine", 1), "s.md#Theme: its writer is theme")
	f.refuseWrite("both", "s.md", strings.Replace(whole, "## Priorities\np\n", "", 1), "s.md#Priorities: its writer is prio")
	f.refuseWrite("both", "s.md", strings.Replace(whole, "### More", "## Notes\n### More", 1), "Theme")
	f.refuseWrite("both", "s.md", whole+"## Extra\n", "write your own section, Notes")
	f.write("both", "s.md", whole+"nn\n")
	f.write("theme", "s.md", "") // erases its own alone
	f.wantText("admin", "s.md", "# Strategy\n\n## Priorities\np\n## Notes\nn\nnn\n")

	f.write("outsider:", "s.md#Open", "no role writes this")
	f.wantText("outsider:", "s.md", "# Strategy\n\n## Open\n\nno role writes this\n")
	f.refuseWrite("outsider:", "s.md#theme", "x", "its writer is theme")
	f.refuseWrite("admin", "s.md#Theme", "x", "its writer is theme")
}

func TestContentCannotSmuggleInAnothersHeading(t *testing.T) {
	t.Parallel()
	f := startFirm(t, sharing)
	f.write("prio", "s.md#Priorities", "p")
	f.write("theme", "s.md#Theme", "t")
	f.write("support:dept", "o.md#support", "s")
	f.as("idle:dept")
	for _, heading := range []string{
		"## %s", "# %s", "### %s", "%s\n---", "%s\n===", "   ## %s ##", "### **%s**", "### [%s](x)", "### <b>%s</b>", "### %s\u200b", "### %s&nbsp;",
		"> ## %s", "- ## %s", "x\r## %s",
	} {
		content := func(name string) string { return "mine\n\n" + fmt.Sprintf(heading, name) + "\nforged" }
		for _, operation := range []string{"doc.write", "doc.append"} {
			f.WantError(f.as("prio"), operation, at("s.md#Priorities", "content", content("THEME")), "denied", "")
			f.WantError(f.as("prio"), operation, at("s.md", "content", "## Priorities\n"+content("Notes")), "denied", "")
			f.WantError(f.as("sales:dept"), operation, at("o.md#sales", "content", content("Support")), "denied", "")
			f.WantError(f.as("sales:dept"), operation, at("o.md", "content", "## sales\n"+content("idle")), "denied", "")
		}
	}
	for _, open := range []string{"```", "<!--", "<script>"} {
		f.refuseWrite("prio", "s.md", "## Priorities\n"+open, "close it")
		f.refuseWrite("theme", "s.md", "## Theme\n"+open, "close it")
	}
	f.write("prio", "s.md#Priorities", "```\n## Theme\n```\n### Details")
	f.write("prio", "s.md", "# Priorities\n")
	f.wantText("theme", "s.md", "## Theme\n\nt\n")
	f.wantText("prio", "s.md", "# Priorities\n\n")

	f.write("sales:dept", "o.md", "## sales\n### Risks\nfew")
	f.write("sales:dept", "o.md#Risks", "many")
	f.wantText("both", "o.md", "## support\n\ns\n\n## sales\n\n### Risks\nmany\n")
	f.refuseWrite("support:dept", "o.md", "# support\n", "not its own")
	f.refuseWrite("sales:dept", "o.md#support", "x", "the dept of that name")
	f.refuseWrite("outsider:", "o.md#outsider", "x", "the dept of that name")
}

func TestNothingOutsideTheReadSurfaceShows(t *testing.T) {
	t.Parallel()
	f := startFirm(t, sharing)
	sales := f.as("sales:dept")
	// What is refused is refused in the same words before and after there is something to hide.
	probes := [][2]string{
		{"doc.read", at("o.md")}, {"doc.read", at("o.md#support")}, {"doc.read", at("o.md#Layoffs")}, {"doc.read", at("own/support/x.md")},
		{"doc.history", at("o.md")}, {"doc.diff", at("o.md")}, {"goal.list", at("o.md")}, {"doc.read", at("o.md", "version", 1)},
		{"doc.write", at("o.md#Layoffs", "content", "x", "if_version", 9)}, {"doc.write", at("o.md", "content", "x", "if_version", 1)},
		{"doc.write", at("own/support/x.md", "content", "x", "if_version", 9)}, {"doc.write", at("o.md", "content", "## support\n\n### Layoffs\n")},
	}
	answers := func() (all []string) {
		for _, probe := range probes {
			all = append(all, f.Refused(sales, probe[0], probe[1]).Error(), f.Refused(f.as("theme"), probe[0], probe[1]).Error())
		}
		return all
	}
	before := answers()
	f.Do(f.as("support:dept"), "doc.write", at("o.md#support", "content", "### Layoffs", "reason", "secret", "subjects", []string{"secret"}))
	f.write("support:dept", "own/support/x.md", "secret")
	for i, after := range answers() {
		if after != before[i] {
			t.Errorf("%v was refused with %q, and now with %q", probes[i/2], before[i], after)
		}
	}
	f.Want(sales, "doc.list", `{"limit":1}`, `{"items":[],"next":""}`)

	f.Want(sales, "doc.write", at("o.md#sales", "content", "up", "if_version", 0), `{"version":2,"subjects":null}`)
	f.Clock.Advance(time.Hour)
	f.write("support:dept", "o.md#support", "secret")
	mine := `{"version":2,"updated_by":"sales","updated_at":"2030-01-01T00:00:00Z","subjects":null}`
	f.Want(sales, "doc.read", at("o.md"), mine)
	f.Want(sales, "doc.list", ``, `{"items":[`+mine+`]}`)
	f.Want(sales, "doc.history", at("o.md"), `{"items":[`+mine+`]}`)
	f.Want(sales, "doc.diff", at("o.md"), in("diff", "--- o.md before\n+++ o.md version 2\n@@ -0,0 +1,3 @@\n+## sales\n+\n+up\n"))
	f.WantError(sales, "doc.diff", at("o.md", "from", 1), "not_found", "no version 1")
	f.Do(sales, "doc.write", at("o.md", "content", "## sales\ndown", "if_version", 2))
	f.grant("both", "secret")
	f.Want(f.as("both"), "doc.history", at("o.md"), `{"items":[{"reason":"secret","subjects":["secret"]},{},{},{}]}`)
}

func TestNoSpellingOfAPathSlipsPastARule(t *testing.T) {
	t.Parallel()
	f := startFirm(t, "")
	f.as("typo") // with no contract, any role can be given
	f.apply(sharing)
	for _, path := range []string{"goals.md", "./goals.md", "/goals.md", "x/../goals.md", `.\goals.md`, "goals.md/", " goals.md ", "GOALS.md", "own//a/x", "Own/A/x"} {
		f.refuseWrite("outsider:", path, "x", "its writer is")
	}
	f.refuseWrite("sales:dept", "own/sales/../support/x", "x", "its writer is")
	f.refuseWrite("sales:dept", "free.md", "x", "not among what that role writes")
	f.refuseWrite("typo", "free.md", "x", "has no role typo")
	f.write("outsider:", "free.md", "x")
	f.WantError(f.as("sales:dept"), "doc.read", at("free.md"), "denied", "outside the read surface")
}

func TestWhoAppendsNeverChangesOrRemoves(t *testing.T) {
	t.Parallel()
	f := startFirm(t, sharing)
	f.Do(f.as("both"), "doc.append", at("log.md", "content", "## Monday\nWe will"))
	f.Do(f.as("both"), "doc.append", at("log.md#Tuesday", "content", "t"))
	f.Do(f.as("both"), "doc.append", at("log.md#Monday", "content", "m"))
	const log = "## Monday\nWe will\nm\n\n## Tuesday\n\nt\n"
	f.wantText("both", "log.md", log)
	for _, content := range []string{"", strings.Replace(log, "will", "will not", 1), strings.Replace(log, "m\n", "", 1), "<!--\n" + log, "## Tuesday\n\nt\n\n## Monday\nWe will\nm\n"} {
		f.refuseWrite("both", "log.md", content, "may only add")
	}
	f.write("both", "log.md", log+"more\n")
}

func TestAGoalIsAddedOrTickedOffAndNeverRemoved(t *testing.T) {
	t.Parallel()
	f := startFirm(t, sharing)
	theme := f.as("theme")
	f.write("theme", "goals.md", "# Goals\nFor January.\n\n* [ ] Hire\n")
	id := f.Want(theme, "goal.add", at("goals.md", "text", " Ship\nv2 "), `{"text":"Ship v2","state":"open"}`)["id"]
	f.WantError(theme, "goal.add", at("goals.md", "text", "Ship v2"), "conflict", "already open")
	f.WantError(theme, "goal.add", at("goals.md", "text", "~~x~~"), "invalid", "struck out")
	f.WantError(f.as("prio"), "goal.done", at("goals.md", "id", id), "denied", "its writer is theme")
	f.Clock.Advance(24 * time.Hour)
	f.Want(theme, "goal.done", at("goals.md", "id", id), `{"state":"done","date":"2030-01-02"}`)
	f.WantError(theme, "goal.done", at("goals.md", "id", id), "conflict", "already done")
	f.WantError(theme, "goal.done", at("goals.md", "id", "x"), "not_found", "goal.list")

	const goals = "# Goals\nFor January.\n\n* [ ] Hire\n- [x] Ship v2 (done 2030-01-02)\n"
	f.wantText("theme", "goals.md", goals)
	for from, to := range map[string]string{
		"* [ ] Hire\n": "", "Hire": "Fire", "[x] Ship v2 (done 2030-01-02)": "[ ] Ship v2", "[ ] Hire": "[ ] ~~Hire~~", "January": "never", "\n\n*": "\n```\n*",
	} {
		f.refuseWrite("theme", "goals.md", strings.Replace(goals, from, to, 1), "append-only")
	}
	f.Clock.Advance(24 * time.Hour)
	f.write("theme", "goals.md", "# Goals\nFor January.\nAnd more.\n\n- [ ] New\n- [x] Ship v2 (done 1999-01-01)\n- [X] Hire (done 1999-01-01)\n")
	f.Want(theme, "goal.add", at("goals.md", "text", "Ship v2"), in("id", fmt.Sprint(id, "_2")))
	f.Want(theme, "goal.list", at("goals.md"), `{"items":[{"text":"New","state":"open"},{"text":"Ship v2","date":"2030-01-02"},{"text":"Hire","date":"2030-01-03"},{"state":"open"}]}`)
}

func TestASeededTitleIsNobodysSection(t *testing.T) {
	t.Parallel()
	f := startFirm(t, example(t))
	f.write("admin", "state/operational.md", "# Operational state\n\nOne section each.\n")
	f.write(sales, "state/operational.md#sales", "Nine deals.")
	f.write(support, "state/operational.md", "## support\n\nFew tickets.\n")
	f.refuseWrite("admin", "state/operational.md", "# Operational state\n", "")
	f.wantText("admin", "state/operational.md", "# Operational state\n\nOne section each.\n\n## sales\n\nNine deals.\n\n## support\n\nFew tickets.\n")
	f.wantText("bot:", "state/operational.md", "# Operational state\n\nOne section each.\n")
}

func TestAnAppendedRuleMakesNoHeading(t *testing.T) {
	t.Parallel()
	f := startFirm(t, example(t))
	f.Do(f.as("adhoc"), "doc.append", text("decisions.md", "First."))
	f.Do(f.as("adhoc"), "doc.append", text("decisions.md", "---\nSecond."))
	f.wantText("adhoc", "decisions.md", "First.\n\n---\nSecond.\n")
}
