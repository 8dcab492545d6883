package main

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"folkmoot/cmd/internal/process"
)

const smallCollection = 1000

// collection is how to fill one of Redis's types.
type collection struct {
	add     string
	element func(n int) []any
	single  bool // add takes one element at a time
}

// member scatters names, so that new ones do not all land at one end.
func member(n int) string { return fmt.Sprintf("%08x", uint32(n)*2654435761) }

var (
	list   = collection{add: "LPUSH", element: func(n int) []any { return []any{member(n)} }}
	set    = collection{add: "SADD", element: list.element}
	hash   = collection{add: "HSET", element: func(n int) []any { return []any{member(n), n} }}
	zset   = collection{add: "ZADD", element: func(n int) []any { return []any{n * 7919 % 1_000_003, member(n)} }}
	stream = collection{add: "XADD", element: func(n int) []any { return []any{"*", "n", n} }, single: true}
)

func (c collection) fill(ctx context.Context, client *redis.Client, key string, size int) error {
	pipeline, command := client.Pipeline(), []any{c.add, key}
	for n := 1; n <= size; n++ {
		command = append(command, c.element(n)...)
		if c.single || n%1000 == 0 || n == size {
			pipeline.Do(ctx, command...)
			command = []any{c.add, key}
		}
		if n%10_000 == 0 || n == size {
			if _, err := pipeline.Exec(ctx); err != nil {
				return fmt.Errorf("fill %s: %w", key, err)
			}
		}
	}
	return nil
}

func startAlone(ctx context.Context, s settings) (client *redis.Client, stop func(), err error) {
	m, err := process.StartMember(ctx, s.program, s.dir, "folkmoot")
	if err != nil {
		return nil, nil, err
	}
	client = m.Redis()
	return client, func() {
		_ = client.Close()
		m.Kill()
	}, nil
}

// timeBesideDelete times another client's writes and reads while a large hash is deleted and cleared away.
func timeBesideDelete(ctx context.Context, s settings) (times []time.Duration, err error) {
	client, stop, err := startAlone(ctx, s)
	if err != nil {
		return nil, err
	}
	defer stop()
	if err := hash.fill(ctx, client, "large", s.elements); err != nil {
		return nil, err
	}
	deleted := make(chan error, 1)
	go func() { deleted <- client.Del(ctx, "large").Err() }()
	for began := time.Now(); time.Since(began) < 3*s.roundTime || len(deleted) == 0; {
		for _, command := range [][]any{{"SET", "other", len(times)}, {"GET", "other"}} {
			sent := time.Now()
			if err := client.Do(ctx, command...).Err(); err != nil {
				return nil, err
			}
			times = append(times, time.Since(sent))
		}
	}
	return times, <-deleted
}
