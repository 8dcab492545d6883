package custody_test

import (
	"testing"
	"time"

	"folkmoot/node/internal/custody/export"
	"folkmoot/node/internal/nodetest"
)

func TestAnErasedMemoryIsInNoResultOrTwinOnAnyMember(t *testing.T) {
	t.Parallel()
	members := nodetest.StartCluster(t, 3).Members
	w := newTeam(t, members[0])
	w.grantAll()
	w.Do(w.ann, "memory.remember", `{"text":"Zebra takes warfarin each night.","subjects":["zebra"],"embedding":[1,0]}`)
	w.Do(w.ann, "memory.remember", `{"text":"Zebra has stopped the warfarin.","subjects":["zebra"],"supersedes":"mem_1"}`)
	w.Do(w.ann, "doc.write", `{"path":"ward.md","content":"## Menu\nSoup.\n"}`)
	w.Do(w.ann, "doc.append", `{"path":"ward.md","section":"Bed 4","content":"Warfarin at nine.","subjects":["zebra"]}`)
	const repeat = `{"text":"Zebra has stopped the warfarin!","request_id":"r"}`
	w.Want(w.bob, "memory.remember", repeat, `{"id":"mem_3","twins":[{"id":"mem_2"}]}`)
	w.Do(w.bob, "memory.forget", `{"id":"mem_3"}`)
	for _, m := range members {
		m.Want(w.bob, "memory.recall", `{"query":"warfarin"}`, `{"items":[{},{}]}`)
	}

	wantNone := func() {
		for _, m := range members {
			m.Want(w.bob, "memory.recall", `{"query":"warfarin"}`, `{"items":[]}`)
			m.Want(w.Admin, "memory.recall", `{"embedding":[1,0]}`, `{"items":[]}`)
			m.WantError(w.ann, "memory.show", `{"id":"mem_1"}`, "not_found", "no memory")
		}
	}
	id := w.erase(`"subject":"zebra"`)
	wantNone()
	w.await(id)
	wantNone()
	w.WantError(w.bob, "memory.remember", repeat, "conflict", "erased") // its first answer quoted the twin
	for _, m := range members {
		m.Lead()
		m.Want(w.bob, "memory.recall", ``, `{"items":[{"text":"Menu\nSoup."}]}`)
		kept := m.Want(w.bob, "memory.remember", `{"text":"Zebra has stopped the warfarin.","embedding":[1,0]}`, `{"twins":[]}`)
		m.Do(w.bob, "memory.forget", nodetest.Object("id", kept["id"]))
	}
}

func TestErasingAnAgentOrASessionTakesItsMemories(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.Do(w.vera, "session.create", `{"name":"s"}`)
	w.Do(w.ann, "memory.remember", `{"text":"By ann."}`)
	w.Do(w.bob, "memory.remember", `{"text":"In the session.","session":"s"}`)
	w.Do(w.bob, "memory.remember", `{"text":"Neither."}`)
	w.await(w.erase(`"agent":"ann"`))
	w.await(w.erase(`"session":"s"`))
	w.Want(w.vera, "memory.recall", ``, `{"items":[{"text":"Neither."}]}`)
}

func TestAHoldKeepsAMemory(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.Do(w.ann, "memory.remember", `{"text":"Five grams.","subjects":["jane"],"ttl":"1h"}`)
	w.Want(w.Admin, "hold.place", `{"subject":"jane","reason":"a claim"}`, `{"counts":{"memories":1}}`)
	w.WantError(w.ann, "memory.forget", `{"id":"mem_1"}`, "denied", "legal hold")
	w.Do(w.ann, "memory.remember", `{"text":"Five milligrams.","subjects":["jane"],"supersedes":"mem_1"}`)
	w.Clock.Advance(2 * time.Hour)
	w.Want(w.ann, "memory.show", `{"id":"mem_1"}`, `{"text":"Five grams."}`)
	w.Do(w.Admin, "hold.release", `{"subject":"jane","reason":"settled"}`)
	nodetest.Eventually(t, "it expires", func() bool {
		_, err := w.Try(w.ann, "memory.show", `{"id":"mem_1"}`)
		return err != nil
	})
}

func TestMemoriesTravelWithTheirHistory(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	const first = `{"text":"The dose is five.","subjects":["jane"],"tags":["t"],"embedding":[0.1,0.7],"ttl":"1d"}`
	s.Do(s.Admin, "memory.remember", first)
	s.Do(s.Admin, "memory.remember", `{"text":"It is now ten.","subjects":["jane"],"supersedes":"mem_1"}`)
	s.Do(s.Admin, "doc.write", `{"path":"jane.md","content":"A dose at nine.","subjects":["jane"]}`)
	s.Do(s.Admin, "memory.remember", `{"text":"A dose for another.","subjects":["joe"]}`)

	other := s.beside()
	other.load(s.export(`{"subject":"jane"}`), export.Options{})
	other.Want(other.Admin, "memory.recall", `{"query":"dose","kinds":["memory"]}`, `{"items":[{"id":"mem_2","supersedes":"mem_1"}]}`)
	other.Want(other.Admin, "memory.recall", `{"query":"nine"}`, `{"items":[{"id":"jane.md","subjects":["jane"]}]}`)
	other.Want(other.Agent("eve", "observer"), "memory.recall", `{"query":"dose"}`, `{"items":[]}`)
	other.Want(other.Admin, "memory.remember", first, `{"id":"mem_1"}`)
}

func TestASearchByMeaningSaysThatOnlyStagedPatternsHaveItsWords(t *testing.T) {
	t.Parallel()
	w, _ := startEmbedding(t)
	for _, name := range []string{"beds", "checkout"} {
		w.Do(w.ann, "pattern.stage", fieldsOf("id", name, "name", name, "type", "fix", "reasoning", name, "confidence", 0.5))
	}
	w.Do(w.Admin, "pattern.promote", `{"id":"beds","override":true}`)
	awaitEmbedded(t, w.Member, 2, "small")
	awaitNoNotice(t, w.Member)

	found := w.Want(w.ann, "pattern.search", `{"query":"checkout"}`, `{"items":[{"id":"beds"}]}`)
	wantText(t, text(found), []string{"only staged patterns"}, nil)
	w.Want(w.ann, "pattern.search", `{"query":"checkout beds"}`, `{"notice":null}`)
	w.Want(w.ann, "pattern.search", `{"query":"lunch"}`, `{"notice":null}`)
}
