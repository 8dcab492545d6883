package custody_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"folkmoot/node"
	"folkmoot/node/internal/nodetest"
)

func (w *team) stash(token, key string, subjects ...string) {
	w.t.Helper()
	w.Do(token, "memory.stash", text(map[string]any{"key": key, "value": "of " + key, "ttl": "9d", "subjects": subjects}))
}

func TestWhatIsAlsoAnothersNeedsAChoice(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.stash(w.ann, "own", "Zebra")
	w.stash(w.ann, "joint", "Zebra", "Bea")
	w.Do(w.Admin, "access.grant", `{"to":"bob","subject":"*e*"}`)
	w.Do(w.Admin, "access.grant", `{"to":"vera","subject":"Bea"}`)

	w.WantError(w.Admin, "erase.request", `{"subject":"Zebra","reason":"r"}`, "conflict", "memories: 1")
	w.Want(w.Admin, "erase.request", `{"subject":"Zebra","reason":"r","dry_run":true}`,
		`{"counts":{"memories":2},"shared":[{"kind":"memories","subjects":["Bea"]}]}`)
	w.Want(w.ann, "memory.list", `{}`, `{"items":[{"key":"joint"},{"key":"own"}]}`)

	w.Do(w.Admin, "hold.place", `{"subject":"Bea"}`)
	w.WantError(w.Admin, "erase.request", `{"subject":"Zebra","reason":"r","shared":"erase"}`, "denied", "legal hold")
	status := w.await(w.erase(`"subject":"Zebra","shared":"keep"`))
	wantText(t, status["receipt"].(map[string]any)["statement"].(string), []string{`"counts":{"memories":1},"shared":"keep","kept":{"memories":1}`}, nil)
	w.Want(w.ann, "memory.list", `{}`, `{"items":[{"key":"joint","subjects":["[erased]","Bea"]}]}`)
	if files := w.Remnants("Zebra"); files != nil {
		t.Errorf("the name is still in %v", files)
	}
	for _, token := range []string{w.vera, w.bob} {
		w.Want(token, "memory.list", `{"agent":"ann"}`, `{"items":[]}`)
	}

	w.Do(w.Admin, "hold.release", `{"subject":"Bea"}`)
	w.erase(`"subject":"Bea"`)
	w.Want(w.ann, "memory.list", `{}`, `{"items":[]}`)
}

func TestEachSelectorHasItsOwnSubjects(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	for _, name := range []string{"plain", "mixed"} {
		w.do(w.ann, "session.create", `{"name":%q,"subjects":["Al"]}`, name)
		w.do(w.ann, "session.share", `{"session":%q,"key":"own","value":1}`, name)
	}
	w.Do(w.ann, "session.share", `{"session":"mixed","key":"joint","value":1,"subjects":["Bea"]}`)
	w.erase(`"session":"plain"`)
	w.Want(w.Admin, "erase.request", `{"session":"mixed","reason":"r","dry_run":true}`, `{"shared":[{"subjects":["Bea"]},{"kind":"sessions"}]}`)
	w.erase(`"session":"mixed","shared":"keep"`)
	w.Want(w.ann, "session.get", `{"session":"mixed","key":"joint"}`, `{"value":1}`)
	wantText(t, at(t, w.Member).export(`{"session":"mixed"}`), []string{"joint"}, []string{`"own"`})

	w.stash(w.bob, "chart", "Bea")
	w.stash(w.bob, "diary")
	w.WantError(w.Admin, "erase.request", `{"agent":"bob","reason":"r"}`, "conflict", "shared")
	w.await(w.erase(`"agent":"bob","shared":"keep"`))
	w.Want(w.bob, "memory.list", `{}`, `{"items":[{"key":"chart"}]}`)
	w.WantTrail(`{"subject":"Bea","op":"memory.stash"}`, `[{"actor":"[erased]"}]`)
}

func TestBulkADryRunSaysHowManySharesItLeavesOut(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	const shared = 1100
	var writers sync.WaitGroup
	for n := range 20 {
		writers.Go(func() {
			for i := n; i < shared; i += 20 {
				w.stash(w.ann, fmt.Sprint("joint", i), "Al", "Bea")
			}
		})
	}
	writers.Wait()
	out := w.Want(w.Admin, "erase.request", `{"subject":"Al","reason":"r","dry_run":true}`, `{"shared_unlisted":100}`)
	if n := len(out["shared"].([]any)); n != 1000 {
		t.Errorf("it lists %d", n)
	}
	w.await(w.erase(`"subject":"Al","shared":"keep"`))
	w.WantError(w.Admin, "erase.request", `{"subject":"Al","reason":"r"}`, "not_found", "erase.list")
	w.Want(w.Admin, "erase.request", `{"subject":"Bea","reason":"r","dry_run":true}`, fmt.Sprintf(`{"counts":{"memories":%d}}`, shared))
}

func TestBulkARestoreRepeatsEachErasuresChoice(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	w := newTeam(t, nodetest.Start(t, backingUpTo(dir)))
	w.stash(w.ann, "kept", "Al", "Bea")
	w.stash(w.ann, "destroyed", "Cy", "Bea")
	w.stash(w.ann, "forgotten", "Di")
	file := w.backUp()

	w.Clock.Advance(time.Minute)
	w.Do(w.ann, "memory.forget", `{"key":"forgotten"}`)
	kept := w.erase(`"subject":"AL","shared":"keep"`)
	w.erase(`"subject":"Cy","shared":"erase"`)
	awaitLedger(t, dir, w.erase(`"subject":"di","even_if_absent":true`))
	_, err := w.restore(file, node.Backup{LedgerDir: dir})
	must(t, err)
	w.Restart()
	w.Want(w.ann, "memory.list", `{}`, `{"items":[{"key":"kept","subjects":["[erased]","Bea"]}]}`)
	w.Want(w.Admin, "erase.status", `{"id":"`+kept+`"}`, `{"replayed":true,"shared":"keep","kept":{"memories":1}}`)
}

func TestASubjectIsFoundInAnySpelling(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	const composed, decomposed = "Jos\u00e9 MRN-1", " jose\u0301 mrn-1 "
	w.stash(w.ann, "chart", composed)
	selector := fmt.Sprintf(`"subject":%q`, decomposed)
	wantText(t, at(t, w.Member).export("{"+selector+"}"), []string{"of chart"}, nil)
	w.WantTrail("{"+selector+`,"op":"memory.stash"}`, `[{"actor":"ann"}]`)
	w.Want(w.Admin, "hold.place", "{"+selector+"}", `{"counts":{"memories":1}}`)
	w.WantError(w.ann, "memory.forget", `{"key":"chart"}`, "denied", "legal hold")
	w.do(w.Admin, "hold.release", `{"subject":%q}`, strings.ToUpper(composed))

	w.await(w.erase(selector))
	w.Want(w.Admin, "erase.list", fmt.Sprintf(`{"subject":%q}`, composed), `{"items":[{"counts":{"memories":1}}]}`)
	if files := w.Remnants("MRN-1"); files != nil {
		t.Errorf("the name is still in %v", files)
	}
}

func TestASelectorThatMatchesNothingGetsNearSpellings(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.stash(w.ann, "chart", "MRN-1234")
	w.Do(w.ann, "session.create", `{"name":"rounds"}`)
	w.redis.Check("SET chart:7 x", "OK")
	wantText(t, text(w.Do(w.Admin, "hold.place", `{"subject":"MRN 1243"}`)), []string{"covers nothing", "MRN-1234"}, nil)
	w.Do(w.Admin, "hold.release", `{"subject":"MRN 1243"}`)
	for selector, near := range map[string]string{
		`"subject":"MRN 1243"`: "MRN-1234", `"agent":"anne"`: `"ann"`, `"session":"round"`: "rounds", `"prefix":"Chart:"`: "chart:",
	} {
		w.WantError(w.Admin, "erase.request", `{"reason":"r",`+selector+`}`, "not_found", near)
	}
	w.stash(w.bob, "chart", "mrn-1234")
	w.WantError(w.Admin, "erase.request", `{"reason":"r","subject":"MRN 1243"}`, "not_found", `["MRN-1234"]`)
	w.Do(w.bob, "memory.forget", `{"key":"chart"}`)
	w.Want(w.Admin, "erase.list", `{}`, `{"items":[]}`)
	w.await(w.erase(`"subject":"MRN 1243","even_if_absent":true`))

	w.Do(w.ann, "memory.forget", `{"key":"chart"}`)
	w.await(w.erase(`"subject":"MRN-1234"`)) // only the trail has it now
	wantText(t, w.trail(), nil, []string{"ann/chart"})
}

func TestAnEmergencyReachesTheStewardsAlthoughItsSubjectIsErased(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	lee := w.Human("lee", "observer")
	for range 2 {
		w.Do(lee, "access.emergency", `{"subject":"Zebra","reason":"Zebra fell"}`)
	}
	w.Do(w.Admin, "access.acknowledge", `{"id":"emergency_1"}`)
	w.await(w.erase(`"subject":"zebra"`))

	w.Want(w.Admin, "queue.list", `{"kind":"emergency"}`, `{"items":[{"id":"emergency_2","from":"lee","subjects":["[erased]"]}]}`)
	if files := w.Remnants("Zebra"); files != nil {
		t.Errorf("the name is still in %v", files)
	}
	w.Want(w.Admin, "access.list", `{}`, `{"items":[]}`)
	w.WantError(w.Admin, "access.acknowledge", `{"id":"emergency_1"}`, "not_found", "")
	w.Want(w.Admin, "access.acknowledge", `{"id":"emergency_2"}`, `{"by":"lee","reason":"[erased]"}`)
}

func TestADryRunIsAReadUnlessItHasARequestID(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.stash(w.ann, "chart", "Al")
	const reads = `folkmoot_call_duration_seconds_count{door="http",kind="read"} 1` + "\n"
	for _, input := range []string{`"dry_run":true`, `"dry_run":true,"request_id":"a"`, `"dry_run":false`} {
		answer, err := w.Post(w.Admin, "erase.request", `{"subject":"Al","reason":"r",`+input+`}`)
		must(t, err)
		response, err := http.Get(w.URL() + "/metrics")
		must(t, err)
		metrics, err := io.ReadAll(response.Body)
		must(t, cmp.Or(err, response.Body.Close()))
		wantText(t, string(answer)+string(metrics), []string{`"memories":1`, reads}, nil)
	}
	wantText(t, text(w.Trail(`{"op":"erase.request"}`, 3)), []string{"kind: subject; dry_run: true"}, nil)
}
