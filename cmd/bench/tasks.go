package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"folkmoot/cmd/internal/process"
)

// claiming compares task.claim on a member with many tasks waiting, and on another with few, by turns.
// Each claim is timed by itself and includes its sync.
type claiming struct{}

func (claiming) measure(ctx context.Context, s settings) (result, error) {
	const manyTasks, claimsPerTrial, target = 100_000, 100, 2
	var clients [2]*redis.Client
	for i, size := range []int{smallCollection, min(s.elements, manyTasks)} {
		m, err := process.StartMember(ctx, s.program, s.dir, fmt.Sprint("m", i))
		if err != nil {
			return result{}, err
		}
		defer m.Kill()
		client := m.Redis()
		defer client.Close()
		if err := addTasks(ctx, client, 0, size); err != nil {
			return result{}, err
		}
		clients[i] = client
	}
	var costs [2][]time.Duration
	for n := range s.trials * claimsPerTrial {
		for i, client := range clients {
			took, err := timeClaim(ctx, client, n)
			if err != nil {
				return result{}, err
			}
			costs[i] = append(costs[i], took)
		}
	}
	return costRatio(median(costs[1]), median(costs[0]), target), nil
}

const taskTypes = 10

func taskPriority(n int) int { return n*7919%101 - 50 }

func addTasks(ctx context.Context, client *redis.Client, from, to int) error {
	return inBulk(ctx, client, from, to, func(n int) []any {
		return []any{"TASK.ADD", fmt.Sprintf(`{"team":"bench","type":"t%d","priority":%d}`, n%taskTypes, taskPriority(n))}
	})
}

// timeClaim times the nth claim, every other one by type, and adds a task so that as many wait as before.
func timeClaim(ctx context.Context, client *redis.Client, n int) (time.Duration, error) {
	input := `{"team":"bench"}`
	if n%2 == 1 {
		input = fmt.Sprintf(`{"team":"bench","type":"t%d"}`, n/2%taskTypes)
	}
	began := time.Now()
	claimed, err := client.Do(ctx, "TASK.CLAIM", input).Text()
	took := time.Since(began)
	if err != nil {
		return 0, err
	}
	if strings.Contains(claimed, `"task":null`) {
		return 0, fmt.Errorf("claim %d got no task", n)
	}
	return took, addTasks(ctx, client, n, n+1)
}
