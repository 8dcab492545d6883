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

func (o Outcome) tagged() bool { return len(o.Subjects) > 0 }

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
		if o.tagged() { // It names the pattern, so it is not one person's alone if that is about another.
			o.About = o.And(p.About)
		}
		outcomes.Put(tx, o.key(), storedOutcome{Outcome: o, InTrust: o.Counts})
		if o.Counts {
			out.Counted = append(out.Counted, p.ID)
		} else {
			out.NotCounted = append(out.NotCounted, p.ID)
		}
	}
	out.Emergent = Nameable(tx, witness(tx, used, in))
	return out, nil
}

// outcomeChanged keeps a pattern's record and its pairs in step with its outcomes.
func outcomeChanged(tx *op.Tx, was, now *storedOutcome) {
	if !patterns.Has(tx, cmp.Or(now, was).Pattern) {
		return
	}
	recount(tx, was, now)
	// A combination takes its subjects from the outcomes that it rests on, so a tagged one speaks only while it is there.
	if now == nil || was != nil && was.tagged() && was.Number != now.Number {
		forgetTestimony(tx, was.Outcome)
	}
}

// discountOutcome takes a reporter out of the record of a pattern that has come to credit them.
// What they said of an earlier author's work stays in that author's trust.
func discountOutcome(tx *op.Tx, id, reporter string) {
	latest := latestOutcomes(reportsOf(tx, id, reporter))[reporter]
	for _, o := range []storedOutcome{latest.untagged, latest.all} {
		if o.Counts {
			o.Counts = false
			outcomes.Put(tx, o.key(), o)
		}
	}
}

// OutcomesOf yields the outcomes that count on an author's work, latest first, if the caller may read them and their patterns.
// They are for figures, which name nobody, so the call does not inherit their subjects.
func OutcomesOf(tx *op.Tx, author string) iter.Seq[Outcome] {
	return func(yield func(Outcome) bool) {
		for _, key := range byAuthor.Entries(tx, table.Prefix(author+"/")) {
			if id, _, _ := strings.Cut(key, "/"); !MayRead(tx, id) || !outcomes.MayRead(tx, key) {
				continue
			}
			if o, _ := outcomes.GetUnchecked(tx, key); !yield(o.Outcome) {
				return
			}
		}
	}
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
	return op.CollectAs(tx, in.Page, all, func(o storedOutcome) (Outcome, bool) {
		o.UsedWith = Nameable(tx, o.UsedWith)
		return o.Outcome, true
	}), nil
})
