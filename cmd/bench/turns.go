package main

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"folkmoot/cmd/internal/process"
)

// sample is what one round measured.
type sample struct {
	rate float64 // requests a second
	p99  time.Duration
}

// contender is one load on one server, and its rounds so far.
type contender struct {
	name, doing   string
	send          func(ctx context.Context, requests int) (sample, error)
	leastRequests int
	prepare       func(ctx context.Context, requests int) error // if not nil, runs before each round's clock starts
	check         func(ctx context.Context) error               // if not nil, runs after each round

	lastRate float64
	rates    []float64
	p99s     []time.Duration
}

func (c *contender) String() string {
	return fmt.Sprintf("%s: %.0f/s, p99 %s", c.name, median(c.rates), milliseconds(median(c.p99s)))
}

// round sizes itself by the last one, as redis-benchmark takes a count and no duration.
func (c *contender) round(ctx context.Context, lasting time.Duration) (sample, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*lasting+process.Patience)
	defer cancel()
	requests := max(c.leastRequests, int(c.lastRate*lasting.Seconds()))
	if c.prepare != nil {
		if err := c.prepare(ctx, requests); err != nil {
			return sample{}, fmt.Errorf("%s, before a round: %w", c.name, err)
		}
	}
	got, err := c.send(ctx, requests)
	if err == nil && c.check != nil {
		err = c.check(ctx)
	}
	if err != nil {
		return got, fmt.Errorf("%s: %w", c.name, err)
	}
	c.lastRate = got.rate
	return got, nil
}

// takeTurns interleaves the contenders' rounds, so that all meet the same machine.
func takeTurns(ctx context.Context, s settings, contenders ...*contender) error {
	for _, c := range contenders {
		for _, warmUp := range []time.Duration{0, s.roundTime / 8} {
			if _, err := c.round(ctx, warmUp); err != nil {
				return err
			}
		}
	}
	order := slices.Clone(contenders)
	for range s.rounds {
		for _, c := range order {
			got, err := c.round(ctx, s.roundTime)
			if err != nil {
				return err
			}
			c.rates, c.p99s = append(c.rates, got.rate), append(c.p99s, got.p99)
			fmt.Fprintf(s.progress, "  %-24s %-11s %7.0f/s, p99 %s\n", c.name, c.doing, got.rate, milliseconds(got.p99))
		}
		slices.Reverse(order) // what a server leaves for the background must not always fall on the same neighbour
	}
	return nil
}

// goal is the ratio of two rates that must be reached, and a higher one to aim for. Either may be zero, for none.
type goal struct{ floor, aim float64 }

var noTarget goal

// over is the ratio of two median rates.
func (c *contender) over(other *contender) float64 { return median(c.rates) / median(other.rates) }

// against judges that ratio.
func (c *contender) against(other *contender, g goal) result {
	ratio := c.over(other)
	r := result{folkmoot: c.String(), against: other.String(), ratio: fmt.Sprintf("%.2f", ratio)}
	if g.floor != 0 {
		r.target, r.met = fmt.Sprint("at least ", g.floor), ratio >= g.floor
	}
	if g.aim != 0 {
		r.aim, r.reached = fmt.Sprint(g.aim), ratio >= g.aim
	}
	return r
}

// drive is the load loop for what redis-benchmark cannot send. Each client has one request out at a time.
func drive(ctx context.Context, clients, requests int, request func(ctx context.Context, n int) error) (sample, error) {
	var taken atomic.Int64
	times := make([]time.Duration, requests)
	group, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for range clients {
		group.Go(func() error {
			for n := int(taken.Add(1)) - 1; n < requests; n = int(taken.Add(1)) - 1 {
				sent := time.Now()
				if err := request(ctx, n); err != nil {
					return err
				}
				times[n] = time.Since(sent)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return sample{}, err
	}
	rate := float64(requests) / time.Since(began).Seconds()
	slices.Sort(times)
	return sample{rate, times[(requests-1)*99/100]}, nil
}
