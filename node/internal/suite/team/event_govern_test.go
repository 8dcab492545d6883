package team_test

import (
	"testing"

	"folkmoot/node/internal/nodetest"
)

const eventContract = `roles:
  boss: {human: true, reads: ["**"]}
  writer: {parent: boss, decider: boss, writes: [plan.md], gates: [review]}
  reader: {decider: boss, reads: ["plan.md#Open"]}
  clerk: {parent: writer, decider: boss, reads: [plan.md], writes: [notes.md]}
`

func TestGovernedRecordsAreAnnouncedToThoseWhoMayReadThem(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	holder := func(role, kind string) string {
		return do(t, m, m.Admin, "identity.add", object("name", role, "tier", "contributor", "kind", kind, "roles", []string{role}))["token"].(string)
	}
	boss, writer, reader, clerk := holder("boss", "human"), holder("writer", "agent"), holder("reader", "agent"), holder("clerk", "agent")
	all, some := follow(t, m, boss), follow(t, m, reader)
	do(t, m, m.Admin, "contract.apply", object("content", eventContract))
	do(t, m, writer, "run.begin", `{"role":"writer"}`)
	do(t, m, writer, "doc.write", `{"path":"plan.md","section":"Open","content":"a"}`)
	all.want("contract:contract run:run_1 doc:plan.md")
	some.want("contract:contract run:run_1 doc:plan.md")

	do(t, m, writer, "doc.write", `{"path":"plan.md","section":"Secret","content":"b"}`)
	do(t, m, clerk, "doc.write", `{"path":"notes.md","content":"c"}`)
	do(t, m, writer, "gate.request", `{"run":"run_1","gate":"review"}`)
	do(t, m, boss, "gate.approve", `{"run":"run_1","gate":"review"}`)
	proposal := do(t, m, clerk, "proposal.open", `{"path":"plan.md","section":"Secret","content":"d","reason":"r"}`)["id"]
	flag := do(t, m, clerk, "flag.raise", `{"to":"boss","text":"t"}`)["id"]
	escalation := do(t, m, clerk, "escalation.raise", `{"to":"boss","text":"t"}`)["id"]
	do(t, m, clerk, "mail.send", `{"to":"boss","subject":"s","body":"b"}`)
	do(t, m, boss, "mail.ack", `{"id":"mail_1"}`)
	all.want("doc:plan.md doc:notes.md run:run_1 run:run_1 proposal:%s flag:%s escalation:%s mail:mail_1 mail:mail_1", proposal, flag, escalation)
	some.want("run:run_1 run:run_1")

	for _, operation := range []string{"contract.show", "doc.list", "proposal.list", "run.list", "flag.list", "mail.inbox", "queue.list"} {
		do(t, m, boss, operation, `{}`)
	}
	do(t, m, boss, "doc.read", `{"path":"plan.md"}`)
	do(t, m, boss, "run.show", `{"id":"run_1"}`)
	do(t, m, boss, "proposal.show", object("id", proposal))
}
