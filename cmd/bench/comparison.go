package main

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"folkmoot/cmd/internal/process"
)

// comparison puts one load on Folkmoot and on Redis by turns, so that both meet the same machine.
type comparison struct {
	load          []string // for redis-benchmark
	folkmootFlags []string
	redisFlags    []string
	prepare       func(context.Context, *redis.Client) error // optional
	target        float64                                    // the least ratio of Folkmoot's rate to Redis's
}

// contender is a server and its rounds so far.
type contender struct {
	name, addr string
	lastRate   float64
	rates      []float64
	p99s       []time.Duration
}

func (c *contender) String() string {
	return fmt.Sprintf("%.0f/s, p99 %s", median(c.rates), milliseconds(median(c.p99s)))
}

func (c comparison) measure(ctx context.Context, s settings) (result, error) {
	member, err := process.StartMember(ctx, s.program, s.dir, "folkmoot", c.folkmootFlags...)
	if err != nil {
		return result{}, err
	}
	defer member.Kill()
	peer, peerAddr, err := startRedis(ctx, s.dir, c.redisFlags...)
	if err != nil {
		return result{}, err
	}
	defer peer.Stop() //nolint:errcheck // its data is thrown away; Kill could orphan a child that rewrites the log

	ours, theirs := &contender{name: "Folkmoot", addr: member.RedisAddr}, &contender{name: "Redis", addr: peerAddr}
	for _, server := range []*contender{ours, theirs} {
		if err := c.warmUp(ctx, server, s.roundTime/8); err != nil {
			return result{}, err
		}
	}
	for range s.rounds {
		for _, server := range []*contender{ours, theirs} {
			got, err := c.round(ctx, server, s.roundTime)
			if err != nil {
				return result{}, err
			}
			server.rates, server.p99s = append(server.rates, got.rate), append(server.p99s, got.p99)
			fmt.Fprintf(s.progress, "  %-8s %7.0f/s, p99 %s\n", server.name, got.rate, milliseconds(got.p99))
		}
	}
	ratio := median(ours.rates) / median(theirs.rates)
	return result{
		folkmoot: ours.String(), redis: theirs.String(), ratio: fmt.Sprintf("%.2f", ratio),
		target: fmt.Sprintf("at least %.2f", c.target), met: ratio >= c.target,
	}, nil
}

func (c comparison) warmUp(ctx context.Context, server *contender, lasting time.Duration) error {
	if c.prepare != nil {
		client := process.RedisClient(server.addr, "")
		defer client.Close()
		if err := c.prepare(ctx, client); err != nil {
			return fmt.Errorf("prepare %s: %w", server.name, err)
		}
	}
	_, err := c.round(ctx, server, 0)
	if err == nil {
		_, err = c.round(ctx, server, lasting)
	}
	return err
}

// round sizes itself by the last one, as redis-benchmark takes a count and no duration.
func (c comparison) round(ctx context.Context, server *contender, lasting time.Duration) (sample, error) {
	const leastRequests = 2000
	ctx, cancel := context.WithTimeout(ctx, 10*lasting+process.Patience)
	defer cancel()
	got, err := redisBenchmark(ctx, server.addr, max(leastRequests, int(server.lastRate*lasting.Seconds())), c.load)
	if err != nil {
		return got, fmt.Errorf("%s: %w", server.name, err)
	}
	server.lastRate = got.rate
	return got, nil
}

// preload stores every key that redis-benchmark may ask for, so that no GET is a miss.
func preload(ctx context.Context, client *redis.Client) error {
	value, pipeline := strings.Repeat("v", valueBytes), client.Pipeline()
	for i := range keyCount {
		pipeline.Set(ctx, fmt.Sprintf("key:%012d", i), value, 0)
		if pipeline.Len() == 1000 || i == keyCount-1 {
			if _, err := pipeline.Exec(ctx); err != nil {
				return err
			}
		}
	}
	held, err := client.DBSize(ctx).Result()
	if err == nil && held != keyCount {
		return fmt.Errorf("it holds %d keys of the %d that it acknowledged", held, keyCount)
	}
	return err
}

func startRedis(ctx context.Context, dir string, flags ...string) (p *process.Process, addr string, err error) {
	if addr, err = process.FreeAddr(); err != nil {
		return nil, "", err
	}
	host, port, _ := net.SplitHostPort(addr)
	p, err = process.Start(filepath.Join(dir, "redis.log"), "redis-server",
		append([]string{"--bind", host, "--port", port, "--dir", dir, "--save", ""}, flags...)...)
	if err != nil {
		return nil, "", err
	}
	err = p.Until(ctx, func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	if err != nil {
		p.Kill()
		return nil, "", err
	}
	return p, addr, nil
}
