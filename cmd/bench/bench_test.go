package main

import (
	"context"
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestOnlyAMeasuredRateIsASample(t *testing.T) {
	const header = `"test","rps","p50_latency_ms","p99_latency_ms"` + "\n"
	got, err := parseSample([]byte(header + `"SET","14084.5","1.399","5.5"` + "\n"))
	if want := (sample{14084.5, 5500 * time.Microsecond}); got != want {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	for _, rows := range []string{"", `"SET","inf","1","1"`, `"SET","-nan","1","1"`, `"SET","9"`, "a,1,1,1\nb,2,2,2"} {
		if got, err := parseSample([]byte(header + rows)); err == nil {
			t.Errorf("%q gave %v", rows, got)
		}
	}
}

func TestDriveSendsEachRequestOnceAndAFailureIsNoRate(t *testing.T) {
	var sum atomic.Int64
	got, err := drive(t.Context(), 7, 100, func(_ context.Context, n int) error {
		if sum.Add(int64(n)); n < 2 {
			time.Sleep(20 * time.Millisecond)
		}
		return nil
	})
	if err != nil || sum.Load() != 4950 || got.p99 < 20*time.Millisecond || got.rate > 5000 {
		t.Errorf("got %v, %v, with requests that sum to %d", got, err, sum.Load())
	}
	refused := errors.New("refused")
	if got, err := drive(t.Context(), 7, 100, func(context.Context, int) error { return refused }); !errors.Is(err, refused) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAVerdictFollowsTheRatio(t *testing.T) {
	ours := &contender{rates: []float64{60, 1, 900}, p99s: []time.Duration{1}}
	theirs := &contender{rates: []float64{100}, p99s: []time.Duration{1}}
	for g, want := range map[goal]string{
		{0.5, 0.6}: "0.60 at least 0.5: met 0.6: met", {0.6, 0.9}: "0.60 at least 0.6: met 0.9: not yet",
		{floor: 0.65}: "0.60 at least 0.65: MISSED -", noTarget: "0.60 - -",
	} {
		if got := strings.Join(ours.against(theirs, g).cells()[3:], " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestMedian(t *testing.T) {
	if odd, even := median([]float64{9, 1, 2}), median([]float64{9, 1, 2, 4}); odd != 2 || even != 3 {
		t.Errorf("got %v and %v", odd, even)
	}
}

func TestBadFlagsSayWhatToDo(t *testing.T) {
	for arg, want := range map[string]string{
		"--only=nosuch": "choose from targets, slow, set, ", "--rounds=0": "above zero", "--elements=5": "at least 1000",
		"get": "--only", "--only=set --plot=p.svg": "add sweep", "--earlier=nosuch": "--earlier: ", "--calls=(": "--calls: ",
	} {
		if _, _, err := parseFlags(strings.Fields(arg), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", arg, err)
		}
	}
}

// The reference is generated from the catalog, and a test keeps it current.
func TestEveryFamilyOfTheCatalogHasATimedCall(t *testing.T) {
	reference, err := os.ReadFile("../../docs/reference.md")
	if err != nil {
		t.Fatal(err)
	}
	operations, commands, _ := strings.Cut(string(reference), "\n## Redis commands\n")
	families := map[string][]string{}
	for _, heading := range regexp.MustCompile(`(?m)^### (([a-z]+)[a-z_.]*)$`).FindAllStringSubmatch(operations, -1) {
		families["the operations "+heading[2]] = append(families["the operations "+heading[2]], heading[1])
	}
	for _, section := range strings.Split(commands, "\n### ")[1:] {
		family, _, _ := strings.Cut(section, "\n")
		for _, row := range regexp.MustCompile("(?m)^\\| `([^ `]+).*").FindAllStringSubmatch(section, -1) {
			if !strings.Contains(row[0], "| Refused") {
				families["Redis's family "+family] = append(families["Redis's family "+family], row[1])
			}
		}
	}
	if families["the operations task"] == nil || families["Redis's family hash"] == nil {
		t.Fatalf("the reference was misread as %v", families)
	}
	delete(families, "the operations sso") // its one operation needs a sign-in at a provider, and ends it
	calls := slices.Concat(parseCalls(timedCalls)...)
	for family, names := range families {
		if !slices.ContainsFunc(calls, func(c call) bool { return slices.Contains(names, c.name()) }) {
			t.Errorf("growth/calls.txt has no line for %s; add one for any of %v", family, names)
		}
	}
}

func TestACallCannotUseAFieldThatNoResultGave(t *testing.T) {
	v := variables{n: 7, results: map[string]any{}}
	if err := v.remember(`{"task":{"id":"task_1"},"fence":12345678,"turn":null}`); err != nil {
		t.Fatal(err)
	}
	if got, err := v.expand("${task.id} $fence key$n"); got != "task_1 12345678 key7" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := v.expand("${turn.agent}"); err == nil {
		t.Errorf("got %q", got)
	}
}
