package doors_test

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
)

const smallFirm = `
roles:
  director: {human: true, reads: ["**"], writes: [company/mandate.md]}
  monthly: {parent: director, decider: director, writes: ["plan/{month,moon}/[a-g]*", "state.md#Theme"], output: plan/month/goals.md}
  weekly: {parent: monthly, decider: director, writes: [plan/week/**, "state.md#Priorities"], appends: [log.md]}
`

var fields = nodetest.Object

func roleHolder(m *nodetest.Member, role, kind string) string {
	return m.Do(m.Admin, "identity.add", fields("name", role+"1", "kind", kind, "tier", "contributor", "roles", []string{role}))["token"].(string)
}

// killTask adds a task that fails its one attempt.
func killTask(m *nodetest.Member, token, team, words string) {
	id := m.Do(token, "task.add", fields("team", team, "type", words, "description", words, "max_attempts", 1))["id"]
	m.Do(token, "task.fail", fields("id", id, "fence", m.Do(token, "task.claim", fields("team", team))["fence"], "reason", words))
}

// link returns where the first link with that text leads.
func (s shown) link(text string) string {
	s.t.Helper()
	found := regexp.MustCompile(`href="([^"#]*)[^"]*"[^>]*>` + text + `<`).FindStringSubmatch(s.html)
	if found == nil {
		s.t.Fatalf("%s has no link %q:\n%s", s.Request.URL, text, s.html)
	}
	return html.UnescapeString(found[1])
}

// row returns the part of a page from an element's id to the end of its table row.
func (s shown) row(id string) shown {
	s.t.Helper()
	_, rest, _ := strings.Cut(s.want(200, `id="`+id+`"`).html, `id="`+id+`"`)
	s.html, _, _ = strings.Cut(rest, "</tr>")
	return s
}

func TestAnEmptyPageSaysHowToFillIt(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	r := signIn(t, m, m.Admin)
	for path, command := range map[string]string{
		"/sessions": "session create", "/work": "lock acquire", "/work/a": "task add a", "/documents": "doc write",
		"/contract": "contract apply", "/audit?actor=nobody": "policy set", "/members": "cluster invite",
	} {
		r.get(path).want(200, "folkmoot "+command)
	}
	m.Do(m.Admin, "session.create", `{"name":"s"}`)
	r.get("/sessions/s").want(200, "folkmoot signal send", "folkmoot recommendation add s", "folkmoot presence beat s")
	r.get("/sessions/other").want(404, "there is no session")
}

func TestMarkupInEveryFieldOfWorkAndDocumentsStaysText(t *testing.T) {
	t.Parallel()
	const markup = `"><script>x<script>` + "\u202e"
	const inName = `"><script>x`
	m := nodetest.Start(t)
	ann := m.Agent("ann", "contributor")
	m.Do(ann, "session.create", fields("name", "s", "purpose", markup))
	m.Do(ann, "signal.send", fields("session", "s", "type", markup, "data", map[string]string{markup: markup}))
	m.Do(ann, "recommendation.add", fields("session", "s", "suggestion", markup, "reasoning", markup, "confidence", 1,
		"interests", []string{inName}, "sources", []string{markup}, "alternatives", []string{markup}))
	m.Do(m.Admin, "recommendation.add", fields("session", "s", "suggestion", markup, "reasoning", markup, "confidence", 1,
		"interests", []string{"speed"}, "harms", []string{inName}))
	killTask(m, ann, "s", markup)
	m.Do(ann, "presence.beat", fields("team", "s", "capabilities", []string{markup}))
	m.Do(ann, "lock.acquire", fields("paths", []string{inName}, "reason", markup))
	m.Do(m.Admin, "identity.update", fields("name", "ann", "reason", markup))
	m.Do(ann, "doc.write", fields("path", inName+"/"+inName, "content", "- [ ] "+markup, "reason", markup))
	m.Do(m.Admin, "contract.apply", fields("reason", markup, "content",
		fmt.Sprintf("roles:\n  a: {writes: ['%[1]s.md'], output: '%[1]s.md', charter: '%[2]s'}", strings.Trim(inName, `"`), inName)))

	r, typed := signIn(t, m, m.Admin), "%22%3E%3Cscript%3Ex"
	document := "/documents/" + typed + "/" + typed
	for _, path := range []string{
		"/sessions", "/sessions/s", "/work", "/work/s", "/documents", "/documents?folder=" + typed + "/", document, document + "?show=changes",
		"/contract?version=1", "/contract?roles=" + typed + "&action=read&resource=" + typed, "/identities?edit=ann", "/audit?changes=true",
		"/audit?actor=" + typed + "&op=" + typed + "&resource=" + typed + "&subject=" + typed + "&since=" + typed, "/audit/verify?records=" + typed,
	} {
		if page := r.get(path).want(200, inName, "!\u202e", "!<no value>", "!ZgotmplZ"); strings.Contains(page.html, "<script>") {
			t.Errorf("%s has markup:\n%s", path, page.html)
		}
	}
}

func TestASessionShowsItsOwnWorkLatestFirstAndOnlyToThoseInIt(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann, bob, eye := m.Human("ann", "contributor"), m.Agent("bob", "contributor"), m.Human("eye", "observer")
	m.Do(ann, "session.create", `{"name":"s","private":true}`)
	m.Do(ann, "session.add", `{"session":"s","agent":"bob"}`)
	for i := 1; i <= 17; i++ {
		m.Do(bob, "signal.send", fields("session", "s", "type", fmt.Sprintf("step-%02d", i)))
	}
	m.Do(bob, "lock.acquire", `{"paths":["inside"],"ttl":"20s"}`)
	m.Do(m.Admin, "lock.acquire", `{"paths":["outside"]}`)

	r := signIn(t, m, ann)
	page := r.get("/sessions/s").want(200, "step-03", "!step-02", "inside", "!outside", "Have bob renew or release lock_1")
	page.row("signal-17").want(200, "step-17")
	r.get(page.link("Next page")).want(200, "step-02", "step-01", "!step-03", "!Next page")
	m.Want(ann, "signal.receive", `{"newest":true,"limit":2}`, `{"items":[{"id":"17"},{"id":"16"}],"next":"16"}`)
	m.WantError(ann, "signal.receive", `{"newest":true,"wait":1}`, "invalid", "nothing to wait for")

	signIn(t, m, m.Admin).get("/sessions/s").want(200, "This session is private", "!step-", "!inside")
	outsider := signIn(t, m, eye)
	outsider.get("/sessions").want(200, "No sessions")
	outsider.get("/sessions/s").want(403, "!step-")
	m.WantError(eye, "lock.list", `{"session":"s"}`, "denied", "private")
}

func TestWorkIsMendedOnlyByThoseWhoMay(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann := m.Human("ann", "contributor")
	killTask(m, ann, "a", "scan")
	killTask(m, ann, "a", "lint")
	m.Do(ann, "task.add", `{"team":"b","type":"scan"}`)
	m.Do(ann, "presence.beat", `{"team":"a.1"}`)
	m.Do(ann, "presence.beat", `{"team":"b"}`)
	m.Do(ann, "lock.acquire", `{"paths":["src"]}`)
	m.Want(ann, "team.list", `{"limit":2}`, `{"items":[{"team":"a.1","alive":1},{"team":"a","dead":2,"agents":[]}],"next":"a"}`)
	m.Want(ann, "team.list", `{"after":"a"}`, `{"items":[{"team":"b","pending":1,"agents":["ann"]}],"next":""}`)

	for _, token := range []string{m.Human("eye", "observer"), m.Human("bob", "contributor")} {
		r := signIn(t, m, token)
		r.get("/work").want(200, "2 dead in a", "lock_1", "!/do/")
		r.get("/work/a").want(200, "ann failed: scan", "!/do/")
		r.get("/identities").want(200, "kept by stewards", "!/do/", "!ann")
		r.get("/audit").want(200, "read by stewards", "!task.add")
		r.get("/audit/verify").want(403)
	}
	m.Do(ann, "task.update", `{"id":"task_3","assignee":"ann"}`)
	m.Do(ann, "task.comment", `{"id":"task_3","text":"soon"}`)
	signIn(t, m, ann).get("/work/b?comments=task_3").row("task_3").want(200, "Assigned to", "soon")
	signIn(t, m, ann).get("/work/a").want(200, "/do/task.retry", "/do/task.cancel")
	r := signIn(t, m, m.Admin)
	r.press(r.get("/work"), "Break", "reason=stuck").want(200, "No lock is held")
	page := r.press(r.get("/work/a?state=dead"), "Retry", "").want(200, `id="task_2"`, `!id="task_1"`)
	r.press(page, "Cancel", "").want(200, "task_2 is cancelled", "No task is in that state")
}

func TestARoleSeesOnlyItsReadSurfaceOfTheDocuments(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	m.Do(m.Admin, "contract.apply", fields("content", smallFirm))
	director, monthly, weekly := roleHolder(m, "director", "human"), roleHolder(m, "monthly", "agent"), roleHolder(m, "weekly", "human")
	m.Do(director, "doc.write", `{"path":"company/mandate.md","content":"withheld text"}`)
	m.Do(monthly, "doc.write", `{"path":"state.md","section":"Theme","content":"- [ ] withheld goal","reason":"withheld reason"}`)
	m.Do(weekly, "doc.write", `{"path":"state.md","section":"Priorities","content":"- [ ] our goal"}`)
	for i := 1; i <= 26; i++ {
		m.Do(monthly, "doc.write", fields("path", "plan/month/goals.md", "content", fmt.Sprintf("draft %02d\n", i)))
	}
	id := m.Do(weekly, "proposal.open", `{"path":"plan/month/goals.md","content":"final\n","reason":"it is time"}`)["id"].(string)
	m.Do(director, "proposal.approve", fields("id", id))

	r := signIn(t, m, weekly)
	r.get("/documents").want(200, "plan/month/", "goals.md", "!mandate")
	r.get("/documents?folder=plan/").want(200, "goals.md", "!state.md")
	r.get("/documents/company/mandate.md").want(403, "!withheld")
	r.get("/documents/state.md").want(200, `id="goal-`, "our goal", "state.md#Theme", "!withheld")
	r.get("/documents/state.md?show=changes").want(200, "+ - [ ] our goal", "!withheld")
	r.get("/documents/state.md?version=1").want(404, "!withheld")

	page := r.get("/documents/plan/month/goals.md").want(200, "final", "director decides", `!id="version-2"`)
	page.row("version-27").want(200, "it is time", "/proposals/"+id, "approved by director1")
	r.get(page.link("Diff")).want(200, "- draft 26", "+ final")
	r.get(page.link("Next page")).want(200, `id="version-2"`, `id="version-1"`, `!id="version-3"`)
	r.get("/documents/plan/month/goals.md?version=4").want(200, "draft 04", "!final")
}

func TestTheContractIsAMatrixAndATreeAPageAtATime(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	m.Do(m.Admin, "contract.apply", fields("content", smallFirm, "reason", "the start"))
	m.Want(m.Admin, "contract.matrix", `{"after":"company/mandate.md","limit":2}`, `{"items":[
		{"resource":"log.md","allowed":{"weekly":["append","propose","read"],"monthly":[],"director":["read","decide"]}},
		{"resource":"plan/month/goals.md","allowed":{"weekly":["propose","read"],"monthly":["write","append","read"]}}]}`)
	m.Want(m.Admin, "contract.matrix", `{"roles":["monthly","weekly"],"after":"plan/week/**","limit":1}`,
		`{"items":[{"resource":"plan/{month,moon}/[a-g]*","allowed":{"weekly":["propose"],"monthly":["write","append","read"]}}]}`)

	r := signIn(t, m, m.Human("eye", "observer"))
	page := r.get("/contract").want(200, "translate(2 2)", "translate(2 206)", `<path d="M109 74v15H109V104"`, "→ plan/month/goals.md", "the start", "!/do/")
	page.row("resource-log.md").want(200, "may append", "may decide", "!may write")
	r.get("/contract?role=weekly&action=write&resource=plan/month/goals.md").want(200, "No.", "use proposal.open")
	r.get("/contract?role=nobody&action=write&resource=a").want(200, "has no role", "Rights")

	many := smallFirm
	for i := range 60 {
		many += fmt.Sprintf("  r%02[1]d: {parent: weekly, writes: [r%02[1]d.md]}\n", i)
	}
	m.Do(m.Admin, "contract.apply", fields("content", many))
	m.WantError(m.Admin, "contract.matrix", "", "too_large", "at most 50")
	m.Want(m.Admin, "contract.history", `{"newest":true,"limit":1}`, `{"items":[{"version":2}],"next":"2"}`)
	m.Want(m.Admin, "contract.history", `{"newest":true,"after":"2"}`, `{"items":[{"version":1}],"next":""}`)
	page = r.get("/contract").want(200, "Roles 1 to 12 of 63", "r08.md", "!r09.md")
	r.get(page.link("Next roles")).want(200, "r09.md", "!r08.md", "<title>weekly</title>")
	r.get("/contract?roles=r59,+director").want(200, "r59.md", "!r58.md")
}

func TestTheTrailIsFilteredByItsURLAndVerified(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann := m.Agent("ann", "contributor")
	m.Do(ann, "memory.stash", `{"key":"chart","value":1,"subjects":["p1"]}`)
	m.Do(ann, "session.create", `{"name":"s"}`)
	m.Do(ann, "session.list", "")
	m.WantError(ann, "identity.list", "", "denied", "steward")
	m.Trail(`{"actor":"ann"}`, 4)

	r := signIn(t, m, m.Admin)
	if page := r.get("/audit").html; strings.Index(page, ">session.create<") > strings.Index(page, ">memory.stash<") {
		t.Errorf("the latest is not first:\n%s", page)
	}
	for query, only := range map[string]string{
		"op=session.list": "session.list", "resource=session:s": "session.create", "subject=p1": "memory.stash", "outcome=denied": "identity.list",
	} {
		if page := r.get("/audit?actor=ann&"+query).want(200, ">"+only+"<"); strings.Count(page.html, `id="record-`) != 1 {
			t.Errorf("%s lets more through:\n%s", query, page.html)
		}
	}
	r.get("/audit?actor=ann&changes=true&since=2001-01-01T00:00").want(200, ">identity.list<", ">session.create<", "!>session.list<")
	r.get("/audit").want(200, ">identity.list<", "!>session.list<")
	r.get("/audit?actor=&op=").want(200, ">session.list<") // the form, with its box unticked
	r.get("/audit?since=2999-01-01T00:00").want(200, "No record matches")
	r.get("/audit/verify?records=2").want(200, "The chain is whole", m.Do(m.Admin, "audit.verify", `{"records":2}`)["head"].(string))
	r.get("/audit/verify?records=999999").want(200, "The check failed", "!is whole")
}

func TestAStewardChangesIdentitiesButCannotLoseTheirOwnToken(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	m.Agent("ann", "validator")
	r := signIn(t, m, m.Admin)
	r.get("/identities").want(200, "/do/identity.add", "validator")
	r.get("/identities?edit=ann").want(200, "<option selected>validator", "/do/identity.rotate", `?disabled=true"`)
	r.press(r.get("/identities?edit=ann"), "Rotate the token", "").want(200, "fm_")
	r.press(r.get("/identities?edit=ann"), "Save", "tier=observer&roles=a").want(200, "<option selected>observer", `name="roles" value="a"`, "!fm_")
	r.press(r.get("/identities?edit=ann"), "Disable", "").want(200, "Enable", `?disabled=false"`)
	r.get("/identities?edit=admin").want(200, "folkmoot identity rotate", "!/do/identity.rotate")
}

func TestTheMembersPageOpensWithoutAMajority(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	other := m.Join("m2")
	r := signIn(t, m, m.Admin)
	says := func(words string) {
		nodetest.Eventually(t, "the page says "+words, func() bool { return strings.Contains(r.get("/members").html, words) })
	}
	says("2 of 2")
	other.Stop()
	says("There is no majority")
	r.get("/members").want(200, "reaches 1 of 2 voters", "Sign out").row("member-m2").want(200, "unreachable")
}
