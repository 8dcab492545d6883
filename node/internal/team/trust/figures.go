package trust

import (
	"maps"
	"math"
	"slices"
	"time"

	"folkmoot/node/internal/team/pattern"
)

const (
	week = 7 * 24 * time.Hour
	// The trend compares the latest weeks that have outcomes with as many before them.
	trendWeeks      = 4
	minTrendSamples = 5
	minTrendChange  = 0.1

	confidenceBands = 5
	maxSources      = 100
)

// figures are null where they have no sample.
type figures struct {
	SuccessRate     *float64 `json:"success_rate" help:"the share of outcomes that were successes"`
	Calibration     *float64 `json:"calibration" help:"the Brier score of its stated confidence; 0 is perfect"`
	ConflictQuality *float64 `json:"conflict_quality" help:"the success rate of its syntheses"`
	Samples         samples  `json:"samples"`
	Trend           string   `json:"trend" help:"improving, steady, declining or unknown"`
	Trajectory      []weekly `json:"trajectory"`
	Reliability     []band   `json:"reliability" help:"what it stated against what happened"`
	Sources         []string `json:"sources" help:"the patterns last reported on"`
}

type samples struct {
	SuccessRate     int `json:"success_rate"`
	Calibration     int `json:"calibration"`
	ConflictQuality int `json:"conflict_quality"`
	Trajectory      int `json:"trajectory"` // in weeks
	Reporters       int `json:"reporters"`
	Patterns        int `json:"patterns"`
}

type weekly struct {
	Week        string  `json:"week"` // its Monday, in UTC
	SuccessRate float64 `json:"success_rate"`
	Samples     int     `json:"samples"`
}

type band struct {
	Confidence  float64 `json:"confidence"` // the mean
	SuccessRate float64 `json:"success_rate"`
	Samples     int     `json:"samples"`
}

type tally struct {
	samples                             int
	successes, confidence, squaredError float64
}

func (t tally) with(o pattern.Outcome) tally {
	happened := 0.0
	if o.Success {
		happened = 1
	}
	miss := o.Confidence - happened
	return tally{t.samples + 1, t.successes + happened, t.confidence + o.Confidence, t.squaredError + miss*miss}
}

// mean is rounded, so that the figure shown is the one that is judged.
func (t tally) mean(sum float64) *float64 {
	if t.samples == 0 {
		return nil
	}
	return new(round(sum / float64(t.samples)))
}

func round(x float64) float64 { return math.Round(x*1e6) / 1e6 }

func measure(latestFirst []pattern.Outcome) figures {
	var all, syntheses tally
	var bands [confidenceBands]tally
	weeks, reporters, patterns := map[string]tally{}, map[string]bool{}, map[string]bool{}
	f := figures{Trajectory: []weekly{}, Reliability: []band{}}
	for _, o := range latestFirst {
		monday := o.At.Truncate(week).Format(time.DateOnly) // the zero time is a Monday
		i := min(int(o.Confidence*confidenceBands), confidenceBands-1)
		all, weeks[monday], bands[i] = all.with(o), weeks[monday].with(o), bands[i].with(o)
		if o.Synthesis {
			syntheses = syntheses.with(o)
		}
		reporters[o.Reporter], patterns[o.Pattern] = true, true
	}

	f.SuccessRate, f.Calibration, f.ConflictQuality = all.mean(all.successes), all.mean(all.squaredError), syntheses.mean(syntheses.successes)
	f.Samples = samples{all.samples, all.samples, syntheses.samples, len(weeks), len(reporters), len(patterns)}
	var inOrder []tally
	for _, monday := range slices.Sorted(maps.Keys(weeks)) {
		t := weeks[monday]
		inOrder, f.Trajectory = append(inOrder, t), append(f.Trajectory, weekly{monday, *t.mean(t.successes), t.samples})
	}
	for _, t := range bands {
		if t.samples > 0 {
			f.Reliability = append(f.Reliability, band{*t.mean(t.confidence), *t.mean(t.successes), t.samples})
		}
	}
	f.Trend = trend(inOrder)
	return f
}

const declining = "declining"

func trend(weeks []tally) string {
	span := min(trendWeeks, len(weeks)/2)
	var before, lately tally
	for i := range span {
		early, late := weeks[len(weeks)-2*span+i], weeks[len(weeks)-span+i]
		before.samples, before.successes = before.samples+early.samples, before.successes+early.successes
		lately.samples, lately.successes = lately.samples+late.samples, lately.successes+late.successes
	}
	if min(before.samples, lately.samples) < minTrendSamples {
		return "unknown"
	}
	switch change := round(*lately.mean(lately.successes) - *before.mean(before.successes)); {
	case change > minTrendChange:
		return "improving"
	case change < -minTrendChange:
		return declining
	}
	return "steady"
}
