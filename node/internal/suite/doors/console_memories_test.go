package doors_test

import (
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
)

func TestEveryPageSearchesAndEachResultLeadsToItsRecord(t *testing.T) {
	t.Parallel()
	const markup = `kiwi "><script>x` + "\u202e"
	m := nodetest.Start(t)
	r := signIn(t, m, m.Admin)
	r.get("/memories").want(200, "folkmoot memory remember")
	ann := m.Agent("ann", "contributor")
	m.Do(ann, "memory.remember", fields("text", markup, "tags", []string{markup}, "thread", markup, "speaker", markup))
	m.Do(ann, "memory.stash", fields("key", "../a?b\r\nc", "value", markup))
	m.Do(ann, "doc.write", fields("path", "a/b.md", "content", markup))
	m.Do(ann, "mail.send", fields("to", "admin", "subject", "s", "body", markup))
	m.Do(ann, "task.add", fields("team", "t", "type", "t", "description", markup))
	m.Do(ann, "pattern.stage", fields("type", "t", "name", "n", "reasoning", markup, "confidence", 1))

	for _, path := range []string{"/", "/library", "/audit", "/members", "/sessions/none"} {
		if page := r.get(path); !strings.Contains(page.html, `<form action="/search"`) {
			t.Errorf("%s has no search box", path)
		}
	}
	found := r.get("/search?query=kiwi").want(200, "staged", "(kiwi)")
	pages := []shown{found, r.get("/memories")}
	for _, id := range []string{"mem_1", `ann/\.\./a\?b[^<]*c`, "a/b.md", "mail_1", "task_1", "pat_1"} {
		pages = append(pages, r.get(found.link(id)))
	}
	for _, page := range pages {
		page.html = hiddenField.ReplaceAllString(page.html, "") // which a correction sends back as they are
		if page.want(200, `kiwi "><script>x`, "!\u202e", "!<no value>", "!ZgotmplZ"); strings.Contains(page.html, "<script>") {
			t.Errorf("%s has markup:\n%s", page.Request.URL, page.html)
		}
	}
	r.get("/search?query=kiwi&kinds=task").want(200, "task_1", "!mem_1")
	r.get("/search?query=emu").want(200, "Nothing that you may read matches")
	r.get("/search?until=soon").want(200, "until must be")
}

func TestAPersonRemembersCorrectsAndForgets(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	r := signIn(t, m, m.Admin)
	r.press(r.get("/memories"), "Remember", `text=Five+grams&tags=dose&subjects=["Smith, John"]`).want(200, "It is remembered.", "Five grams")
	r.press(r.get("/memories/mem_1"), "Supersede", "text=Five+milligrams").want(200, "mem_1 is superseded.", "Replaced by", "!>Supersede<")
	m.Want(m.Admin, "memory.show", `{"id":"mem_2"}`, `{"subjects":["Smith, John"],"tags":["dose"],"supersedes":"mem_1"}`)
	r.get("/memories").want(200, "Five milligrams", "Replaces", "!Five grams")

	m.Do(m.Admin, "access.grant", `{"to":"*","subject":"*"}`)
	signIn(t, m, m.Human("cy", "contributor")).get("/memories/mem_2").want(200, "Five milligrams", "!>Forget<", "!>Supersede<")
	r.press(r.get("/memories/mem_2"), "Forget", "").want(200, "mem_2 is forgotten.", "!Five milligrams")
	r.get("/memories/mem_1").want(200, "A memory that has been removed")

	m.Do(m.Admin, "memory.remember", `{"text":"The lift is out","ttl":"1h"}`)
	r.press(r.get("/memories/mem_3"), "Supersede", "text=Both+lifts+are+out&ttl=2h").want(200, "mem_3 is superseded.", `!name="ttl"`)
	r.get("/memories/mem_4").want(200, "Expires", `name="ttl" required`)
}
