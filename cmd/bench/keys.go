package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// keyScenarios show that a Redis command costs what it does, and not what surrounds it.
var keyScenarios = []scenario{
	{"long-string", "commands on part of a long string, against a short one", patchStrings},
	{"census", "INFO and DBSIZE with many expiring keys, against few", countKeys},
	{"stall", "how long a command on many elements holds up another writer, against Redis", stallWriters},
}

// atMost judges the ratio of two median times.
func atMost(limit float64, about string, ours, theirs []time.Duration) result {
	ratio := median(ours).Seconds() / median(theirs).Seconds()
	return result{
		about: about, folkmoot: milliseconds(median(ours)), against: milliseconds(median(theirs)),
		ratio: fmt.Sprintf("%.2f", ratio), target: fmt.Sprint("at most ", limit), met: ratio <= limit,
	}
}

// timePipeline sends so many commands at once, so that the sync which they share does not hide their own cost.
func timePipeline(ctx context.Context, client *redis.Client, count int, command func(n int) []any) (time.Duration, error) {
	pipeline := client.Pipeline()
	for n := range count {
		pipeline.Do(ctx, command(n)...)
	}
	began := time.Now()
	_, err := pipeline.Exec(ctx)
	return time.Since(began), err
}

// patches each give a command on a string, at an offset in it.
var patches = []func(key string, at int) []any{
	func(key string, _ int) []any { return []any{"APPEND", key, "word"} },
	func(key string, at int) []any { return []any{"SETRANGE", key, at, "word"} },
	func(key string, at int) []any { return []any{"SETBIT", key, 8 * at, rand.IntN(2)} },
	func(key string, at int) []any { return []any{"BITFIELD", key, "INCRBY", "u8", 8 * at, 1} },
	func(key string, at int) []any { return []any{"GETRANGE", key, at, at + 3} },
	func(key string, at int) []any { return []any{"GETBIT", key, 8 * at} },
	func(key string, _ int) []any { return []any{"STRLEN", key} },
}

func patchStrings(ctx context.Context, s settings) (results []result, err error) {
	const pipelined, turnsPerTrial, shortBytes = 200, 10, 100
	sv, err := bolt.empty(ctx, s)
	if err != nil {
		return nil, err
	}
	keys, sizes := [2]string{"long", "short"}, [2]int{min(10*s.elements, 10<<20), shortBytes}
	for _, patch := range patches {
		var times [2][]time.Duration
		for turn := range s.trials * turnsPerTrial {
			for i, key := range keys {
				if turn == 0 || key == "short" {
					if err := sv.client.Set(ctx, key, strings.Repeat("v", sizes[i]), 0).Err(); err != nil {
						return nil, err
					}
				}
				took, err := timePipeline(ctx, sv.client, pipelined, func(int) []any { return patch(key, rand.IntN(sizes[i])) })
				if err != nil {
					return nil, err
				}
				times[i] = append(times[i], took)
			}
		}
		about := fmt.Sprintf("%d of %s, on a string of %d bytes against %d", pipelined, patch("", 0)[0], sizes[0], sizes[1])
		results = append(results, atMost(3, about, times[0], times[1]))
	}
	return results, nil
}

func countKeys(ctx context.Context, s settings) ([]result, error) {
	const pipelined, few = 20, 1000
	sv, err := bolt.empty(ctx, s)
	if err != nil {
		return nil, err
	}
	many, commands := s.elements/5, []string{"INFO", "DBSIZE"}
	var times [3][2][]time.Duration // with few, with many, and while those are swept
	for stage, keys := range []int{few, many, many} {
		// The last stage gives all the keys one deadline, which lies past the time that giving it takes.
		deadline := time.Now().Add(time.Hour)
		if stage == 2 {
			deadline = time.Now().Add(time.Duration(many)*20*time.Microsecond + 100*time.Millisecond)
		}
		_, err := timePipeline(ctx, sv.client, keys, func(n int) []any { return []any{"SET", member(n), n, "PXAT", deadline.UnixMilli()} })
		if err != nil {
			return nil, err
		}
		if stage == 2 {
			time.Sleep(time.Until(deadline))
		}
		for range s.trials {
			for i, command := range commands {
				took, err := timePipeline(ctx, sv.client, pipelined, func(int) []any { return []any{command} })
				if err != nil {
					return nil, err
				}
				times[stage][i] = append(times[stage][i], took)
			}
		}
	}
	var results []result
	for i, command := range commands {
		about := fmt.Sprintf("%d of %s, with %d keys that", pipelined, command, many)
		results = append(results,
			atMost(3, fmt.Sprintf("%s will expire, against %d", about, few), times[1][i], times[0][i]),
			atMost(3, fmt.Sprintf("%s have just expired, against %d", about, few), times[2][i], times[0][i]))
	}
	return results, nil
}

// bulkCommand writes the key "out" from the keys that stallWriters fills.
type bulkCommand struct {
	about  string
	copyOf string // what out is before the command, if anything
	words  func(ctx context.Context, client *redis.Client, size int) ([]any, error)
}

func spelled(copyOf, format string) bulkCommand {
	words := func(_ context.Context, _ *redis.Client, size int) (words []any, _ error) {
		for word := range strings.FieldsSeq(strings.ReplaceAll(format, "HALF", fmt.Sprint(size/2))) {
			words = append(words, word)
		}
		return words, nil
	}
	return bulkCommand{strings.ReplaceAll(format, "HALF", "half"), copyOf, words}
}

func addingAll(of collection) bulkCommand {
	return bulkCommand{about: of.add + " out", words: func(_ context.Context, _ *redis.Client, size int) ([]any, error) {
		words := []any{of.add, "out"}
		for n := range size {
			words = append(words, of.element(n)...)
		}
		return words, nil
	}}
}

func restoring(key string) bulkCommand {
	return bulkCommand{about: "RESTORE of " + key, words: func(ctx context.Context, client *redis.Client, _ int) ([]any, error) {
		payload, err := client.Dump(ctx, key).Result()
		return []any{"RESTORE", "out", 0, payload}, err
	}}
}

var bulkCommands = []bulkCommand{
	spelled("", "ZUNIONSTORE out 2 zset set"), spelled("", "ZINTERSTORE out 2 zset set"), spelled("", "ZDIFFSTORE out 2 zset none"),
	spelled("", "ZRANGESTORE out zset 0 -1"),
	spelled("", "SUNIONSTORE out set none"), spelled("", "SINTERSTORE out set set"), spelled("", "SDIFFSTORE out set none"),
	spelled("", "SORT list ALPHA STORE out"),
	spelled("", "COPY set out"), spelled("", "COPY hash out"), spelled("", "COPY zset out"),
	spelled("", "COPY list out"), spelled("", "COPY stream out"),
	restoring("set"), restoring("zset"), restoring("list"), restoring("stream"),
	addingAll(list), addingAll(set), addingAll(hash), addingAll(zset),
	spelled("list", "LTRIM out HALF -1"), spelled("zset", "ZREMRANGEBYRANK out 0 HALF"),
	spelled("zset", "ZREMRANGEBYSCORE out -inf +inf"), spelled("stream", "XTRIM out MAXLEN HALF"),
}

func stallWriters(ctx context.Context, s settings) (results []result, err error) {
	size := s.elements / 5
	var servers [2]*server
	for i, u := range []*setup{bolt, durableRedis} {
		if servers[i], err = u.empty(ctx, s); err != nil {
			return nil, err
		}
		for key, of := range map[string]collection{"list": list, "set": set, "hash": hash, "zset": zset, "stream": stream} {
			if err := of.fill(ctx, servers[i].client, key, size); err != nil {
				return nil, err
			}
		}
	}
	for _, command := range bulkCommands {
		var stalls [2][]time.Duration
		for range s.rounds {
			for i, sv := range servers {
				stall, err := command.stall(ctx, sv.client, size)
				if err != nil {
					return nil, fmt.Errorf("%s on %s: %w", command.about, sv.name, err)
				}
				stalls[i] = append(stalls[i], stall)
			}
		}
		results = append(results, atMost(5, fmt.Sprintf("the stall of %s, with %d items", command.about, size), stalls[0], stalls[1]))
	}
	return results, nil
}

// stall returns the longest that another client's SET takes, from the command's start until its reply.
func (b bulkCommand) stall(ctx context.Context, client *redis.Client, size int) (longest time.Duration, err error) {
	if err := client.Del(ctx, "out").Err(); err != nil {
		return 0, err
	}
	if b.copyOf != "" {
		if err := client.Copy(ctx, b.copyOf, "out", 0, false).Err(); err != nil {
			return 0, err
		}
	}
	words, err := b.words(ctx, client, size)
	if err != nil {
		return 0, err
	}
	if err := awaitQuiet(ctx, client); err != nil {
		return 0, err
	}
	done := make(chan error, 1)
	go func() { done <- client.Do(ctx, words...).Err() }()
	for more := true; more; more = len(done) == 0 {
		sent := time.Now()
		if err := client.Set(ctx, "other", "v", 0).Err(); err != nil {
			return 0, err
		}
		longest = max(longest, time.Since(sent))
	}
	return longest, <-done
}

// awaitQuiet returns once the server's log stands still, so that what earlier commands left for later is done.
func awaitQuiet(ctx context.Context, client *redis.Client) error {
	for last := ""; ; time.Sleep(100 * time.Millisecond) {
		role, err := client.Do(ctx, "ROLE").Result()
		if err != nil || fmt.Sprint(role) == last {
			return err
		}
		last = fmt.Sprint(role)
	}
}
