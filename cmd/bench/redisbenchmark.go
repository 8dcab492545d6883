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
	"strings"
	"time"
)

// load is what redis-benchmark sends.
type load struct {
	command           string // the name of one of its tests, or a command and its arguments with a space between each
	clients, pipeline int
}

// on makes a contender of the load on a server.
func (l load) on(sv *server) *contender {
	doing, _, _ := strings.Cut(l.command, " ")
	return &contender{
		name: sv.name, doing: doing,
		leastRequests: max(200, 10*l.clients*l.pipeline), // the tool's clock counts whole milliseconds
		send:          func(ctx context.Context, requests int) (sample, error) { return redisBenchmark(ctx, sv, l, requests) },
	}
}

// redisBenchmark fails if the server answers any request with an error: the tool then exits with status 1.
func redisBenchmark(ctx context.Context, sv *server, l load, requests int) (sample, error) {
	host, port, _ := net.SplitHostPort(sv.addr)
	args := []string{
		"-h", host, "-p", port, "--csv", "-c", strconv.Itoa(l.clients), "-P", strconv.Itoa(l.pipeline),
		"-n", strconv.Itoa(requests), "-d", strconv.Itoa(valueBytes), "-r", strconv.Itoa(sv.keys),
	}
	if sv.caFile != "" {
		args = append(args, "--tls", "--cacert", sv.caFile, "-a", sv.token)
	}
	if words := strings.Split(l.command, " "); len(words) > 1 {
		args = append(args, words...)
	} else {
		args = append(args, "-t", l.command)
	}
	cmd := exec.CommandContext(ctx, "redis-benchmark", args...)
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
