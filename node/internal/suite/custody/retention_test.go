package custody_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

const day = 24 * time.Hour

// mail sends a letter from ann to bob, and returns its id.
func (w *team) mail(body string, acknowledged bool, subjects ...string) any {
	id := w.Do(w.ann, "mail.send", nodetest.Object("to", "bob", "subject", "s", "body", body, "subjects", subjects))["id"]
	if acknowledged {
		w.do(w.bob, "mail.ack", `{"id":%q}`, id)
	}
	return id
}

func TestRetentionRemovesOnlyWhatHasEndedAndIsNotHeld(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.grantAll()
	w.mail("old", true)
	w.mail("open", false)
	w.mail("held", true, "MRN-1")
	late := w.mail("acknowledged late", false)
	w.Do(w.ann, "memory.remember", `{"text":"an old memory"}`)
	w.Do(w.ann, "task.add", `{"team":"ward","type":"t","description":"pending"}`)
	w.Do(w.Admin, "hold.place", `{"subject":"MRN-1","reason":"case 7"}`)
	w.Clock.Advance(400 * day)
	w.do(w.bob, "mail.ack", `{"id":%q}`, late)
	wantBodies := func(bodies ...string) {
		t.Helper()
		w.Settled()
		w.Want(w.ann, "mail.sent", `{}`, `{"items":[{"body":"`+strings.Join(bodies, `"},{"body":"`)+`"}]}`)
	}
	wantBodies("old", "open", "held", "acknowledged late")

	const retention = `"retention":{"mail":"30d","memories":"90d","tasks":"1d"}`
	w.Want(w.Admin, "policy.set", `{`+retention+`,"dry_run":true}`,
		`{"outlived":[{"kind":"mail","removes":1,"held":1},{"kind":"memories","removes":1},{"kind":"tasks","removes":0}]}`)
	w.Want(w.Admin, "policy.show", `{}`, `{"retention":null}`)
	wantBodies("old", "open", "held", "acknowledged late")

	w.Want(w.Admin, "policy.set", `{`+retention+`}`, `{`+retention+`}`)
	wantBodies("open", "held", "acknowledged late")
	w.Want(w.ann, "memory.recall", `{"query":"old"}`, `{"items":[]}`)
	w.Want(w.ann, "task.list", `{"team":"ward"}`, `{"items":[{"description":"pending"}]}`)
	w.WantTrail(`{"resource":"retention:mail"}`, `[{"op":"retention.remove","count":1}]`)

	w.Do(w.Admin, "hold.release", `{"subject":"MRN-1","reason":"closed"}`)
	w.Restart()
	w.Clock.Advance(day)
	wantBodies("open", "acknowledged late")
	w.Want(w.Admin, "policy.set", `{"retention":{"mail":"none"}}`, `{"retention":{"mail":null,"tasks":"1d"}}`)
	w.Clock.Advance(400 * day)
	wantBodies("open", "acknowledged late")

	for input, words := range map[string]string{
		`{"audit":"1d"}`: "audit prune", `{"letters":"1d"}`: "the kinds are", `{"mail":0}`: "needs a duration", `"1d"`: "an object",
	} {
		w.WantError(w.Admin, "policy.set", `{"retention":`+input+`}`, "invalid", words)
	}
}

// history is all that some readers see of the mail and of two documents, page by page.
func (w *team) history() string {
	var all strings.Builder
	for _, token := range []string{w.ann, w.bob, w.vera} {
		for _, call := range []string{
			`mail.sent "limit":17`, `mail.inbox "limit":17`, `mail.inbox "state":"acknowledged","limit":17`,
			`doc.history "path":"a.md","limit":17`, `doc.history "path":"b.md","limit":17,"newest":true`,
			`doc.read "path":"a.md","version":7`, `mail.show "id":"mail_5"`, `memory.recall "query":"letter5"`,
		} {
			operation, fields, _ := strings.Cut(call, " ")
			for after := ""; ; {
				out, err := w.Try(token, operation, "{"+fields+after+"}")
				fmt.Fprintln(&all, call, text(out), err)
				next, _ := out["next"].(string)
				if next == "" {
					break
				}
				after = fmt.Sprintf(`,"after":%q`, next)
			}
		}
	}
	return all.String()
}

func TestOldMailAndVersionsLeaveTheIndexAndReadTheSame(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.Do(w.Admin, "access.grant", `{"to":"ann","subject":"*"}`)
	s, filler := at(t, w.Member), strings.Repeat(" -", 1000)
	for round := range 2 { // the second adds to the first one's bundles, and in their midst
		for i := range 40 {
			subjects := [][]string{nil, {"MRN-1"}, {"MRN-2"}}[i%3]
			w.mail(fmt.Sprint("letter", 40*round+i+1, filler), i%10 != 3, subjects...)
			line := fmt.Sprint("line ", round, i, subjects, filler[:800], "\n")
			w.Do(w.ann, "doc.append", nodetest.Object("path", []string{"a.md", "b.md"}[i%2], "content", line, "subjects", subjects))
		}
		w.do(w.bob, "mail.ack", `{"id":"mail_%d"}`, 4+10*round)
		history, exported, loose := w.history(), records(s.export(`{}`)), w.Settled()
		cursor := w.Do(w.ann, "event.list", `{}`)["next"]
		w.Clock.Advance(2 * time.Hour)
		if bundled := w.Settled(); loose.Records-bundled.Records < 130 {
			t.Fatalf("%d records became %d", loose.Records, bundled.Records)
		}
		w.Want(w.ann, "event.list", nodetest.Object("after", cursor, "kinds", []string{"mail", "doc"}), `{"items":[],"reset":false}`)
		w.Restart()
		nodetest.WantSame(t, strings.Split(history, "\n"), strings.Split(w.history(), "\n"), "only before: %.300s", "only after: %.300s")
		nodetest.WantSame(t, exported, records(s.export(`{}`)), "exported only before: %.300s", "exported only after: %.300s")
	}

	w.await(w.erase(`"subject":"MRN-1","shared":"keep"`))
	if history := w.history(); strings.Contains(history, "MRN-1") || strings.Contains(history, "letter5 ") || !strings.Contains(history, "letter1 ") {
		t.Errorf("the erasure left too much or too little:\n%.3000s", history)
	}
	w.Clock.Advance(2 * time.Hour)
	w.Settled()
	w.Do(w.Admin, "hold.place", `{"subject":"MRN-2","reason":"case 7"}`)
	w.Do(w.Admin, "policy.set", `{"retention":{"mail":"1h"}}`)
	w.Settled()
	w.WantError(w.ann, "mail.show", `{"id":"mail_1"}`, "not_found", "")
	w.Want(w.ann, "mail.show", `{"id":"mail_3"}`, `{"subjects":["MRN-2"]}`)
}
