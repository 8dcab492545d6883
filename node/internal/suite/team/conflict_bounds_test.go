package team_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"folkmoot/node/internal/nodetest"
)

// many makes several calls at a time, so that they share commits.
func (m team) many(n int, caller, operation string, input func(i int) string) {
	var calls errgroup.Group
	calls.SetLimit(10)
	token := m.Token(caller)
	for i := range n {
		calls.Go(func() error {
			_, err := m.Try(token, operation, input(i))
			return err
		})
	}
	if err := calls.Wait(); err != nil {
		m.t.Fatal(err)
	}
}

func (m team) advise(n int, caller, interests, harms string) {
	m.many(n, caller, "recommendation.add", func(int) string {
		return fmt.Sprintf(`{"session":"pr","suggestion":"s","reasoning":"r","confidence":0.5,"interests":[%s],"harms":[%s]}`, interests, harms)
	})
}

// predicted follows team.anticipate to its end, and fails if a pair comes twice.
func (m team) predicted(limit int) (pairs, pages int) {
	seen := map[[2]string]bool{}
	for after := ""; pages == 0 || after != ""; pages++ {
		page := m.Do(m.Admin, "team.anticipate", fmt.Sprintf(`{"session":"pr","limit":%d,"after":%q}`, limit, after))
		for _, item := range page["items"].([]any) {
			about := item.(map[string]any)["about"].([]any)
			a, b := about[0].(string), about[1].(string)
			pair := [2]string{min(a, b), max(a, b)}
			if seen[pair] {
				m.t.Fatalf("%v is predicted twice", pair)
			}
			seen[pair] = true
		}
		after = page["next"].(string)
	}
	return len(seen), pages
}

func TestPredictionsAreCappedAndPagedWithNoGapOrRepeat(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	m.Do(m.Admin, "session.create", `{"name":"pr"}`)
	m.advise(12, "sec", `"security"`, `"latency"`)
	m.advise(12, "perf", `"latency"`, `"security"`)
	// Each has the other agent's first ten as rivals, so only the last two of each never meet.
	for _, limit := range []int{7, 1000} {
		if pairs, _ := m.predicted(limit); pairs != 12*12-2*2 {
			t.Errorf("pages of %d hold %d pairs", limit, pairs)
		}
	}
}

func TestAPageOfPredictionsEndsWhenItsWorkIsSpent(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	m.Do(m.Admin, "session.create", `{"name":"pr"}`)
	m.advise(1, "perf", `"latency"`, ``)
	m.many(300, "sec", "recommendation.add", func(i int) string {
		return fmt.Sprintf(`{"session":"pr","suggestion":"s","reasoning":"r","confidence":0.5,"interests":["rule %d"],"harms":["latency"]}`, i)
	})
	if pairs, pages := m.predicted(1000); pairs != 300 || pages < 2 {
		t.Errorf("%d pairs came in %d pages", pairs, pages)
	}
}

func TestDeletingASessionClearsItsRecommendations(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	m.Do(m.Admin, "session.create", `{"name":"pr"}`)
	m.advise(50, "sec", `"security"`, `"latency"`)
	m.Want(m.Admin, "interest.list", "", `{"items":[{"name":"latency"},{"name":"security"}]}`)
	m.Do(m.Admin, "session.delete", `{"session":"pr"}`)
	m.WantError(m.Admin, "recommendation.show", `{"id":"rec_50"}`, "not_found", "rec_50")
	nodetest.Eventually(t, "no interest is in use", func() bool { return len(m.Do(m.Admin, "interest.list", "")["items"].([]any)) == 0 })
}

func TestAFullConflictStillTakesAnObjection(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	m.Do(m.Admin, "session.create", `{"name":"pr"}`)
	for side, caller := range []string{"sec", "perf", "qa"} {
		var interests []string
		for i := side * 15; i < side*15+20; i++ {
			interests = append(interests, fmt.Sprintf(`"i%d"`, i))
		}
		m.advise(1, caller, strings.Join(interests, ","), ``)
	}
	m.Do(m.Admin, "conflict.open", `{"between":["rec_1","rec_2","rec_3"]}`)
	const option = `{"id":"con_1","suggestion":"s","reasoning":"r","confidence":0.5,"serves":["i0"]}`
	m.many(10, "sec", "conflict.option", func(int) string { return option })
	m.WantError(m.Token("sec"), "conflict.option", option, "too_large", "10 from one author")

	evidence := func(i int, satisfied bool) string {
		return fmt.Sprintf(`{"id":"con_1","option":"opt_%d","interest":"i%d","satisfied":%t,"source":"s"}`, 1+i/50, i%50, satisfied)
	}
	m.many(200, "qa", "conflict.evidence", func(i int) string { return evidence(i, true) })
	m.WantError(m.Token("perf"), "conflict.evidence", evidence(0, true), "too_large", "200")
	m.Want(m.Token("qa"), "conflict.evidence", evidence(0, true), `{"qualifies":true}`)
	m.Want(m.Token("perf"), "conflict.evidence", evidence(0, false), `{"qualifies":false}`)
}

func TestOutcomesDoNotFillAnEscalatedConflict(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	m.Do(m.Admin, "session.create", `{"name":"pr"}`)
	var interests []string
	for i := range 40 {
		interests = append(interests, fmt.Sprintf(`"i%d"`, i))
	}
	m.advise(1, "sec", strings.Join(interests[:20], ","), ``)
	m.advise(1, "perf", strings.Join(interests[20:], ","), ``)
	m.many(5, "qa", "pattern.stage", func(i int) string {
		return fmt.Sprintf(`{"id":"p%d","type":"t","name":"n","reasoning":"r","confidence":0.5,"interests":[%s]}`, i, strings.Join(interests, ","))
	})
	m.many(5, "judge", "pattern.promote", func(i int) string { return fmt.Sprintf(`{"id":"p%d"}`, i) })
	m.Do(m.Token("sec"), "pattern.outcome", `{"ids":["p0","p1","p2","p3","p4"],"success":true}`)
	m.Do(m.Admin, "conflict.open", `{"between":["rec_1","rec_2"],"context":"high_stakes"}`)
	if evidence := m.Want(m.Token("lead"), "conflict.resolve", `{"id":"con_1"}`, `{"state":"escalated"}`)["evidence"].([]any); len(evidence) != 200 {
		t.Fatalf("the outcomes make %d pieces of evidence", len(evidence))
	}
	m.Do(m.Token("perf"), "conflict.evidence", `{"id":"con_1","option":"opt_1","interest":"i0","satisfied":true,"source":"s"}`)
}

func TestWarningsArePagedPastManyLeasesThatNeedNone(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	m.Do(m.Admin, "session.create", `{"name":"pr"}`)
	m.advise(2, "perf", `"latency"`, `"security"`)
	m.advise(1, "sec", `"security"`, `"cost"`)
	m.many(2100, "perf", "lock.acquire", func(i int) string {
		return fmt.Sprintf(`{"paths":["file%d"],"ttl":%q}`, i, map[bool]string{true: "10s", false: "1h"}[i%100 == 0])
	})
	m.Do(m.Token("sec"), "lock.acquire", `{"paths":["other"],"ttl":"10s"}`)
	m.Do(m.Token("sec"), "pattern.stage", `{"type":"t","name":"n","reasoning":"r","confidence":0.5,"ttl":"1m"}`)

	kinds, pages := map[any]int{}, 0
	for after := ""; pages == 0 || after != ""; pages++ {
		page := m.Do(m.Admin, "team.anticipate", fmt.Sprintf(`{"session":"pr","after":%q}`, after))
		for _, item := range page["items"].([]any) {
			kinds[item.(map[string]any)["kind"]]++
		}
		after = page["next"].(string)
	}
	if got, want := fmt.Sprint(kinds, pages), "map[conflict:2 lock:22 pattern:1] 2"; got != want {
		t.Errorf("got these kinds and pages: %s; want %s", got, want)
	}
}
