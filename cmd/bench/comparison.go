package main

import (
	"context"
	"fmt"
)

const heapTargetMiB = 200

// comparison puts one load on several servers by turns. A server that is in several pairings runs once a round.
type comparison struct {
	load     load
	pairings []pairing
}

type pairing struct {
	ours, theirs *setup
	goal         goal
}

func (c comparison) measure(ctx context.Context, s settings) (results []result, _ error) {
	var order []*contender
	contenders, heaps := map[*setup]*contender{}, map[*setup]*heap{}
	for _, p := range c.pairings {
		for _, u := range []*setup{p.ours, p.theirs} {
			if contenders[u] != nil {
				continue
			}
			sv, err := u.loaded(ctx, s)
			if err != nil {
				return nil, err
			}
			contenders[u] = c.load.on(sv)
			if order = append(order, contenders[u]); c.load.command == "SET" && sv.member != nil {
				heaps[u] = watchRounds(contenders[u], sv.member)
			}
		}
	}
	if err := takeTurns(ctx, s, order...); err != nil {
		return nil, err
	}
	for _, p := range c.pairings {
		results = append(results, contenders[p.ours].against(contenders[p.theirs], p.goal))
		if h := heaps[p.ours]; h != nil {
			results = append(results, result{
				about: "  peak heap meanwhile", folkmoot: p.ours.name + ": " + mebibytes(h.peak),
				target: fmt.Sprintf("at most %d MiB", heapTargetMiB), met: h.peak <= heapTargetMiB<<20,
			})
		}
	}
	return results, nil
}

// versusRedis compares one member with default flags and a durable Redis. Both start empty, and get the same load.
func versusRedis(g goal, loadOn func(context.Context, settings, *server) (*contender, error)) measurement {
	return one(func(ctx context.Context, s settings) (result, error) {
		var pair [2]*contender
		for i, u := range []*setup{bolt, durableRedis} {
			sv, err := u.empty(ctx, s)
			if err == nil {
				pair[i], err = loadOn(ctx, s, sv)
			}
			if err != nil {
				return result{}, err
			}
		}
		if err := takeTurns(ctx, s, pair[:]...); err != nil {
			return result{}, err
		}
		return pair[0].against(pair[1], g), nil
	})
}
