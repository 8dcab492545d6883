package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

const restartTarget = 3 * time.Second

// tenfold compares a member with another that holds a tenth of its keys.
func tenfold(ctx context.Context, s settings) ([]result, error) {
	leastKept := goal{floor: 0.7}
	var stores []*store
	var heaps []*heap
	for _, s.keys = range []int{s.elements, s.keys} {
		st, err := wornStore(ctx, s, fmt.Sprint(s.keys, " keys"))
		if err != nil {
			return nil, err
		}
		stores, heaps = append(stores, st), append(heaps, watchRounds(st.sets, st.member))
	}
	large, small := stores[0], stores[1]
	if err := takeTurns(ctx, s, large.sets, small.sets, large.gets, small.gets); err != nil {
		return nil, err
	}
	writes, reads := large.sets.against(small.sets, leastKept), large.gets.against(small.gets, leastKept)
	writes.about, reads.about = "ten times the keys: SET", "ten times the keys: GET"
	results := []result{writes, reads, growth("peak heap under SET", heaps[0].peak, heaps[1].peak, mebibytes)}

	if err := restartInTurns(ctx, s, stores); err != nil {
		return nil, err
	}
	results = append(results, restarts("a clean stop", large.name, large.stopped, small.stopped)...)
	return append(results, restarts("kill -9", large.name, large.crash, small.crash)...), nil
}

func restarts(after, holding string, large, small []time.Duration) []result {
	worst := slices.Max(large)
	return []result{{
		about:    "from exec to ready, after " + after,
		folkmoot: fmt.Sprintf("%s: median %s, worst %s", holding, milliseconds(median(large)), milliseconds(worst)),
		target:   "under " + restartTarget.String(), met: worst < restartTarget,
	}, growth("restart after "+after, median(large), median(small), milliseconds)}
}

func growth[T float64 | time.Duration](of string, large, small T, format func(T) string) result {
	const most = 10
	ratio := float64(large) / float64(small)
	return result{
		about: "ten times the keys: " + of, folkmoot: format(large), against: format(small),
		ratio: fmt.Sprintf("%.2f", ratio), target: fmt.Sprint("at most ", most), met: ratio <= most,
	}
}
