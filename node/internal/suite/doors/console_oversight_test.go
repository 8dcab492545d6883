package doors_test

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
)

// clinic is a node with what a small team would have after a day, in ordinary words.
type clinic struct {
	*nodetest.Member
	tokens map[string]string
}

const longOption = "Keep the dose check in the ordering path, but cache the formulary for a minute so that ordering stays fast"

func startClinic(t *testing.T) clinic {
	c := clinic{Member: nodetest.Start(t)}
	c.tokens = map[string]string{"admin": c.Admin}
	c.Do(c.Admin, "contract.apply", `{"content":"roles:\n lead: {human: true, reads: ['**', 'team:*', 'session:*'], writes: [goals.md]}\n`+
		` ops: {parent: lead, decider: lead, writes: [plan.md], gates: [review]}"}`)
	for name, more := range map[string]string{
		"lena": `"tier":"validator","kind":"human","roles":["lead"]`, "otto": `"tier":"contributor","roles":["ops"]`,
		"ann": `"tier":"contributor"`, "bob": `"tier":"contributor"`, "val": `"tier":"validator"`, "eye": `"kind":"human"`,
		"sam": `"tier":"steward","kind":"human"`, "aud": `"only":"audit","kind":"human"`, "gpu": `"runner":true`,
	} {
		c.tokens[name] = c.Do(c.Admin, "identity.add", `{"name":"`+name+`",`+more+`}`)["token"].(string)
	}
	c.play(`ann pattern.stage {"id":"index","type":"tip","name":"Index foreign keys","reasoning":"Joins scan without it.","code":"first()","confidence":0.8}
		val pattern.promote {"id":"index"}
		val pattern.outcome {"ids":["index"],"success":true}
		ann pattern.revise {"id":"index","reasoning":"It is safer.","code":"second()"}
		val pattern.promote {"id":"index"}
		ann pattern.revise {"id":"index","reasoning":"It is faster.","code":"third()"}
		ann session.create {"name":"ordering"}
		ann recommendation.add {"session":"ordering","suggestion":"Check each dose","reasoning":"Errors harm.","confidence":0.9,"interests":["safety"],"harms":["speed"]}
		bob session.add {"session":"ordering","agent":"bob"}
		bob recommendation.add {"session":"ordering","suggestion":"Skip the check","reasoning":"Nurses wait.","confidence":0.6,"interests":["speed"]}
		bob recommendation.add {"session":"ordering","suggestion":"Check at night","reasoning":"Nobody waits.","confidence":0.5,"interests":["speed"]}
		bob recommendation.add {"session":"ordering","suggestion":"Check a sample","reasoning":"Few wait.","confidence":0.4,"interests":["speed"]}
		ann conflict.open {"between":["rec_1","rec_2"],"context":"high_stakes"}
		ann conflict.option {"id":"con_1","suggestion":"` + longOption + `","reasoning":"Both gain.","confidence":0.7,"serves":["safety","speed"]}
		bob conflict.evidence {"id":"con_1","option":"opt_1","interest":"speed","satisfied":true,"source":"a benchmark","measurement":"40 ms an order"}
		val conflict.resolve {"id":"con_1"}
		ann conflict.open {"between":["rec_1","rec_3"],"context":"time_critical"}
		val conflict.resolve {"id":"con_2"}
		ann conflict.open {"between":["rec_1","rec_4"]}
		otto run.begin {"role":"ops"}
		otto doc.write {"path":"plan.md","content":"# Plan\n"}
		otto run.abandon {"id":"run_1","reason":"It began too early."}
		otto escalation.raise {"to":"lead","text":"Which ward goes first?"}
		lena escalation.settle {"id":"esc_1","answer":"Cardiology."}
		otto flag.raise {"to":"lead","text":"The formulary is old."}
		lena flag.ack {"id":"flag_1","answer":"Ordered again."}
		otto mail.send {"to":"lena","subject":"Rota","body":"I am away on Friday."}
		lena mail.ack {"id":"mail_1"}
		ann task.add {"team":"night","type":"scan"}
		bob task.claim {"team":"night","lease":"1h"}
		bob lock.acquire {"paths":["src"],"ttl":"1h"}
		ann memory.remember {"text":"Ward 4 closes at nine."}
		gpu runner.offer {"runner":"r","backends":["local"]}
		ann agent.spawn {"name":"planner","text":"Plan the rota.","private":true}`)
	return c
}

// play runs lines of a caller, an operation and its input.
func (c clinic) play(script string) {
	for line := range strings.Lines(script) {
		words := strings.SplitN(strings.TrimSpace(line), " ", 3)
		c.Do(c.tokens[words[0]], words[1], words[2])
	}
}

// takeTurn claims the next turn. It returns the agent's token and page, and a function that sends the turn's one report.
func (c clinic) takeTurn() (token, page string, report func(name string, value any)) {
	claim := c.Do(c.tokens["gpu"], "turn.claim", `{"backends":["local"]}`)
	agent := claim["turn"].(map[string]any)["agent"].(map[string]any)
	return claim["token"].(string), fmt.Sprintf("/agents/%s/%s", agent["session_id"], agent["id"]), func(name string, value any) {
		c.Do(c.tokens["gpu"], "turn.record", fields("agent", agent["id"], "fence", claim["fence"], "seq", 1, name, value))
	}
}

func TestAStewardStopsAPrivateFamilyFromItsIdleParentsPage(t *testing.T) {
	t.Parallel()
	c := startClinic(t)
	token, parent, report := c.takeTurn()
	c.Do(token, "agent.spawn", `{"name":"helper","text":"Nights."}`)
	report("error", "the model is down")
	sam := signIn(t, c.Member, c.tokens["sam"])

	sam.get("/agents").want(200, "planner", `data-state="failed"`, "helper", "!>idle<")
	sam.get("/sessions/planner").want(200, "This session is private", parent)
	page := sam.get(parent).want(200, "Descendants", "helper", "queued", "may not read its chat", "!Plan the rota", "!the model is down")
	sam.press(page, "Stop it, with its descendants", "").want(200, "Stopped 1 turn.", `data-state="stopped"`)
	sam.press(sam.get(parent), "Stop it, with its descendants", "").want(200, "Nothing was running")
	sam.get("/audit").want(200, "stop from outside its private session", `!data-state="denied"`)
	signIn(t, c.Member, c.tokens["ann"]).get(parent).want(200, "Its last turn failed:</strong> the model is down", "Plan the rota")

	c.Do(c.tokens["ann"], "agent.prompt", `{"session":"planner","text":"Again."}`)
	sam.press(sam.get("/identities?edit=ann"), "Disable", "").want(200, "That stopped 1 turn")
}

func TestASearchOfTheTrailShowsWhoRead(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	m.Do(m.Admin, "access.grant", `{"to":"*","subject":"*"}`)
	m.Do(m.Admin, "memory.remember", `{"text":"Allergic to penicillin.","subjects":["patient-7"]}`)
	m.Do(m.Agent("nosy", "observer"), "memory.show", `{"id":"mem_1"}`)
	m.Trail(`{"actor":"nosy"}`, 1)

	r := signIn(t, m, m.Admin)
	r.get("/audit").want(200, "!memory.show", "! checked") // so the form, as it opens, asks for reads
	r.get("/audit?subject=patient-7").want(200, ">nosy<", ">memory.show<")
	narrowed := r.get("/audit?subject=patient-7&changes=true").want(200, "!>nosy<", "Allowed reads are hidden")
	r.get(narrowed.link("Show them too")).want(200, ">nosy<")
}

func TestOnlyWhatTheServerWouldTakeIsOffered(t *testing.T) {
	t.Parallel()
	c := startClinic(t)
	c.play(`bob agent.spawn {"name":"open","text":"Hello."}
		sam pattern.stage {"id":"own","type":"tip","name":"Mine","reasoning":"It works.","confidence":0.5}
		val pattern.stage {"id":"vals","type":"tip","name":"Val's","reasoning":"It works too.","confidence":0.5}`)
	for i := range 101 {
		c.Do(c.tokens["bob"], "pattern.stage", fields("id", fmt.Sprint("a", i), "type", "tip", "name", fmt.Sprint("n", i), "reasoning", "r", "confidence", 0.5))
	}
	as := map[string]reader{}
	for _, name := range []string{"sam", "val", "ann", "bob", "lena"} {
		as[name] = signIn(t, c.Member, c.tokens[name])
	}
	for _, want := range [][]string{
		{"bob", "/agents/open/open", "Stop it"},
		{"ann", "/agents/open/open", "!Stop it"},
		{"sam", "/library/own", "Override", "Promote"},
		{"sam", "/library/vals", "!Override", "Promote"},
		{"val", "/library/vals", "!Override", "!Promote"},
		{"lena", "/conflicts/con_1", `value="rec_2"`, `value="opt_1"`},
		{"val", "/conflicts/con_1", "!/do/conflict.resolve"},
		{"val", "/conflicts/con_3", "/do/conflict.resolve", `!value="rec_4"`},
		{"sam", "/conflicts/con_3", `value="rec_4"`},
		{"ann", "/memories/mem_1", "Forget"},
		{"bob", "/memories/mem_1", "!/do/"},
		{"sam", "/identities?edit=admin", "autofocus><option>observer"},
		{"sam", "/work", "Break"},
		{"val", "/work", "!Break"},
	} {
		as[want[0]].get(want[1]).want(200, want[2:]...)
	}
	if _, form, _ := strings.Cut(as["lena"].get("/conflicts/con_1").html, "/do/conflict.resolve"); !strings.Contains(form, longOption) {
		t.Errorf("a choice is cut short:\n%s", form)
	}
	c.Do(c.Admin, "identity.update", `{"name":"sam","tier":"validator"}`)
	signIn(t, c.Member, c.Admin).get("/identities?edit=admin").want(200, "<select name=\"tier\" autofocus><option selected>steward</option></select>")

	// Asking changes nothing, and leaves no refusal in the trail.
	c.Want(c.Admin, "agent.show", `{"session":"open"}`, `{"state":"queued"}`)
	c.Want(c.Admin, "audit.list", `{"op":"agent.ctl"}`, `{"items":[]}`)
}

func TestWhatIsPastCanBeFoundAgain(t *testing.T) {
	t.Parallel()
	c := startClinic(t)
	lena := signIn(t, c.Member, c.tokens["lena"])
	inbox := lena.get("/")
	lena.get(inbox.link("Escalations")).want(200, "Which ward goes first?", "Cardiology.", "by lena")
	lena.get(inbox.link("Flags")).want(200, "The formulary is old.", "Ordered again.")
	lena.get(inbox.link("Mail")).want(200, "I am away on Friday.")
	signIn(t, c.Member, c.tokens["otto"]).get("/mail?box=sent").want(200, "I am away on Friday.")
	signIn(t, c.Member, c.tokens["eye"]).get("/escalations").want(200, "No escalations")

	lena.get("/library/index?from=1&to=3").want(200, "From version 1 to version 3", "-   first()", "+   third()")
	lena.get("/library/index?from=1&to=9").want(200, "has no version 9")

	for i := range 50 {
		c.Agent(fmt.Sprint("a", i), "observer")
	}
	sam := signIn(t, c.Member, c.tokens["sam"])
	sam.get("/identities").want(200, "!identity-otto")
	sam.get("/identities?edit=otto").want(200, "Change otto")
	sam.get("/identities?edit=ott").want(200, "There is no identity", "!Change otto")
	sam.get("/identities?query=OPS").want(200, "identity-otto", "!identity-ann")
	sam.get("/identities?query=human+valid").want(200, "identity-lena", "!identity-val", "!identity-sam")

	sam.get("/no/such/page", "Accept", "text/html").want(404, "There is no such page", "Sign out")
	sam.get("/no/such/page").want(404, `"not_found"`)
}

func TestARunningTaskIsFreedFromItsPage(t *testing.T) {
	t.Parallel()
	c := startClinic(t)
	signIn(t, c.Member, c.tokens["eye"]).get("/work/night").want(200, "!/do/")
	val := signIn(t, c.Member, c.tokens["val"])
	seen := val.get("/work/night")
	val.press(seen, "Free it", "reason=its+machine+is+gone").want(200, "task_1 is pending again")
	c.Do(c.tokens["ann"], "task.claim", `{"team":"night"}`)
	val.press(seen, "Free it", "reason=bob+has+died").want(409, "ann has under fence")
}

var (
	notProse = regexp.MustCompile(`(?s)<pre.*?</pre>|<code.*?</code>|<[^>]*>`)
	links    = regexp.MustCompile(`<a [^>]*href="(/[^"#]*)`)
	// These are a code, an article before a vowel, a plural of one, and what a template prints for a missing value.
	badWords = regexp.MustCompile(`\bbatna\b|\b[a-z]+_[a-z]+\b|\b[Aa] (?:[aei]|o[^n])\w+|[^\w.]1 [a-z]+[^s\W]s\b|<no value>|<nil>`)
	idOrVerb = regexp.MustCompile(`^.1 (is|was|has|serves|harms|qualifies|needs)$`)
)

func TestEveryPageSpeaksInWords(t *testing.T) {
	t.Parallel()
	c := startClinic(t)
	r := signIn(t, c.Member, c.Admin)
	paths, sorts := []string{"/", "/library?query=index", "/search?query=ward"}, map[string]bool{"/": true}
	for i := 0; i < len(paths); i++ {
		page := r.get(paths[i]).want(200)
		prose := strings.Join(strings.Fields(html.UnescapeString(notProse.ReplaceAllString(strings.ReplaceAll(page.html, "</", "|</"), " "))), " ")
		for _, bad := range badWords.FindAllString(prose, -1) {
			if !idOrVerb.MatchString(bad) {
				t.Errorf("%s says %q", paths[i], bad)
			}
		}
		for _, link := range links.FindAllStringSubmatch(page.html, -1) {
			if path := html.UnescapeString(link[1]); !strings.Contains(path, "?") && !sorts[path] {
				paths, sorts[path] = append(paths, path), true
			}
		}
	}
	for _, path := range []string{"/conflicts/con_2", "/runs/run_1", "/trust/ann"} {
		if !sorts[path] {
			t.Errorf("no link leads to %s", path)
		}
	}
}
