package main

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
)

//go:embed langgraph_turns.js
var langGraphScript string

const (
	fewThreads       = 100
	mostThreadGrowth = 1.5
	// A round is one turn in each of fewThreads threads, which is short, so there are more rounds.
	roundsOfTurns = 3
)

// langGraphTurns times an agent's turn through LangGraph's own savers.
func langGraphTurns(ctx context.Context, s settings) ([]result, error) {
	many := s.keys / 10
	few := min(fewThreads, many/2)
	postgres, err := startPostgres(ctx, s)
	if err != nil {
		return nil, err
	}
	theirs, err := turnsAmong(ctx, s, "PostgreSQL", postgres, many, few)
	if err != nil {
		return nil, err
	}
	var large, small, onWal *contender
	for _, c := range []struct {
		into    **contender
		setup   *setup
		threads int
	}{{&large, bolt, many}, {&small, bolt, few}, {&onWal, wal, many}} {
		sv, err := c.setup.empty(ctx, s)
		if err == nil {
			*c.into, err = turnsAmong(ctx, s, sv.name, "redis://"+sv.addr, c.threads, few)
		}
		if err != nil {
			return nil, err
		}
	}
	s.rounds, s.roundTime = roundsOfTurns*s.rounds, 0
	if err := takeTurns(ctx, s, large, theirs, small, onWal); err != nil {
		return nil, err
	}
	growth, cost := large.against(small, noTarget), small.over(large)
	growth.about, growth.ratio = "  its cost, against that with few threads", fmt.Sprintf("%.2f", cost)
	growth.target, growth.met = fmt.Sprint("at most ", mostThreadGrowth), cost <= mostThreadGrowth
	return []result{large.against(theirs, goal{1, 2}), growth, onWal.against(theirs, goal{1, 2})}, nil
}

// turnsAmong stores threads. Each round gives a turn to some of them, which are put back before
// the next, so that every turn meets a history of the same length.
func turnsAmong(ctx context.Context, s settings, name, url string, threads, turns int) (*contender, error) {
	graph, err := startGraph(ctx, s, url)
	if err != nil {
		return nil, err
	}
	for some := range slices.Chunk(rand.Perm(threads), fewThreads) {
		if err := graph.do("store", some...); err != nil {
			return nil, err
		}
	}
	var chosen []int
	return &contender{
		name: fmt.Sprintf("%s, %d threads", name, threads), doing: "turns", leastRequests: turns,
		prepare: func(context.Context, int) error {
			used := chosen
			chosen = rand.Perm(threads)[:turns]
			return graph.do("store", used...)
		},
		send: func(ctx context.Context, requests int) (sample, error) {
			return drive(ctx, 1, requests, func(_ context.Context, n int) error { return graph.do("turn", chosen[n]) })
		},
	}, graph.do("settle")
}

// graphProcess is langgraph_turns.js, running.
type graphProcess struct {
	commands io.Writer
	answers  *bufio.Reader // with its errors
}

func startGraph(ctx context.Context, s settings, url string) (*graphProcess, error) {
	cmd := exec.CommandContext(ctx, "node", "--no-warnings", "-e", langGraphScript, "langgraph_turns.js", url)
	cmd.Env = append(cmd.Environ(), "LANGSMITH_TRACING=false", "LANGCHAIN_TRACING_V2=false")
	commands, inErr := cmd.StdinPipe()
	answers, outErr := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		return nil, fmt.Errorf("%w; `make bench` fetches Node.js and LangGraph", err)
	}
	s.atEnd(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return &graphProcess{commands, bufio.NewReader(answers)}, nil
}

func (g *graphProcess) do(command string, threads ...int) error {
	for _, thread := range threads {
		command += fmt.Sprint(" ", thread)
	}
	fmt.Fprintln(g.commands, command) // If it has exited, its last words say why.
	answer, _ := g.answers.ReadString('\n')
	if answer != "ok\n" {
		rest, _ := g.answers.Peek(g.answers.Buffered())
		return fmt.Errorf("LangGraph failed: %s", strings.TrimSpace(answer+string(rest)))
	}
	return nil
}
