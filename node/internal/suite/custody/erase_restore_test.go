package custody_test

import (
	"bytes"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/custody/backup/archive"
	"folkmoot/node/internal/custody/erase"
	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/op"
)

const passphrase = "correct horse battery"

func backingUpTo(dir string) func(*node.Config) {
	return func(c *node.Config) { c.BackupDir, c.BackupPassphrase, c.BackupEvery = dir, passphrase, time.Hour }
}

// backUp asks for one round of key derivation, since the usual number would be most of these tests' time.
func (w *team) backUp() []byte {
	key := archive.Key{Salt: make([]byte, 32), Iterations: 1}
	key.Secret, _ = pbkdf2.Key(sha256.New, passphrase, key.Salt, 1, 32)
	request, _ := http.NewRequestWithContext(w.t.Context(), http.MethodPost, w.URL()+"/v1/backup", strings.NewReader(text(key)))
	request.Header.Set("Authorization", "Bearer "+w.Admin)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	must(w.t, err)
	defer response.Body.Close()
	file, err := io.ReadAll(response.Body)
	must(w.t, err)
	return file
}

// awaitLedger returns the path of a ledger in the folder, once one has the text.
func awaitLedger(t *testing.T, dir, text string) (path string) {
	t.Helper()
	nodetest.Eventually(t, "a ledger has "+text, func() bool {
		paths, _ := filepath.Glob(filepath.Join(dir, "*.ledger"))
		for _, path = range paths {
			if file, _ := erase.ReadLedger(path); strings.Contains(file.Statement, text) {
				return true
			}
		}
		return false
	})
	return path
}

func (w *team) saveLedger() []string {
	path := filepath.Join(w.t.TempDir(), "saved.json")
	must(w.t, os.WriteFile(path, []byte(text(w.Do(w.Admin, "erase.ledger", ""))), 0o600))
	return []string{path}
}

// restore leaves the member stopped, with the new directory as its own.
func (w *team) restore(file []byte, from node.Backup) (node.Restored, error) {
	w.Stop()
	w.Config.DataDir = filepath.Join(w.t.TempDir(), "data")
	from.File, from.Passphrase = bytes.NewReader(file), []byte(passphrase)
	return node.Restore(w.t.Context(), w.Config, from)
}

func TestBulkARestoreRepeatsTheErasuresSinceItsBackup(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	w := newTeam(t, nodetest.Start(t, backingUpTo(dir)))
	w.applyContract()
	w.Do(w.ann, "memory.stash", `{"key":"old","value":1,"ttl":"9d","subjects":["Max"]}`)
	w.erase(`"subject":"Max"`)
	w.Do(w.ann, "memory.stash", `{"key":"new","value":1,"ttl":"9d","subjects":["Max"]}`)
	w.fill("Jane Zebra-Roe", "Zebra")
	w.fill("John Doe", "quokka")
	w.Do(w.Admin, "hold.place", `{"subject":"Jane Zebra-Roe"}`)
	w.Do(w.Admin, "hold.place", `{"prefix":"quokka:list"}`)
	file, takenAt := w.backUp(), w.Clock.Now()

	w.Clock.Advance(time.Minute) // too little for a backup, or for the ledger to be renewed unasked
	w.Do(w.Admin, "hold.release", `{"subject":"Jane Zebra-Roe"}`)
	subject := w.erase(`"subject":"Jane Zebra-Roe","shared":"erase"`)
	ledger := awaitLedger(t, dir, w.erase(`"prefix":"Zebra:"`))
	if text, _ := os.ReadFile(ledger); bytes.Contains(text, []byte("Zebra")) {
		t.Errorf("the ledger names what was erased: %s", text)
	}
	w.Clock.Advance(10 * time.Minute)
	lostAt := w.Clock.Now()
	awaitLedger(t, dir, `"written_at":"`+lostAt.Format(time.RFC3339))
	w.Stop()
	w.Clock.Advance(time.Minute)

	restored, err := w.restore(file, node.Backup{})
	if must(t, err); !restored.HonouredUntil.Equal(takenAt) || w.Remnants("Zebra") == nil {
		t.Fatalf("with no ledger, the data must be back and the date the backup's: %+v", restored)
	}
	restored, err = w.restore(file, node.Backup{LedgerDir: dir})
	if must(t, err); !restored.HonouredUntil.Equal(lostAt) || len(restored.Ledgers) != 1 || restored.Ledgers[0].Repeated != 2 {
		t.Errorf("got %+v, want two erasures repeated, up to %v", restored, lostAt)
	}
	if files := w.Remnants("Zebra"); files != nil {
		t.Errorf("before its first start, the directory has traces in %v", files)
	}
	w.Restart()
	w.dial()
	w.Want(w.Admin, "erase.status", `{"id":"`+subject+`"}`, `{"state":"done","replayed":true}`)
	w.Want(w.ann, "memory.list", `{}`, `{"items":[{"key":"new"},{"key":"quokka"}]}`)
	w.Want(w.Admin, "hold.list", `{}`, `{"items":[{"name":"quokka:list"}]}`)
	w.Want(w.Admin, "audit.verify", `{}`, `{"ok":true}`)
	w.redis.Check("KEYS *", `["quokka:name"]`)
	for call, answer := range w.sight("quokka") {
		if !strings.Contains(answer, "quokka") && call != "lock.list {}" && call != "signal.receive {}" { // those have expired
			t.Errorf("%s has lost another's data: %s", call, answer)
		}
	}

	// The new cluster's erasures reach the old backup too, but its ledger cannot vouch for the old cluster.
	awaitLedger(t, dir, w.erase(`"prefix":"quokka:name"`))
	restored, err = w.restore(file, node.Backup{LedgerDir: dir})
	if must(t, err); !restored.HonouredUntil.Equal(lostAt) || len(restored.Ledgers) != 2 || w.Remnants("quokka:name") != nil || w.Remnants("Zebra") != nil {
		t.Errorf("with both clusters' ledgers: %+v", restored)
	}
}

func TestBulkAnAlteredOrForeignLedgerIsRefused(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	file := w.backUp()
	id := w.erase(`"subject":"jane","even_if_absent":true`)
	good := text(w.Do(w.Admin, "erase.ledger", ""))
	stranger := nodetest.Start(t)

	for words, text := range map[string]string{
		"changed after it was signed": strings.Replace(good, id, "erase_other", 1),
		"cut short":                   good[:len(good)/2],
		"another cluster signed it":   text(stranger.Do(stranger.Admin, "erase.ledger", "")),
		"and not a ledger":            text(w.await(id)["receipt"]),
	} {
		path := filepath.Join(t.TempDir(), "copy.ledger")
		must(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := w.restore(file, node.Backup{LedgerDir: filepath.Dir(path)})
		if err == nil || !strings.Contains(err.Error(), words) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want a refusal with %q", err, words)
		}
		if left, _ := os.ReadDir(filepath.Dir(w.Config.DataDir)); len(left) > 0 {
			t.Errorf("the refused restore left %v", left)
		}
	}

	// An editor's changes are none, and the ledger that an unrelated cluster keeps in the same folder is passed over.
	var saved bytes.Buffer
	must(t, json.Indent(&saved, []byte(good), "", "  "))
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "saved.ledger"), []byte("\ufeff\r\n"+strings.ReplaceAll(saved.String(), "\n", "\r\n")), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "folkmoot-00000000-00000000.ledger"), []byte("theirs"), 0o600))
	restored, err := w.restore(file, node.Backup{LedgerDir: dir})
	if must(t, err); len(restored.Ledgers) != 1 || restored.Ledgers[0].Repeated != 1 {
		t.Errorf("got %+v", restored)
	}
}

func TestAFollowerCopiesTheLedgerAndSaysWhenItCannot(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "backups")
	w := newTeam(t, nodetest.Start(t))
	w.Join("m2", backingUpTo(dir))
	awaitLedger(t, dir, w.erase(`"subject":"jane","even_if_absent":true`))

	failure := func() any { return w.Do(w.Admin, "backup.status", "")["ledger_failure"] }
	must(t, os.Rename(dir, dir+".away"))
	id := w.erase(`"subject":"john","even_if_absent":true`)
	nodetest.Eventually(t, "the failure shows", func() bool { return strings.Contains(text(failure()), "on m2: ") })
	must(t, os.Rename(dir+".away", dir))
	awaitLedger(t, dir, id)
	nodetest.Eventually(t, "the failure is over", func() bool { return failure() == nil })
}

func TestALedgerThatKnowsMoreThanItsClusterIsKept(t *testing.T) {
	t.Parallel()
	dir, earlier := t.TempDir(), t.TempDir()
	w := newTeam(t, nodetest.Start(t, backingUpTo(dir)))
	w.Stop()
	must(t, os.CopyFS(earlier, os.DirFS(w.Config.DataDir)))
	w.Restart()
	lost := w.erase(`"subject":"jane","even_if_absent":true`)
	path := awaitLedger(t, dir, lost)

	w.Config.DataDir = earlier // as with a survivor that was behind
	w.Restart()
	if awaitLedger(t, dir, w.erase(`"subject":"john","even_if_absent":true`)) != path || awaitLedger(t, dir, lost) == path {
		t.Error("the two ledgers are not side by side")
	}
}

func TestBulkARestoreFinishesAnErasureThatItsBackupCaughtAtWork(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.setManyKeys()
	id := w.erase(`"prefix":"Zebra:"`)
	file := w.backUp()

	_, err := w.restore(file, node.Backup{})
	if must(t, err); w.Remnants("Zebra") != nil {
		t.Errorf("the directory has traces in %v", w.Remnants("Zebra"))
	}
	w.Restart()
	w.Want(w.Admin, "erase.status", `{"id":"`+id+`"}`, `{"state":"done"}`)
}

func TestBulkARestoreRepeatsTheErasureOfAnAgentASessionAndAPattern(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.Do(w.bob, "memory.stash", `{"key":"Zebra","value":1}`)
	w.Do(w.ann, "session.create", `{"name":"Zebra"}`)
	w.Do(w.ann, "session.share", `{"session":"Zebra","key":"Zebra","value":1}`)
	w.Do(w.ann, "pattern.stage", `{"id":"Zebra","type":"t","name":"n","reasoning":"r","confidence":0.5}`)
	w.Do(w.ann, "memory.stash", `{"key":"quokka","value":1}`)
	file := w.backUp()
	for _, selector := range []string{`"agent":"bob"`, `"session":"Zebra"`, `"pattern":"Zebra"`} {
		w.erase(selector)
	}

	_, err := w.restore(file, node.Backup{Ledgers: w.saveLedger()})
	if must(t, err); w.Remnants("Zebra") != nil || w.Remnants("quokka") == nil {
		t.Errorf("the directory has traces in %v, or has lost another's memory", w.Remnants("Zebra"))
	}
}

func TestBulkARestoreRepeatsAnErasureByTheKeyRulesOfItsTime(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.Do(w.Admin, "keyrule.set", `{"prefix":"chart:","subject":"{subject}/*"}`)
	w.redis.Check("MSET chart:Zebra/old 1 chart:Zebra:new 1 lab:zebra 1 lab:B 1 bed:B 1 bed:C 1", "OK")
	file := w.backUp()
	w.Do(w.Admin, "keyrule.set", chartRule)
	w.Do(w.Admin, "keyrule.set", `{"prefix":"lab:","subject":"{subject}"}`)
	w.await(w.erase(`"subject":"Zebra"`))
	w.Do(w.Admin, "keyrule.remove", `{"prefix":"lab:"}`)
	w.Do(w.Admin, "keyrule.set", `{"prefix":"bed:","subject":"{subject}"}`)
	w.await(w.erase(`"prefix":"bed:","shared":"keep"`))

	_, err := w.restore(file, node.Backup{Ledgers: w.saveLedger()})
	if must(t, err); w.Remnants("Zebra") != nil || w.Remnants("zebra") != nil {
		t.Errorf("the directory has traces in %v and %v", w.Remnants("Zebra"), w.Remnants("zebra"))
	}
	w.Restart()
	w.dial()
	w.redis.Check("KEYS *", `["bed:B", "bed:C", "lab:B"]`)
	w.redis.Check("AUTH "+w.bob, "OK")
	w.redis.Check("GET lab:B", `"1"`) // since that rule had been removed again
	w.redis.Check("GET bed:B", "(error) NOPERM…")
}

func TestBulkARestoreAsksBeforeAnErasureTakesWhatWasSharedOnlyInTheBackup(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.stash(w.ann, "own", "Zebra")
	w.stash(w.ann, "joint", "Zebra", "Bea")
	w.stash(w.ann, "chosen", "Cy", "Bea")
	w.stash(w.bob, "chart", "Di")
	file := w.backUp()
	w.Do(w.ann, "memory.forget", `{"key":"joint"}`)
	w.erase(`"subject":"Cy","shared":"erase"`)
	id := w.erase(`"subject":"Zebra"`)
	w.erase(`"subject":"Di"`)
	w.erase(`"agent":"bob"`) // which needs no choice once Di's chart has gone
	ledgers := w.saveLedger()

	restored, err := w.restore(file, node.Backup{Ledgers: ledgers})
	wantError(t, err, op.KindConflict, "--shared keep")
	if left, _ := os.ReadDir(filepath.Dir(w.Config.DataDir)); len(left) > 0 || len(restored.Shared) != 1 || restored.Shared[0].ID != "ann/joint" {
		t.Errorf("the refused restore left %v, and lists %+v", left, restored.Shared)
	}
	_, err = w.restore(file, node.Backup{Ledgers: ledgers, Shared: "kept"})
	wantError(t, err, op.KindInvalid, "keep or erase")

	for choice, left := range map[string]string{"keep": `[{"key":"joint","subjects":["[erased]","Bea"]}]`, "erase": `[]`} {
		restored, err = w.restore(file, node.Backup{Ledgers: ledgers, Shared: choice})
		if must(t, err); len(restored.Shared) != 1 || w.Remnants("Zebra") != nil {
			t.Errorf("with %s, it lists %+v, and the name is in %v", choice, restored.Shared, w.Remnants("Zebra"))
		}
		w.Restart()
		w.Want(w.Admin, "memory.list", `{"agent":"ann"}`, `{"items":`+left+`}`)
		w.Want(w.Admin, "memory.list", `{"agent":"bob"}`, `{"items":[]}`)
		w.Want(w.Admin, "erase.status", `{"id":"`+id+`"}`, `{"state":"done","shared":"`+choice+`"}`)
	}
}

func TestARestoreClosesWhatWasClosedSinceItsBackup(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	w := newTeam(t, nodetest.Start(t, backingUpTo(dir)))
	for _, subject := range []string{"A", "B", "C", "D", "E"} {
		w.do(w.Admin, "access.grant", `{"to":"bob","subject":%q}`, subject)
	}
	w.Do(w.Admin, "keyrule.set", `{"prefix":"bed:","subject":"{subject}/*"}`)
	w.Do(w.Admin, "keyrule.set", `{"prefix":"lab:","write":"steward"}`)
	w.redis.Check("MSET chart:A:x 1 chart:B:x 1 lab:A 1", "OK")
	file := w.backUp()

	w.Do(w.Admin, "keyrule.set", chartRule)
	w.Do(w.Admin, "keyrule.set", `{"prefix":"bed:","subject":"{subject}"}`)
	w.change(dir, "keyrule.set", `{"prefix":"lab:","subject":"{subject}"}`)
	for _, id := range []string{"grant_1", "grant_3", "grant_5"} {
		w.do(w.Admin, "access.revoke", `{"id":%q}`, id)
	}
	awaitLedger(t, dir, "[5,5]")

	restored, err := w.restore(file, node.Backup{LedgerDir: dir})
	must(t, err)
	wantText(t, text(restored), []string{`"revoked_grants":3`, `"not_set":"the backup's rule has the subject {subject}/*"`}, nil)
	w.Restart()
	w.Want(w.Admin, "access.list", `{}`, `{"items":[{"subject":"B"},{"subject":"D"}]}`)
	w.Want(w.Admin, "keyrule.list", `{}`,
		`{"items":[{"subject":"{subject}/*"},{"prefix":"chart:"},{},{},{"write":"steward","subject":"{subject}"}]}`)
	w.WantTrail(`{"op":"restore.revoke","resource":"grant:grant_3"}`, `[{"outcome":"ok"}]`)
	w.dial()
	w.redis.Check("AUTH "+w.bob, "OK")
	w.redis.Check("KEYS *", `["chart:B:x"]`)
}
