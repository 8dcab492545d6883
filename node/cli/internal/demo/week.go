package demo

import (
	"context"
	"fmt"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/table"
)

// What the scripted planners say. The demo prints it only as the server gives it back.
const (
	monthlyGoals = "plan/month/goals.md"
	goalsPlanned = "# Goals for the month\n\n- [ ] Answer every ticket within a day\n- [ ] Launch the referral programme\n"
	goalsWanted  = "# Goals for the month\n\n- [ ] Answer every ticket within a day\n- [ ] Stop offline sync from losing edits\n"
	warning      = "Two customers lost edits after working offline. The month's goals do not cover it."
	argument     = "Lost edits cost more customers than referrals would bring."
)

// week is one playing of a week of planning, under the contract's template.
type week struct {
	*rig
	yearly, quarterly, monthly, weekly, adhoc, founder *actor

	run      run // the weekly review's
	proposal proposed
}

func weekStory(stage *rig) story {
	w := &week{rig: stage}
	return story{
		title: "one week of planning, under a contract", explore: "doc history " + monthlyGoals, redisCommand: "PROPOSAL.LIST",
		parts: []part{
			{&w.weekly, "weekly_review", "agent", "contributor", op.DoorRedis, "weekly"},
			{&w.adhoc, "between_reviews", "agent", "contributor", op.DoorRedis, "adhoc"},
			{&w.monthly, "monthly_review", "agent", "contributor", op.DoorHTTP, "monthly"},
			{&w.quarterly, "quarterly_review", "agent", "contributor", op.DoorHTTP, "quarterly"},
			{&w.yearly, "yearly_review", "agent", "contributor", op.DoorHTTP, "yearly"},
			{&w.founder, "founder", "human", "contributor", op.DoorHTTP, "director"},
		},
		scenes: []scene{w.planAhead, w.flag, w.begin, w.propose, w.decide, w.finish, w.explain},
	}
}

type flag struct{ ID, From, To, Text, State string }

type run struct {
	ID, Role, State string
	Inputs          []version
	Flags           []flag
}

type version struct {
	Path, Content, Run, Proposal, Reason string
	Version                              int
	UpdatedBy                            string `json:"updated_by"`
	ApprovedBy                           string `json:"approved_by"`
}

type proposed struct {
	ID, State, Decider, Diff, Answer string
	DecidedBy                        string `json:"decided_by"`
}

func (w *week) planAhead(ctx context.Context) {
	w.out.heading("Before the week: each review plans from the one above it")
	var applied version
	w.write(ctx, w.admin, "contract.apply", fields{"content": contracts.Template}, &applied)
	w.out.step(w.admin, "contract.apply", "version %d is in force", applied.Version)
	for _, plan := range []struct {
		who                 *actor
		role, path, content string
	}{
		{w.yearly, "yearly", "plan/year/objectives.md", "Double the number of paying teams.\n"},
		{w.quarterly, "quarterly", "plan/quarter/okrs.md", "Keep 95 of every 100 teams, and win 40 more.\n"},
		{w.monthly, "monthly", monthlyGoals, goalsPlanned},
	} {
		var r run
		var wrote version
		w.write(ctx, plan.who, "run.begin", fields{"role": plan.role}, &r)
		w.write(ctx, plan.who, "doc.write", fields{"path": plan.path, "content": plan.content}, &wrote)
		var g gate
		w.write(ctx, plan.who, "gate.request", r.review(), &g)
		w.write(ctx, w.founder, "gate.approve", r.review(), &g)
		w.write(ctx, plan.who, "run.finish", fields{"id": r.ID}, &r)
		w.out.step(plan.who, "run.finish", "%s of %s is %s: %s, %s by %s", r.ID, r.Role, r.State, wrote.Path, g.State, g.DecidedBy)
	}
	w.out.end()
}

func (w *week) flag(ctx context.Context) {
	w.out.heading("Between reviews: a session may not touch the goals, so it leaves a flag")
	w.showRefusal(ctx, w.adhoc, "goal.add", fields{"path": monthlyGoals, "text": "Fix offline sync"}, op.KindDenied)
	var f flag
	w.write(ctx, w.adhoc, "flag.raise", fields{"to": "weekly", "text": warning}, &f)
	w.out.step(w.adhoc, "flag.raise", "%s to %s is %s", f.ID, f.To, f.State)
	w.out.end()
}

func (w *week) begin(ctx context.Context) {
	w.out.heading("The weekly review begins, and is handed its input and the flag")
	w.write(ctx, w.weekly, "run.begin", fields{"role": "weekly"}, &w.run)
	for _, input := range w.run.Inputs {
		w.out.step(w.weekly, "run.begin", "%s is %s, with %s, version %d", w.run.ID, w.run.State, input.Path, input.Version)
	}
	for _, f := range w.run.Flags {
		w.out.step(w.weekly, "run.begin", "%s from %s: %s", f.ID, f.From, f.Text)
	}
	w.showGoals(ctx, w.weekly)
	w.out.end()
}

func (w *week) showGoals(ctx context.Context, who *actor) {
	var goals version
	w.read(ctx, who, "doc.read", fields{"path": monthlyGoals}, &goals)
	w.out.step(who, "doc.read", "%s, version %d", goals.Path, goals.Version)
	w.out.quote(goals.Content)
}

func (w *week) propose(ctx context.Context) {
	w.out.heading("It is refused a write to the monthly goals, and proposes the change")
	w.showRefusal(ctx, w.weekly, "doc.write", fields{"path": monthlyGoals, "content": goalsWanted}, op.KindDenied)
	p := &w.proposal
	w.write(ctx, w.weekly, "proposal.open", fields{"path": monthlyGoals, "content": goalsWanted, "reason": argument, "evidence": w.flagIDs()}, p)
	w.out.step(w.weekly, "proposal.open", "%s is %s, for %s to decide", p.ID, p.State, p.Decider)
	w.out.quote(p.Diff)
	w.showRefusal(ctx, w.weekly, "proposal.approve", fields{"id": p.ID}, op.KindDenied)
	w.out.end()
	w.stopLeader(ctx)
}

func (w *week) flagIDs() (ids []string) {
	for _, f := range w.run.Flags {
		ids = append(ids, f.ID)
	}
	return ids
}

func (w *week) explain(ctx context.Context) {
	w.out.heading("Afterwards: the old goal is still there, and the history shows why it went")
	w.showGoals(ctx, w.monthly)
	var history op.List[version]
	w.read(ctx, w.monthly, "doc.history", fields{"path": monthlyGoals}, &history)
	for _, v := range history.Items {
		how := "in " + v.Run
		if v.Proposal != "" {
			how = fmt.Sprintf("through %s, approved by %s: %s", v.Proposal, v.ApprovedBy, v.Reason)
		}
		w.out.step(w.monthly, "doc.history", "version %d by %s, %s", v.Version, v.UpdatedBy, how)
	}
	w.out.end()
}

type gate struct {
	Gate, State, Decider string
	DecidedBy            string `json:"decided_by"`
}

func (r run) review() fields { return fields{"run": r.ID, "gate": "review"} }

func (w *week) showQueue(ctx context.Context) {
	var queue op.List[table.QueueItem]
	w.read(ctx, w.founder, "queue.list", fields{}, &queue)
	for _, item := range queue.Items {
		w.out.step(w.founder, "queue.list", "%s %s from %s: %s", item.Kind, item.ID, item.From, item.Title)
	}
}

func (w *week) decide(ctx context.Context) {
	w.out.heading("A person decides")
	w.showQueue(ctx)
	p := &w.proposal
	w.write(ctx, w.founder, "proposal.approve", fields{"id": p.ID, "reason": "Referrals can wait a month."}, p)
	w.out.step(w.founder, "proposal.approve", "%s is %s", p.ID, p.State)
	w.read(ctx, w.weekly, "proposal.show", fields{"id": p.ID, "wait": patience.String()}, p)
	w.out.step(w.weekly, "proposal.show", "%s is %s by %s: %s", p.ID, p.State, p.DecidedBy, p.Answer)
	w.out.end()
}

func (w *week) finish(ctx context.Context) {
	w.out.heading("The review writes what it owes, and cannot finish until its gate is passed")
	for _, id := range w.flagIDs() {
		var f flag
		w.write(ctx, w.weekly, "flag.ack", fields{"id": id, "answer": "Taken up in " + w.proposal.ID}, &f)
		w.out.step(w.weekly, "flag.ack", "%s is %s", f.ID, f.State)
	}
	for _, owed := range []fields{
		{"path": "plan/week/focus.md", "content": "Reproduce the lost edits, then fix them.\n"},
		{"path": "plan/week/log.md", "content": "Sync takes the place of referrals: " + w.proposal.ID + ".\n"},
	} {
		var v version
		w.write(ctx, w.weekly, "doc.write", owed, &v)
		w.out.step(w.weekly, "doc.write", "%s, version %d, in %s", v.Path, v.Version, v.Run)
	}
	w.showRefusal(ctx, w.weekly, "run.finish", fields{"id": w.run.ID}, op.KindPrecondition)

	var g gate
	w.write(ctx, w.weekly, "gate.request", w.run.review(), &g)
	w.out.step(w.weekly, "gate.request", "%s is %s, for %s to decide", g.Gate, g.State, g.Decider)
	w.showQueue(ctx)
	w.write(ctx, w.founder, "gate.approve", w.run.review(), &g)
	w.out.step(w.founder, "gate.approve", "%s is %s", g.Gate, g.State)
	w.write(ctx, w.weekly, "run.finish", fields{"id": w.run.ID}, &w.run)
	w.out.step(w.weekly, "run.finish", "%s of %s is %s", w.run.ID, w.run.Role, w.run.State)
	w.out.end()
}
