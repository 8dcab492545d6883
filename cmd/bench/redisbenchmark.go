package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"time"
)

// sample is what one run of redis-benchmark measured.
type sample struct {
	rate float64 // requests a second
	p99  time.Duration
}

// redisBenchmark fails if the server answers any request with an error: the tool then exits with status 1.
func redisBenchmark(ctx context.Context, addr string, requests int, load []string) (sample, error) {
	host, port, _ := net.SplitHostPort(addr)
	cmd := exec.CommandContext(ctx, "redis-benchmark", append([]string{
		"-h", host, "-p", port, "--csv",
		"-n", strconv.Itoa(requests), "-d", strconv.Itoa(valueBytes), "-r", strconv.Itoa(keyCount),
	}, load...)...)
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		return sample{}, fmt.Errorf("redis-benchmark: %w: %s", errors.Join(ctx.Err(), err), bytes.TrimSpace(complaints.Bytes()))
	}
	return parseSample(output)
}

func parseSample(output []byte) (sample, error) {
	rows, err := csv.NewReader(bytes.NewReader(output)).ReadAll()
	column := func(name string) float64 {
		if err == nil && len(rows) == 2 {
			if i := slices.Index(rows[0], name); i >= 0 {
				n, _ := strconv.ParseFloat(rows[1][i], 64) // zero is refused below
				return n
			}
		}
		return 0
	}
	rate, p99 := column("rps"), column("p99_latency_ms")
	if measured := rate > 0 && p99 > 0 && !math.IsInf(rate, 0); !measured {
		return sample{}, fmt.Errorf("redis-benchmark did not print one rate and its p99: %q", output)
	}
	return sample{rate, time.Duration(p99 * float64(time.Millisecond))}, nil
}
