package pattern

import (
	"fmt"
	"iter"
	"math"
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

func (r *Record) count(o Outcome, times int) {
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

// Labels implements op.Labelled.
func (o Outcome) Labels() []op.Label {
	return o.With(op.PatternLabel(o.Pattern), op.AuthorLabel(o.Reporter), op.AuthorLabel(o.Author))
}

func (o Outcome) key() string { return o.Pattern + "/" + o.Reporter + "/" + o.Author }

// authorKey puts an author's latest outcomes first.
func (o Outcome) authorKey() string {
	return fmt.Sprintf("%s/%016x/%s", o.Author, math.MaxUint64-o.Number, o.Pattern)
}

var (
	// records is apart from patterns, so that an outcome does not rewrite a large pattern.
	records        = table.New[Record]("pattern.record")
	outcomes       = table.New[Outcome]("pattern.outcome")
	byAuthor       = table.New[string]("pattern.outcome.author") // the keys of those that count
	outcomeNumbers = table.Counter("pattern.outcome")
)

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
		keepOutcome(tx, o)
		if o.Counts {
			byAuthor.Put(tx, o.authorKey(), o.key())
			out.Counted = append(out.Counted, p.ID)
		} else {
			out.NotCounted = append(out.NotCounted, p.ID)
		}
	}
	out.Emergent = witness(tx, used, in)
	return out, nil
}

// keepOutcome stores its reporter's latest outcome on the pattern.
func keepOutcome(tx *op.Tx, o Outcome) {
	if replaced, ok := outcomes.Look(tx, o.key()); ok && replaced.Number != o.Number {
		byAuthor.Delete(tx, replaced.authorKey())
	}
	record, _ := records.Get(tx, o.Pattern)
	record.count(latestOutcome(tx, o.Pattern, o.Reporter), -1)
	record.count(o, 1)
	records.Put(tx, o.Pattern, record)
	outcomes.Put(tx, o.key(), o)
}

// latestOutcome returns one that does not count if the reporter has made none.
func latestOutcome(tx *op.Tx, id, reporter string) (latest Outcome) {
	for _, o := range outcomes.Scan(tx, table.Prefix(id+"/"+reporter+"/")) {
		if o.Number > latest.Number {
			latest = o
		}
	}
	return latest
}

// discountOutcome takes a reporter out of the record of a pattern that has come to credit them.
// What they said of an earlier author's work stays in that author's trust.
func discountOutcome(tx *op.Tx, id, reporter string) {
	if o := latestOutcome(tx, id, reporter); o.Counts {
		o.Counts = false
		keepOutcome(tx, o)
	}
}

func forgetOutcomes(tx *op.Tx, id string) {
	for key, o := range outcomes.Scan(tx, table.Prefix(id+"/")) {
		byAuthor.Delete(tx, o.authorKey())
		outcomes.Delete(tx, key)
	}
	records.Delete(tx, id)
}

// OutcomesOf yields the outcomes that count on an author's work, latest first.
func OutcomesOf(tx *op.Tx, author string) iter.Seq[Outcome] {
	return func(yield func(Outcome) bool) {
		for _, o := range outcomes.Follow(tx, byAuthor.Scan(tx, table.Prefix(author+"/"))) {
			if !yield(o) {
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
			for key := range byAuthor.Keys(tx, table.Span{From: table.Prefix(after + "/").To}) {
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
	return op.Collect(tx, in.Page, outcomes.Scan(tx, table.Prefix(p.ID+"/").After(in.After)), nil), nil
})
