package main

import (
	"context"
	"time"
)

const (
	valueBytes = 256
	keyCount   = 100_000
)

// scenario is one line of the report.
type scenario struct {
	name   string // for --only
	about  string
	method interface {
		measure(context.Context, settings) (result, error)
	}
}

var (
	durableRedis = []string{"--appendonly", "yes", "--appendfsync", "always"}
	memoryRedis  = []string{"--appendonly", "no"}
)

var scenarios = []scenario{
	{"set", "SET, 50 clients; Redis with appendfsync always", comparison{
		load: []string{"-t", "set", "-c", "50"}, redisFlags: durableRedis, target: 0.4,
	}},
	{"get", "GET, 50 clients; Redis in memory", comparison{
		load: []string{"-t", "get", "-c", "50"}, redisFlags: memoryRedis, prepare: preload, target: 0.6,
	}},
	{"start", "from exec to ready, on a new data directory", timing{trials: timeStarts, target: time.Second}},
	{"failover", "writes resume after kill -9 of the leader of three", timing{trials: timeFailovers, target: 2 * time.Second}},
}
