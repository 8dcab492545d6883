package team_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

// erase returns once the erasure is done.
func erase(t *testing.T, m *nodetest.Member, selector string) {
	t.Helper()
	id := m.Do(m.Admin, "erase.request", `{`+selector+`,"reason":"asked"}`)["id"]
	m.Want(m.Admin, "erase.status", object("id", id, "wait", "30s"), `{"state":"done"}`)
}

func TestAHiddenCorrectionChangesNothingEvenOnceItHasGone(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann, bob, lead := m.Agent("ann", "contributor"), m.Agent("bob", "observer"), m.Agent("lead", "validator")
	m.Do(ann, "session.create", `{"name":"closed","private":true}`)
	m.Do(ann, "memory.remember", `{"text":"The lift works."}`)
	m.Do(ann, "memory.remember", `{"text":"The lift is new."}`)
	sight := func() string {
		return fmt.Sprint(m.Do(bob, "memory.recall", `{"query":"lift"}`), m.Do(bob, "memory.recall", `{}`),
			m.Do(bob, "memory.show", `{"id":"mem_1"}`))
	}
	before := sight()
	for _, hidden := range [][]any{{"private", true}, {"session", "closed"}, {"subjects", []string{"P-1"}}} {
		for _, end := range []string{"forgotten", "expired", "erased"} {
			if end == "erased" && hidden[0] != "subjects" {
				continue
			}
			id := m.Do(ann, "memory.remember", object(append(hidden, "text", "It is out.", "supersedes", "mem_1", "ttl", "1m")...))["id"]
			switch end {
			case "forgotten":
				m.Do(ann, "memory.forget", object("id", id))
			case "expired":
				m.Clock.Advance(time.Minute)
			default:
				erase(t, m, `"subject":"P-1"`)
			}
			if after := sight(); after != before {
				t.Errorf("with a correction that had %v and is %s\nbefore %s\n after %s", hidden, end, before, after)
			}
			m.Want(ann, "memory.recall", `{"query":"lift"}`, `{"items":[{"id":"mem_2"}]}`) // she knows that it is out of date
		}
	}

	// A hidden correction keeps nobody from making another, and does not undo an open one that has gone.
	private := m.Do(ann, "memory.remember", `{"text":"It is old.","supersedes":"mem_2","private":true}`)["id"]
	open := m.Do(lead, "memory.remember", `{"text":"It is a year old.","supersedes":"mem_2"}`)["id"]
	m.Want(bob, "memory.recall", `{"query":"new"}`, object("items", []any{map[string]any{"id": open}}))
	m.Do(lead, "memory.forget", object("id", open))
	m.Want(ann, "memory.show", `{"id":"mem_2"}`, object("superseded_by", private))
	m.Do(ann, "memory.forget", object("id", private))
	m.Do(ann, "memory.remember", `{"text":"It is very old.","supersedes":"mem_2","private":true}`)
	m.Want(bob, "memory.recall", `{"query":"new"}`, `{"items":[]}`)
}

// A member keeps each caller's verdicts between searches. Here a verdict that was kept too long would show in a score.
func TestEachChangeOfRightsShowsInTheNextRecall(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	ann, bob := m.Agent("ann", "contributor"), m.Agent("bob", "contributor")
	m.Do(ann, "session.create", `{"name":"closed","private":true}`)
	m.Do(bob, "memory.remember", `{"text":"A dose."}`)
	m.Do(ann, "memory.remember", `{"text":"Dose, dose, dose.","subjects":["P-1"]}`)
	m.Do(ann, "memory.remember", `{"text":"Dose, dose, dose, dose.","session":"closed"}`)
	sees := func(when string, others int) {
		t.Helper()
		for range 2 {
			if found, _ := recall(t, m, bob, `{"query":"dose"}`); len(found.Items) != 1+others || found.Items[0].Score != 1 {
				t.Errorf("%s: %+v", when, found.Items)
			}
		}
	}
	sees("at first", 0)
	for _, to := range []string{"bob", "*"} {
		id := m.Do(m.Admin, "access.grant", object("to", to, "subject", "P-*"))["id"]
		sees("with a grant to "+to, 1)
		m.Do(m.Admin, "access.revoke", object("id", id))
		sees("once it is revoked", 0)
	}
	m.Do(m.Admin, "access.grant", `{"to":"bob","subject":"P-1","ttl":"1m"}`)
	sees("with a grant for a minute", 1)
	m.Clock.Advance(time.Minute)
	sees("once it has expired", 0)
	m.Do(ann, "session.add", `{"session":"closed","agent":"bob"}`)
	sees("in the session", 1)
	m.Do(ann, "session.delete", `{"session":"closed"}`)
	sees("once it is deleted", 0)

	reads := func(resource string) {
		m.Do(m.Admin, "contract.apply", object("content", "roles:\n  nurse:\n    reads: ['"+resource+"']\n"))
	}
	reads("memory:ann")
	m.Do(m.Admin, "access.grant", `{"to":"role:nurse","subject":"P-1"}`)
	sees("without the role", 0)
	m.Do(m.Admin, "identity.update", `{"name":"bob","roles":["nurse"]}`)
	sees("with the role", 1)
	reads("memory:cy")
	sees("under a narrower contract", 0)
}

func TestALargeDocumentsSectionsAreCurrentAndJudged(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	bob := m.Agent("bob", "observer")
	var text strings.Builder
	for n := range 50 {
		fmt.Fprintf(&text, "## Bed %d\nSleeps.\n", n)
	}
	m.Do(m.Admin, "doc.write", object("path", "ward.md", "content", text.String()))
	for _, word := range []string{"Coughs.", "Coughs less."} {
		m.Do(m.Admin, "doc.write", object("path", "ward.md", "section", "Bed 7", "content", word))
		m.Want(bob, "memory.recall", `{"query":"cough"}`, `{"items":[{"text":"Bed 7\n`+word+`","more":{"input":{"section":"Bed 7"}}}]}`)
	}
	m.Do(m.Admin, "doc.append", `{"path":"ward.md","section":"Bed 7","content":"Has asthma.","subjects":["P-1"]}`)
	m.Want(bob, "memory.recall", `{"query":"cough"}`, `{"items":[]}`)
	erase(t, m, `"subject":"P-1"`)
	m.Want(bob, "memory.recall", `{"query":"cough asthma"}`, `{"items":[{"text":"Bed 7\nCoughs less."}]}`)
}
