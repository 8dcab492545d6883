package demo

import (
	"context"
	"fmt"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/op"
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

func (w *week) planAhead(ctx context.Context) error {
	w.out.heading("Before the week: each review plans from the one above it")
	var applied version
	if err := w.admin.write(ctx, "contract.apply", fields{"content": contracts.Template}, &applied); err != nil {
		return err
	}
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
		if err := plan.who.write(ctx, "run.begin", fields{"role": plan.role}, &r); err != nil {
			return err
		}
		if err := plan.who.write(ctx, "doc.write", fields{"path": plan.path, "content": plan.content}, &wrote); err != nil {
			return err
		}
		var g gate
		if err := plan.who.write(ctx, "gate.request", r.review(), &g); err != nil {
			return err
		}
		if err := w.founder.write(ctx, "gate.approve", r.review(), &g); err != nil {
			return err
		}
		if err := plan.who.write(ctx, "run.finish", fields{"id": r.ID}, &r); err != nil {
			return err
		}
		w.out.step(plan.who, "run.finish", "%s of %s is %s: %s, %s by %s", r.ID, r.Role, r.State, wrote.Path, g.State, g.DecidedBy)
	}
	w.out.end()
	return nil
}

func (w *week) flag(ctx context.Context) error {
	w.out.heading("Between reviews: a session may not touch the goals, so it leaves a flag")
	if err := w.showRefusal(ctx, w.adhoc, "goal.add", fields{"path": monthlyGoals, "text": "Fix offline sync"}, op.KindDenied); err != nil {
		return err
	}
	var f flag
	if err := w.adhoc.write(ctx, "flag.raise", fields{"to": "weekly", "text": warning}, &f); err != nil {
		return err
	}
	w.out.step(w.adhoc, "flag.raise", "%s to %s is %s", f.ID, f.To, f.State)
	w.out.end()
	return nil
}

func (w *week) begin(ctx context.Context) error {
	w.out.heading("The weekly review begins, and is handed its input and the flag")
	if err := w.weekly.write(ctx, "run.begin", fields{"role": "weekly"}, &w.run); err != nil {
		return err
	}
	for _, input := range w.run.Inputs {
		w.out.step(w.weekly, "run.begin", "%s is %s, with %s, version %d", w.run.ID, w.run.State, input.Path, input.Version)
	}
	for _, f := range w.run.Flags {
		w.out.step(w.weekly, "run.begin", "%s from %s: %s", f.ID, f.From, f.Text)
	}
	if err := w.showGoals(ctx, w.weekly); err != nil {
		return err
	}
	w.out.end()
	return nil
}

func (w *week) showGoals(ctx context.Context, who *actor) error {
	var goals version
	if err := who.call(ctx, "doc.read", fields{"path": monthlyGoals}, &goals); err != nil {
		return err
	}
	w.out.step(who, "doc.read", "%s, version %d", goals.Path, goals.Version)
	w.out.quote(goals.Content)
	return nil
}

func (w *week) propose(ctx context.Context) error {
	w.out.heading("It is refused a write to the monthly goals, and proposes the change")
	if err := w.showRefusal(ctx, w.weekly, "doc.write", fields{"path": monthlyGoals, "content": goalsWanted}, op.KindDenied); err != nil {
		return err
	}
	p := &w.proposal
	if err := w.weekly.write(ctx, "proposal.open", fields{"path": monthlyGoals, "content": goalsWanted, "reason": argument, "evidence": w.flagIDs()}, p); err != nil {
		return err
	}
	w.out.step(w.weekly, "proposal.open", "%s is %s, for %s to decide", p.ID, p.State, p.Decider)
	w.out.quote(p.Diff)
	if err := w.showRefusal(ctx, w.weekly, "proposal.approve", fields{"id": p.ID}, op.KindDenied); err != nil {
		return err
	}
	w.out.end()
	if len(w.members) > 1 {
		return w.stopLeader(ctx)
	}
	return nil
}

func (w *week) flagIDs() (ids []string) {
	for _, f := range w.run.Flags {
		ids = append(ids, f.ID)
	}
	return ids
}

func (w *week) explain(ctx context.Context) error {
	w.out.heading("Afterwards: the old goal is still there, and the history shows why it went")
	if err := w.showGoals(ctx, w.monthly); err != nil {
		return err
	}
	var history op.List[version]
	if err := w.monthly.call(ctx, "doc.history", fields{"path": monthlyGoals}, &history); err != nil {
		return err
	}
	for _, v := range history.Items {
		how := "in " + v.Run
		if v.Proposal != "" {
			how = fmt.Sprintf("through %s, approved by %s: %s", v.Proposal, v.ApprovedBy, v.Reason)
		}
		w.out.step(w.monthly, "doc.history", "version %d by %s, %s", v.Version, v.UpdatedBy, how)
	}
	w.out.end()
	return nil
}
