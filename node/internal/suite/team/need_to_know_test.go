package team_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

// grant returns a function that revokes the grant.
func (c crew) grant(to, subject string) (revoke func()) {
	id := c.Do(c.Admin, "access.grant", nodetest.Object("to", to, "subject", subject))["id"]
	return func() { c.Do(c.Admin, "access.revoke", nodetest.Object("id", id)) }
}

func (c crew) wantHidden(token, operation, input string) {
	c.WantError(token, operation, input, "denied", "access.grant")
}

func TestOnlyThoseAdmittedToASessionNeedNoGrant(t *testing.T) {
	t.Parallel()
	c := startCrew(t)
	const chart = `{"session":"ward","key":"chart"}`
	c.Do(c.lead, "session.create", `{"name":"ward"}`)
	c.Do(c.lead, "session.share", `{"session":"ward","key":"chart","value":1,"subjects":["p1"]}`)
	c.Do(c.lead, "session.setenv", `{"session":"ward","variables":["A=1"],"subjects":["p1"]}`)
	c.Do(c.lead, "signal.send", `{"type":"fever","session":"ward","subjects":["p1"]}`)
	c.Do(c.lead, "recommendation.add", `{"session":"ward","suggestion":"s","reasoning":"r","confidence":1,"interests":["hiv"],"subjects":["p1"]}`)

	c.Do(c.ann, "session.add", `{"session":"ward","agent":"ann"}`)
	c.Do(c.ann, "session.add", `{"session":"ward","agent":"bob"}`)
	for _, token := range []string{c.ann, c.bob} {
		c.wantHidden(token, "session.get", chart)
		c.wantHidden(token, "session.env", `{"session":"ward"}`)
		c.wantHidden(token, "session.share", `{"session":"ward","key":"chart","value":null}`)
		c.Want(token, "signal.receive", ``, `{"items":[]}`)
		c.Want(token, "recommendation.list", `{"session":"ward"}`, `{"items":[]}`)
		c.Want(token, "interest.list", ``, `{"items":[]}`)
	}
	c.wantHidden(c.Agent("janitor", "steward"), "session.delete", `{"session":"ward"}`)

	c.Want(c.lead, "session.add", `{"session":"ward","agent":"ann"}`, `{"members":["ann","bob"],"admitted":["ann"]}`)
	c.Want(c.ann, "session.add", `{"session":"ward","agent":"bob"}`, `{"admitted":["ann","bob"]}`)
	c.Want(c.bob, "session.get", chart, `{"value":1}`)
	c.Want(c.bob, "session.env", `{"session":"ward"}`, `{"variables":{"A":"1"}}`)
	c.Want(c.bob, "signal.receive", ``, `{"items":[{"type":"fever"}]}`)
	c.Want(c.bob, "recommendation.list", `{"session":"ward"}`, `{"items":[{"id":"rec_1"}]}`)
}

func TestHiddenTasksAreNeitherClaimedNorCounted(t *testing.T) {
	t.Parallel()
	c := startCrew(t)
	c.add(`"type":"a","priority":9,"subjects":["p1"]`)
	c.wantNothing()
	c.Want(c.ann, "team.list", ``, `{"items":[]}`)
	c.wantHidden(c.ann, "task.add", `{"team":"t","type":"a","depends_on":["task_1"]}`)
	c.add(`"type":"a"`)
	c.Want(c.ann, "task.count", `{"team":"t"}`, `{"pending":1}`)
	c.Want(c.lead, "task.count", `{"team":"t"}`, `{"pending":2}`)
	c.claim(c.ann, "", 2)
}

func TestClaimsKeepTheirOrderBehindManyHiddenTasks(t *testing.T) {
	t.Parallel()
	c := startCrew(t)
	c.grant("ann", "icu-*")
	c.grant("ann", "*-x")
	for range 40 {
		c.add(`"type":"a","priority":9,"subjects":["other"]`)
	}
	type visible struct{ number, priority int }
	var want []visible
	random := rand.New(rand.NewPCG(1, 2))
	kinds := []struct {
		author, subjects string
		visible          bool
	}{
		{c.lead, ``, true}, {c.lead, `"ICU-1"`, true}, {c.lead, `"icu-2","a-x"`, true}, {c.ann, `"other"`, true},
		{c.lead, `"icu-1","other"`, false}, {c.lead, `"ic"`, false}, {c.lead, `"é-x"`, true}, {c.lead, `"a-xx"`, false},
	}
	for i := range 32 {
		kind, priority := kinds[i%len(kinds)], random.IntN(3)-1
		c.Do(kind.author, "task.add", fmt.Sprintf(`{"team":"t","type":"a","priority":%d,"subjects":[%s]}`, priority, kind.subjects))
		if kind.visible {
			want = append(want, visible{41 + i, priority})
		}
	}
	slices.SortStableFunc(want, func(a, b visible) int { return b.priority - a.priority })
	for i, task := range want {
		c.claim(c.ann, []string{"", `,"type":"a"`}[i%2], task.number)
	}
	c.wantNothing()
}

func TestAWaiterWhoCannotSeeATaskHoldsUpNobody(t *testing.T) {
	t.Parallel()
	c := startCrew(t)
	first, second := c.await("a"), crew{c.Member, c.lead, c.ann, c.Agent("cy", "contributor")}
	c.grant("cy", "p1")
	behind := second.await("a")
	c.add(`"type":"a","subjects":["p1"]`)
	equal(t, "the second waiter's claim", behind(), `"id":"task_1","fence":1`)
	c.add(`"type":"a"`)
	equal(t, "the first waiter's claim", first(), `"id":"task_2","fence":2`)
}

func TestARevocationLeavesAWorkerOnlyItsOwnAttempt(t *testing.T) {
	t.Parallel()
	c := startCrew(t)
	c.add(`"type":"a","context":"chart","subjects":["p1"]`)
	revoke := c.grant("ann", "p1")
	claim := c.claim(c.ann, "", 1)
	revoke()
	c.Do(c.ann, "task.renew", "{"+claim+"}")
	c.Do(c.ann, "task.fail", "{"+claim+`,"reason":"no"}`)
	c.Want(c.ann, "task.show", `{"id":"task_1"}`, `{"last_failure":{"reason":"no"}}`)
	c.wantNothing()

	revoke = c.grant("bob", "p1")
	claim = c.claim(c.bob, "", 1)
	revoke()
	c.Do(c.bob, "task.complete", "{"+claim+`,"result":7}`)
	c.Want(c.bob, "task.show", `{"id":"task_1"}`, `{"result":7,"context":"chart"}`)
	c.wantHidden(c.ann, "task.show", `{"id":"task_1"}`)
}

func TestAHiddenLockBlocksAndSaysNoMore(t *testing.T) {
	t.Parallel()
	c := startCrew(t)
	c.Do(c.lead, "lock.acquire", `{"paths":["charts/p1"],"reason":"biopsy","subjects":["p1"]}`)
	refusal := c.Refused(c.ann, "lock.acquire", `{"paths":["charts/**"]}`)
	equal(t, "the refusal", refusal.Kind, "conflict")
	lacks(t, refusal.Message, "p1", "biopsy", "lead", "lock_")
	c.grant("ann", "p1")
	c.WantError(c.ann, "lock.acquire", `{"paths":["charts/**"]}`, "conflict", "biopsy")
}

func TestHiddenPatternsChangeNoSearch(t *testing.T) {
	t.Parallel()
	c := startCrew(t)
	promote := func(id, name, more string) {
		c.Do(c.lead, "pattern.stage", fmt.Sprintf(`{"id":%q,"name":%q,"type":"t","reasoning":"r","confidence":1%s}`, id, name, more))
		c.Do(c.Admin, "pattern.promote", nodetest.Object("id", id))
	}
	promote("a", "check the dose twice a day", `,"interests":["safety"]`)
	promote("b", "warfarin needs a blood test", ``)
	promote("c", "dose", ``)
	seen := func() string {
		return fmt.Sprint(c.Do(c.ann, "pattern.search", `{"query":"warfarin dose"}`), c.Do(c.ann, "interest.list", ``),
			c.Refused(c.ann, "pattern.search", `{"embedding":[1,2,3]}`))
	}
	before := seen()
	for i := range 20 {
		promote(fmt.Sprint("hidden", i), "warfarin dose", `,"interests":["safety","hiv"],"embedding":[1,2],"subjects":["p1"]`)
	}
	equal(t, "what a stranger sees", seen(), before)

	cursor := c.Do(c.ann, "event.list", ``)["next"]
	c.Do(c.Admin, "pattern.outcome", `{"ids":["hidden0"],"success":true}`)
	c.Want(c.ann, "event.list", nodetest.Object("after", cursor), `{"items":[]}`)
	c.Want(c.ann, "trust.show", `{"name":"lead"}`, `{"sources":[]}`)

	promote("twin", "the warfarin dose now", ``)
	c.Want(c.ann, "pattern.stage", `{"name":"warfarin dose","type":"t","reasoning":"r","confidence":1}`, `{"twins":[{"id":"c"},{"id":"twin"}]}`)
}

// library promotes patterns that serve speed and safety, each by the holder of a token.
func (c crew) library(authors map[string]string) {
	for id, token := range authors {
		c.Do(token, "pattern.stage", nodetest.Object("id", id, "name", "dose", "type", "t", "reasoning", "r", "confidence", 0.5,
			"interests", []string{"speed", "safety"}))
		c.Do(c.Admin, "pattern.promote", nodetest.Object("id", id))
	}
}

func TestHiddenOutcomesChangeNoFigure(t *testing.T) {
	t.Parallel()
	c := startCrew(t)
	c.library(map[string]string{"a": c.lead, "b": c.lead, "c": c.bob})
	c.Do(c.bob, "pattern.outcome", `{"ids":["a"],"success":true}`)
	cursor := c.Do(c.ann, "event.list", ``)["next"]
	seen := func() string {
		return fmt.Sprint(c.Do(c.ann, "pattern.list", ``), c.Do(c.ann, "pattern.search", `{"query":"dose"}`), c.Do(c.ann, "pattern.search", ``),
			c.Do(c.ann, "trust.show", `{"name":"lead"}`), c.Do(c.ann, "trust.list", ``),
			c.Do(c.ann, "event.list", nodetest.Object("after", cursor, "kinds", []string{"pattern"}))["items"])
	}
	before := seen()
	for _, reporter := range []string{c.Agent("cy", "contributor"), c.Agent("dee", "contributor")} {
		c.Do(reporter, "pattern.outcome", `{"ids":["a"],"success":false,"subjects":["p1"]}`)
		c.Do(reporter, "pattern.outcome", `{"ids":["b","c"],"success":true,"subjects":["p2"]}`)
	}
	equal(t, "what a stranger sees", seen(), before)
	c.Want(c.Admin, "pattern.get", `{"id":"a"}`, `{"record":{"successes":1,"failures":2}}`)
	c.Want(c.Admin, "pattern.search", ``, `{"items":[{"id":"b"},{"id":"c"},{"id":"a"}]}`)
	c.Want(c.Admin, "trust.show", `{"name":"lead"}`, `{"samples":{"success_rate":5}}`)

	// What a steward's call stores for others has only what they may see.
	c.Do(c.lead, "session.create", `{"name":"ward"}`)
	for _, rest := range []string{`"interests":["safety"],"harms":["speed"]`, `"interests":["speed"]`} {
		c.Do(c.lead, "recommendation.add", `{"session":"ward","suggestion":"s","reasoning":"r","confidence":1,`+rest+`}`)
	}
	c.Do(c.Admin, "conflict.open", `{"between":["rec_1","rec_2"]}`)
	conflict := fmt.Sprint(c.Do(c.lead, "conflict.show", `{"id":"con_1"}`))
	has(t, conflict, "1 of 1 outcome", "outcomes of a")
	lacks(t, conflict, "of 2 outcomes", "of 3 outcomes", "outcomes of b")

	// The third success stages a combination, which tells of the other two.
	c.Want(c.Agent("eve", "contributor"), "pattern.outcome", `{"ids":["b","c"],"success":true}`, `{"emergent":[]}`)
	c.Want(c.Admin, "pattern.list", `{"emergent":true}`, `{"items":[{"subjects":["p2"]}]}`)

	c.grant("ann", "p1")
	c.Want(c.ann, "trust.show", `{"name":"lead"}`, `{"samples":{"success_rate":4}}`)
	c.grant("ann", "*")
	c.Want(c.ann, "pattern.get", `{"id":"a"}`, `{"record":{"successes":1,"failures":2}}`)
}

func TestAnOutcomeNamesNoHiddenPattern(t *testing.T) {
	t.Parallel()
	c := startCrew(t)
	c.library(map[string]string{"a": c.lead, "b": c.lead})
	c.Do(c.lead, "pattern.stage", `{"id":"jane-doe","name":"n","type":"t","reasoning":"r","confidence":1,"subjects":["p1"]}`)
	c.Do(c.Admin, "pattern.promote", `{"id":"jane-doe"}`)
	c.Do(c.Admin, "pattern.outcome", `{"ids":["a","b","jane-doe"],"success":true}`)
	c.Want(c.ann, "pattern.outcomes", `{"id":"a"}`, `{"items":[{"used_with":["b"]}]}`)
	c.Want(c.ann, "trust.show", `{"name":"lead"}`, `{"samples":{"success_rate":2}}`)
	c.Want(c.lead, "pattern.outcomes", `{"id":"a"}`, `{"items":[{"used_with":["b","jane-doe"]}]}`)
}

func TestAConflictShowsItsSessionNothingOfOtherPeople(t *testing.T) {
	t.Parallel()
	c := startCrew(t)
	c.Do(c.lead, "session.create", `{"name":"ward","subjects":["p1"]}`)
	c.Do(c.lead, "session.add", `{"session":"ward","agent":"ann"}`)
	advise := func(token, rest string) {
		c.Do(token, "recommendation.add", `{"session":"ward","suggestion":"s","reasoning":"r","confidence":1,`+rest+`}`)
	}
	advise(c.lead, `"interests":["safety"],"harms":["speed"]`)
	advise(c.ann, `"interests":["speed"]`)
	advise(c.ann, `"interests":["speed"]`)
	c.Do(c.lead, "pattern.stage", `{"id":"p","name":"n","type":"t","reasoning":"r","confidence":1,"interests":["safety","speed"],"subjects":["p2"]}`)
	c.Do(c.Admin, "pattern.promote", `{"id":"p"}`)

	c.Want(c.ann, "conflict.open", `{"between":["rec_1","rec_2"]}`, `{"options":[]}`)
	c.Want(c.lead, "conflict.show", `{"id":"con_1"}`, `{"subjects":["p1"]}`)
	c.wantHidden(c.bob, "conflict.show", `{"id":"con_1"}`)

	c.Want(c.lead, "conflict.open", `{"between":["rec_1","rec_3"]}`, `{"subjects":["p1","p2"]}`)
	c.wantHidden(c.ann, "conflict.show", `{"id":"con_2"}`)
	lacks(t, c.Refused(c.ann, "conflict.open", `{"between":["rec_1","rec_3"]}`).Message, "con_2")

	c.Want(c.ann, "conflict.open", `{"between":["rec_1","rec_3"],"context":"security"}`, `{"id":"con_3","follows":null}`)
	c.Want(c.lead, "conflict.show", `{"id":"con_3"}`, `{"follows":["con_2"]}`)
	c.Want(c.lead, "conflict.open", `{"between":["rec_1","rec_3"],"context":"high_stakes"}`, `{"id":"con_4"}`)
	c.Want(c.Admin, "conflict.resolve", `{"id":"con_3"}`, `{"state":"escalated","follows":["con_2"]}`)
	lacks(t, fmt.Sprint(c.Do(c.ann, "conflict.show", `{"id":"con_3"}`), c.Do(c.ann, "conflict.list", `{}`)), "con_4")
}

// claimTurn acts as a runner that has no grant. It prompts the agent nurse of the session ward,
// and returns the runner's token, the agent's, and the fields that name the claim.
func (c crew) claimTurn() (runner, token, claim string) {
	runner = c.Do(c.Admin, "identity.add", `{"name":"box","tier":"observer","runner":true}`)["token"].(string)
	c.Do(runner, "runner.offer", `{"runner":"box","backends":["b"]}`)
	c.Do(c.ann, "agent.create", `{"session":"ward","name":"nurse"}`)
	c.Do(c.ann, "agent.prompt", `{"session":"ward","text":"go","subjects":["p0"]}`)
	got := c.Do(runner, "turn.claim", `{"backends":["b"]}`)
	turn := got["turn"].(map[string]any)
	if env, _ := turn["env"].(map[string]any); len(env) > 0 {
		c.Want(c.ann, "session.env", `{"session":"ward"}`, nodetest.Object("variables", env))
	}
	return runner, got["token"].(string), fmt.Sprintf(`"agent":%q,"fence":%v`, turn["agent"].(map[string]any)["id"], got["fence"])
}

func TestAConversationTakesTheTagOfWhatItsTokenReads(t *testing.T) {
	t.Parallel()
	c := newCrew(nodetest.StartCluster(t, 3).Follower())
	c.grant("ann", "p?")
	c.Do(c.lead, "session.create", `{"name":"ward"}`)
	c.Do(c.lead, "session.setenv", `{"session":"ward","variables":["A=1"],"subjects":["secret"]}`)
	c.Do(c.lead, "memory.stash", `{"key":"a","value":1,"subjects":["p1"]}`)
	c.Do(c.lead, "memory.stash", `{"key":"b","value":1,"subjects":["secret"]}`)
	c.Do(c.lead, "lock.acquire", `{"paths":["x"],"reason":"biopsy","subjects":["p3"]}`)
	c.add(`"type":"a","subjects":["p2"]`)
	runner, token, claim := c.claimTurn()
	const nurse = `{"session":"ward"}`

	c.wantHidden(token, "memory.retrieve", `{"agent":"lead","key":"b"}`)
	c.Do(token, "memory.list", `{"agent":"lead"}`)
	c.Want(c.ann, "agent.show", nurse, `{"subjects":["p0","p1"]}`)
	c.claim(token, "", 1)
	c.WantError(token, "lock.acquire", `{"paths":["x"]}`, "conflict", "biopsy")
	c.Want(c.ann, "agent.show", nurse, `{"subjects":["p0","p1","p2","p3"]}`)

	c.Want(runner, "turn.history", "{"+claim+"}", `{"items":[{"content":"go"}]}`)
	c.Do(runner, "turn.record", "{"+claim+`,"seq":1,"message":{"role":"assistant","content":"a biopsy"}}`)
	c.Want(runner, "turn.watch", "{"+claim+"}", `{"held":false}`)
	has(t, c.Do(c.lead, "agent.chat", nurse)["text"].(string), "without the session's variables", "a biopsy")
	c.wantHidden(runner, "agent.chat", nurse)
	c.wantHidden(c.bob, "agent.chat", nurse)
}

func TestAConversationTakesTheTagOfTheKeysThatItsTokenUses(t *testing.T) {
	t.Parallel()
	c := newCrew(nodetest.StartCluster(t, 3).Follower())
	c.grant("ann", "p?")
	c.Do(c.lead, "session.create", `{"name":"ward"}`)
	c.Do(c.Admin, "keyrule.set", `{"prefix":"chart:","subject":"{subject}"}`)
	_, token, _ := c.claimTurn()
	admin, agent := redistest.Dial(t, c.RedisAddr()), redistest.Dial(t, c.RedisAddr())
	admin.Check("AUTH "+c.Admin, "OK")
	admin.Check("MSET chart:p1 a chart:p2 b chart:p3 c chart:secret d", "OK")
	agent.Check("AUTH "+token, "OK")
	agent.Check("GET chart:p1", `"a"`)
	agent.Check(`EVAL "return redis.error_reply(redis.call('GET', 'chart:p2'))" 0`, "(error)…")
	agent.Check("MULTI", "OK")
	agent.Check("GETDEL chart:p3", "QUEUED")
	agent.Check("EXEC", `["c"]`)
	agent.Check("SET chart:p4 e", "OK")
	agent.Check("GET chart:secret", "(error) NOPERM…")
	c.Want(c.ann, "agent.show", `{"session":"ward"}`, `{"subjects":["p0","p1","p2","p3","p4"]}`)
}

func TestAHeldConversationStaysAboutOnePerson(t *testing.T) {
	t.Parallel()
	c := startCrew(t)
	c.Do(c.ann, "session.create", `{"name":"ward"}`)
	c.Do(c.ann, "memory.stash", `{"key":"a","value":1,"subjects":["p1"]}`)
	runner, token, claim := c.claimTurn()
	c.Do(c.Admin, "hold.place", `{"subject":"p0","reason":"r"}`)

	c.Do(token, "memory.list", `{"agent":"ann"}`)
	c.Want(runner, "turn.record", "{"+claim+`,"seq":1,"text":"about p1"}`, `{"held":false}`)
	has(t, c.Want(c.ann, "agent.wait", `{"session":"ward"}`, `{"subjects":["p0"]}`)["error"].(string), "legal hold")
	c.WantError(c.ann, "agent.prompt", `{"session":"ward","text":"go","subjects":["p1"]}`, "denied", "legal hold")
}

func TestTheTrailTagsEveryRecordThatNamesATaggedSession(t *testing.T) {
	t.Parallel()
	c := startCrew(t)
	c.Do(c.lead, "session.create", `{"name":"jane-doe","subjects":["p1"]}`)
	for _, operation := range []string{"task.list", "task.count", "presence.list"} { // as the console's page does
		c.Do(c.Admin, operation, `{"team":"jane-doe"}`)
	}
	c.WantError(c.ann, "session.create", `{"name":"jane-doe"}`, "conflict", "")
	c.WantError(c.Agent("eve", "observer"), "session.delete", `{"session":"jane-doe"}`, "denied", "")
	c.Trail(`{"subject":"p1"}`, 6)

	c.Do(c.Admin, "erase.request", `{"subject":"p1","reason":"asked"}`)
	if trail := fmt.Sprint(c.Do(c.Admin, "audit.list", ``)); strings.Contains(trail, "jane-doe") {
		t.Errorf("the trail has the name: %s", trail)
	}
}

func TestARoleReadsTheLibraryAndNoOtherTeamOrSession(t *testing.T) {
	t.Parallel()
	c := startCrew(t)
	c.Do(c.Admin, "contract.apply", nodetest.Object("content", "roles:\n  cook: {reads: ['menu/**']}\n"))
	c.Do(c.Admin, "identity.update", `{"name":"bob","roles":["cook"]}`)
	c.Do(c.lead, "presence.beat", `{"team":"t"}`)
	c.Do(c.lead, "session.create", `{"name":"ward"}`)
	for range 2 {
		c.Do(c.lead, "recommendation.add", `{"session":"ward","suggestion":"s","reasoning":"r","confidence":1,"interests":["a"]}`)
	}
	c.Do(c.lead, "conflict.open", `{"between":["rec_1","rec_2"]}`)
	c.Do(c.lead, "pattern.stage", `{"id":"p","name":"n","type":"t","reasoning":"r","confidence":1}`)
	for range 20 {
		c.add(`"type":"a"`)
	}

	for _, operation := range []string{"team.list", "session.list", "conflict.list"} {
		c.Want(c.bob, operation, ``, `{"items":[]}`)
	}
	c.WantError(c.bob, "session.add", `{"session":"ward","agent":"bob"}`, "denied", "surface")
	c.Want(c.bob, "pattern.list", ``, `{"items":[{"id":"p"}]}`)
	c.Want(c.bob, "task.claim", `{"team":"t"}`, `{"task":null}`)
	c.Do(c.bob, "task.add", `{"team":"t","type":"a"}`)
	c.claim(c.bob, "", 21)
}
