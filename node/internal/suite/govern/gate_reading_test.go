package govern_test

import (
	"fmt"
	"strings"
	"testing"
)

const narrowContract = `
roles:
  director: {human: true, reads: [plan.md, "notes.md#Open", "key:open:*"]}
  clerk: {decider: director, gates: [review], writes: [plan.md, pay.md, notes.md, "key:open:*", "key:shut:*"]}
`

func TestAGateIsApprovedOnlyByOneWhoReadsAllItsChanges(t *testing.T) {
	t.Parallel()
	for name, hide := range map[string]func(f firm){
		"a document": func(f firm) { f.Do(f.as("clerk"), "doc.write", in("path", "pay.md", "content", "zebra")) },
		"a section": func(f firm) {
			f.Do(f.as("clerk"), "doc.write", in("path", "notes.md", "content", "## Open\nfine\n\n## Shut\nzebra\n"))
		},
		"a subject": func(f firm) {
			f.Do(f.as("clerk"), "doc.append", in("path", "plan.md", "content", "\n## Jane\nzebra\n", "subjects", []string{"jane"}))
		},
		"a key": func(f firm) { f.redis("clerk").Check("SET shut:zebra 1", "OK") },
		"a key under a rule": func(f firm) {
			f.redis("clerk").Check("SET open:zebra 1", "OK")
			f.Do(f.Admin, "keyrule.set", `{"prefix":"open:z","read":"steward"}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := startFirm(t, narrowContract)
			director, run := f.as("director"), f.beginRun("clerk")
			f.Do(f.as("clerk"), "doc.write", in("path", "plan.md", "content", "plain\n"))
			f.Do(f.as("clerk"), "gate.request", atGate(run, "review"))
			f.Want(director, "run.show", in("id", run), `{"hidden":null}`)
			f.WantError(f.Admin, "gate.approve", atGate(run, "review"), "denied", "the decider of clerk is director")
			f.Want(f.Admin, "queue.list", "", `{"items":[]}`)
			f.Do(director, "gate.reject", atGate(run, "review"))

			hide(f)
			f.Do(f.as("clerk"), "gate.request", atGate(run, "review"))
			if shown := f.Want(director, "run.show", in("id", run), `{"hidden":1}`); strings.Contains(fmt.Sprint(shown), "zebra") {
				t.Errorf("the decider is shown %v", shown)
			}
			f.Want(f.as("eye:"), "run.show", in("id", run), `{"hidden":null,"sent_back":null}`)
			f.WantError(director, "gate.approve", atGate(run, "review"), "denied", "1 change that director cannot read")
			f.Want(f.Admin, "queue.list", "", `{"items":[{"kind":"gate"}]}`)
			f.Want(f.Admin, "gate.approve", atGate(run, "review"), `{"state":"approved","decided_by":"admin"}`)
		})
	}
}

func TestAGateShowsValuesAndWhatHasChangedSinceItWasSentBack(t *testing.T) {
	t.Parallel()
	f := startFirm(t, narrowContract)
	director, clerk, c, run := f.as("director"), f.as("clerk"), f.redis("clerk"), f.beginRun("clerk")
	f.Do(clerk, "doc.write", in("path", "plan.md", "content", "five grams\n"))
	for _, command := range []string{
		"SET open:a 5g", "HSET open:b dose 5 unit g", "RPUSH open:c x y", "SADD open:d m", "ZADD open:e 1.5 m", "XADD open:f 1-1 k v",
		"JSON.SET open:g $ [1]", "SET open:h 1", "DEL open:h", "SETRANGE open:i 20000 x", "SELECT 3", "SET open:j far", "SELECT 0",
	} {
		if got := c.Do(command); strings.HasPrefix(got, "(error)") {
			t.Fatalf("%s: %s", command, got)
		}
	}
	f.Do(clerk, "gate.request", atGate(run, "review"))
	first := f.Do(director, "run.show", in("id", run))["seen"]
	f.Do(director, "gate.reject", atGate(run, "review", "reason", "Milligrams", "if_seen", first))

	f.Do(clerk, "doc.write", in("path", "plan.md", "content", "five milligrams\n"))
	c.Check("SET open:a 5mg", "OK")
	f.Do(clerk, "gate.request", atGate(run, "review"))
	shown := f.Want(director, "run.show", in("id", run), `{"sent_back":{"reason":"Milligrams","decided_by":"director"},
		"changes":[{"path":"plan.md","from":0,"sent_back":1,"to":2}], "values":[
		{"key":"key:open:a","value":"5mg","again":true}, {"value":"dose: 5\nunit: g","again":null,"cut":null}, {"value":"x\ny"}, {"value":"m"},
		{"value":"m: 1.5"}, {"value":"1-1 k v"}, {"value":"[1]"}, {"type":"none"}, {"cut":true}, {"db":3,"value":"far"}]}`)
	f.WantError(director, "gate.approve", atGate(run, "review", "if_seen", first), "conflict", "(its documents, gates, keys)")
	f.Do(director, "gate.approve", atGate(run, "review", "if_seen", shown["seen"]))
	f.Want(director, "run.show", in("id", run), `{"sent_back":null}`)
}
