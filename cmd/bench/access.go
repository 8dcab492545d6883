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

// ward is a member with a worker, who has no rights beyond its tier until admin grants some.
type ward struct{ admin, worker *redis.Client }

func startWard(ctx context.Context, s settings) (w ward, stop func(), err error) {
	dir, err := os.MkdirTemp(s.dir, "")
	if err != nil {
		return w, nil, err
	}
	cluster, err := process.StartCluster(ctx, s.program, dir, 1)
	if err != nil {
		return w, nil, err
	}
	var added struct{ Token string }
	worker := map[string]any{"name": "worker", "tier": "contributor", "roles": []string{"nurse"}}
	if err := cluster[0].Call(ctx, "identity.add", worker, &added); err != nil {
		cluster.Kill()
		return w, nil, err
	}
	w = ward{cluster[0].Redis(), process.RedisClient(cluster[0].RedisAddr, added.Token)}
	return w, func() { _, _ = w.admin.Close(), w.worker.Close(); cluster.Kill() }, nil
}

// readUnderGrants compares reads of tagged memories by the holder of many grants with the same
// reads by a human steward, who needs none. They go in pipelines, so that the network does not hide their cost.
// Each is of another subject, and each subject has a grant of its own.
type readUnderGrants struct {
	to      string
	subject string // of a grant, with a place for a number
}

func (r readUnderGrants) measure(ctx context.Context, s settings) (result, error) {
	const manyGrants, pipelined, turnsPerTrial, target = 10_000, 200, 40, 1.1
	w, stop, err := startWard(ctx, s)
	if err != nil {
		return result{}, err
	}
	defer stop()
	grants, value := min(s.elements, manyGrants), strings.Repeat("v", valueBytes)
	for _, command := range []func(n int) []any{
		func(n int) []any {
			return []any{"ACCESS.GRANT", fmt.Sprintf(`{"to":%q,"subject":%q}`, r.to, fmt.Sprintf(r.subject, n))}
		},
		func(n int) []any {
			return []any{"MEMORY.STASH", fmt.Sprintf(`{"key":"k%d","value":%q,"subjects":["MRN-%[1]d-A"]}`, n, value)}
		},
	} {
		if err := inBulk(ctx, w.admin, 0, grants, command); err != nil {
			return result{}, err
		}
	}
	clients := []*redis.Client{w.worker, w.admin}
	var costs [2][]time.Duration
	for turn := range s.trials * turnsPerTrial {
		for place := range clients {
			i := (turn + place) % len(clients)
			pipeline := clients[i].Pipeline()
			// The two read different memories. Otherwise whoever came second would find them in the processor's cache.
			first := (turn*len(clients) + place) * pipelined
			for n := range pipelined {
				pipeline.Do(ctx, "MEMORY.RETRIEVE", fmt.Sprintf(`{"agent":"admin","key":"k%d"}`, (first+n)*7919%grants))
			}
			began := time.Now()
			if _, err := pipeline.Exec(ctx); err != nil {
				return result{}, err
			}
			costs[i] = append(costs[i], time.Since(began))
		}
	}
	return costRatio(median(costs[0]), median(costs[1]), target), nil
}

// claimPastHidden compares a claim behind many more urgent tasks that the worker may not see with one behind few.
// Its text is the subject of the worker's grant.
type claimPastHidden string

func (grant claimPastHidden) measure(ctx context.Context, s settings) (result, error) {
	const manyTasks, claimsPerTrial, target = 100_000, 100, 1.5
	var wards [2]ward
	for i, hidden := range []int{min(s.elements, manyTasks), smallCollection} {
		w, stop, err := startWard(ctx, s)
		if err != nil {
			return result{}, err
		}
		defer stop()
		err = inBulk(ctx, w.admin, 0, hidden+s.trials*claimsPerTrial, func(n int) []any {
			if n >= hidden {
				return []any{"TASK.ADD", `{"team":"bench","type":"t","subjects":["MRN-0-icu"]}`}
			}
			return []any{"TASK.ADD", fmt.Sprintf(`{"team":"bench","type":"t","priority":1,"subjects":["MRN-%d"]}`, n)}
		})
		if err == nil {
			err = w.admin.Do(ctx, "ACCESS.GRANT", fmt.Sprintf(`{"to":"worker","subject":%q}`, grant)).Err()
		}
		if wards[i] = w; err != nil {
			return result{}, err
		}
	}
	var costs [2][]time.Duration
	for range s.trials * claimsPerTrial {
		for i, w := range wards {
			began := time.Now()
			claimed, err := w.worker.Do(ctx, "TASK.CLAIM", `{"team":"bench"}`).Text()
			if err != nil || !strings.Contains(claimed, "icu") {
				return result{}, fmt.Errorf("a claim gave %.200q, %w", claimed, err)
			}
			costs[i] = append(costs[i], time.Since(began))
		}
	}
	return costRatio(median(costs[0]), median(costs[1]), target), nil
}

// costRatio reports a cost that should be at most target times another.
func costRatio(cost, base time.Duration, target float64) result {
	ratio := cost.Seconds() / base.Seconds()
	return result{
		folkmoot: fmt.Sprintf("%s against %s", milliseconds(cost), milliseconds(base)),
		ratio:    fmt.Sprintf("%.2f", ratio), target: fmt.Sprint("at most ", target), met: ratio <= target,
	}
}
