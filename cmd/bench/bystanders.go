package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"folkmoot/cmd/internal/process"
)

// bystanderScenarios check that a call costs its own job: not the length of its document, nor others' waits or long work.
var bystanderScenarios = []scenario{
	{"doc-append", "doc.append of a line, at 950 KiB against 10 KiB", appendLines},
	scenario{"lock-waiters", "lock and release beside 1,000 held and 100 waiters, against none", one(lockWaiters.measure)}.shortened(8),
	scenario{"signal-waiters", "signal.send beside 20,000 signals and 20 waiters, against none", one(signalWaiters.measure)}.shortened(8),
	{"import-stall", "another client's longest SET during pattern.import, against the import", one(importing.measure)},
	{"hold-stall", "another client's longest SET from hold.place on, against the hold's whole work", one(holding.measure)},
}

// withinThreeTimes is the floor for a rate whose cost may be three times another's.
var withinThreeTimes = goal{floor: 0.33}

// stewarded is a lone member that is called with a human steward's token.
var stewarded = &setup{"wal", func(ctx context.Context, s settings, flags []string) (*server, error) {
	cluster, err := process.StartCluster(ctx, s.program, s.dir, 1, flags...)
	if err != nil {
		return nil, err
	}
	s.atEnd(cluster.Kill)
	return &server{addr: cluster[0].RedisAddr, member: cluster[0], token: cluster[0].Token}, nil
}, wal.flags}

func native(ctx context.Context, client *redis.Client, operation, format string, args ...any) error {
	return client.Do(ctx, operation, fmt.Sprintf(format, args...)).Err()
}

// documentShape is a way to fill a document and to append to it.
type documentShape struct {
	name         string
	headingEvery int    // lines
	fields       string // of each write
	section      string
}

var documentShapes = []documentShape{
	{name: "plain lines"},
	{name: "a heading for every 50 lines", headingEvery: 50},
	{name: "to a section in the middle", headingEvery: 50, section: "Part 2"},
	{name: "tagged lines", fields: `,"subjects":["patient-1"]`},
}

func appendLines(ctx context.Context, s settings) (results []result, _ error) {
	appends := max(s.keys/50, 100)
	for _, shape := range documentShapes {
		long, err := shape.cost(ctx, s, 950, appends, appends)
		if err != nil {
			return nil, err
		}
		short, err := shape.cost(ctx, s, 10, appends, min(appends, 200)) // so that no document grows much
		if err != nil {
			return nil, err
		}
		cpu, bytes := float64(long.cpu)/float64(short.cpu), float64(long.bytes)/float64(short.bytes)
		results = append(results, result{
			about:    "doc.append of a line, at 950 KiB against 10 KiB: " + shape.name,
			folkmoot: long.each(appends), against: short.each(appends),
			ratio: fmt.Sprintf("%.2f; %.2f", cpu, bytes), target: "at most 3", met: cpu <= 3 && bytes <= 3,
		})
	}
	return results, nil
}

// cost is what some calls take of a member.
type cost struct {
	cpu   time.Duration
	bytes int // written, those of checkpoints included
}

func (c cost) each(calls int) string {
	return fmt.Sprintf("%.2f ms of CPU, %d bytes", c.cpu.Seconds()*1000/float64(calls), c.bytes/calls)
}

const appendedLine = "line %07d, of some 32 bytes\n"

// cost makes appends to new documents of one size, a number to each. Each has had one append already.
func (shape documentShape) cost(ctx context.Context, s settings, kiB, appends, toEach int) (cost, error) {
	sv, err := stewarded.empty(ctx, s)
	if err != nil {
		return cost{}, err
	}
	defer sv.member.Kill()
	var text strings.Builder
	for n := 0; text.Len() < kiB<<10; n++ {
		if shape.headingEvery > 0 && n%shape.headingEvery == 0 {
			fmt.Fprintf(&text, "\n## Part %d\n", n/shape.headingEvery)
		}
		fmt.Fprintf(&text, appendedLine, n)
	}
	add := func(ctx context.Context, n int) error {
		const input = `{"path":"%d.md","section":%q,"content":%q%s}`
		return native(ctx, sv.client, "doc.append", input, n/toEach, shape.section, fmt.Sprintf(appendedLine, 1e6+n), shape.fields)
	}
	for n := 0; n < appends && err == nil; n += toEach {
		err = native(ctx, sv.client, "doc.write", `{"path":"%d.md","content":%q%s}`, n/toEach, text.String(), shape.fields)
		err = errors.Join(err, add(ctx, n))
	}
	if err != nil {
		return cost{}, err
	}
	cpuBefore, errBefore := sv.member.CPU()
	bytesBefore := bytesWritten(sv.member)
	_, err = drive(ctx, 1, appends, add)
	cpu, errAfter := sv.member.CPU()
	return cost{cpu - cpuBefore, bytesWritten(sv.member) - bytesBefore}, errors.Join(err, errBefore, errAfter)
}

// bytesWritten counts what a member has passed to write calls, which is zero where there is no /proc.
func bytesWritten(m *process.Member) int {
	n, _ := strconv.Atoi(procField(fmt.Sprint(m.Pid(), "/io"), `wchar: (\d+)`))
	return n
}

// crowd is records and waiters that have nothing to do with a call. The call is timed with them and without.
type crowd struct {
	records, waiters int
	record, waiter   func(n int) []any
	call             func(ctx context.Context, client *redis.Client) error
}

var lockWaiters = crowd{
	records: 1000, waiters: 100,
	record: func(n int) []any {
		return []any{"lock.acquire", fmt.Sprintf(`{"paths":["src/f%04d.e%[1]d"],"ttl":"1h"}`, n)}
	},
	waiter: func(n int) []any {
		return []any{"lock.acquire", fmt.Sprintf(`{"paths":["src/*.e%d"],"wait":"1h"}`, 999-n)}
	},
	call: func(ctx context.Context, client *redis.Client) error {
		granted, err := client.Do(ctx, "lock.acquire", `{"paths":["src/*.md"]}`).Text()
		if err != nil {
			return err
		}
		idField, _, _ := strings.Cut(granted, ",")
		return client.Do(ctx, "lock.release", idField+"}").Err()
	},
}

var signalWaiters = crowd{
	records: 20_000, waiters: 20,
	record: func(int) []any { return []any{"signal.send", `{"type":"progress","ttl":"1h"}`} },
	waiter: func(n int) []any { return []any{"signal.receive", fmt.Sprintf(`{"type":"rare%d","wait":"1h"}`, n)} },
	call: func(ctx context.Context, client *redis.Client) error {
		return native(ctx, client, "signal.send", `{"type":"progress"}`)
	},
}

func (c crowd) measure(ctx context.Context, s settings) (result, error) {
	crowded, err := stewarded.empty(ctx, s)
	if err != nil {
		return result{}, err
	}
	alone, err := stewarded.empty(ctx, s)
	if err == nil {
		err = inBulk(ctx, crowded.client, 0, c.records, c.record)
	}
	if err != nil {
		return result{}, err
	}
	waiting := redis.NewClient(&redis.Options{
		Addr: crowded.addr, Password: crowded.token, PoolSize: c.waiters, ReadTimeout: -1, MaxRetries: -1,
	})
	defer waiting.Close()
	ended := make(chan error, c.waiters)
	for n := range c.waiters {
		go func() { ended <- waiting.Do(ctx, c.waiter(n)...).Err() }()
	}
	err = crowded.member.Until(ctx, func(ctx context.Context) error {
		clients, err := crowded.client.ClientList(ctx).Result()
		return wantCount("waiters", int64(strings.Count(clients, " flags=b ")), c.waiters, err)
	})
	if err != nil {
		return result{}, err
	}

	calling := func(name string, sv *server) *contender {
		return &contender{name: name, doing: "call", leastRequests: 10, send: func(ctx context.Context, requests int) (sample, error) {
			return drive(ctx, 1, requests, func(ctx context.Context, _ int) error { return c.call(ctx, sv.client) })
		}}
	}
	with, without := calling("with them", crowded), calling("alone", alone)
	if err := takeTurns(ctx, s, with, without); err != nil {
		return result{}, err
	}
	if len(ended) > 0 {
		return result{}, errors.Join(errors.New("a waiter stopped waiting"), <-ended)
	}
	return with.against(without, withinThreeTimes), nil
}

// longWork is a slow call, beside which another client keeps writing.
type longWork struct {
	// prepare returns the work, which ends when all of it is done.
	prepare func(ctx context.Context, s settings, sv *server) (work func() error, err error)
}

var importing = longWork{func(ctx context.Context, s settings, sv *server) (func() error, error) {
	var file strings.Builder
	for n := range s.keys / 10 {
		fmt.Fprintf(&file, "- id: p%d\n  type: note\n  name: Pattern %[1]d\n  confidence: 0.5\n  reasoning: %s\n",
			n, strings.Repeat(fmt.Sprintf("reason %d of several ", n%1000), 30))
	}
	return func() error {
		return sv.member.Call(ctx, "pattern.import", map[string]any{"content": file.String()}, nil)
	}, nil
}}

var holding = longWork{func(ctx context.Context, s settings, sv *server) (func() error, error) {
	const stepsAtMost = 200 // each write waits for a batch, and each batch suspends 1,000 expiries
	err := inBulk(ctx, sv.client, 0, min(s.keys, 100_000), func(n int) []any { return []any{"SET", key(n), "v", "EX", 3600} })
	return func() error {
		err := sv.member.Call(ctx, "hold.place", map[string]any{"prefix": "key:"}, nil)
		for i := 0; i < stepsAtMost && err == nil; i++ {
			err = sv.client.Incr(ctx, "batches").Err()
		}
		return err
	}, err
}}

func (w longWork) measure(ctx context.Context, s settings) (result, error) {
	var stalls, times []time.Duration
	for range s.rounds {
		sv, err := stewarded.empty(ctx, s)
		if err != nil {
			return result{}, err
		}
		work, err := w.prepare(ctx, s, sv)
		if err != nil {
			return result{}, err
		}
		began, done, longest := time.Now(), make(chan error, 1), time.Duration(0)
		go func() { done <- work() }()
		for len(done) == 0 && err == nil {
			sent := time.Now()
			err = sv.client.Set(ctx, "beside", 1, 0).Err()
			longest = max(longest, time.Since(sent))
		}
		if err := errors.Join(err, <-done); err != nil {
			return result{}, err
		}
		stalls, times = append(stalls, longest), append(times, time.Since(began))
		sv.member.Kill()
	}
	return result{
		folkmoot: "longest SET " + milliseconds(median(stalls)), against: "the work " + milliseconds(median(times)),
		ratio: fmt.Sprintf("%.2f", float64(median(stalls))/float64(median(times))),
	}, nil
}
