package trust

import (
	"fmt"

	"folkmoot/node/internal/core/identity"
	"folkmoot/tiers"
)

// bar is the least record that supports a tier.
type bar struct {
	outcomes, reporters, patterns, weeks int
	successRate, calibration             float64
	syntheses                            int
	conflictQuality                      float64
}

var bars = map[tiers.Tier]bar{
	tiers.Validator: {outcomes: 10, reporters: 3, patterns: 3, successRate: 0.8, calibration: 0.2},
	tiers.Steward: {
		outcomes: 50, reporters: 5, patterns: 10, weeks: 4, successRate: 0.9, calibration: 0.1,
		syntheses: 3, conflictQuality: 0.7,
	},
}

// A contributor needs no record, since it could earn none otherwise. It needs only not to have a poor one.
const (
	poorOutcomes    = 10
	poorReporters   = 3
	poorSuccessRate = 0.5
)

type judgement struct {
	EligibleFor tiers.Tier `json:"eligible_for" help:"the highest tier that the record supports"`
	Direction   string     `json:"direction" help:"up, down or none, from its present tier; down only on enough evidence against it"`
	Advised     tiers.Tier `json:"advised,omitempty" help:"the tier to give it, unless direction is none"`
	Missing     []string   `json:"missing" help:"what the record lacks for the next tier above that"`
	Reasoning   string     `json:"reasoning"`
}

func judge(f figures, who identity.Identity) judgement {
	j := judgement{EligibleFor: tiers.Observer, Missing: []string{}}
	for j.EligibleFor < tiers.Steward {
		if lacking := f.lacks(j.EligibleFor+1, who.Tier); lacking != nil {
			j.Missing = lacking
			break
		}
		j.EligibleFor++
	}

	j.Reasoning = fmt.Sprintf("Nobody else has reported on the patterns of %s.", who.Name)
	if s := f.Samples; s.SuccessRate > 0 {
		j.Reasoning = fmt.Sprintf("The work of %s succeeded in %.0f%% of outcomes, with a Brier score of %.3g (outcomes: %d, reporters: %d, patterns: %d).",
			who.Name, 100**f.SuccessRate, *f.Calibration, s.SuccessRate, s.Reporters, s.Patterns)
	}
	j.Reasoning += fmt.Sprintf(" That supports %s, ", j.EligibleFor)
	route := "identity.update"
	if who.Name == identity.Default {
		route = "policy.set"
	}
	switch {
	case j.EligibleFor > who.Tier:
		j.Advised = j.EligibleFor
		j.Direction, j.Reasoning = "up", j.Reasoning+fmt.Sprintf("above its tier of %s. A human steward can raise it with %s.", who.Tier, route)
	case j.EligibleFor < who.Tier && f.keeps(who.Tier) == who.Tier:
		j.Direction = "none"
		j.Reasoning += fmt.Sprintf("below its tier of %s, which rests on a human's judgement. Too little evidence is no reason to lower it.", who.Tier)
	case j.EligibleFor < who.Tier:
		j.Direction, j.Advised = "down", f.keeps(who.Tier)
		j.Reasoning += fmt.Sprintf("and speaks against its tier of %s. A human steward can lower it to %s with %s.", who.Tier, j.Advised, route)
	default:
		j.Direction, j.Reasoning = "none", j.Reasoning+"which is its tier."
	}
	return j
}

// keeps returns the highest tier, up to the present one, that the record does not speak against.
// A record speaks against a tier only if it is large enough to have earned that tier, and its figures fall short.
func (f figures) keeps(present tiers.Tier) tiers.Tier {
	if f.isPoor() {
		return min(present, tiers.Observer)
	}
	for tier := tiers.Validator; tier <= present; tier++ {
		s, b := f.Samples, bars[tier]
		enough := s.SuccessRate >= b.outcomes && s.Reporters >= b.reporters && s.Patterns >= b.patterns && s.Trajectory >= b.weeks
		poorSyntheses := b.syntheses > 0 && s.ConflictQuality >= b.syntheses && *f.ConflictQuality < b.conflictQuality
		if enough && (*f.SuccessRate < b.successRate || *f.Calibration > b.calibration || poorSyntheses) {
			return tier - 1
		}
	}
	return present
}

func (f figures) isPoor() bool {
	return f.Samples.SuccessRate >= poorOutcomes && f.Samples.Reporters >= poorReporters && *f.SuccessRate < poorSuccessRate
}

// lacks returns what keeps the record of one at the present tier from supporting the tier wanted.
func (f figures) lacks(wanted, present tiers.Tier) (missing []string) {
	need := func(met bool, format string, args ...any) {
		if !met {
			missing = append(missing, wanted.String()+" needs "+fmt.Sprintf(format, args...))
		}
	}
	s, b := f.Samples, bars[wanted]
	if wanted == tiers.Contributor {
		need(present >= wanted || s.SuccessRate > 0, "a human's leave to start: an observer stages nothing, so it can earn no record")
		need(!f.isPoor(),
			"a success rate of at least %g (it has %s)", poorSuccessRate, text(f.SuccessRate))
		return missing
	}
	need(s.SuccessRate >= b.outcomes, "%d outcomes (it has %d)", b.outcomes, s.SuccessRate)
	need(s.Reporters >= b.reporters, "%d different reporters (it has %d)", b.reporters, s.Reporters)
	need(s.Patterns >= b.patterns, "outcomes on %d patterns (it has %d)", b.patterns, s.Patterns)
	need(s.Trajectory >= b.weeks, "outcomes in %d different weeks (it has %d)", b.weeks, s.Trajectory)
	need(f.SuccessRate != nil && *f.SuccessRate >= b.successRate, "a success rate of at least %g (it has %s)", b.successRate, text(f.SuccessRate))
	need(f.Calibration != nil && *f.Calibration <= b.calibration, "a Brier score of at most %g (it has %s)", b.calibration, text(f.Calibration))
	need(s.ConflictQuality >= b.syntheses, "%d outcomes of its syntheses (it has %d)", b.syntheses, s.ConflictQuality)
	need(f.ConflictQuality == nil || *f.ConflictQuality >= b.conflictQuality, "a conflict quality of at least %g (it has %s)", b.conflictQuality, text(f.ConflictQuality))
	need(f.Trend != declining, "a trend that is not declining")
	return missing
}

func text(figure *float64) string {
	if figure == nil {
		return "none"
	}
	return fmt.Sprint(*figure)
}
