package main

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"folkmoot/cmd/internal/process"
	"folkmoot/node/corpustest"
)

var (
	//go:embed growth/surroundings.txt
	surroundings string
	//go:embed growth/calls.txt
	timedCalls string
)

const (
	growthFactor = 100
	mostGrowth   = 3
	// largestSurroundings is as far as the counts in growth/surroundings.txt stay within the product's limits.
	largestSurroundings = 20_000
	// Commands go in pipelines of this many, so that the sync which they share does not hide their own cost.
	commandsAtOnce = 20
)

// site is a member with surroundings of one size.
type site struct {
	member  *process.Member
	callers map[string]*caller
	variables
}

// timings are one call's times, through each door, on the small site and then the large.
type timings struct {
	call
	times [][2][]time.Duration
}

// everyCall times each line of growth/calls.txt on two sites, and reports the worst growth first.
func everyCall(ctx context.Context, s settings) ([]result, error) {
	large := min(s.keys, largestSurroundings)
	var sites [2]*site
	for i, size := range []int{large / growthFactor, large} {
		var err error
		if sites[i], err = newSite(ctx, s, size); err != nil {
			return nil, err
		}
	}
	var all []timings
	for _, sequence := range parseCalls(timedCalls) {
		if !slices.ContainsFunc(sequence, func(c call) bool { return s.calls.MatchString(c.template) }) {
			continue
		}
		timed, err := timeSequence(ctx, s, sites, sequence)
		if err != nil {
			return nil, err
		}
		all = append(all, timed...)
	}
	slices.SortStableFunc(all, func(a, b timings) int { return cmp.Compare(b.growth(), a.growth()) })
	var results []result
	for _, t := range all {
		results = append(results, t.result())
	}
	return append(results, doorCosts(all)...), nil
}

func newSite(ctx context.Context, s settings, size int) (*site, error) {
	dir, err := os.MkdirTemp(s.dir, "")
	if err != nil {
		return nil, err
	}
	cluster, err := process.StartCluster(ctx, s.program, dir, 1)
	if err != nil {
		return nil, err
	}
	s.atEnd(cluster.Kill)
	st := &site{member: cluster[0], callers: map[string]*caller{}, variables: variables{corpus: corpustest.New(0), size: size}}
	if st.callers["admin"], err = connect(ctx, s, st.member, st.member.Token); err != nil {
		return nil, err
	}
	for _, c := range slices.Concat(parseCalls(surroundings)...) {
		began := time.Now()
		if err := st.fill(ctx, s, c); err != nil {
			return nil, fmt.Errorf("%s: %w", c, err)
		}
		if took := time.Since(began); took > time.Second {
			fmt.Fprintf(s.progress, "  %s %s: %s\n", c.mark, c, took.Round(time.Millisecond))
		}
	}
	st.n = size // so that the timed calls have new numbers
	return st, nil
}

// fill runs a line of the surroundings.
func (st *site) fill(ctx context.Context, s settings, c call) error {
	if c.mark == "" && c.name() == "identity.add" {
		return st.addCaller(ctx, s, c)
	}
	from, err := st.caller(c)
	if err != nil {
		return err
	}
	count, divisor := 1, 1
	if c.mark != "" {
		if _, err := fmt.Sscanf(c.mark+"/1", "N/%d", &divisor); err != nil || divisor < 1 {
			return fmt.Errorf("%q is not N or N/NUMBER", c.mark)
		}
		count = max(st.size/divisor, 1)
	}
	const atOnce = 1000
	for st.n = 0; st.n < count; {
		if _, err := st.pipeline(ctx, from, c, min(atOnce, count-st.n)); err != nil {
			return err
		}
	}
	return nil
}

func (st *site) addCaller(ctx context.Context, s settings, c call) error {
	st.results = map[string]any{}
	_, err := st.operate(ctx, doors[0], c)
	if err == nil {
		st.callers[fmt.Sprint(st.results["name"])], err = connect(ctx, s, st.member, fmt.Sprint(st.results["token"]))
	}
	return err
}

func (st *site) caller(c call) (*caller, error) {
	if from := st.callers[c.caller]; from != nil {
		return from, nil
	}
	return nil, fmt.Errorf("the surroundings add no identity named %q", c.caller)
}

// pipeline sends a call count times, each with the next number, and returns the time for each.
func (st *site) pipeline(ctx context.Context, from *caller, c call, count int) (time.Duration, error) {
	var all [][]any
	for range count {
		st.n++
		commands, err := st.commands(c)
		if err != nil {
			return 0, err
		}
		all = append(all, commands...)
	}
	took, err := from.pipeline(ctx, all)
	return took / time.Duration(count), err
}

// operate sends an operation once, and remembers its result.
func (st *site) operate(ctx context.Context, through door, c call) (time.Duration, error) {
	from, err := st.caller(c)
	if err != nil {
		return 0, err
	}
	text, err := st.expand(c.template)
	if err != nil {
		return 0, err
	}
	operation, input, _ := strings.Cut(text, " ")
	result, took, err := through.send(from, ctx, operation, input)
	if err != nil {
		return 0, err
	}
	return took, st.remember(result)
}

// run goes through a sequence once, and returns the time of each call. All its calls see the same numbers.
func (st *site) run(ctx context.Context, through door, sequence []call) (times []time.Duration, err error) {
	first := st.n + 1
	st.results = map[string]any{}
	for _, c := range sequence {
		var took time.Duration
		var from *caller
		if st.n = first; c.isOperation() {
			took, err = st.operate(ctx, through, c)
		} else if from, err = st.caller(c); err == nil {
			took, err = st.pipeline(ctx, from, c, commandsAtOnce)
		}
		if err != nil {
			return nil, fmt.Errorf("%s, through %s, among %d: %w", c, through.name, st.size, err)
		}
		times = append(times, took)
	}
	st.n = first + commandsAtOnce
	return times, nil
}

// timeSequence takes turns between the sites and the doors. It stops early if a sequence is slow.
func timeSequence(ctx context.Context, s settings, sites [2]*site, sequence []call) ([]timings, error) {
	const turnsPerTrial = 3
	open := doors
	if !sequence[0].isOperation() {
		open = doors[:1]
	}
	timed := make([]timings, len(sequence))
	for i, c := range sequence {
		timed[i] = timings{c, make([][2][]time.Duration, len(open))}
	}
	began := time.Now()
	for turn := 0; turn < s.trials*turnsPerTrial && (turn == 0 || time.Since(began) < s.roundTime/4); turn++ {
		for d, through := range open {
			for place := range sites {
				size := (turn + place) % len(sites)
				times, err := sites[size].run(ctx, through, sequence)
				if err != nil {
					return nil, err
				}
				for i, took := range times {
					timed[i].times[d][size] = append(timed[i].times[d][size], took)
				}
			}
		}
	}
	return timed, nil
}

// growth is the large site's median time over the small one's, at the median door.
func (t timings) growth() float64 {
	var ratios []float64
	for _, times := range t.times {
		ratios = append(ratios, median(times[1]).Seconds()/median(times[0]).Seconds())
	}
	return median(ratios)
}

func (t timings) result() result {
	var figures [2][]string
	for _, times := range t.times {
		for size := range figures {
			figures[size] = append(figures[size], fmt.Sprintf("%.3f", median(times[size]).Seconds()*1000))
		}
	}
	r := result{
		about: t.String(), ratio: fmt.Sprintf("%.2f", t.growth()),
		folkmoot: strings.Join(figures[1], ", ") + " ms", against: strings.Join(figures[0], ", ") + " ms",
	}
	if t.mark != "linear" {
		r.target, r.met = fmt.Sprint("at most ", mostGrowth), t.growth() <= mostGrowth
	}
	return r
}

// doorCosts says what each door adds to an operation. They come in the order of each call's figures.
func doorCosts(all []timings) (results []result) {
	for d, through := range doors {
		var costs, extras []time.Duration
		for _, t := range all {
			if t.isOperation() {
				cost := median(t.times[d][0])
				costs, extras = append(costs, cost), append(extras, cost-median(t.times[0][0]))
			}
		}
		if costs != nil {
			results = append(results, result{
				about:    fmt.Sprintf("door %d, %s: the median operation in small surroundings", d+1, through.name),
				folkmoot: fmt.Sprintf("%.3f ms", median(costs).Seconds()*1000),
				against:  fmt.Sprintf("%+.3f ms on Redis's protocol", median(extras).Seconds()*1000),
			})
		}
	}
	return results
}
