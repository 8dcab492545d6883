package demo

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
	"folkmoot/node/internal/table"
)

// thinkingTime stands for a specialist's work, during which the lead is blocked.
const thinkingTime = 300 * time.Millisecond

type signal struct {
	Type, From, To, Session string
	Data                    struct{ Key, Verdict, Pattern string }
}

type inbox struct {
	Items []signal
	Next  string
}

type pattern struct {
	ID, Name, Status, Reasoning string
	Contributors                []string
	Confidence                  float64
	DiscoveredBy                string    `json:"discovered_by"`
	ValidatedBy                 string    `json:"validated_by"`
	ExpiresAt                   time.Time `json:"expires_at"`
}

func lifetime(expires time.Time) string {
	if expires.IsZero() {
		return "never expires"
	}
	return fmt.Sprintf("expires in %.0f h", time.Until(expires).Hours())
}

func (r *review) shareChange(ctx context.Context) error {
	r.out.heading("The lead opens a session and shares the change")
	var session struct {
		Name, Purpose string
		Members       []string
	}
	if err := r.lead.write(ctx, "session.create", fields{"name": sessionName, "purpose": "Review pull request #42"}, &session); err != nil {
		return err
	}
	r.out.step(r.lead, "session.create", "%s: %s", session.Name, session.Purpose)
	for _, a := range []*actor{r.security, r.performance, r.lead} {
		if err := r.lead.write(ctx, "session.add", fields{"session": sessionName, "agent": a.name}, &session); err != nil {
			return err
		}
	}
	r.out.step(r.lead, "session.add", "%s", strings.Join(session.Members, ", "))

	var shared struct{ Key string }
	if err := r.lead.write(ctx, "session.share", fields{"session": sessionName, "key": changeKey, "value": pullRequest}, &shared); err != nil {
		return err
	}
	r.out.step(r.lead, "session.share", "stored as %q", shared.Key)
	r.out.end()
	return nil
}

func (r *review) analyse(ctx context.Context) error {
	r.out.heading("The lead waits while security looks")
	if err := r.awaitReport(ctx, r.security, securityFinding, securityAdvice()); err != nil {
		return err
	}
	if len(r.members) > 1 {
		if err := r.stopLeader(ctx); err != nil {
			return err
		}
	}
	r.out.heading("The lead waits while performance looks")
	return r.awaitReport(ctx, r.performance, performanceFinding, performanceAdvice())
}

// awaitReport blocks the lead in one signal.receive while a specialist works.
func (r *review) awaitReport(ctx context.Context, specialist *actor, found finding, advice fields) error {
	r.out.step(r.lead, "signal.receive", "blocks until an %s arrives", doneSignal)
	var received inbox
	var blocked time.Duration
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error {
		began := time.Now()
		defer func() { blocked = time.Since(began) }()
		return r.lead.call(ctx, "signal.receive", fields{
			"session": sessionName, "type": doneSignal, "after": r.cursor, "wait": patience.String(),
		}, &received)
	})
	both.Go(func() error { return r.examine(ctx, specialist, found, advice) })
	if err := both.Wait(); err != nil {
		return err
	}
	if len(received.Items) != 1 {
		return fmt.Errorf("the lead woke with %d signals, after one was sent", len(received.Items))
	}
	report := received.Items[0]
	r.cursor, r.reports = received.Next, append(r.reports, report)
	r.out.step(r.lead, "signal.receive", "wakes after %d ms: %s from %s", blocked.Milliseconds(), report.Type, report.From)
	r.out.end()
	return nil
}

func (r *review) examine(ctx context.Context, specialist *actor, found finding, advice fields) error {
	var shared struct{ Value change }
	if err := specialist.call(ctx, "session.get", fields{"session": sessionName, "key": changeKey}, &shared); err != nil {
		return err
	}
	lines := 0
	for _, file := range shared.Value.Files {
		lines += file.Lines
	}
	r.out.step(specialist, "session.get", "%q: %d files, %d lines", shared.Value.Title, len(shared.Value.Files), lines)
	if !retry.Sleep(ctx, thinkingTime) {
		return ctx.Err()
	}

	var stashed struct {
		Key       string
		ExpiresAt time.Time `json:"expires_at"`
	}
	if err := specialist.write(ctx, "memory.stash", fields{"key": findingsKey, "value": []finding{found}}, &stashed); err != nil {
		return err
	}
	r.out.step(specialist, "memory.stash", "%s, %s", stashed.Key, lifetime(stashed.ExpiresAt))

	var advised struct {
		ID, Suggestion   string
		Interests, Harms []string
	}
	if err := specialist.write(ctx, "recommendation.add", advice, &advised); err != nil {
		return err
	}
	r.out.step(specialist, "recommendation.add", "%s: %s. Serves %s; harms %s.",
		advised.ID, advised.Suggestion, strings.Join(advised.Interests, ", "), strings.Join(advised.Harms, ", "))

	var sent signal
	if err := specialist.write(ctx, "signal.send", fields{
		"session": sessionName, "type": doneSignal, "to": r.lead.name, "data": fields{"key": stashed.Key},
	}, &sent); err != nil {
		return err
	}
	r.out.step(specialist, "signal.send", "%s to %s", sent.Type, sent.To)
	return nil
}

func (r *review) decide(ctx context.Context) error {
	r.out.heading("A contributor may not promote it; a human does")
	var p pattern
	if err := r.showRefusal(ctx, r.performance, "pattern.promote", fields{"id": r.pattern.ID}, op.KindDenied); err != nil {
		return err
	}

	var queue op.List[table.QueueItem]
	if err := r.human.call(ctx, "queue.list", fields{}, &queue); err != nil {
		return err
	}
	for _, item := range queue.Items {
		r.out.step(r.human, "queue.list", "%s %s from %s awaits a decision", item.Kind, item.ID, item.From)
	}
	if err := r.human.write(ctx, "pattern.promote", fields{"id": r.pattern.ID, "reason": "It settles both findings."}, &p); err != nil {
		return err
	}
	r.out.step(r.human, "pattern.promote", "%s is %s and %s; discovered by %s, validated by %s", p.ID, p.Status, lifetime(p.ExpiresAt), p.DiscoveredBy, p.ValidatedBy)
	r.out.end()
	return nil
}

// showRefusal makes a call that the server must refuse.
func (r *rig) showRefusal(ctx context.Context, who *actor, operation string, input fields, kind op.Kind) error {
	err := who.write(ctx, operation, input, new(struct{}))
	refusal, refused := errors.AsType[*op.Error](err)
	if !refused || refusal.Kind != kind {
		return errors.Join(fmt.Errorf("%s by %s was not refused as %s", operation, who.name, kind), err)
	}
	r.out.step(who, operation, "REFUSED (%s): %s", refusal.Kind, refusal.Message)
	return nil
}

func (r *review) announce(ctx context.Context) error {
	r.out.heading("The lead gives the verdict")
	var sent signal
	if err := r.lead.write(ctx, "signal.send", fields{"session": sessionName, "type": "review_complete", "data": verdict(r.pattern.ID)}, &sent); err != nil {
		return err
	}
	r.out.step(r.lead, "signal.send", "%s to all of %s", sent.Type, sent.Session)
	for _, a := range []*actor{r.security, r.performance} {
		var received inbox
		if err := a.call(ctx, "signal.receive", fields{"session": sessionName, "type": sent.Type}, &received); err != nil {
			return err
		}
		if len(received.Items) == 0 {
			return fmt.Errorf("the verdict did not reach %s", a.name)
		}
		got := received.Items[0]
		r.out.step(a, "signal.receive", "%s from %s, citing %s", got.Data.Verdict, got.From, got.Data.Pattern)
	}
	r.out.end()
	return nil
}
