package pattern

import (
	"cmp"
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// Record is how a pattern has fared: the latest outcome from each reporter whom it does not credit.
//
// A count that moved with a tagged outcome would tell that the pattern was tried on someone, and how that went.
// So each pattern has two records: that of all its outcomes, for those who may read about everyone, and that of the untagged ones.
type Record struct {
	Successes int `json:"successes"`
	Failures  int `json:"failures"`
}

// Score estimates the chance of success by Laplace's rule, so it is a half with no outcomes.
func (r Record) Score() float64 {
	return float64(r.Successes+1) / float64(r.Successes+r.Failures+2)
}

func (r Record) plus(other Record) Record {
	return Record{r.Successes + other.Successes, r.Failures + other.Failures}
}

func (r Record) minus(other Record) Record {
	return Record{r.Successes - other.Successes, r.Failures - other.Failures}
}

func (r Record) with(o storedOutcome) Record {
	switch {
	case !o.Counts:
	case o.Success:
		r.Successes++
	default:
		r.Failures++
	}
	return r
}

// recordOf returns a pattern's record, with or without its tagged outcomes.
func recordOf(tx *op.Tx, id string, withTagged bool) Record {
	record, _ := records.GetUnchecked(tx, id)
	if withTagged {
		difference, _ := taggedRecords.GetUnchecked(tx, id)
		record = record.plus(difference)
	}
	return record
}

// latest is one reporter's last outcome, and their last untagged one. One that is zero does not count.
type latest struct{ all, untagged storedOutcome }

func latestOutcomes(reports []storedOutcome) map[string]latest {
	byReporter := map[string]latest{}
	for _, o := range reports {
		l := byReporter[o.Reporter]
		if o.Number > l.all.Number {
			l.all = o
		}
		if o.Number > l.untagged.Number && !o.tagged() {
			l.untagged = o
		}
		byReporter[o.Reporter] = l
	}
	return byReporter
}

// tally returns what outcomes add to records and to taggedRecords.
func tally(reports []storedOutcome) (untagged, difference Record) {
	var all Record
	for _, l := range latestOutcomes(reports) {
		all, untagged = all.with(l.all), untagged.with(l.untagged)
	}
	return untagged, all.minus(untagged)
}

// reportsOf returns what one reporter has said of each author's work on a pattern.
func reportsOf(tx *op.Tx, id, reporter string) []storedOutcome {
	return outcomesUnder(tx, id+"/"+reporter+"/")
}

func outcomesUnder(tx *op.Tx, prefix string) (all []storedOutcome) {
	for _, o := range outcomes.ScanUnchecked(tx, table.Prefix(prefix)) {
		all = append(all, o)
	}
	return all
}

// recount follows the change of one outcome.
// When a reporter's latest is erased, what they said of an earlier author's work counts in its place.
func recount(tx *op.Tx, was, now *storedOutcome) {
	o := cmp.Or(now, was)
	others := slices.DeleteFunc(reportsOf(tx, o.Pattern, o.Reporter), func(other storedOutcome) bool { return other.key() == o.key() })
	tallyWith := func(one *storedOutcome) (untagged, difference Record) {
		return tally(append(others, *cmp.Or(one, &storedOutcome{})))
	}
	oldUntagged, oldDifference := tallyWith(was)
	untagged, difference := tallyWith(now)
	// Each write is announced, so the record that everyone sees is not written for a tagged outcome alone.
	if was != nil && !was.tagged() || now != nil && !now.tagged() {
		addTo(tx, records, o.Pattern, untagged.minus(oldUntagged))
	}
	if difference != oldDifference {
		addTo(tx, taggedRecords, o.Pattern, difference.minus(oldDifference))
	}
}

func addTo(tx *op.Tx, t table.Table[Record], id string, change Record) {
	record, _ := t.GetUnchecked(tx, id)
	t.Put(tx, id, record.plus(change))
}

// CountAgain stores a pattern's records from its outcomes. It is for a migration.
func CountAgain(tx *op.Tx, id string) {
	untagged, difference := tally(outcomesUnder(tx, id+"/"))
	store := func(ref table.Ref, record Record) {
		table.Adopt(tx, ref, op.Never, func(value any) error { *value.(*Record) = record; return nil })
	}
	if store(records.Ref(id), untagged); difference != (Record{}) {
		store(taggedRecords.Ref(id), difference)
	}
}
