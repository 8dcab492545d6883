//go:build real

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"folkmoot/cmd/faults/internal/workload"
)

// These tests take turns, since each keeps two cores busy.

var rigged, shipped string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "folkmoot-faults-test-")
	if err == nil {
		err = errors.Join(os.Mkdir(dir+"/rigged", 0o700), errSystem)
	}
	if err == nil {
		rigged, err = buildRigged(dir + "/rigged")
	}
	if err == nil {
		shipped, err = buildShipped(dir)
	}
	status := 1
	if err == nil {
		status = m.Run()
	} else {
		fmt.Println(err)
	}
	_ = os.RemoveAll(dir)
	os.Exit(status)
}

// given leaves a failure's evidence behind.
func given(t *testing.T, args string) options {
	t.Helper()
	o, err := parse(strings.Fields("--operations 0 " + args))
	if err == nil {
		o.dir, err = os.MkdirTemp("", "folkmoot-faults-")
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if !t.Failed() {
			_ = os.RemoveAll(o.dir)
		}
	})
	return o
}

func TestRealCampaignFindsNoAnomaly(t *testing.T) {
	if err := campaign(t.Context(), given(t, "--faults 36 --round 18 -v"), rigged, t.Output()); err != nil {
		t.Fatal(err)
	}
}

func TestRealEachSabotageIsReported(t *testing.T) {
	for _, c := range []struct{ sabotage, args, want string }{
		{staleReads, "--only partition --workloads counter", workload.Stale},
		{staleReads, "--only partition --workloads register,counter,append", workload.NotLinearizable},
		{earlyReplies, "--only kill-all --workloads append", workload.Lost},
		{blindRetries, "--only reset --workloads append", workload.Duplicated},
		{staleGrants, "--only reset --workloads grant", workload.Forbidden},
		{staleIndexes, "--only reset --workloads recall", workload.Lost},
		{staleIndexes, "--only reset --workloads search", workload.Lost},
		{staleCaches, "--only reset --workloads tracking", workload.Stale},
	} {
		t.Run(c.sabotage+"/"+c.want, func(t *testing.T) {
			o := given(t, "--members 3 --faults 2 --sabotage "+c.sabotage+" "+c.args)
			for seed := range uint64(10) { // the first nearly always shows it
				r := &round{options: o, program: rigged, seed: seed, dir: filepath.Join(o.dir, fmt.Sprint(seed)), log: io.Discard}
				err := r.run(t.Context())
				t.Logf("seed %d: %v", seed, err)
				if _, reported := errors.AsType[*workload.Anomaly](err); !reported {
					continue
				}
				for _, name := range []string{"history.jsonl", "schedule.txt", "picture.html"} {
					if info, err := os.Stat(filepath.Join(r.dir, name)); err != nil || info.Size() == 0 {
						t.Errorf("the failure left no %s: %v", name, err)
					}
				}
				if slices.ContainsFunc(workload.Check(r.history), func(a *workload.Anomaly) bool { return a.Kind == c.want }) {
					return
				}
			}
			t.Fatalf("no round was reported as %q", c.want)
		})
	}
}

func TestRealShippedProgramHasNoRig(t *testing.T) {
	for program, want := range map[string]bool{rigged: true, shipped: false} {
		code, err := os.ReadFile(program)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"engine.rigUp", "riggedClock", "replyEarly", "deafObserver", "Sabotage"} {
			if bytes.Contains(code, []byte(name)) != want {
				t.Errorf("%s has %s: want %v", program, name, want)
			}
		}
	}
}

func TestRealRestartsFailNoRequestElsewhere(t *testing.T) {
	if err := restartInTurn(t.Context(), given(t, "restarts --trials 3"), shipped, t.Output()); err != nil {
		t.Fatal(err)
	}
}

func TestRealMeasurementsRun(t *testing.T) {
	for _, args := range []string{"failover --trials 1", "elections --duration 2s", "soak --duration 2s"} {
		o := given(t, args)
		if err := o.mode.run(t.Context(), o, shipped, t.Output()); err != nil && !errors.Is(err, errOffTarget) {
			t.Errorf("%s: %v", args, err)
		}
	}
}
