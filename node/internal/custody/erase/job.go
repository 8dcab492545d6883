package erase

import (
	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/custody/reseal"
	"folkmoot/node/internal/custody/selector"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// The stages of an erasure, in order.
const (
	stageRemoving  = "removing"  // its records, which are hidden meanwhile
	stageRedacting = "redacting" // the audit trail, whose readers see it redacted meanwhile
	stageSweeping  = "sweeping"  // waiting for what expiry and earlier deletions have yet to clear away
	stageResealing = "resealing"
)

// sweeps is how often a job waits for the work then in hand, since some begins more: a flushed key's elements go after the key.
const sweeps = 3

// job is the work of one erasure, or of all that a restore repeats, up to the resealing.
type job struct {
	IDs      []string `json:"ids"`
	Stage    string   `json:"stage"`
	AtMillis int64    `json:"at_millis"` // by the wall clock, as audit records are

	Emptied int `json:"emptied"` // of its labels

	Looked   uint64 `json:"looked"` // at the trail, up to here
	TrailEnd uint64 `json:"trail_end"`
	Redacted int    `json:"redacted"`

	Sweeps  int        `json:"sweeps"`
	SweepBy op.Instant `json:"sweep_by"`
}

// removal is what a job has to remove, and what it must leave.
type removal struct {
	table.Erasure
	Kept selector.Set `json:"kept,omitempty"`
}

// All are by the job's number.
var (
	jobs     = table.New[job]("erasure.job")
	jobMarks = table.New[marks]("erasure.marks")
	// removals has a job's labels in the clear, for as long as the label index has them anyway.
	removals = table.New[removal]("erasure.removal")

	working = table.NewStepper("erasure.work", work)
)

const jobNumbers = table.Counter("erasure.job")

// begin removes what one step can, which for most erasures is all, and hides the rest.
func begin(tx *op.Tx, ids []string, p *selector.Plan, m marks) {
	gone := removal{p.Erasure, p.Kept}
	key := table.Sortable(jobNumbers.Next(tx))
	j := job{IDs: ids, Stage: stageRemoving, AtMillis: tx.Time().UnixMilli()}
	// Removals take turns, since a table's unfinished work is for one of them.
	if removals.Count(tx, table.All) == 0 && j.remove(tx, gone) {
		j.enter(tx, stageRedacting)
	} else {
		removals.Put(tx, key, gone)
		restrict(tx)
	}
	jobs.Put(tx, key, j)
	jobMarks.Put(tx, key, m)
	tx.Emit(op.ErasedTopic, nil)
	working.Set(tx, "", tx.Now())
}

func restrict(tx *op.Tx) {
	var labels []op.Label
	for _, gone := range removals.Scan(tx, table.All) {
		labels = append(labels, gone.Selection...)
	}
	f := table.Restricted(tx)
	f.Erasing = op.Select(labels...)
	table.Restrict(tx, f)
}

// work takes one step of the oldest job. Removing comes before all else, since it holds up others' writes.
func work(tx *op.Tx, _ string) (more bool) {
	for key, gone := range removals.Scan(tx, table.All) {
		j, _ := jobs.Get(tx, key)
		if j.remove(tx, gone) {
			removals.Delete(tx, key)
			restrict(tx)
			j.enter(tx, stageRedacting)
		}
		jobs.Put(tx, key, j)
		tx.Emit(op.ErasedTopic, nil)
		return true
	}
	for key, j := range jobs.Scan(tx, table.All) {
		if j.Stage == stageRedacting {
			j.redact(tx, key)
		}
		if j.Stage == stageSweeping && j.swept(tx) && table.PruneVectors(tx) {
			j.reseal(tx)
			jobs.Delete(tx, key)
			jobMarks.Delete(tx, key)
		} else {
			jobs.Put(tx, key, j)
		}
		break
	}
	return jobs.Count(tx, table.All) > 0
}

// remove takes one step, and reports whether no record is left but those to keep.
func (j *job) remove(tx *op.Tx, gone removal) bool {
	budget := table.NewBudget(tx)
	for j.Emptied < len(gone.Selection) {
		found := false
		for ref := range gone.Reached(tx, gone.Selection[j.Emptied]) {
			if gone.Kept.Has(ref) {
				if ref.Keep(tx, gone.Erasure) && !budget.Spend() {
					return false
				}
				continue
			}
			if found = true; !budget.Spend() {
				return false
			}
			ref.Erase(tx, gone.Erasure)
		}
		if !found {
			j.Emptied++
		}
	}
	return true
}

func (j *job) redact(tx *op.Tx, key string) {
	if j.TrailEnd == 0 { // not sooner, or it would miss the records of the batch that began the job
		j.TrailEnd = audit.Length(tx)
	}
	m, _ := jobMarks.Get(tx, key)
	matcher := newMatcher(tx)
	matcher.add(m, j.AtMillis)
	looked, count := audit.Redact(tx, j.Looked, j.TrailEnd, matcher.redaction())
	if j.Looked, j.Redacted = looked, j.Redacted+count; j.Looked >= j.TrailEnd {
		j.SweepBy = tx.Now()
		j.enter(tx, stageSweeping)
	}
}

func (j *job) swept(tx *op.Tx) bool {
	for ; j.Sweeps < sweeps && table.Swept(tx, j.SweepBy); j.Sweeps++ {
		j.SweepBy = tx.Now()
	}
	return j.Sweeps == sweeps
}

func (j *job) reseal(tx *op.Tx) {
	round := reseal.Request(tx)
	j.amend(tx, func(e *erasure) {
		e.Stage, e.Round = stageResealing, round
		resealing.Put(tx, roundKey(round)+e.ID, e.ID)
	})
}

func (j *job) enter(tx *op.Tx, stage string) {
	j.Stage = stage
	j.amend(tx, func(e *erasure) { e.Stage, e.AuditRecords = stage, j.Redacted })
}

func (j *job) amend(tx *op.Tx, change func(*erasure)) {
	for _, id := range j.IDs {
		e, _ := erasures.Get(tx, id)
		change(&e)
		erasures.Put(tx, id, e)
	}
}
