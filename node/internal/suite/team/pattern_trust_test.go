package team_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// The case is worked in docs/trust.md.
func TestTrustAgreesWithTheCaseOnPaper(t *testing.T) {
	t.Parallel()
	l := startLibrary(t)
	l.add("ann", "eager", 0.9, "")
	l.add("ann", "cache", 0.6, "")
	l.Want(l.as("ann"), "trust.show", ``, `{"name":"ann","success_rate":null,"calibration":null,"trajectory":[],"eligible_for":"contributor","direction":"none"}`)

	l.report("ann", "eager cache", true)
	l.report("bob", "eager", true)
	l.report("bob", "eager", true)
	l.report("cy", "eager", false)
	l.Clock.Advance(6*24*time.Hour - time.Second) // the last of Sunday
	l.report("dee", "eager", true)
	l.Clock.Advance(time.Second)
	l.report("bob", "cache", true)
	l.report("cy", "cache", true)

	l.Want(l.as("bob"), "trust.show", `{"name":"ann"}`, `{"success_rate":0.8,"calibration":0.23,"conflict_quality":null,
		"samples":{"success_rate":5,"calibration":5,"conflict_quality":0,"trajectory":2,"reporters":3,"patterns":2},
		"trajectory":[{"week":"2029-12-31","success_rate":0.666667,"samples":3},{"week":"2030-01-07","success_rate":1,"samples":2}],
		"reliability":[{"confidence":0.6,"success_rate":1,"samples":2},{"confidence":0.9,"success_rate":0.666667,"samples":3}],
		"trend":"unknown","sources":["cache","eager"],"eligible_for":"contributor","missing":[
			"validator needs 10 outcomes (it has 5)",
			"validator needs outcomes on 3 patterns (it has 2)",
			"validator needs a Brier score of at most 0.2 (it has 0.23)"]}`)
	l.add("ann-2", "other", 0.5, "")
	l.report("bob", "other", false)
	l.Want(l.as("bob"), "trust.list", `{"limit":1}`, `{"items":[{"name":"ann-2","success_rate":0}],"next":"ann-2"}`)
	l.Want(l.as("bob"), "trust.list", `{"after":"ann-2"}`, `{"items":[{"name":"ann","success_rate":0.8}],"next":""}`)
	l.WantError(l.as("bob"), "trust.show", `{"name":"nobody"}`, "not_found", "no identity")
}

func TestARecordSupportsATierUpOrDownAndChangesNone(t *testing.T) {
	t.Parallel()
	l := startLibrary(t)
	for _, id := range []string{"a", "b", "c"} {
		l.add("ann", id, 0.9, "")
	}
	reportAll := func(from, to int, success bool) {
		for i := from; i < to; i++ {
			l.report(fmt.Sprint("r", i), "a b c", success)
		}
	}
	want := func(want string) { t.Helper(); l.Want(l.as("ann"), "trust.show", ``, want) }

	reportAll(0, 8, true)
	want(`{"tier":"contributor","eligible_for":"validator","direction":"up"}`)
	l.WantError(l.as("ann"), "pattern.promote", `{"id":"a"}`, "denied", "validator tier")

	l.Clock.Advance(7 * 24 * time.Hour)
	reportAll(8, 9, true)
	reportAll(9, 10, false)
	want(`{"success_rate":0.9,"trend":"declining","eligible_for":"contributor","missing":["validator needs a trend that is not declining"]}`)

	reportAll(0, 5, false)
	want(`{"eligible_for":"observer","direction":"down","advised":"observer","missing":["contributor needs a success rate of at least 0.5 (it has 0.4)"]}`)

	l.Clock.Advance(7 * 24 * time.Hour)
	reportAll(0, 2, true)
	want(`{"trend":"improving"}`)

	l.Agent("newcomer", "observer")
	l.Want(l.Admin, "trust.show", `{"name":"newcomer"}`, `{"eligible_for":"observer","direction":"none"}`)
	l.Want(l.Admin, "trust.show", `{"name":"val"}`, `{"eligible_for":"contributor","direction":"none","advised":null}`)
}

func TestTrustNamesThePolicyForCallersWithNoToken(t *testing.T) {
	t.Parallel()
	l := startLibrary(t)
	if reasoning := l.Do(l.Admin, "trust.show", `{"name":"default"}`)["reasoning"].(string); !strings.HasSuffix(reasoning, "with policy.set.") {
		t.Errorf("the reasoning is %q", reasoning)
	}
}
