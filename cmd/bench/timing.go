package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"folkmoot/cmd/internal/process"
)

// timing measures how long something takes. Its worst trial must meet the target.
type timing struct {
	trials func(context.Context, settings) ([]time.Duration, error)
	target time.Duration
}

func (t timing) measure(ctx context.Context, s settings) (result, error) {
	times, err := t.trials(ctx, s)
	if err != nil {
		return result{}, err
	}
	worst := slices.Max(times)
	return result{
		folkmoot: fmt.Sprintf("median %s, worst %s", milliseconds(median(times)), milliseconds(worst)),
		target:   "under " + t.target.String(), met: worst < t.target,
	}, nil
}

func timeStarts(ctx context.Context, s settings) (times []time.Duration, err error) {
	for i := range s.trials {
		began := time.Now()
		m, err := process.StartMember(ctx, s.program, s.dir, fmt.Sprint("m", i))
		if err != nil {
			return nil, err
		}
		times = append(times, time.Since(began))
		m.Kill()
	}
	return times, nil
}

func timeFailovers(ctx context.Context, s settings) (times []time.Duration, err error) {
	cluster, err := process.StartCluster(ctx, s.program, s.dir, 3)
	if err != nil {
		return nil, err
	}
	defer cluster.Kill()
	for i := range s.trials {
		leader, followers, err := cluster.Settle(ctx)
		if err != nil {
			return nil, err
		}
		took, err := timeFailover(ctx, leader, followers[i%len(followers)])
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(s.progress, "  killed %s: %s\n", leader.Name, milliseconds(took))
		times = append(times, took)
		if err := leader.Serve(ctx); err != nil {
			return nil, err
		}
	}
	return times, nil
}

// timeFailover returns the time from the kill until the follower acknowledges a write that was sent after it.
func timeFailover(ctx context.Context, leader, follower *process.Member) (time.Duration, error) {
	client := follower.Redis()
	defer client.Close()
	write := func(ctx context.Context) error { return client.Incr(ctx, "writes").Err() }
	for range 100 {
		if err := write(ctx); err != nil {
			return 0, fmt.Errorf("a write before the kill: %w", err)
		}
	}

	killed := time.Now()
	leader.Kill()
	var unexpected error
	err := follower.Until(ctx, func(ctx context.Context) error {
		err := write(ctx)
		if redis.HasErrorPrefix(err, "TRYAGAIN") || redis.HasErrorPrefix(err, "UNKNOWN") {
			return err
		}
		unexpected = err
		return nil
	})
	if unexpected != nil {
		err = fmt.Errorf("a write after the kill: %w", unexpected)
	}
	return time.Since(killed), err
}
