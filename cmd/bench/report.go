package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

// result is a line of the report, as it is printed.
type result struct {
	about                    string // if not the scenario's
	folkmoot, against, ratio string
	target                   string // empty where a figure is only reported
	aim                      string // beyond the target; empty for none
	met, reached             bool   // the target and the aim
}

func (r result) cells() []string {
	return []string{
		r.about, r.folkmoot, cmp.Or(r.against, "-"), cmp.Or(r.ratio, "-"),
		verdict(r.target, r.met, "MISSED"), verdict(r.aim, r.reached, "not yet"),
	}
}

func verdict(goal string, met bool, otherwise string) string {
	switch {
	case goal == "":
		return "-"
	case met:
		return goal + ": met"
	}
	return goal + ": " + otherwise
}

func report(out io.Writer, results []result) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nSCENARIO\tFOLKMOOT\tAGAINST\tRATIO\tTARGET\tAIM")
	for _, r := range results {
		fmt.Fprintln(table, strings.Join(r.cells(), "\t"))
	}
	return table.Flush()
}

// describe prints what a reader needs to judge the figures or to repeat them.
func describe(ctx context.Context, out io.Writer, s settings) error {
	for _, command := range [][2]string{{s.program, "version"}, {"redis-server", "--version"}, {"redis-benchmark", "--version"}, {"etcd", "--version"}} {
		version, err := exec.CommandContext(ctx, command[0], command[1]).Output()
		if err != nil {
			return fmt.Errorf("%w; `make bench` builds Folkmoot and fetches Redis and etcd", err)
		}
		version, _, _ = bytes.Cut(version, []byte("\n"))
		fmt.Fprintf(out, "%s\n", version)
	}
	fmt.Fprintf(out, "%s/%s, %d cores%s, shared by servers and clients; data in %s\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), hardware(), s.dir)
	fmt.Fprintf(out, "%d-byte values, %d keys; medians of %d interleaved rounds of up to about %s; %d trials of each timing\n",
		valueBytes, s.keys, s.rounds, s.roundTime, s.trials)
	fmt.Fprintf(out, "a large collection has %d elements\n\n", s.elements)
	return nil
}

// hardware is empty where there is no /proc.
func hardware() (text string) {
	if model := procField("cpuinfo", `model name\s*: (.+)`); model != "" {
		text = " of " + model
	}
	if kiB, err := strconv.Atoi(procField("meminfo", `MemTotal:\s*(\d+) kB`)); err == nil {
		text += fmt.Sprintf(", %.0f GiB", float64(kiB)/(1<<20))
	}
	return text
}

func procField(file, pattern string) string {
	text, _ := os.ReadFile("/proc/" + file)
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

func median[T float64 | time.Duration](values []T) T {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }
