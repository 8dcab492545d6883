package node_test

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op"
)

// These tests show what the rules of custody make of records that were written before there were any.

// formerReads, in a role's reads, gives it the memories, sessions and teams that it had in format 1.
const formerReads = `"memory:*", "session:*", "team:*"`

// wantHidden checks that neither an answer nor a refusal has any of the words.
func (f *fixture) wantHidden(command string, words ...string) {
	f.t.Helper()
	answer := f.run(command)
	for _, word := range words {
		if strings.Contains(answer, word) {
			f.t.Errorf("%s shows %s: %s", command, word, answer)
		}
	}
}

// eachOldCluster runs a test on full1's records, as a migration, a restore and an import leave them. Nobody has a grant.
func eachOldCluster(t *testing.T, test func(*fixture)) {
	for name, open := range map[string]func(*testing.T) *fixture{
		"migrated": func(t *testing.T) *fixture { f := unpackFixture(t, "full1/killed"); f.start(); return f },
		"restored": func(t *testing.T) *fixture { f := restoreFixture(t); f.start(); return f },
		"imported": func(t *testing.T) *fixture { f := importFixture(t); f.play("import.txt"); return f },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(open(t))
		})
	}
}

func TestOldTaggedRecordsAreClosedUntilAGrant(t *testing.T) {
	t.Parallel()
	reads := []struct{ author, call string }{
		{"ann", `memory.retrieve {"key":"visit","agent":"ann"}`},
		{"ann", `memory.list {"agent":"ann"}`},
		{"ann", `task.show {"id":"task_4"}`},
		{"bob", `session.show {"session":"case"}`},
		{"bob", `session.list {}`},
		{"bob", `session.get {"session":"case","key":"history"}`},
		{"ann", `session.get {"session":"round","key":"bed-3"}`},
		{"bob", `signal.receive {"session":"round"}`},
		{"bob", `agent.chat {"session":"case"}`},
		{"ann", `recommendation.show {"id":"rec_4"}`},
		{"bob", `doc.read {"path":"notes/ward.md"}`},
		{"bob", `doc.read {"path":"notes/ward.md","version":2}`},
		{"bob", `doc.diff {"path":"notes/ward.md","from":1}`},
		{"ann", `doc.read {"path":"charts/$long.md"}`},
		{"cy", `pattern.get {"id":"band"}`},
		{"cy", `pattern.search {"query":"wristband"}`},
		{"bob", `pattern.outcomes {"id":"cache"}`},
	}
	eachOldCluster(t, func(f *fixture) {
		for _, read := range reads {
			f.want(read.author+" "+read.call, "Quillfeather")
			f.wantHidden("obs "+read.call, "Quillfeather")
		}
		f.want(`obs task.show {"id":"task_4"}`, "denied", "access.grant")
		f.wantHidden(`obs task.list {"team":"ward"}`, "patient-3")
		f.wantHidden(`obs doc.list {}`, "patient-3")
		f.wantHidden(`obs pattern.outcomes {"id":"band"}`, "both at once")
		f.want(`obs doc.read {"path":"notes/ward.md"}`, "Fridays")
		f.want(`obs doc.read {"path":"notes/ward.md","version":1}`, "Twelve")

		// Mail, flags and escalations also reach their addressees.
		for _, call := range []string{`cy mail.sent {}`, `bob mail.inbox {}`, `ann flag.show {"id":"flag_3"}`, `dana escalation.list {}`} {
			f.want(call, "Quillfeather")
		}
		for _, call := range []string{`mail.show {"id":"mail_4"}`, `flag.list {}`, `escalation.list {}`, `proposal.show {"id":"prop_8"}`} {
			f.wantHidden("vera "+call, "Quillfeather")
		}

		f.play("upgrade.txt")
		for _, read := range reads {
			f.want("obs "+read.call, "Quillfeather")
		}
	})
}

func TestOnlyAnOldPrivateSessionsMembersAreAdmitted(t *testing.T) {
	t.Parallel()
	eachOldCluster(t, func(f *fixture) {
		f.run(`ann session.share {"session":"closed","key":"bed-4","value":"awake","subjects":["patient-4"]}`)
		f.want(`bob session.get {"session":"closed","key":"bed-4"}`, "awake")

		const inOpenSession = `bob session.get {"session":"round","key":"bed-3"}`
		f.want(inOpenSession, "denied", "access.grant")
		f.run(`ann session.add {"session":"round","agent":"bob"}`)
		f.want(inOpenSession, "Quillfeather")
	})
}

func TestAnOldRoleReadsOnlyWhatItNamesUntilItIsGivenMore(t *testing.T) {
	t.Parallel()
	reads := map[string]string{
		`wes memory.retrieve {"key":"order","agent":"ann"}`: "12345678901234567890",
		`wes session.get {"session":"round","key":"plan"}`:  `"z":3`,
		`wes task.show {"id":"task_1"}`:                     "Count the beds",
		`wes redis GET counter`:                             "42",
	}
	eachOldCluster(t, func(f *fixture) {
		f.play("upgrade.txt")
		for call, words := range reads {
			f.wantHidden(call, words)
		}
		content := decodeAnswer(f.run("admin contract.show {}")).(map[string]any)["content"].(string)
		content = strings.Replace(content, "reads: ['key:plan:*']", "reads: ['key:plan:*', 'key:counter', "+formerReads+"]", 1)
		f.want("admin contract.apply "+jsonOf(map[string]string{"content": content}), `"version":3`)
		for call, words := range reads {
			f.want(call, words)
		}
	})
}

func TestOldSubjectsAndHoldsMatchEverySpelling(t *testing.T) {
	t.Parallel()
	f := unpackFixture(t, "spelled1/stopped")
	f.start()
	f.want(`bob memory.retrieve {"key":"other","agent":"ann"}`, "denied")
	f.run(`admin access.grant {"to":"bob","subject":"mrn-2"}`)
	f.want(`bob memory.retrieve {"key":"other","agent":"ann"}`, "stays")

	// The old erasure is found by its spelling. It left the other one, which a new erasure reaches.
	f.want(`admin erase.list {"subject":"MRN-1"}`, "ticket 1")
	f.want(`admin erase.request {"subject":"Mrn-1","reason":"ticket 2"}`, `"memories":1`)

	f.run("at 2027-02-01T00:00:00Z") // Without a hold, all three would have expired.
	for _, key := range []string{"zed", "abe", "shouted"} {
		f.want(`ann memory.forget {"key":"`+key+`"}`, "legal hold")
	}
	f.want(`admin hold.release {"subject":"zED"}`, "hold_1")
}

func TestAnOldErasureInProgressFinishesThoughItsLabelsNowSortOtherwise(t *testing.T) {
	t.Parallel()
	widenOldErasure(t, `"subject:Yan","subject:Zed","subject:Zoe"`)
}

func TestAnOldErasureInProgressSparesWhatIsHeldUnderAnotherSpelling(t *testing.T) {
	t.Parallel()
	widenOldErasure(t, `"subject:PATIENT-7"`).play("reads.txt") // which reads all that the hold on patient-7 keeps
}

// widenOldErasure adds labels to the erasure that a fixture has in hand, and lets it finish.
func widenOldErasure(t *testing.T, labels string) *fixture {
	f := unpackFixture(t, "full1/wal")
	s := openStore(t, f.configs[0].DataDir)
	const one = `"subject:patient-9"`
	several := labels + "," + one
	records, changed := s.records(), 0
	s.write(0, func(tx *op.Tx) {
		for name, r := range records {
			if space, _, _ := strings.Cut(name, "\x00"); space == "fence" || space == "erasure.veil" {
				changed += bytes.Count(r.value, []byte(one))
				tx.Writer().Put(name, bytes.ReplaceAll(r.value, []byte(one), []byte(several)), r.Tag, r.Expires)
			}
		}
	})
	if s.close(); changed != 2 {
		t.Fatalf("the erasure's label is in %d places", changed)
	}
	f.start()
	f.play("upgrade.txt")
	f.play("custody.txt")
	return f
}

func TestAnOldLedgerMatchesTheSpellingThatItHashed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "spelled1/backup")
	config := f.addMember("m1", t.TempDir())
	from := node.Backup{File: bytes.NewReader(f.read("before.backup")), Passphrase: []byte(f.Values["passphrase"])}
	from.Ledgers = []string{filepath.Join(f.folder, "erasures.ledger")}
	if restored, err := node.Restore(t.Context(), config, from); err == nil || len(restored.Shared) != 1 {
		t.Fatalf("Marchbanks is also another's, and the restore gave %+v, %v", restored, err)
	}
	from.File, from.Shared = bytes.NewReader(f.read("before.backup")), "erase"
	_, err := node.Restore(t.Context(), config, from)
	succeed(t, err)

	if files := nodetest.Remnants(t, config.DataDir, "", "Quillfeather", "Marchbanks", "MRN-1"); files != nil {
		t.Errorf("what was erased is in %v", files)
	}
	f.start()
	f.want(`ann memory.retrieve {"key":"other"}`, "stays")
}

// restoreWithLedger starts a member from a fixture's backup and its later ledger.
func restoreWithLedger(t *testing.T, name string) *fixture {
	f := newFixture(t, name)
	from := node.Backup{File: bytes.NewReader(f.read("before.backup")), Passphrase: []byte(f.Values["passphrase"])}
	from.Ledgers = []string{filepath.Join(f.folder, "erasures.ledger")}
	_, err := node.Restore(t.Context(), f.addMember("m1", t.TempDir()), from)
	succeed(t, err)
	f.start()
	return f
}

func TestAnOldLedgerSparesTheLinesOfAnotherSpelling(t *testing.T) {
	t.Parallel()
	f := restoreWithLedger(t, "lines1/backup")
	f.want(`remnants Quillfeather`, "none")
	f.want(`ann doc.read {"path":"first.md"}`, `"stays\n"`, `"subjects":["abe"]`)
	f.want(`ann doc.read {"path":"second.md"}`, `"stays\nremains\n"`, `"subjects":["abe"]`)

	f.want(`admin erase.request {"subject":"Abe","reason":"ticket 2"}`, `"documents":2`)
}

func TestAnOldLedgerSparesWhatIsHeldUnderAnotherSpelling(t *testing.T) {
	t.Parallel()
	f := restoreWithLedger(t, "held1/backup")
	f.want(`remnants Quillfeather, Marchbanks, Oddfellow`, "none")
	for _, key := range []string{"held-lower", "held-upper"} {
		f.want(`ann memory.retrieve {"key":"`+key+`"}`, "stays")
		f.want(`ann memory.forget {"key":"`+key+`"}`, "legal hold")
	}
	f.want(`admin audit.list {"subject":"zed","op":"memory.stash"}`, "ann/held-upper")
	f.want(`admin audit.list {"subject":"abe","op":"memory.stash"}`, "ann/held-lower")
}

func TestAnOldContractWithALineThatIsNowRefusedStaysInForce(t *testing.T) {
	t.Parallel()
	f := unpackFixture(t, "spelled1/stopped")
	f.start()
	f.want(`bob doc.read {"path":"orders.md"}`, "denied")
	f.want(`doc doc.append {"path":"orders.md","content":"Drink.\n"}`, `"version":2`)
	f.want(`doc doc.write {"path":"psych/ann.md","content":"x"}`, `"role":"doctor"`)
	f.want(`bob doc.read {"path":"psych/ann.md"}`, "denied")

	f.want("admin doctor {}", "the contract is in force", "psych/")
	content := decodeAnswer(f.run("admin contract.show {}")).(map[string]any)["content"]
	f.want("admin contract.apply "+jsonOf(map[string]any{"content": content}), "invalid", "line 3")
}
