package demo

import (
	"context"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

type gate struct {
	Gate, State, Decider string
	DecidedBy            string `json:"decided_by"`
}

func (r run) review() fields { return fields{"run": r.ID, "gate": "review"} }

func (w *week) showQueue(ctx context.Context) error {
	var queue op.List[table.QueueItem]
	if err := w.founder.call(ctx, "queue.list", fields{}, &queue); err != nil {
		return err
	}
	for _, item := range queue.Items {
		w.out.step(w.founder, "queue.list", "%s %s from %s: %s", item.Kind, item.ID, item.From, item.Title)
	}
	return nil
}

func (w *week) decide(ctx context.Context) error {
	w.out.heading("A person decides")
	if err := w.showQueue(ctx); err != nil {
		return err
	}
	p := &w.proposal
	if err := w.founder.write(ctx, "proposal.approve", fields{"id": p.ID, "reason": "Referrals can wait a month."}, p); err != nil {
		return err
	}
	w.out.step(w.founder, "proposal.approve", "%s is %s", p.ID, p.State)
	if err := w.weekly.call(ctx, "proposal.show", fields{"id": p.ID, "wait": patience.String()}, p); err != nil {
		return err
	}
	w.out.step(w.weekly, "proposal.show", "%s is %s by %s: %s", p.ID, p.State, p.DecidedBy, p.Answer)
	w.out.end()
	return nil
}

func (w *week) finish(ctx context.Context) error {
	w.out.heading("The review writes what it owes, and cannot finish until its gate is passed")
	for _, id := range w.flagIDs() {
		var f flag
		if err := w.weekly.write(ctx, "flag.ack", fields{"id": id, "answer": "Taken up in " + w.proposal.ID}, &f); err != nil {
			return err
		}
		w.out.step(w.weekly, "flag.ack", "%s is %s", f.ID, f.State)
	}
	for _, owed := range []fields{
		{"path": "plan/week/focus.md", "content": "Reproduce the lost edits, then fix them.\n"},
		{"path": "plan/week/log.md", "content": "Sync takes the place of referrals: " + w.proposal.ID + ".\n"},
	} {
		var v version
		if err := w.weekly.write(ctx, "doc.write", owed, &v); err != nil {
			return err
		}
		w.out.step(w.weekly, "doc.write", "%s, version %d, in %s", v.Path, v.Version, v.Run)
	}
	if err := w.showRefusal(ctx, w.weekly, "run.finish", fields{"id": w.run.ID}, op.KindPrecondition); err != nil {
		return err
	}

	var g gate
	if err := w.weekly.write(ctx, "gate.request", w.run.review(), &g); err != nil {
		return err
	}
	w.out.step(w.weekly, "gate.request", "%s is %s, for %s to decide", g.Gate, g.State, g.Decider)
	if err := w.showQueue(ctx); err != nil {
		return err
	}
	if err := w.founder.write(ctx, "gate.approve", w.run.review(), &g); err != nil {
		return err
	}
	w.out.step(w.founder, "gate.approve", "%s is %s", g.Gate, g.State)
	if err := w.weekly.write(ctx, "run.finish", fields{"id": w.run.ID}, &w.run); err != nil {
		return err
	}
	w.out.step(w.weekly, "run.finish", "%s of %s is %s", w.run.ID, w.run.Role, w.run.State)
	w.out.end()
	return nil
}
