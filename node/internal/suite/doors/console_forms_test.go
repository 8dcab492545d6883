package doors_test

import (
	"fmt"
	"testing"
)

// The guard is in the operations, so these go through no page.
func TestEachDecisionIsRefusedOnceWhatWasSeenHasChanged(t *testing.T) {
	t.Parallel()
	m, tokens := startOffice(t)
	tokens["admin"] = m.Admin
	for _, c := range []struct{ who, read, id, other, change, changeInput, decide, input, words string }{
		{"boss", "conflict.show", "con_1", "ann", "conflict.option", `{"id":"con_1","suggestion":"s","reasoning":"r","confidence":0.5,"serves":["x"]}`,
			"conflict.resolve", `"option":"rec_1","reason":"r"`, "(its options)"},
		{"admin", "conflict.show", "con_1", "boss", "conflict.resolve", `{"id":"con_1","option":"rec_2","reason":"r"}`,
			"conflict.resolve", `"option":"rec_1","reason":"r"`, "it is now settled for rec_2, by boss"},
		{"admin", "pattern.get", "old", "val", "pattern.promote", `{"id":"old"}`, "pattern.deprecate", `"reason":"r"`, "(its content, revision)"},
		{"boss", "proposal.show", "prop_1", "boss", "doc.write", `{"path":"goals.md","content":"new"}`, "proposal.reject", `"reason":"r"`, "(its target)"},
		{"boss", "task.show", "task_1", "ann", "task.retry", `{"id":"task_1"}`, "task.cancel", `"reason":"r"`, "it is now pending"},
	} {
		seen := func() string {
			return fmt.Sprintf(`{"id":%q,"if_seen":%q,%s}`, c.id, m.Do(tokens[c.who], c.read, fields("id", c.id))["seen"], c.input)
		}
		stale := seen()
		m.Do(tokens[c.other], c.change, c.changeInput)
		m.WantError(tokens[c.who], c.decide, stale, "conflict", c.words)
		if c.who == "admin" || c.read != "conflict.show" { // the next case needs the conflict unsettled
			m.Do(tokens[c.who], c.decide, seen())
		}
	}
}

func TestOneHumanDecisionSettlesAConflictAndItsNoticeSaysWhatHappened(t *testing.T) {
	t.Parallel()
	m, tokens := startOffice(t)
	boss := signIn(t, m, tokens["boss"])
	open := func(who string) (id string) {
		var sides []any
		for _, author := range []string{"ann", who} {
			sides = append(sides, m.Do(tokens[author], "recommendation.add",
				fields("session", "s", "suggestion", "By "+author, "reasoning", "r", "confidence", 0.5, "interests", []string{author}))["id"])
		}
		return m.Do(tokens["ann"], "conflict.open", fields("between", sides, "context", "high_stakes"))["id"].(string)
	}
	boss.press(boss.get("/conflicts/"+open("clerk")), "Resolve", "option=rec_3&reason=safer").want(200, "con_2 is settled for rec_3.")
	m.Want(m.Admin, "conflict.show", `{"id":"con_2"}`, `{"state":"decided","chosen":"rec_3","reason":"safer","override":null}`)

	// The author of a side may only escalate it, and is offered nothing else.
	page := boss.get("/conflicts/"+open("boss")).want(200, "What the rules give", `!value="rec_6"`)
	boss.press(page, "Resolve", "option=rec_6&reason=mine").want(200, "con_3 is not settled: it is escalated", "!>Resolve<")
}

func TestASlipIsNotFinal(t *testing.T) {
	t.Parallel()
	m, tokens := startOffice(t)
	m.WantError(tokens["boss"], "escalation.settle", `{"id":"esc_1","answer":" "}`, "invalid", "needs an answer")

	admin := signIn(t, m, m.Admin)
	m.Do(m.Admin, "identity.update", `{"name":"ann","tier":"steward","reason":"on call"}`)
	admin.get("/trust/ann").want(200, "Too little evidence", "!/do/identity.update")
	m.Want(m.Admin, "identity.update", `{"name":"ann","disabled":true}`, `{"reason":"on call"}`)
	admin.press(admin.get("/identities?edit=ann"), "Enable", "reason=back").want(200, "ann is enabled")
	m.Want(m.Admin, "identity.list", `{"name":"ann"}`, `{"items":[{"reason":"back","tier":"steward"}]}`)

	// A form that is sent twice, as by a double click with scripts off, is done once.
	inbox := signIn(t, m, tokens["boss"])
	page := inbox.get("/")
	for range 2 {
		inbox.press(page, "Send", "body=Thanks").want(200, "Sent to clerk.")
	}
	m.Want(tokens["clerk"], "mail.inbox", "", `{"items":[{"body":"Thanks"}]}`)
}
