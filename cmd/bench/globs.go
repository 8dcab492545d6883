package main

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// timeHostileGlob times a pattern for which a matcher that backtracks tries every way to share a long key among the stars.
func timeHostileGlob(ctx context.Context, s settings) (times []time.Duration, err error) {
	sv, err := bolt.loaded(ctx, s)
	if err != nil {
		return nil, err
	}
	if err := sv.client.Set(ctx, strings.Repeat("a", 60_000), "", 0).Err(); err != nil {
		return nil, err
	}
	for range s.trials {
		began := time.Now()
		keys, err := sv.client.Keys(ctx, strings.Repeat("*a", 50)+"*b").Result()
		if err != nil {
			return nil, err
		}
		times = append(times, time.Since(began))
		if len(keys) > 0 {
			return nil, fmt.Errorf("KEYS found %d keys where none matches", len(keys))
		}
	}
	return times, nil
}
