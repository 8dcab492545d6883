package custody_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
)

// readers returns the trail under a subject.
func (w *team) readers(subject string) string {
	w.t.Helper()
	return text(w.Do(w.Admin, "audit.list", fmt.Sprintf(`{"subject":%q,"limit":1000}`, subject))["items"])
}

func TestAnErasureLeavesOthersInTheRecordOfAList(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.stash(w.ann, "c", "Cy")
	w.stash(w.ann, "d", "Zebra")
	w.stash(w.ann, "e", "Eve")
	w.Do(w.ann, "memory.list", `{}`)
	w.WantTrail(`{"subject":"Cy"}`, `[{"op":"memory.stash"},{"op":"memory.list"}]`)
	before := w.readers("Cy")

	w.await(w.erase(`"subject":"Zebra"`))
	if after := w.readers("Cy"); after != before || w.readers("Zebra") != "[]" || w.Remnants("Zebra") != nil {
		t.Errorf("Cy had %s and has %s; the erased has %s", before, after, w.readers("Zebra"))
	}
	w.await(w.erase(`"subject":"Eve","shared":"erase"`))
	w.WantTrail(`{"subject":"Cy","op":"memory.list"}`, `[{"actor":"ann","resource":"[erased]"}]`)
	w.Want(w.Admin, "audit.verify", `{}`, `{"ok":true}`)
	exportTrail(t, w.Member, 0)
}

func TestAHoldKeepsTheNameOfAnErasedReader(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.stash(w.ann, "chart", "Cy")
	w.Do(w.Admin, "access.grant", `{"to":"bob","subject":"Cy"}`)
	w.Do(w.bob, "memory.list", `{"agent":"ann"}`)
	w.stash(w.bob, "diary")
	w.Do(w.Admin, "hold.place", `{"subject":"Cy"}`)
	w.WantTrail(`{"subject":"Cy","op":"memory.list"}`, `[{"actor":"bob"}]`)
	w.await(w.erase(`"agent":"bob"`))
	w.WantTrail(`{"actor":"bob"}`, `[{"op":"memory.list"}]`)
}

func TestAnExportIsFoundUnderEveryoneInIt(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.Do(w.ann, "session.create", `{"name":"rounds"}`)
	w.Do(w.ann, "session.share", `{"session":"rounds","key":"k","value":1,"subjects":["Al"]}`)
	w.Do(w.bob, "pattern.stage", `{"id":"p","type":"t","name":"n","reasoning":"r","confidence":0.5,"subjects":["Bea"]}`)
	const people = 1200 // more than one record names
	for i := 0; i < people; i += 100 {
		var subjects []string
		for n := range 100 {
			subjects = append(subjects, fmt.Sprint("p", i+n))
		}
		w.stash(w.vera, fmt.Sprint("list", i), subjects...)
	}
	for request, in := range map[string][]string{
		`{"session":"rounds"}`: {"Al"}, `{"pattern":"p"}`: {"Bea"}, `{"agent":"vera"}`: {"p0", "p999"},
		`{"subject":"p0","shared":true}`: {"p0"}, `{}`: {"Al", "Bea", "p0", "p999"},
	} {
		before := map[string]string{}
		for _, subject := range []string{"Al", "Bea", "p0", "p999"} {
			before[subject] = w.readers(subject)
		}
		at(t, w.Member).export(request)
		for subject, was := range before {
			if found := w.readers(subject) != was; found != slices.Contains(in, subject) {
				t.Errorf("the export %s is found under %s: %v", request, subject, found)
			}
		}
	}
}

func TestTheTrailSaysWhatChangedAndWhy(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	for _, call := range [][3]string{
		{"identity.update", `{"name":"vera","tier":"observer","reason":"moved"}`, "tier: validator -> observer; reason: moved"},
		{"identity.update", `{"name":"vera","disabled":true,"reason":"left"}`, "disabled: false -> true; reason: left"},
		{"policy.set", `{"audit":"all"}`, "audit: governed -> all"},
		{"access.grant", `{"to":"bob","subject":"Zebra","reason":"on call"}`, "subject: Zebra; to: bob; reason: on call"},
		{"access.revoke", `{"id":"grant_1"}`, "subject: Zebra; to: bob"},
		{"hold.place", `{"subject":"Zebra","reason":"claim 3"}`, "subject: Zebra; reason: claim 3"},
		{"hold.release", `{"subject":"Zebra","reason":"settled"}`, "subject: Zebra; reason: settled"},
		{"keyrule.set", `{"prefix":"k:","read":"validator"}`, "read: validator"},
		{"keyrule.set", `{"prefix":"k:","read":"steward"}`, "read: validator -> steward"},
	} {
		w.Do(w.Admin, call[0], call[1])
		wantText(t, text(w.do(w.Admin, "audit.list", `{"op":%q,"newest":true,"limit":1}`, call[0])), []string{strings.Trim(text(call[2]), `"`)}, nil)
	}
	w.await(w.erase(`"subject":"Zebra","even_if_absent":true`))
	wantText(t, w.trail(), []string{"moved"}, []string{"Zebra", "on call", "claim 3"})
	exportTrail(t, w.Member, 0)
}

func TestAnAgentStewardSeesInTheTrailOnlyWhomItNeedsToKnow(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	robot := w.Agent("robot", "steward")
	w.stash(w.ann, "zebra-chart", "Zebra")
	w.Do(w.Admin, "hold.place", `{"subject":"Zebra","reason":"zebra's claim"}`)
	at(t, w.Member).export(`{"subject":"Zebra"}`)
	for _, list := range []string{"audit.list", "hold.list"} {
		wantText(t, text(w.Do(robot, list, `{}`)), []string{"[hidden]"}, []string{"ebra"})
	}
	w.Want(robot, "audit.list", `{"subject":"Zebra"}`, `{"items":[]}`)
	w.Want(robot, "audit.list", `{"resource":"ann/zebra-chart"}`, `{"items":[]}`)
	w.WantError(robot, "erase.list", `{"subject":"Zebra"}`, "denied", "access.grant")

	auditor := w.Do(w.Admin, "identity.add", `{"name":"auditor","only":"audit"}`)["token"].(string)
	w.Want(auditor, "audit.list", `{"subject":"Zebra","op":"hold.place"}`, `{"items":[{"detail":"subject: Zebra; reason: zebra's claim"}]}`)

	w.Do(w.Admin, "access.grant", `{"to":"robot","subject":"Zebra"}`)
	w.Want(robot, "audit.list", `{"subject":"Zebra","op":"memory.stash"}`, `{"items":[{"resource":"memory:ann/zebra-chart"}]}`)
}

func TestACommandOnManyKeysIsFoundAndErasedUnderEachSubject(t *testing.T) {
	t.Parallel()
	w := newTeam(t, nodetest.Start(t))
	w.Do(w.Admin, "keyrule.set", `{"prefix":"chart:","subject":"{subject}:*"}`)
	command := "MSET chart:Zebra:a 1"
	for i := range 150 {
		command += fmt.Sprintf(" chart:p%d:a 1", i)
	}
	w.redis.Check(command, "OK")
	w.await(w.erase(`"subject":"Zebra"`))
	w.Do(w.Admin, "keyrule.remove", `{"prefix":"chart:"}`) // so that only the records' own labels find them
	for _, subject := range []string{"p0", "p77", "p149"} {
		w.WantTrail(fmt.Sprintf(`{"subject":%q}`, subject), fmt.Sprintf(`[{"resource":"key:chart:%s:a"}]`, subject))
	}
	wantText(t, w.trail(), nil, []string{"Zebra"})
}
