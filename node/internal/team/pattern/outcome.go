package pattern

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
	"folkmoot/tiers"
)

// Record is how a pattern has fared: the latest outcome from each reporter whom it does not credit.
type Record struct {
	Successes int `json:"successes"`
	Failures  int `json:"failures"`
}

// Score estimates the chance of success by Laplace's rule, so it is a half with no outcomes.
func (r Record) Score() float64 {
	return float64(r.Successes+1) / float64(r.Successes+r.Failures+2)
}

// count adds whichever of one reporter's two outcomes is the later. The first may be nil.
func (r *Record) count(changed *storedOutcome, o storedOutcome, times int) {
	if changed != nil && changed.Number > o.Number {
		o = *changed
	}
	switch {
	case !o.Counts:
	case o.Success:
		r.Successes += times
	default:
		r.Failures += times
	}
}

// Outcome is what one reporter last said of one author's work on a pattern.
type Outcome struct {
	Pattern    string    `json:"pattern"`
	Version    int       `json:"version"`
	Reporter   string    `json:"reporter"`
	Success    bool      `json:"success"`
	Counts     bool      `json:"counts"` // in the record, which it does not if the pattern credits the reporter
	Note       string    `json:"note,omitempty"`
	UsedWith   []string  `json:"used_with,omitempty"`
	At         time.Time `json:"at"`
	Author     string    `json:"author"`     // of that version
	Confidence float64   `json:"confidence"` // that the author stated
	Synthesis  bool      `json:"synthesis,omitempty"`
	Number     uint64    `json:"number"` // later outcomes have higher ones
	op.About
}

func (o Outcome) key() string { return o.Pattern + "/" + o.Reporter + "/" + o.Author }

// storedOutcome is an outcome as it is stored and exported.
type storedOutcome struct {
	Outcome
	// InTrust says that it counts in its author's trust, which it may still do after it has left the pattern's record.
	InTrust bool `json:"in_trust"`
}

var outcomeOp = op.Write(op.Spec{
	Name: "pattern.outcome",
	Help: "Report that library patterns were used together, and how that went. It replaces your earlier report on each.",
	Tier: tiers.Contributor, Resource: "pattern",
}, report)

type outcomeInput struct {
	IDs     []string `json:"ids" items:"20" help:"the patterns that were used"`
	Success bool     `json:"success" help:"whether it worked"`
	Note    string   `json:"note,omitempty" max:"4096" help:"where they were used, and what happened"`
	op.About
}

type reported struct {
	Counted    []string `json:"counted"`
	NotCounted []string `json:"not_counted" help:"your own work"`
	Emergent   []string `json:"emergent" help:"the combinations that this outcome has staged"`
}

func report(tx *op.Tx, in outcomeInput) (reported, error) {
	ids := distinct(in.IDs)
	if len(ids) == 0 {
		return reported{}, op.Invalid("ids is empty; name the patterns that were used")
	}
	slices.Sort(ids)
	tx.Trace.Resources = nil
	used := make([]Pattern, len(ids))
	for i, id := range ids {
		tx.Touch("pattern", id)
		var err error
		if used[i], err = findInLibrary(tx, id); err != nil {
			return reported{}, err
		}
	}

	out, number := reported{Counted: []string{}, NotCounted: []string{}}, outcomeNumbers.Next(tx)
	for i, p := range used {
		o := Outcome{
			Pattern: p.ID, Version: p.Version, Reporter: tx.Caller.Name, Success: in.Success, Counts: !p.credits(tx.Caller),
			Note: in.Note, UsedWith: slices.Concat(ids[:i], ids[i+1:]), At: tx.Time(), Number: number, About: in.About,
			Author: p.ChangedBy, Confidence: p.Confidence, Synthesis: p.Synthesis && p.ChangedBy == p.DiscoveredBy,
		}
		if len(o.Subjects) > 0 { // It names the pattern, so it is not one person's alone if that is about another.
			o.About = o.And(p.About)
		}
		outcomes.Put(tx, o.key(), storedOutcome{Outcome: o, InTrust: o.Counts})
		if o.Counts {
			out.Counted = append(out.Counted, p.ID)
		} else {
			out.NotCounted = append(out.NotCounted, p.ID)
		}
	}
	out.Emergent = witness(tx, used, in)
	return out, nil
}

// recount keeps a pattern's record in step with its outcomes. When a reporter's latest
// outcome is erased, what they said of an earlier author's work counts in its place.
func recount(tx *op.Tx, was, now *storedOutcome) {
	o := cmp.Or(now, was)
	if !patterns.Has(tx, o.Pattern) {
		return
	}
	other := latestOutcome(tx, o.Pattern, o.Reporter, o.key())
	record, _ := records.GetUnchecked(tx, o.Pattern)
	record.count(was, other, -1)
	record.count(now, other, 1)
	records.Put(tx, o.Pattern, record)
	if now == nil {
		forgetTestimony(tx, o.Outcome)
	}
}

// latestOutcome passes over the outcome under exceptKey. It returns one that does not count if the reporter has made no other.
func latestOutcome(tx *op.Tx, id, reporter, exceptKey string) (latest storedOutcome) {
	for key, o := range outcomes.ScanUnchecked(tx, table.Prefix(id+"/"+reporter+"/")) {
		if o.Number > latest.Number && key != exceptKey {
			latest = o
		}
	}
	return latest
}

// discountOutcome takes a reporter out of the record of a pattern that has come to credit them.
// What they said of an earlier author's work stays in that author's trust.
func discountOutcome(tx *op.Tx, id, reporter string) {
	if o := latestOutcome(tx, id, reporter, ""); o.Counts {
		o.Counts = false
		outcomes.Put(tx, o.key(), o)
	}
}

// OutcomesOfUnchecked yields the outcomes that count on an author's work, latest first, but for those being erased.
// They are for figures that must be the same whoever asks, and must not be shown.
func OutcomesOfUnchecked(tx *op.Tx, author string) iter.Seq[Outcome] {
	return func(yield func(Outcome) bool) {
		erasing := table.Erasing(tx)
		for _, key := range byAuthor.Entries(tx, table.Prefix(author+"/")) {
			o, _ := outcomes.GetUnchecked(tx, key)
			if (erasing == nil || !erasing.Covers(outcomes.Labels(o)...)) && !yield(o.Outcome) {
				return
			}
		}
	}
}

// MayReadOutcome reports whether the caller may read an outcome and its pattern.
func MayReadOutcome(tx *op.Tx, o Outcome) bool {
	return MayRead(tx, o.Pattern) && outcomes.MayRead(tx, o.key())
}

// Authors yields, after the one given, those who have outcomes that count.
func Authors(tx *op.Tx, after string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for more := true; more; {
			more = false
			for key := range byAuthor.Entries(tx, table.Span{From: table.Prefix(after + "/").To}) {
				after, _, _ = strings.Cut(key, "/")
				more = yield(after)
				break
			}
		}
	}
}

var outcomesOp = op.Read(op.Spec{
	Name: "pattern.outcomes",
	Help: "List what has been reported of a pattern, by reporter.",
	Tier: tiers.Observer, Resource: "pattern:id",
}, func(tx *op.Tx, in historyInput) (op.List[Outcome], error) {
	p, err := find(tx, in.ID)
	if err != nil {
		return op.List[Outcome]{}, err
	}
	all := outcomes.Scan(tx, table.Prefix(p.ID+"/").After(in.After))
	return op.CollectAs(tx, in.Page, all, func(o storedOutcome) (Outcome, bool) { return o.Outcome, true }), nil
})
