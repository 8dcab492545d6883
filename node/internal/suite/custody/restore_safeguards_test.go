package custody_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/custody/erase"
	"folkmoot/node/internal/nodetest"
)

// change makes a call, and waits until the ledger in the folder has it. The clock stands still, so nothing else has that written.
func (w *team) change(dir, operation, input string) map[string]any {
	w.t.Helper()
	seqOf := func(statement string) uint64 {
		var l erase.Ledger
		_ = json.Unmarshal([]byte(statement), &l)
		return l.Seq
	}
	before := seqOf(w.Do(w.Admin, "erase.ledger", "")["statement"].(string))
	result := w.Do(w.Admin, operation, input)
	nodetest.Eventually(w.t, "the ledger is written after "+operation, func() bool {
		paths, _ := filepath.Glob(filepath.Join(dir, "*.ledger"))
		return slices.ContainsFunc(paths, func(path string) bool {
			file, _ := erase.ReadLedger(path)
			return seqOf(file.Statement) > before
		})
	})
	return result
}

func TestARestoreKeepsLaterHoldsBeforeAnythingExpires(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	w := newTeam(t, nodetest.Start(t, backingUpTo(dir)))
	for _, subject := range []string{"Zebra", "released", "unheld", "again"} {
		w.do(w.Admin, "memory.stash", `{"key":%q,"value":1,"ttl":"1h","subjects":[%[1]q]}`, subject)
	}
	w.redis.Check("SET chart:Zebra:x 1 EX 3600", "OK")
	w.redis.Check("SET chart:unheld:x 1 EX 3600", "OK")
	w.Do(w.Admin, "hold.place", `{"subject":"released"}`)
	file := w.backUp()

	w.await(w.erase(`"subject":"again"`))
	w.Do(w.Admin, "hold.place", `{"subject":"again"}`)
	w.Do(w.Admin, "keyrule.set", chartRule)
	w.change(dir, "hold.place", `{"subject":"Zebra","reason":"claim of Zebra"}`)
	w.change(dir, "hold.release", `{"subject":"released"}`)
	ledgers := w.saveLedger()
	if text, _ := os.ReadFile(ledgers[0]); strings.Contains(string(text), "Zebra") || strings.Contains(string(text), "admin") {
		t.Errorf("the ledger names someone: %s", text)
	}
	w.Stop()
	w.Clock.Advance(48 * time.Hour)

	restored, err := w.restore(file, node.Backup{Ledgers: ledgers})
	must(t, err)
	wantText(t, text(restored), []string{`"placed_holds":2,"released_holds":1`}, nil)
	w.Restart()
	w.dial()
	w.Want(w.Admin, "hold.list", `{}`, `{"items":[{"name":"again"},{"name":"Zebra","reason":"claim of Zebra","placed_by":"admin"}]}`)
	w.Want(w.Admin, "memory.list", `{}`, `{"items":[{"key":"Zebra"}]}`)
	w.redis.Check("KEYS *", `["chart:Zebra:x"]`)
	now := w.Clock.Now().UTC().Format(time.RFC3339)
	w.WantTrail(`{"op":"restore.release"}`, `[{"at":"`+now+`"}]`)

	// What was overdue goes with the hold, and an erasure then leaves no name.
	w.Do(w.Admin, "hold.release", `{"subject":"Zebra"}`)
	w.Want(w.Admin, "memory.list", `{}`, `{"items":[]}`)
	w.Clock.Advance(time.Second)
	w.await(w.erase(`"subject":"Zebra","even_if_absent":true`))
	if files := w.Remnants("Zebra"); files != nil {
		t.Errorf("the name is still in %v", files)
	}

	// The first cluster's ledger still has that hold, which must not bring the name back.
	_, err = w.restore(file, node.Backup{Ledgers: append(ledgers, w.saveLedger()...)})
	if must(t, err); w.Remnants("Zebra") != nil {
		t.Errorf("with both ledgers, the name is in %v", w.Remnants("Zebra"))
	}
}

func TestARestoreKeepsWhatALaterRetentionKeeps(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.Do(w.Admin, "policy.set", `{"retention":{"memories":"1d","mail":"1d","tasks":"1d"}}`)
	w.Do(w.ann, "memory.remember", `{"text":"kept for a month"}`)
	file := w.backUp()
	w.Do(w.Admin, "policy.set", `{"retention":{"memories":"30d","mail":"none","tasks":"1h"}}`)
	ledgers := w.saveLedger()
	w.Stop()
	w.Clock.Advance(10 * 24 * time.Hour)

	_, err := w.restore(file, node.Backup{Ledgers: ledgers})
	must(t, err)
	w.Restart()
	w.Want(w.Admin, "policy.show", ``, `{"retention":{"memories":"30d","mail":null,"tasks":"1d"}}`)
	w.Settled()
	w.Want(w.ann, "memory.recall", `{"query":"month"}`, `{"items":[{}]}`)
}

// redeem visits a link to the console, and returns the status.
func (w *team) redeem(link string) int {
	request, _ := http.NewRequestWithContext(w.t.Context(), http.MethodGet, w.URL()+link, nil)
	request.Close = true
	response, err := http.DefaultTransport.RoundTrip(request)
	must(w.t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestARestoreBringsBackNoRightThatWasTakenAway(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	w := newTeam(t, nodetest.Start(t, backingUpTo(dir)))
	w.do(w.Admin, "contract.apply", `{"content":%q}`, contract)
	w.Do(w.Admin, "policy.set", `{"anonymous":"observer"}`)
	w.Do(w.Admin, "keyrule.set", `{"prefix":"lab:","read":"validator"}`)
	w.Do(w.Admin, "identity.update", `{"name":"ann","roles":["writer","planner"],"runner":true}`)
	w.Do(w.Admin, "identity.update", `{"name":"vera","roles":["planner"]}`)
	hal := w.Do(w.Admin, "identity.add", `{"name":"hal","kind":"human","sso":"sub-1"}`)["token"].(string)
	link := w.Do(hal, "console.link", ``)["path"].(string)
	stale, file := w.saveLedger(), w.backUp()

	w.Do(w.Admin, "identity.update", `{"name":"ann","roles":["writer"],"runner":false,"tier":"steward"}`)
	w.Do(w.Admin, "identity.update", `{"name":"vera","tier":"observer","roles":["writer"]}`)
	w.Do(w.Admin, "identity.update", `{"name":"hal","sso":"sub-2"}`)
	w.redeem(link)
	w.change(dir, "identity.update", `{"name":"bob","disabled":true}`)
	w.change(dir, "keyrule.set", `{"prefix":"lab:","write":"steward"}`)
	w.change(dir, "contract.apply", nodetest.Object("content", strings.Replace(contract, ", reads: [plan.md]", "", 1)))
	w.change(dir, "policy.set", `{"anonymous":"none","audit":"all"}`)
	leaked := w.Admin
	w.Admin = w.change(dir, "identity.rotate", `{}`)["token"].(string)

	restored, err := w.restore(file, node.Backup{Ledgers: append(w.saveLedger(), stale...)})
	must(t, err)
	wantText(t, text(restored), []string{`"identities":["admin","ann","bob","hal","vera"]`, `"contract":2`}, []string{"no_steward"})
	w.Restart()
	for _, token := range []string{leaked, w.bob, ""} {
		w.WantError(token, "whoami", ``, "unauthenticated", "token")
	}
	if status := w.redeem(link); status != http.StatusUnauthorized {
		t.Errorf("a link that was used answers %d", status)
	}
	w.Want(w.ann, "whoami", ``, `{"tier":"contributor","roles":["writer"]}`)
	w.Want(w.vera, "whoami", ``, `{"tier":"observer","roles":["writer"]}`)
	w.Want(hal, "policy.show", ``, `{"anonymous":"none","audit":"all"}`)
	wantText(t, text(w.Do(w.Admin, "identity.list", `{}`)), nil, []string{"sub-", "runner"})
	w.Want(w.ann, "contract.check", `{"action":"read","resource":"plan.md"}`, `{"allowed":false}`)
	wantText(t, text(w.Do(w.Admin, "keyrule.list", `{}`)), []string{`"prefix":"lab:","read":"validator","write":"steward"`}, nil)
	w.Want(w.Admin, "audit.verify", `{}`, `{"ok":true}`)

	// The ledger of the restored cluster closes the same, but brings no token.
	w.Clock.Advance(time.Second)
	restored, err = w.restore(file, node.Backup{Ledgers: w.saveLedger()})
	must(t, err)
	wantText(t, text(restored), []string{`"bob"`, `"other_contract":true`, `"no_steward":true`}, nil)
}
