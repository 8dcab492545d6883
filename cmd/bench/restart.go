package main

import (
	"context"
	"fmt"
	"time"
)

// store is a member under SET and GET, and what it took to restart.
type store struct {
	*server
	sets, gets     *contender
	stopped, crash []time.Duration
}

// wornStore starts a member with s.keys keys, and overwrites each about once.
// Only once many of its records have died does a store pay for removing them.
func wornStore(ctx context.Context, s settings, name string) (*store, error) {
	sv, err := bolt.loaded(ctx, s)
	if err != nil {
		return nil, err
	}
	sv.name = name
	_, err = redisBenchmark(ctx, sv, load{"SET", manyClients, 16}, max(s.keys, 10*smallCollection))
	return &store{server: sv, sets: sets.on(sv), gets: gets.on(sv)}, err
}

// restartAgainstEarlier gives each program a store that it has written itself.
func restartAgainstEarlier(ctx context.Context, s settings) ([]result, error) {
	const most, aim = 0.5, 0.25
	if s.earlier == "" {
		return []result{{folkmoot: "not measured: give --earlier"}}, nil
	}
	s.keys = s.elements
	var stores []*store
	for _, s.program = range []string{s.program, s.earlier} {
		st, err := wornStore(ctx, s, s.program)
		if err == nil {
			_, err = st.sets.round(ctx, 0) // which sizes the next round
		}
		if err != nil {
			return nil, err
		}
		stores = append(stores, st)
	}
	if err := restartInTurns(ctx, s, stores); err != nil {
		return nil, err
	}
	compare := func(after string, ours, theirs []time.Duration) result {
		ratio := median(ours).Seconds() / median(theirs).Seconds()
		return result{
			about:    fmt.Sprintf("a restart with %d keys, after %s", s.keys, after),
			folkmoot: milliseconds(median(ours)), against: "the earlier program: " + milliseconds(median(theirs)),
			ratio: fmt.Sprintf("%.2f", ratio), target: fmt.Sprint("at most ", most), met: ratio <= most,
			aim: fmt.Sprint(aim), reached: ratio <= aim,
		}
	}
	return []result{
		compare("a clean stop", stores[0].stopped, stores[1].stopped), compare("kill -9", stores[0].crash, stores[1].crash),
	}, nil
}

func restartInTurns(ctx context.Context, s settings, stores []*store) error {
	for range s.rounds {
		for _, st := range stores {
			if err := st.restartBothWays(ctx, s); err != nil {
				return fmt.Errorf("restart with %s: %w", st.name, err)
			}
		}
	}
	return nil
}

func (st *store) restartBothWays(ctx context.Context, s settings) error {
	if _, err := st.sets.round(ctx, s.roundTime/2); err != nil { // so that the kill leaves a log to replay
		return err
	}
	st.member.Kill()
	if err := st.timeRestart(ctx, &st.crash); err != nil {
		return err
	}
	if err := st.member.Stop(); err != nil {
		return err
	}
	return st.timeRestart(ctx, &st.stopped)
}

func (st *store) timeRestart(ctx context.Context, times *[]time.Duration) error {
	began := time.Now()
	if err := st.member.Serve(ctx); err != nil {
		return err
	}
	*times = append(*times, time.Since(began))
	client := st.member.Redis()
	defer client.Close()
	held, err := client.DBSize(ctx).Result()
	return wantCount("keys", held, st.keys, err)
}
