package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"folkmoot/cmd/internal/process"
)

const manyRules = 1000

// governing compares a write under a large contract with the same write under one of a single rule,
// and under no contract. All are audited: where there is no contract, a key rule sees to that.
// Writes go in pipelines, so that the sync which they share does not hide their own cost.
type governing struct {
	resource string // a glob, with a place for a number
	command  func(n int) []any
}

var (
	governedSet = governing{"key:team%d:*", func(n int) []any {
		return []any{"SET", fmt.Sprint("team500:", n), textValue}
	}}
	governedDoc = governing{"team%d/**", func(n int) []any {
		return []any{"DOC.WRITE", fmt.Sprintf(`{"path":"team500/%d.md","content":"# Plan\n\n%s\n"}`, n, textValue)}
	}}
)

func (g governing) measure(ctx context.Context, s settings) (result, error) {
	const pipelined, turnsPerTrial, target = 200, 40, 1.1
	var clients [3]*redis.Client
	for i, rules := range []int{manyRules, 1, 0} {
		dir, err := os.MkdirTemp(s.dir, "")
		if err != nil {
			return result{}, err
		}
		cluster, err := process.StartCluster(ctx, s.program, dir, 1)
		if err != nil {
			return result{}, err
		}
		defer cluster.Kill()
		if clients[i], err = g.connect(ctx, cluster[0], rules); err != nil {
			return result{}, err
		}
		defer clients[i].Close()
	}
	var costs [3][]time.Duration
	for turn := range s.trials * turnsPerTrial {
		for place := range clients {
			i := (turn + place) % len(clients)
			pipeline := clients[i].Pipeline()
			for n := range pipelined {
				pipeline.Do(ctx, g.command(turn*pipelined+n)...)
			}
			began := time.Now()
			if _, err := pipeline.Exec(ctx); err != nil {
				return result{}, err
			}
			costs[i] = append(costs[i], time.Since(began))
		}
	}
	many, one, none := median(costs[0]), median(costs[1]), median(costs[2])
	toOne, toNone := many.Seconds()/one.Seconds(), many.Seconds()/none.Seconds()
	return result{
		folkmoot: fmt.Sprintf("%s against %s and %s for %d", milliseconds(many), milliseconds(one), milliseconds(none), pipelined),
		ratio:    fmt.Sprintf("%.2f, %.2f", toOne, toNone), target: fmt.Sprint("under ", target), met: max(toOne, toNone) < target,
	}, nil
}

// connect applies a contract with so many rules, each in a role of its own, and returns a client that holds one.
func (g governing) connect(ctx context.Context, m *process.Member, rules int) (*redis.Client, error) {
	operation, input := "keyrule.set", map[string]any{"prefix": "team"}
	if rules > 0 {
		var contract strings.Builder
		for i := range rules {
			team := (500 + i) % manyRules
			fmt.Fprintf(&contract, "  team%d: {writes: [%q]}\n", team, fmt.Sprintf(g.resource, team))
		}
		operation, input = "contract.apply", map[string]any{"content": "roles:\n" + contract.String()}
	}
	if err := m.Call(ctx, operation, input, nil); err != nil {
		return nil, err
	}
	var added struct{ Token string }
	if err := m.Call(ctx, "identity.add", map[string]any{"name": "writer", "tier": "contributor", "roles": []string{"team500"}}, &added); err != nil {
		return nil, err
	}
	return process.RedisClient(m.RedisAddr, added.Token), nil
}
