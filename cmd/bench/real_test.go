//go:build real

package main

import (
	"context"
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"folkmoot/cmd/internal/process"
)

func TestRealEveryScenarioReports(t *testing.T) {
	dir := t.TempDir()
	program, err := process.Build(dir)
	if err == nil {
		err = os.Chmod(filepath.Dir(dir), 0o711) // Under root, PostgreSQL runs as nobody.
	}
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	plot := filepath.Join(t.TempDir(), "plot.svg")
	args := []string{
		"--folkmoot", program, "--earlier", program, "--plot", plot, "--locomo", smallConversation(t),
		"--rounds=1", "--round-time=100ms", "--trials=1", "--elements=2000", "--backup-mib=8",
	}
	if err := run(t.Context(), args, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	for _, sc := range allScenarios() {
		if !regexp.MustCompile(`(?m)^` + sc.name + ` \| .* \| .*\d (ms|MiB).*(: met|: not yet|-)$`).MatchString(out.String()) {
			t.Errorf("no figures for %s in:\n%s", sc.name, &out)
		}
	}
	var drawn struct {
		Lines []struct{} `xml:"g>polyline"`
	}
	svg, _ := os.ReadFile(plot)
	if err := xml.Unmarshal(svg, &drawn); err != nil || len(drawn.Lines) != 5 {
		t.Errorf("the plot has %d lines: %v", len(drawn.Lines), err)
	}
}

// smallConversation returns a folder with a conversation in LoCoMo's form.
func smallConversation(t *testing.T) string {
	const text = `{"session_1_date_time": "1:56 pm on 8 May, 2023", "qa": [{"question": "What did Ann plant?", "evidence": ["D1:1"]}],
		"session_1": [{"speaker": "Ann", "dia_id": "D1:1", "text": "I planted beans."}]}`
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "1.json"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func forTest(t *testing.T) settings { return settings{dir: t.TempDir(), keys: 100, atEnd: t.Cleanup} }

func TestRealErrorsAreNotARate(t *testing.T) {
	full, err := (&setup{"full", startRedis, []string{"--maxmemory", "1"}}).empty(t.Context(), forTest(t))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := redisBenchmark(t.Context(), full, sets, 1000); err == nil || !strings.Contains(err.Error(), "OOM") {
		t.Errorf("a server that refuses every write gave %v, %v", got, err)
	}
}

func TestRealAPutThatEtcdRefusesIsAnError(t *testing.T) {
	leader, err := startEtcd(t.Context(), forTest(t))
	if err != nil {
		t.Fatal(err)
	}
	if err := leader.put(t.Context(), "", "value"); err == nil || !strings.Contains(err.Error(), "key is not provided") {
		t.Errorf("a put with no key gave %v", err)
	}
}

func TestRealTheScriptsKeepPrioritiesAndFences(t *testing.T) {
	ctx := t.Context()
	sv, err := memoryRedis.empty(ctx, forTest(t))
	if err != nil {
		t.Fatal(err)
	}
	q := scriptedQueue{sv.client}
	if err := q.add(ctx, 0, 3); err != nil { // with priorities -50, -9 and 32
		t.Fatal(err)
	}
	if got, err := q.claim(ctx); !strings.Contains(got, `"id":"000000000002"`) || !strings.Contains(got, `"fence":1`) {
		t.Fatalf("the first claim gave %s, %v", got, err)
	}
	for i, fence := range []int64{2, 1, 1} {
		if err := q.complete(ctx, "000000000002", fence); (err == nil) != (i == 1) {
			t.Errorf("completion %d, under fence %d, gave %v", i, fence, err)
		}
	}
}

func TestRealASlowSyncDelaysEveryWriteOfEveryServer(t *testing.T) {
	const delay, writes = 20 * time.Millisecond, 10
	program, err := process.Build(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, u := range []*setup{bolt, wal, durableRedis} {
		writing := scenario{measure: func(ctx context.Context, s settings) ([]result, error) {
			sv, err := u.empty(ctx, s)
			if err != nil {
				return nil, err
			}
			got, err := redisBenchmark(ctx, sv, load{"SET", 1, 1}, writes)
			if got.rate > 1/delay.Seconds() {
				t.Errorf("%s took %.0f writes a second from one client", u.name, got.rate)
			}
			return nil, err
		}}
		err := withSlowSyncs(delay, func() error {
			_, err := measure(t.Context(), writing, settings{program: program, dir: t.TempDir(), keys: 100})
			return err
		})
		if err != nil {
			t.Error(err)
		}
	}
}
