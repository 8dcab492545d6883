package pattern

import (
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"strings"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

var keepers = []*op.Keeper{
	op.Keep(patterns, "patterns", op.Care[Pattern]{
		Remove: func(tx *op.Tx, id string, p Pattern) {
			remove(tx, p)
			records.Delete(tx, id)
		},
		Restore: restore,
		Mend:    rollBack,
		Takes: func(tx *op.Tx, id string, _ Pattern, gone op.Selection) []op.Label {
			if _, _, stays := lastUnaffected(tx, id, gone); stays {
				return nil
			}
			return []op.Label{op.PatternLabel(id)}
		},
	}),
	op.Keep(revisions, "pattern_versions", op.Care[Pattern]{
		Remove:  func(tx *op.Tx, _ string, p Pattern) { remove(tx, p) },
		Restore: restore,
	}),
	op.Keep(past, "pattern_versions", op.Care[Pattern]{}),
	op.Keep(outcomes, "outcomes", op.Care[Outcome]{Remove: removeOutcome, Restore: restoreOutcome}),
	op.Keep(pairs, "", op.Care[pair]{}),
	op.KeepUnlabelled(lastVersions, "", op.Unlabelled{
		Label: op.PatternLabel,
		Find: func(tx *op.Tx, l op.Label) iter.Seq[string] {
			return func(yield func(string) bool) {
				if id, ok := strings.CutPrefix(string(l), string(op.PatternLabel(""))); ok && lastVersions.Has(tx, id) {
					yield(id)
				}
			}
		},
	}),
}

// originLabels are those of what the server copied into a pattern: a Redis key, or the notes of reporters.
func (p Pattern) originLabels() (labels []op.Label) {
	var origin struct {
		Key       string    `json:"key"`
		Reporters []op.Name `json:"reporters"`
	}
	if p.Origin == nil || json.Unmarshal(p.Origin, &origin) != nil { // an imported one may be anything
		return nil
	}
	if origin.Key != "" {
		labels = append(labels, op.KeyLabel(origin.Key))
	}
	for _, name := range origin.Reporters[:min(len(origin.Reporters), reportersToEmerge)] {
		labels = append(labels, op.AuthorLabel(string(name)))
	}
	return labels
}

// lastUnaffected returns the latest superseded version that an erasure leaves alone.
func lastUnaffected(tx *op.Tx, id string, gone op.Selection) (key string, p Pattern, found bool) {
	if gone.Covers(op.PatternLabel(id)) {
		return "", p, false
	}
	for key := range past.KeysBackward(tx, table.Prefix(id+"/")) {
		if p, _ := past.Look(tx, key); p.Status == Superseded && !gone.Covers(p.Labels()...) {
			return key, p, true
		}
	}
	return "", p, false
}

// rollBack puts an earlier version in the place of one that is erased.
func rollBack(tx *op.Tx, id string, current Pattern, gone op.Selection) bool {
	key, earlier, found := lastUnaffected(tx, id, gone)
	if found {
		past.Delete(tx, key)
		earlier.Status, earlier.OwnedBy = current.Status, current.OwnedBy
		store(tx, earlier, op.Never)
	}
	return found
}

func restore(tx *op.Tx, id string, p Pattern, expires op.Instant) {
	if number, err := strconv.ParseUint(strings.TrimPrefix(id, "pat_"), 10, 32); err == nil && !p.home().Has(tx, id) {
		numbers.SkipTo(tx, number)
	}
	store(tx, p, expires)
}

// removeOutcome lets what the reporter said of an earlier author's work count in its place.
func removeOutcome(tx *op.Tx, key string, o Outcome) {
	record, counted := records.Look(tx, o.Pattern)
	record.count(latestOutcome(tx, o.Pattern, o.Reporter), -1)
	outcomes.Delete(tx, key)
	byAuthor.Delete(tx, o.authorKey())
	if record.count(latestOutcome(tx, o.Pattern, o.Reporter), 1); counted {
		records.Put(tx, o.Pattern, record)
	}
	for _, other := range o.UsedWith {
		key := pair{IDs: [2]string{min(o.Pattern, other), max(o.Pattern, other)}}.key()
		if p, found := pairs.Look(tx, key); found {
			p.Successes = slices.DeleteFunc(p.Successes, func(t testimony) bool { return t.Reporter == o.Reporter })
			pairs.Put(tx, key, p)
		}
	}
}

func restoreOutcome(tx *op.Tx, key string, o Outcome, _ op.Instant) {
	outcomeNumbers.SkipTo(tx, o.Number)
	record, _ := records.Look(tx, o.Pattern)
	record.count(latestOutcome(tx, o.Pattern, o.Reporter), -1)
	outcomes.Put(tx, key, o)
	record.count(latestOutcome(tx, o.Pattern, o.Reporter), 1)
	records.Put(tx, o.Pattern, record)
	if o.Counts {
		byAuthor.Put(tx, o.authorKey(), key)
	}
}
