package pattern

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

const (
	reportersToEmerge = 3
	// maxContextBytes keeps the contexts of twenty patterns within the limit of one.
	maxContextBytes = 32 << 10
)

// pair follows two patterns by different authors. Any combination has such a
// pair, so following pairs finds it even where each reporter used further patterns.
type pair struct {
	IDs       [2]string   `json:"ids"`
	Successes []testimony `json:"successes,omitempty"` // one for each reporter
	Emerged   bool        `json:"emerged,omitempty"`
}

type testimony struct {
	Reporter string   `json:"reporter"`
	IDs      []string `json:"ids"`
}

func (p pair) key() string { return p.IDs[0] + "/" + p.IDs[1] }

// stalePairs has the id of each deleted pattern that is still the second of some pair.
var stalePairs = table.NewStepper("pattern.pair.stale", removePairs)

func removePairs(tx *op.Tx, second string) (more bool) {
	budget := table.NewBudget(tx)
	for _, key := range bySecond.Entries(tx, table.Only(second)) {
		if !budget.Spend() {
			return true
		}
		pairs.Delete(tx, key)
	}
	return false
}

func pairsAmong(sorted []Pattern) (found []pair) {
	for i, a := range sorted {
		for _, b := range sorted[i+1:] {
			if a.DiscoveredBy != b.DiscoveredBy {
				found = append(found, pair{IDs: [2]string{a.ID, b.ID}})
			}
		}
	}
	return found
}

// witness notes that patterns, sorted by id, were used together, and returns the combinations that it staged.
func witness(tx *op.Tx, used []Pattern, in outcomeInput) (staged []string) {
	staged = []string{}
	// A combination is not combined again, or each would breed more.
	used = slices.DeleteFunc(used, func(p Pattern) bool { return p.Emergent || p.Status != Active })
	now := testimony{Reporter: tx.Caller.Name}
	for _, p := range used {
		now.IDs = append(now.IDs, p.ID)
		stalePairs.Finish(tx, p.ID) // of an earlier pattern with this id
	}

	for _, p := range pairsAmong(used) {
		if known, ok := pairs.GetUnchecked(tx, p.key()); ok {
			p = known
		}
		if p.Emerged {
			continue
		}
		p.Successes = slices.DeleteFunc(p.Successes, func(t testimony) bool { return tx.Caller.SameAuthor(t.Reporter) })
		if in.Success {
			p.Successes = append(p.Successes, now)
		}
		switch len(p.Successes) {
		case 0:
			pairs.Delete(tx, p.key())
		case reportersToEmerge:
			staged = append(staged, emerge(tx, usedByAll(used, p.Successes), p))
		default:
			pairs.Put(tx, p.key(), p)
		}
	}
	return staged
}

func usedByAll(used []Pattern, successes []testimony) []Pattern {
	return slices.DeleteFunc(slices.Clone(used), func(p Pattern) bool {
		return slices.ContainsFunc(successes, func(t testimony) bool { return !slices.Contains(t.IDs, p.ID) })
	})
}

func emerge(tx *op.Tx, parts []Pattern, proven pair) (id string) {
	for _, p := range pairsAmong(parts) {
		p.Emerged = true
		pairs.Put(tx, p.key(), p)
	}
	d := combination(tx, parts, proven.Successes)
	// It says who succeeded with what, so it is about whomever those outcomes are about.
	for _, t := range proven.Successes {
		for _, o := range reportsOf(tx, proven.IDs[0], t.Reporter) {
			if slices.Contains(o.UsedWith, proven.IDs[1]) {
				d.About = d.And(o.About)
			}
		}
	}
	p := d.pattern(tx)
	p.Emergent = true
	return stageNew(tx, p, derivedTTL).ID
}

type emergentContext struct {
	Patterns map[string]json.RawMessage `json:"patterns"` // where each part applies
	Outcomes map[string]string          `json:"outcomes"` // each reporter's note
}

func combination(tx *op.Tx, parts []Pattern, successes []testimony) Derived {
	d := Derived{Content: Content{Type: "combination", Confidence: Record{Successes: len(successes)}.Score()}}
	context := emergentContext{map[string]json.RawMessage{}, map[string]string{}}
	var names, reporters []string
	for _, p := range parts {
		names, d.Sources = append(names, p.Name), append(d.Sources, p.ID)
		d.Description += fmt.Sprintf("- %s (%s, by %s)\n", p.Name, p.ID, p.DiscoveredBy)
		d.Contributors, d.About = distinct(d.Contributors, p.Contributors), d.And(p.About)
		d.Interests, d.Tags = distinct(d.Interests, p.Interests), distinct(d.Tags, p.Tags)
		if p.Context != nil && len(p.Context) <= maxContextBytes {
			context.Patterns[p.ID] = p.Context
		}
	}
	for _, t := range successes {
		reporters = append(reporters, t.Reporter)
		for _, o := range outcomes.Scan(tx, table.Prefix(parts[0].ID+"/"+t.Reporter+"/")) {
			if o.Success && o.Note != "" && slices.Contains(o.UsedWith, parts[1].ID) {
				context.Outcomes[t.Reporter], d.About = o.Note, d.And(o.About)
			}
		}
	}

	d.Name = fmt.Sprintf("%.250s", strings.Join(names, " + "))
	d.Description = "Use these together:\n" + d.Description
	d.Reasoning = fmt.Sprintf("%s succeeded together in outcomes reported by %s.", strings.Join(d.Sources, ", "), strings.Join(reporters, ", "))
	d.Interests, d.Tags = d.Interests[:min(len(d.Interests), op.MaxListItems)], d.Tags[:min(len(d.Tags), op.MaxListItems)]
	d.Context, _ = json.Marshal(context) // the parts came from JSON
	d.Origin, _ = json.Marshal(map[string]any{"source": "emergence", "reporters": reporters})
	return d
}

// forgetTestimony takes an outcome that is gone out of the pairs that it spoke for.
func forgetTestimony(tx *op.Tx, o Outcome) {
	for _, other := range o.UsedWith {
		key := pair{IDs: [2]string{min(o.Pattern, other), max(o.Pattern, other)}}.key()
		if p, found := pairs.GetUnchecked(tx, key); found {
			p.Successes = slices.DeleteFunc(p.Successes, func(t testimony) bool { return t.Reporter == o.Reporter })
			pairs.Put(tx, key, p)
		}
	}
}
