package doors_test

import (
	"net/url"
	"regexp"
	"testing"

	"folkmoot/node/internal/nodetest"
)

func TestANewNodeLeadsToAFirstAgent(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	r := signIn(t, m, m.Admin)
	r.get("/").want(200, "No agent is connected", `href="/start"`)
	form := r.get("/start")
	r.press(form, "Add the agent", "name=scribe&host=emacs").want(400, "no such host", `value="scribe"`)
	const typed = "name=scribe&host=codex&tier=contributor"
	r.press(form, "Add the agent", typed)
	r.press(form, "Add the agent", typed).want(200, "!make a new one") // a double click

	// The token outlasts other pages and a reload, for this browser alone, until it is saved.
	r.get("/").want(200, "not yet saved", "!No agent is connected")
	page := r.get("/start").want(200, "~/.codex/config.toml", "[mcp_servers.folkmoot]", m.URL()+"/mcp")
	token := regexp.MustCompile(`Bearer ([\w-]+)`).FindStringSubmatch(page.html)[1]
	m.Want(token, "whoami", "", `{"name":"scribe","tier":"contributor"}`)
	signIn(t, m, m.Admin).get("/start").want(200, "!"+token)
	r.press(page, "I have saved it", "").want(200, "!"+token)
	r.get("/start").want(200, "!"+token)

	signIn(t, m, token).press(form, "Add the agent", "name=another&host=codex").want(403)
}

func TestAContractIsAppliedOnlyAsItWasPreviewed(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	r := signIn(t, m, m.Admin)
	editor := r.get("/contract/edit")
	r.press(editor, "Preview", "content="+url.QueryEscape("roles: {clerk: {rites: [a.md]}}")).want(400, "{rites: [a.md]}")
	preview := r.press(editor, "Preview", "content="+url.QueryEscape("roles:\r\n  clerk: {writes: [a.md]}\r\n"))
	preview.want(200, "Anyone with no role", "The role clerk", "a.md")
	m.Want(m.Admin, "contract.show", "", `{"version":0}`)

	m.Do(m.Admin, "identity.add", `{"name":"ann","tier":"contributor","roles":["clerk"]}`)
	preview = r.press(preview, "Apply", "reason=the first").want(409, "has changed since you saw it", "ann", `value="the first"`)
	r.press(preview, "Apply", "reason=the first").want(200, "Version 1 is in force")
	m.Want(m.Admin, "contract.show", "", `{"content":"roles:\n  clerk: {writes: [a.md]}\n"}`)
}
