// Bench measures Folkmoot against its targets, beside a real Redis and etcd on the same
// machine. It needs redis-server, redis-benchmark and etcd on PATH, and uses only loopback.
// The scenario langgraph also needs PostgreSQL and Node.js there, and LangGraph on NODE_PATH.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

// settings are what every scenario is given.
type settings struct {
	program   string
	earlier   string // another version of the program; empty for none
	dir       string // for data; each scenario gets an empty one
	rounds    int
	roundTime time.Duration
	trials    int
	elements  int // in a large collection, and keys in a large store
	keys      int // in any other store
	plot      string
	locomo    string         // a folder of conversations; empty for none
	calls     *regexp.Regexp // picks among the calls whose growth is timed
	backupMiB int
	progress  io.Writer
	atEnd     func(func()) // defers to the end of the scenario
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out, progress io.Writer) error {
	s, chosen, err := parseFlags(args, progress)
	if err != nil {
		return err
	}
	if err := describe(ctx, out, s); err != nil {
		return err
	}
	var all []result
	for _, sc := range chosen {
		fmt.Fprintf(progress, "%s: %s\n", sc.name, sc.about)
		results, err := measure(ctx, sc, s)
		if err != nil {
			return errors.Join(report(out, all), fmt.Errorf("%s: %w", sc.name, err))
		}
		for _, r := range results {
			r.about = cmp.Or(r.about, sc.about)
			fmt.Fprintf(out, "%s | %s\n", sc.name, strings.Join(r.cells(), " | "))
			all = append(all, r)
		}
	}
	return report(out, all)
}

func measure(ctx context.Context, sc scenario, s settings) (_ []result, err error) {
	if s.dir, err = os.MkdirTemp(s.dir, "bench-"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(s.dir)
	var deferred []func()
	s.atEnd = func(f func()) { deferred = append(deferred, f) }
	defer func() {
		for _, f := range slices.Backward(deferred) {
			f()
		}
	}()
	return sc.measure(ctx, s)
}

func parseFlags(args []string, progress io.Writer) (s settings, chosen []scenario, err error) {
	var names []string
	named := maps.Clone(groups)
	for _, sc := range allScenarios() {
		names, named[sc.name] = append(names, sc.name), []scenario{sc}
	}
	flags := pflag.NewFlagSet("bench", pflag.ContinueOnError)
	flags.SetOutput(progress)
	flags.StringVar(&s.program, "folkmoot", "bin/folkmoot", "the program to measure")
	flags.StringVar(&s.earlier, "earlier", "", "an earlier release's `PROGRAM`, with which to compare a restart")
	flags.StringVar(&s.dir, "dir", "", "a folder on the disk to measure (default: the program's own, as /tmp may be in memory)")
	flags.IntVar(&s.rounds, "rounds", 3, "rounds for each server in a comparison")
	flags.DurationVar(&s.roundTime, "round-time", 8*time.Second, "about how long the longest rounds last; the others are a share of it")
	flags.IntVar(&s.trials, "trials", 7, "trials of each timing")
	flags.IntVar(&s.elements, "elements", 1_000_000, "elements in a large collection, and keys in a large store; other stores have a tenth")
	flags.StringVar(&s.plot, "plot", "", "an SVG `FILE` for the sweep's plot of throughput against latency")
	flags.StringVar(&s.locomo, "locomo", "", "a `FOLDER` of LoCoMo's conversations, one to a JSON file, for the scenario locomo")
	flags.IntVar(&s.backupMiB, "backup-mib", 2048, "the data to back up and restore, in MiB")
	calls := flags.String("calls", "", "in the scenario growth, time only the paragraphs with a call that matches this `REGEXP`")
	only := flags.StringSlice("only", names, "the scenarios to run; targets stands for those with a floor and an aim, and slow for their writes with slow syncs")
	if err := flags.Parse(args); err != nil {
		return s, nil, err
	}
	switch {
	case flags.NArg() > 0:
		return s, nil, fmt.Errorf("unexpected %q; pick scenarios with --only", flags.Arg(0))
	case s.rounds < 1 || s.trials < 1 || s.roundTime <= 0:
		return s, nil, errors.New("--rounds, --trials and --round-time must be above zero")
	case s.elements < smallCollection:
		return s, nil, fmt.Errorf("--elements must be at least %d, the size of a small collection", smallCollection)
	}
	for _, name := range *only {
		found := named[strings.ToLower(name)]
		if found == nil {
			return s, nil, fmt.Errorf("no scenario is named %q; choose from targets, slow, %s", name, strings.Join(names, ", "))
		}
		chosen = append(chosen, found...)
	}
	if s.calls, err = regexp.Compile(*calls); err != nil {
		return s, nil, fmt.Errorf("--calls: %w", err)
	}
	if s.earlier != "" {
		if _, err := exec.LookPath(s.earlier); err != nil {
			return s, nil, fmt.Errorf("--earlier: %w", err)
		}
	}
	if s.plot != "" && !slices.ContainsFunc(chosen, func(sc scenario) bool { return sc.name == "sweep" }) {
		return s, nil, errors.New("--plot draws the sweep; add sweep to --only")
	}
	if s.dir == "" {
		s.dir = filepath.Dir(s.program)
	}
	s.keys, s.progress = s.elements/10, progress
	s.dir, err = filepath.Abs(s.dir)
	return s, chosen, err
}
