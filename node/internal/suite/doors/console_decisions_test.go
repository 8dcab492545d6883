package doors_test

import (
	"fmt"
	"strings"
	"testing"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
)

const hostile = `<script>alert(1)</script>"><img src=x>`

// startOffice has one of each thing wait for the human boss, with hostile text in every field.
func startOffice(t *testing.T, opts ...func(*node.Config)) (m *nodetest.Member, tokens map[string]string) {
	m, tokens = nodetest.Start(t, opts...), map[string]string{}
	m.Do(m.Admin, "contract.apply", `{"content":"roles:\n boss: {human: true, reads: ['**', 'team:*'], writes: [goals.md], output: goals.md}\n clerk: {parent: boss, decider: boss, writes: [plan.md], gates: [review]}"}`)
	for name, fields := range map[string]string{
		"boss": `"tier":"validator","kind":"human","roles":["boss"]`, "clerk": `"tier":"contributor","roles":["clerk"]`,
		"ann": `"tier":"contributor"`, "val": `"tier":"validator"`, "eye": `"kind":"human"`,
	} {
		tokens[name] = m.Do(m.Admin, "identity.add", `{"name":"`+name+`",`+fields+`}`)["token"].(string)
	}
	m.Do(m.Admin, "access.grant", `{"to":"*","subject":"*"}`)
	const pattern = `"type":X,"name":X,"reasoning":X,"description":X,"code":X,"context":{X:X},"tags":[X],"subjects":[X],"interests":[X],"confidence":0.9`
	for line := range strings.Lines(`ann pattern.stage {"id":"old",` + pattern + `}
		val pattern.promote {"id":"old","reason":X}
		val pattern.outcome {"ids":["old"],"success":true,"note":X}
		clerk pattern.revise {"id":"old","reasoning":X,"code":"safer()\u202e"}
		ann pattern.stage {"id":"twin",` + pattern + `}
		ann session.create {"name":"s"}
		ann session.add {"session":"s","agent":"clerk"}
		ann session.add {"session":"s","agent":"boss"}
		ann recommendation.add {"session":"s","suggestion":X,"reasoning":X,"confidence":0.5,"interests":[X],"harms":["latency"]}
		clerk recommendation.add {"session":"s","suggestion":"Cache it","reasoning":X,"confidence":0.5,"interests":["latency"]}
		ann conflict.open {"between":["rec_1","rec_2"],"context":"high_stakes"}
		ann conflict.option {"id":"con_1","suggestion":X,"reasoning":X,"confidence":0.5,"serves":["latency"]}
		clerk conflict.evidence {"id":"con_1","option":"opt_1","interest":"latency","satisfied":false,"source":"a benchmark","measurement":X}
		val conflict.resolve {"id":"con_1"}
		boss doc.write {"path":"goals.md","content":"old goal\n"}
		clerk proposal.open {"path":"goals.md","content":X,"reason":X,"evidence":[X]}
		clerk run.begin {"role":"clerk"}
		clerk doc.write {"path":"plan.md","content":X}
		clerk gate.request {"run":"run_1","gate":"review"}
		clerk flag.raise {"to":"boss","text":X,"evidence":X}
		clerk escalation.raise {"to":"boss","text":X,"evidence":{X:1}}
		clerk mail.send {"to":"boss","subject":X,"body":X}
		ann task.add {"team":"t","type":"scan","description":X,"max_attempts":1}
		ann task.claim {"team":"t"}
		ann task.fail {"id":"task_1","fence":1,"reason":X}`) {
		words := strings.SplitN(strings.TrimSpace(line), " ", 3)
		m.Do(tokens[words[0]], words[1], strings.ReplaceAll(words[2], "X", fmt.Sprintf("%q", hostile)))
	}
	return m, tokens
}

func TestEverythingThatWaitsIsDecidedInPlace(t *testing.T) {
	t.Parallel()
	m, tokens := startOffice(t)
	boss := signIn(t, m, tokens["boss"])
	inbox := boss.get("/").want(200, "Nearly repeats", "100% of 1 outcome,", "+   safer()‹U+202E›", "- old goal", "a benchmark", `data-state="against"`, "Expires", "Why it failed")

	// Each form is sent as a browser would send it, with the button that has these words.
	for _, button := range []string{"Release", "Settle", "Approve", "Resolve", "Promote", "Reject", "Acknowledge", "Acknowledge", "Retry"} {
		fields := map[string]string{"Resolve": "option=rec_2&reason=speed", "Settle": "answer=Use+the+cache"}[button]
		inbox = boss.press(inbox, button, fields).want(200, `class="notice"`)
	}
	inbox.want(200, "Nothing waits for you")
	m.Want(tokens["clerk"], "run.finish", `{"id":"run_1"}`, `{"state":"finished"}`)
	m.Want(m.Admin, "doc.read", `{"path":"goals.md"}`, `{"approved_by":"boss"}`)
	m.Want(m.Admin, "conflict.show", `{"id":"con_1"}`, `{"state":"decided","chosen":"rec_2"}`)
	m.Want(m.Admin, "pattern.list", ``, `{"items":[{"id":"old","version":2},{"id":"twin","status":"rejected"}]}`)

	boss.get("/conflicts?state=decided").want(200, "con_1")
	boss.get("/proposals/prop_1").want(200, "as version 2", "!>Approve<")
	boss.get("/runs/run_1").want(200, "finished", "!>Release<")
	boss.get("/library?query=safer").want(200, "/library/old", "1 good, 0 bad")
	boss.get("/library?query=absent").want(200, "Nothing matches")
	boss.get("/library/old").want(200, "Changes since version 1", "!As a steward")
	boss.get("/library/old?version=1").want(200, "superseded")
	boss.get("/library/none").want(404, "there is no pattern")
	boss.get("/trust").want(200, "/trust/ann")
	boss.get("/trust/ann").want(200, "Stated 90%, succeeded in 100% of 1", "Week of 2029-12-31")

	admin := signIn(t, m, m.Admin)
	page := admin.press(admin.get("/library/old"), "Deprecate", "").want(200, "Reinstate")
	admin.press(page, "Delete for good", "").want(200, "old is deleted", "The library is empty")
}

func TestADecisionCoversWhatThePageShowed(t *testing.T) {
	t.Parallel()
	m, tokens := startOffice(t)
	boss := signIn(t, m, tokens["boss"])
	seen := boss.get("/library/old")
	m.Do(tokens["val"], "pattern.reject", `{"id":"old"}`)
	m.Do(tokens["clerk"], "pattern.revise", `{"id":"old","reasoning":"unseen"}`)
	boss.press(seen, "Promote", "").want(409, "has changed since you saw it (its content)")
}

func TestWhatAgentsWroteStaysTextAndAnObserverGetsNoButtons(t *testing.T) {
	t.Parallel()
	m, tokens := startOffice(t)
	boss, eye := signIn(t, m, tokens["boss"]), signIn(t, m, tokens["eye"])
	for _, path := range []string{"/", "/conflicts", "/conflicts/con_1", "/proposals", "/proposals/prop_1", "/runs/run_1", "/library", "/library/old", "/library/twin", "/library?query=%22><img+src=x>"} {
		if page := boss.get(path).want(200, "<img src=x>"); strings.Contains(page.html, "<img src=x") || strings.Contains(page.html, "<script>") {
			t.Errorf("%s holds markup that an agent wrote:\n%s", path, page.html)
		}
		if page := eye.get(path); strings.Contains(page.html, "/do/") {
			t.Errorf("%s offers an observer a form:\n%s", path, page.html)
		}
	}
	eye.do("pattern.promote", "id=twin").want(403, "validator")
	eye.do("proposal.approve", "id=prop_1").want(404, "that you may see")
	eye.do("gate.approve", "run=run_1&gate=review").want(403)
}

func TestALongQueueOffersNoDecisionThatIsAnothers(t *testing.T) {
	t.Parallel()
	m, tokens := startOffice(t)
	for i := range 101 {
		m.Do(tokens["ann"], "pattern.stage", fmt.Sprintf(`{"type":"tip","name":"n%d","reasoning":"r","confidence":0.5}`, i))
	}
	signIn(t, m, tokens["val"]).get("/runs/run_1").want(200, "100+", "!/do/gate.approve")
	signIn(t, m, tokens["boss"]).get("/runs/run_1").want(200, "100+", "/do/gate.approve")
}

func TestAGateShowsOnlySoMuchAndLinksToTheRest(t *testing.T) {
	t.Parallel()
	m, tokens := startOffice(t)
	m.Do(m.Admin, "contract.apply", `{"content":"roles:\n boss: {human: true, reads: ['**'], writes: [goals.md]}\n clerk: {decider: boss, writes: [plan.md, 'z/*'], gates: [review]}"}`)
	m.Do(tokens["boss"], "gate.reject", `{"run":"run_1","gate":"review","reason":"more"}`)
	for _, name := range []string{"a", "b", "c"} {
		m.Do(tokens["clerk"], "doc.write", fields("path", "z/"+name, "content", "text of "+name+strings.Repeat(".", 140<<10)))
	}
	signIn(t, m, tokens["boss"]).get("/runs/run_1").want(200, "text of a", "text of b", "!text of c", "too much to show", "/documents/z/c?version=1")
}
