package task

import (
	"slices"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// workers are those, besides its author, whose words a task holds.
func (t task) workers() (labels []op.Label) {
	if t.CompletedBy != "" {
		labels = append(labels, op.AuthorLabel(t.CompletedBy))
	}
	for _, s := range []*setback{t.LastFailure, t.Cancelled} {
		if s != nil {
			labels = append(labels, op.AuthorLabel(s.By))
		}
	}
	return labels
}

// forgetWorker keeps another's task, less what an erased agent said in working on it.
func forgetWorker(tx *op.Tx, _ string, t task, gone op.Selection) bool {
	if gone.Covers(t.With(op.AuthorLabel(t.AddedBy))...) {
		return false
	}
	if t.CompletedBy != "" && gone.Covers(op.AuthorLabel(t.CompletedBy)) {
		t.CompletedBy, t.Result = op.Erased, nil
	}
	for _, s := range []*setback{t.LastFailure, t.Cancelled} {
		if s != nil && gone.Covers(op.AuthorLabel(s.By)) {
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
