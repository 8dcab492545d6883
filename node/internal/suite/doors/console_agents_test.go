package doors_test

import (
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
)

func TestAgentsAreShownAsATreeWithTheirChat(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	r := signIn(t, m, m.Admin)
	r.get("/agents").want(200, "folkmoot spawn")

	runner := m.Do(m.Admin, "identity.add", `{"name":"gpu","runner":true}`)["token"].(string)
	m.Do(runner, "runner.offer", `{"runner":"r","backends":["b"]}`)
	id := m.Do(m.Admin, "agent.spawn", `{"name":"lead","text":"<script>one","model":"<script>two"}`)["id"]
	turn := m.Do(runner, "turn.claim", `{"backends":["b"]}`)
	child := m.Do(turn["token"].(string), "agent.spawn", `{"name":"helper","text":"part"}`)["id"].(string)
	m.Do(runner, "turn.record", fields("agent", id, "fence", turn["fence"], "seq", 1, "text", "half an ans"))

	tree := r.get("/agents")
	tree.row("agent-"+child).want(200, `class="depth-1"`, "queued")
	path := tree.link("lead")
	page := r.get(path).want(200, "thinking", "user: <script>one\nassistant: half an ans", "Stop it")
	if strings.Contains(tree.html+page.html, "<script>") {
		t.Error("an agent's text became markup")
	}
	if strings.Contains(signIn(t, m, m.Human("olga", "observer")).get(path).want(200, "half an ans").html, "Stop it") {
		t.Error("an observer is offered a button")
	}
}
