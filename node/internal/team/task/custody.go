package task

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// worker returns the one whose attempt is the task's latest. It can finish that attempt and read
// it even if its grant has ended, but it sees nothing of what is done afterwards.
func (t task) worker() []string {
	switch {
	case t.State == running:
		return []string{t.Holder}
	case t.State == completed:
		return []string{t.CompletedBy}
	case t.State != cancelled && t.LastFailure != nil && t.UpdatedAt.Before(t.LastFailure.At):
		return []string{t.LastFailure.By}
	}
	return nil
}

// losesWords reports whether a write edits the task, replaces its last failure, or starts the count of attempts again.
func losesWords(was, now task) bool {
	before, after := was.LastFailure, now.LastFailure
	replaced := before != nil && (after == nil || before.By != after.By || before.Reason != after.Reason || !before.At.Equal(after.At))
	edited := was.Description != now.Description || was.Priority != now.Priority || was.Assignee != now.Assignee ||
		!slices.Equal(was.DependsOn, now.DependsOn)
	return edited || replaced || now.Attempts < was.Attempts
}

// workers are those, besides its author, whose words a task holds, and its assignee.
func (t task) workers() (labels []op.Label) {
	for _, name := range [...]string{t.CompletedBy, t.DescribedBy, t.Assignee} {
		if name != "" {
			labels = append(labels, op.AuthorLabel(name))
		}
	}
	for _, s := range []*setback{t.LastFailure, t.Cancelled} {
		if s != nil {
			labels = append(labels, op.AuthorLabel(s.By))
		}
	}
	return labels
}

func (t task) goesIn(e table.Erasure) bool { return e.Covers(t.With(op.AuthorLabel(t.AddedBy))...) }

// othersDependants lists the tasks of other people, and the untagged ones, that erasing this one would cancel.
func othersDependants(tx *op.Tx, _ string, t task, e table.Erasure) (shares []table.Share) {
	if t.State.final() || !t.goesIn(e) {
		return nil
	}
	for ended, seen := []string{t.ID}, map[string]bool{}; len(ended) > 0; ended = ended[1:] {
		for _, id := range dependants.Entries(tx, table.Only(ended[0])) {
			labels := tasks.Ref(id).Labels(tx)
			if seen[id] || e.Covers(labels...) {
				continue
			}
			ended, seen[id] = append(ended, id), true
			if others := e.Others(labels...); len(others) > 0 || e.OfSubject() {
				why := "it waits for a task that is erased, so it would be cancelled"
				shares = append(shares, table.Share{Kind: "tasks", ID: id, Subjects: others, Why: why})
			}
		}
	}
	return shares
}

// releaseDependants takes one step in letting a task's dependants go on without it, and reports whether there are more.
func releaseDependants(tx *op.Tx, id string) (more bool) {
	budget := table.NewBudget(tx)
	for _, t := range dependants.Find(tx, id, "") {
		if !budget.Spend() {
			return true
		}
		t.stopWaiting(tx, id)
	}
	return false
}

// mend keeps another's task, less what an erased agent said in working on it.
// A task that goes cancels its dependants, unless the steward chose to keep what is another's.
func mend(tx *op.Tx, _ string, t task, gone table.Erasure) bool {
	if t.goesIn(gone) {
		return gone.Keep && !t.State.final() && releaseDependants(tx, t.ID)
	}
	erased := func(name string) bool { return name != "" && gone.Covers(op.AuthorLabel(name)) }
	if erased(t.CompletedBy) {
		t.CompletedBy, t.Result = op.Erased, nil
	}
	if erased(t.DescribedBy) {
		t.DescribedBy, t.Description = op.Erased, ""
	}
	if erased(t.Assignee) {
		t.Assignee = ""
	}
	t.Lapses = slices.DeleteFunc(t.Lapses, func(l lapse) bool { return erased(l.Holder) })
	for _, s := range []*setback{t.LastFailure, t.Cancelled} {
		if s != nil && erased(s.By) {
			s.By, s.Reason = op.Erased, ""
		}
	}
	tasks.Update(tx, t.ID, t)
	return true
}

func init() {
	table.ExportAs(tasks, table.Form[task]{
		Key:    func(t task) string { return t.ID },
		Labels: func(t task) []op.Label { return tasks.Labels(t) },
		Get: func(tx *op.Tx, id string) (task, bool) {
			t, found := tasks.Get(tx, id)
			t.Context, _ = contexts.Get(tx, id)
			return t, found
		},
		Put: restore,
	})
}

// restore makes a task that was running pending. It also passes on the end of
// a task whose dependants had yet to hear of it, whichever of them comes first.
func restore(tx *op.Tx, id string, t task, expires op.Instant) error {
	if !slices.Contains(states, t.State) {
		return op.Invalid("its state is not one that a task can have")
	}
	if new(op.Name).UnmarshalText([]byte(t.Assignee)) != nil {
		return op.Invalid("its assignee is not a name")
	}
	if t.End(); t.State == running {
		t.State = pending
	}
	create(tx, t, expires)
	for _, other := range append(t.WaitingFor, id) {
		if outcome := stateByID(tx, other); outcome.final() && dependants.Count(tx, table.Only(other)) > 0 {
			passOnLater(tx, other, outcome)
		}
	}
	return nil
}
