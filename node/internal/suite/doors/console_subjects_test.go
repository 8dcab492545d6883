package doors_test

import (
	"html"
	"mime"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

func TestAFormDoesNotTakeOneNameForTwoPeople(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	r := signIn(t, m, m.Admin)
	r.do("session.create", "name=visit&subjects=Smith, John").want(400, "ambiguous")
	r.do("session.create", `name=visit&subjects=["Smith, John"]&subjects=a,b`)
	m.Want(m.Admin, "session.list", "", `{"items":[{"subjects":["Smith, John","a","b"]}]}`)
}

func subjectPage(name string) string { return "/subjects/about?subject=" + url.QueryEscape(name) }

func TestASubjectsPageShowsEachViewerWhatTheyMayKnow(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	tokens := startWard(t, m)
	m.Do(m.Admin, "access.grant", `{"to":"pharmacy","subject":"MRN-2"}`)
	m.Do(m.Admin, "hold.place", `{"subject":"MRN-2","reason":"claim 12"}`)
	signIn(t, m, tokens["officer"]).get(subjectPage("MRN-2")).want(200, "scribe/room", "MRN-1", "pharmacy", "claim 12", "!a sprain")

	lee := signIn(t, m, tokens["lee"])
	closed := []string{"!MRN-1", "!pharmacy", "!claim 12", "!share a room"}
	page := lee.get(subjectPage("MRN-2")).want(200, append(closed, "no grant", "!scribe")...)
	lee.press(page, "Take emergency access", "reason=a fall").want(200, append(closed, "a sprain")...)
	for _, path := range []string{"/subjects/erase?subject=MRN-2", "/emergencies", "/erasures"} {
		lee.get(path).want(403)
	}
	lee.send("POST", "/subjects/export", withCSRF(page, "subject=MRN-2")).want(403, "!a sprain")
	m.WantTrail(`{"subject":"MRN-2","op":"subject.show"}`, `[{"actor":"officer"},{"actor":"lee","outcome":"denied"},{"actor":"lee","outcome":"ok"}]`)
}

func withCSRF(page shown, query string) url.Values {
	form, _ := url.ParseQuery(query)
	form.Set("csrf", csrfField.FindStringSubmatch(page.html)[1])
	return form
}

func TestASubjectsNameStaysText(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	r := signIn(t, m, m.Admin)
	for name, file := range map[string]string{
		`../"><script>a&b=c#d`: "export-______script_a_b_c_d.jsonl", "Müller, Jörg": "export-Müller__Jörg.jsonl", "MRN-*": "export-MRN-_.jsonl",
	} {
		m.Do(m.Admin, "memory.remember", fields("text", "a cough", "subjects", []string{name}))
		found := r.get("/subjects?prefix=" + url.QueryEscape(name))
		page := r.get(html.UnescapeString(regexp.MustCompile(`/subjects/about[^"]*`).FindString(found.html))).want(200, name, "memories: 1")
		if strings.Contains(found.html+page.html, "<script>") || strings.Contains(page.html, "/do/access.grant") == (name == "MRN-*") {
			t.Errorf("the page takes %s for markup or for a glob", name)
		}
		export := r.press(page, "Download the export", "recipients=").want(200, "a cough", `{"records":1,`)
		if _, params, _ := mime.ParseMediaType(export.Header.Get("Content-Disposition")); params["filename"] != file {
			t.Errorf("%s is exported as %q", name, params["filename"])
		}
	}
	m.WantTrail(`{"subject":"MRN-*","op":"export.take","resource":"subject:MRN-*"}`, `[{"actor":"admin","door":"console"}]`)

	page := r.get(subjectPage("MRN-*"))
	r.send("POST", "/subjects/export", withCSRF(page, "")).want(400, "!a cough")
	if refused := r.press(page, "Download the export", "recipients=age1typo").want(400, "age1typo"); refused.Header.Get("Content-Disposition") != "" {
		t.Error("a refusal is offered as a file")
	}
}

func TestALookAtAnErasedSubjectsPageDoesNotBringTheNameBack(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	startWard(t, m)
	r := signIn(t, m, m.Admin)
	r.press(r.get("/subjects/erase?subject=MRN-1"), "Erase for good", "reason=ticket 41&shared=keep").want(200, "ticket 41", "!MRN-1")
	m.Clock.Advance(time.Minute) // past the time for which an erasure covers late records
	r.get(subjectPage("MRN-1")).want(200, "No record is tagged", "ticket 41")
	r.get("/subjects?prefix=MRN-1").want(200)
	r.get("/subjects/erase?subject=MRN-1").want(200)
	m.Trail(`{"op":"erase.request"}`, 3)
	m.Want(m.Admin, "audit.list", `{"subject":"MRN-1"}`, `{"items":[]}`)
}

func TestASubjectsPageHasEveryKindOfRecord(t *testing.T) {
	t.Parallel()
	m, _, plant := startMarked(t)
	plant()
	asked, r := fields("subject", markedSubject), signIn(t, m, m.Admin)
	r.get("/subjects/erase?subject=" + markedSubject).want(200)
	for kind, n := range m.Do(m.Admin, "hold.place", asked)["counts"].(map[string]any) {
		m.Want(m.Admin, "subject.show", asked, fields("counts", map[string]any{kind: n}))
		_, records, _ := strings.Cut(r.get(subjectPage(markedSubject)+"&kind="+kind).want(200).html, `aria-label="Records"`)
		records, _, _ = strings.Cut(records, "</table>")
		for _, link := range pageLink.FindAllStringSubmatch(records, -1) {
			if page := r.get(html.UnescapeString(link[1])); page.StatusCode != 200 {
				t.Errorf("a link among the %s, %s, answers %s", kind, link[1], page.Status)
			}
		}
	}
}

func TestASubjectsPageLinksOnlyToWhatItsViewerMayOpen(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	scribe := startWard(t, m)["scribe"]
	m.Do(scribe, "memory.remember", `{"text":"a secret","private":true,"subjects":["MRN-1"]}`)
	m.Do(scribe, "memory.remember", `{"text":"a cough","subjects":["MRN-1"]}`)
	signIn(t, m, m.Admin).get(subjectPage("MRN-1")).want(200, "mem_1", "!/memories/mem_1",
		"/memories/mem_2", "/search/task?id=task_1", "/search/stash?agent=scribe&key=bed-1")
	m.Trail(`{"op":"audit.actors"}`, 1)
	m.Want(m.Admin, "audit.list", `{"op":"memory.show"}`, `{"items":[]}`)
}

func TestWhoHasReadSaysWhenItIsNotTheWholeStory(t *testing.T) {
	t.Parallel()
	const warning = "may not be complete"
	m := nodetest.Start(t)
	startWard(t, m)
	r := signIn(t, m, m.Admin)
	r.get(subjectPage("MRN-1")).want(200, "!"+warning)
	r.get(subjectPage("MRN-1")+"&actors=3").want(200, warning, "the newer part", "Nobody, in this part")
}
